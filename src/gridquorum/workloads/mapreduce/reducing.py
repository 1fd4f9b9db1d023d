"""The manager's side after the maps: where each output's values are, and where the output is."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import msgspec

from gridquorum.runtime import messages as m
from gridquorum.runtime.crew import Crew
from gridquorum.runtime.roster import Member
from gridquorum.workloads.mapreduce.pace import Pace
from gridquorum.workloads.mapreduce.setup import Layout, Shuffled

__all__ = ["REDUCE", "SEND", "WRITE", "Reduces"]

SEND, REDUCE, WRITE = range(3)
"""A map's task is (file,). The others are (SEND, 0), (REDUCE, output) and (WRITE, 0)."""

_OVERHEAD_BYTES = 1 << 16


@dataclass
class _Round:
    id: int
    layout: Layout
    partners: list[int]


@dataclass
class _Node:
    rounds: dict[int, int] = field(default_factory=dict)
    """The round in which it got each of its outputs' values."""
    unreduced: set[int] = field(default_factory=set)
    queue: deque[int] = field(default_factory=deque)


class Reduces:
    """An output is made by the node that has its values, and lives until that node dies."""

    def __init__(self, outputs: int, crew: Crew) -> None:
        self._crew = crew
        self._sizes: dict[int, int] = defaultdict(int)
        self.pace = Pace(lambda task: self._sizes[task[1]] + _OVERHEAD_BYTES)
        self._nodes: dict[Member, _Node] = defaultdict(_Node)
        self.homeless = set(range(outputs))
        """The outputs whose values no node has."""
        self.latest: _Round | None = None
        self.version: int | None = None
        self.differing = 0
        self.notes: list[tuple[int, Shuffled]] = []
        """On each node's shuffles, with its number."""
        self.seconds: dict[int, float] = defaultdict(float)
        """How long each round's shuffle took."""

    @property
    def reduced(self) -> int:
        """The number of outputs that exist."""
        return sum(len(node.rounds) - len(node.unreduced) for node in self._nodes.values())

    def adopt(self, round_id: int, layout: Layout, partners: Iterable[int]) -> bool:
        """Take note of a round, and say whether it used the same copies as the latest."""
        self.differing = max(self.differing, layout.differing)
        if not self.latest or round_id > self.latest.id:
            self.forget_unless(layout.version)
            self.latest = _Round(round_id, layout, list(partners))
        return layout.version == self.latest.layout.version

    def forget_unless(self, version: int) -> None:
        """All outputs must come from the same copies, or one record could count twice or never."""
        if version != self.version:
            for member in list(self._nodes):
                self.lose(member)
        self.version = version

    def shuffled(self, member: Member, order: m.Order, done: m.Done) -> None:
        """Take a node's word that it has all values of its outputs."""
        layout, report = msgspec.convert(order.detail, Layout), msgspec.convert(done.note, Shuffled)
        self.seconds[order.round] = max(self.seconds[order.round], done.seconds)
        self.notes.append((member.unit.slot, report))
        if not self.adopt(order.round, layout, (unit.slot for unit, _ in order.partners)):
            return
        node, outputs = self._nodes[member], range(*layout.ranges.get(member.unit.slot, (0, 0)))
        self._sizes.update(zip(outputs, report.sizes, strict=True))
        new = [output for output in outputs if output in self.homeless]
        self.homeless.difference_update(new)
        node.rounds |= dict.fromkeys(new, order.round)
        node.unreduced.update(new)
        node.queue.extend(new)

    def done(self, member: Member, order: m.Order, done: m.Done) -> bool:
        """Take a node's word that it has made an output, and say if that counts."""
        self.pace.learn(member, done)
        if counts := (node := self._nodes[member]).rounds.get(order.detail) == order.round:
            node.unreduced.discard(order.detail)
        return counts

    def failed(self, member: Member, order: m.Order) -> None:
        """Have an output tried again, first."""
        self._nodes[member].queue.appendleft(order.detail)

    def take_back(self, member: Member) -> None:
        """Have other nodes make the outputs that this one has not."""
        node = self._nodes[member]
        self.homeless |= node.unreduced
        node.rounds = {out: own for out, own in node.rounds.items() if out not in node.unreduced}
        node.unreduced = set()

    def lose(self, member: Member) -> None:
        """Forget what a node had."""
        self.homeless.update(self._nodes.pop(member, _Node()).rounds)

    def advance(self, idle: Iterable[Member]) -> None:
        """Hand out reduces."""
        for member in idle:
            node = self._nodes[member]
            tasks = self.pace.bundle(node.queue, node.unreduced, lambda output: (REDUCE, output))
            attempts = [
                m.Attempt(self._crew.new_id(), t, order=m.Order("reduce", node.rounds[t[1]], t[1]))
                for t in tasks
            ]
            if attempts:
                self._crew.assign(member, attempts)

    def is_finished(self, member: Member) -> bool:
        """Whether a node has nothing left to reduce."""
        return not self._nodes[member].unreduced

    def made(self) -> Iterator[tuple[Member, int, int]]:
        """Each output that exists: its node, its number and its round."""
        for member, node in self._nodes.items():
            rounds = node.rounds.items()
            yield from ((member, out, own) for out, own in rounds if out not in node.unreduced)
