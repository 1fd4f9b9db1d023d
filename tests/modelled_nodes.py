"""MapReduce without MPI: the real course and nodes, on values that are known beforehand."""

import random
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from types import SimpleNamespace

import msgspec
import numpy as np
import staged

from gridquorum.coding.forms import BYTES
from gridquorum.coding.placement import choose_designs
from gridquorum.coding.values import Values
from gridquorum.job.mapreduce import MapReduceTable
from gridquorum.job.schema import FaultsTable, PoolTable
from gridquorum.workloads.mapreduce.course import Quorum
from gridquorum.workloads.mapreduce.node import Node
from gridquorum.workloads.mapreduce.setup import Setup, Turn

value = cache(staged.value)


def make_setup(nodes, quorum, storage, files, outputs, is_coded=True, budget=1 << 30, folder="."):
    table = MapReduceTable(use="", inputs="", nodes=nodes, quorum=quorum, storage=str(storage))
    launch = {"folder": ".", "output": "", "overwrite": False, "run": "", "identity": {}}
    return Setup(
        **launch,
        pool=PoolTable(),
        faults=FaultsTable(),
        started=0,
        summary={},
        table=table,
        quorum=quorum,
        outputs=outputs,
        paths=[b"%d" % file for file in range(files)],
        sizes=[1] * files,
        designs=choose_designs(nodes, quorum, table.replicas, files),
        is_coded=is_coded,
        budget=budget,
        spill_folder=str(folder),
    )


def values_of(parts):
    data = np.frombuffer(b"".join(parts), np.uint8).copy()
    return Values.of(data, map(len, parts), [BYTES] * len(parts))


@dataclass
class ModelledFiles:
    """`drafts` has what was written, by round. Each `fickle` file maps to new bytes every time."""

    setup: Setup
    size: int
    fickle: frozenset = frozenset()
    draw: random.Random = field(default_factory=lambda: random.Random(0))
    drafts: dict = field(default_factory=lambda: defaultdict(dict))

    def course(self, crew, stored):
        return Quorum(self.setup, crew, stored)

    def seconds(self, task):
        return self.draw.uniform(0.05, 0.2)

    def keeper(self, slot):
        node = Node(self.setup, slot, SimpleNamespace(map=self._map, reduce=self._reduce))

        def write(order, draft, step):
            for output, _, data in node.outputs(msgspec.convert(order.detail, Turn), step):
                assert output not in self.drafts[order.round]
                self.drafts[order.round][output] = msgspec.msgpack.decode(data.tobytes())

        node.write = write
        return node

    def check(self, round_id):
        """Each output has the true values, and all have the same copy of a fickle file."""
        draft, outputs = self.drafts[round_id], range(self.setup.outputs)
        assert sorted(draft) == list(outputs)
        for file in range(len(self.setup.sizes)):
            found = [draft[output][file] for output in outputs]
            if file in self.fickle:
                assert len(set(found)) == 1
            else:
                assert found == [value(file, output, self.size) for output in outputs]

    def _map(self, file, comm, progress):
        if file in self.fickle:
            return values_of([self.draw.randbytes(self.draw.randint(4, 30))] * self.setup.outputs)
        return values_of([value(file, output, self.size) for output in range(self.setup.outputs)])

    def _reduce(self, output, inputs, at, progress):
        return values_of([msgspec.msgpack.encode([each.read(at)[1].tobytes() for each in inputs])])
