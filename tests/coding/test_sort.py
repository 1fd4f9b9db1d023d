"""The built-in sort's two functions, against Python's own stable sort."""

from types import SimpleNamespace

import msgspec
import numpy as np
import pytest

from gridquorum.job.job import Job
from gridquorum.workloads.mapreduce.preparation import FilePreparation
from gridquorum.workloads.mapreduce.sorting import Sort
from gridquorum.workloads.occasion import Occasion, Resources


def skew(records, kind, draw):
    if kind == "one key":
        records[:, :10] = 7
    elif kind == "a common key":
        records[draw.random(len(records)) < 0.6, :10] = 0
    elif kind == "a long prefix":
        records[:, :9] = 255
    elif kind == "few letters":
        records[:, :10] = draw.choice([0, 1, 255], (len(records), 10))
    elif kind == "clusters":
        records[:, :7] = draw.integers(0, 256, (5, 7))[draw.integers(0, 5, len(records))]
    elif kind == "ascending":
        records[:, :10] = np.arange(len(records))[:, None] >> np.arange(72, -1, -8).clip(max=63)


def sort(folder, **table):
    job = Job(mapreduce={"use": "sort", "inputs": f"{folder}/*.dat", "nodes": 4} | table)
    names = dict.fromkeys(["folder", "output", "run"], "")
    occasion = Occasion(
        pool=job.pool,
        faults=job.faults,
        overwrite=False,
        identity={},
        started=0,
        summary={},
        **names,
    )
    setup = FilePreparation(job, Resources(1, 1 << 30)).setup(occasion)
    functions = Sort(msgspec.msgpack.decode(msgspec.msgpack.encode(setup), type=type(setup)))
    inputs = [functions.map(n, SimpleNamespace(rank=0), None) for n in range(len(setup.sizes))]
    outputs = [functions.reduce(d, inputs, d, None) for d in range(setup.outputs)]
    return setup, [values.read(0)[1].tobytes() for values in outputs]


def in_order(data):
    records = [data[start : start + 100] for start in range(0, len(data), 100)]
    return b"".join(sorted(records, key=lambda record: record[:10]))


@pytest.mark.parametrize(
    "kind",
    ["even", "one key", "a common key", "a long prefix", "few letters", "clusters", "ascending"],
)
def test_any_keys_sort_stably_into_outputs_of_like_size(tmp_path, kind):
    draw = np.random.default_rng(1)
    records = draw.integers(0, 256, (90_000, 100), np.uint8)
    skew(records, kind, draw)
    for number, part in enumerate(np.split(records, [3, 3, 80_000])):
        part.tofile(tmp_path / f"{number}.dat")
    setup, outputs = sort(tmp_path, outputs=7, storage=2)
    assert b"".join(outputs) == in_order(records.tobytes())
    assert max(map(len, outputs)) < 1.15 * records.size / 7
    assert len(setup.sizes) % 6 == 0
    assert max(setup.sizes) - min(setup.sizes) <= 100


@pytest.mark.parametrize("outputs", [1, 5, 300])
@pytest.mark.parametrize("count", [0, 1, 3, 500])
def test_fewer_records_than_parts_or_outputs_sort(tmp_path, count, outputs):
    data = np.random.default_rng(count).bytes(100 * count)
    (tmp_path / "only.dat").write_bytes(data)
    assert b"".join(sort(tmp_path, outputs=outputs, storage=2.5)[1]) == in_order(data)
