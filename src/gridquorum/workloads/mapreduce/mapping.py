"""The manager's side of the map phase: who maps which file, and which nodes are active."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

import msgspec

from gridquorum.coding.designs import members
from gridquorum.runtime import messages as m
from gridquorum.runtime.crew import Crew
from gridquorum.runtime.roster import Member
from gridquorum.runtime.workload import Insufficient
from gridquorum.workloads.mapreduce.blame import Blame
from gridquorum.workloads.mapreduce.pace import Pace
from gridquorum.workloads.mapreduce.setup import Mapped, Setup

__all__ = ["Maps"]

# Opening a file costs about as much as reading this many bytes.
_OVERHEAD_BYTES = 1 << 16
# After a death, the nodes that have finished wait at least this many seconds for the others.
_PATIENCE = 5.0


@dataclass
class _Node:
    """`missing` is what is left of its share. A replacement has none, and never finishes."""

    queue: deque[int]
    missing: set[int]
    is_replacement: bool
    copies: dict[int, Mapped] = field(default_factory=dict)


class Maps:
    """Each node maps its share until a quorum has finished. Any idle one maps an orphan: a file
    of which no living node has a copy or is to make one.
    """

    def __init__(self, setup: Setup, crew: Crew, stored: Mapping[m.TaskId, m.Stored]) -> None:
        self._setup, self._crew = setup, crew
        self.pace = Pace(lambda task: setup.sizes[task[0]] + _OVERHEAD_BYTES)
        self._shares = _shares(setup)
        self._resumed, self._stored = dict(stored), dict(stored)
        self._nodes: dict[Member, _Node] = {}
        self._finished: list[Member] = []
        self._bereft: set[int] = set()
        """The slots whose first node has been lost."""
        self.blame = Blame(crew.policy.attempts, setup.table.nodes - setup.quorum)
        self._suspects: set[int] = set()
        self._began = self._last_finish = math.inf
        self._lagging: set[Member] = set()
        self._orphans: deque[int] = deque()
        self._uncovered: set[int] = set()
        self._is_stale = True
        self.is_released = False
        """Whether the nodes that have not finished are waited for no longer."""
        self.answered: set[int] = set()

    def done(self, member: Member, done: m.Done) -> None:
        """Take a node's copy of a file's values."""
        node, (file,), slot = self._node(member), done.attempt.task, member.unit.slot
        node.copies[file] = msgspec.convert(done.note, Mapped)
        self.answered.add(file)
        self._uncovered.discard(file)
        self.blame.clear(slot)
        if len(done.places) == done.unit.size:
            self._stored[done.attempt.task] = m.Stored(done.token, done.places)
        self.pace.learn(member, done)
        if file in node.missing:
            node.missing.remove(file)
            if not node.missing:
                self._finished.append(member)
                self._last_finish = self._crew.now

    def failed(self, member: Member, attempt: m.Attempt) -> None:
        """Have a file tried again."""
        (file,), self._is_stale = attempt.task, True
        self._suspects.add(file)
        if attempt.stored:
            self._resumed.pop(attempt.task, None)
            self._stored.pop(attempt.task, None)
        # If the file itself is at fault, its other holders had better find that out now.
        for node in self._nodes.values():
            is_due = node is self._nodes.get(member) or file not in self.answered
            if is_due and file in node.missing:
                node.queue.appendleft(file)

    def lose(self, member: Member) -> None:
        """Forget a node and its copies."""
        self._nodes.pop(member, None)
        self._finished = [other for other in self._finished if other is not member]
        self._bereft |= {member.unit.slot} if member.ready else set()
        self._is_stale = True

    def take_over(self) -> None:
        """Queue each node's share anew, since the last leader's queues are not known."""
        for member, node in self._nodes.items():
            node.queue = deque(f for f in self._shares[member.unit.slot] if f in node.missing)
        self._is_stale = True

    def release(self) -> None:
        """Go on with the nodes that have finished."""
        self._is_stale |= not self.is_released
        self.is_released = True

    def copies(self, member: Member) -> Mapping[int, Mapped]:
        """What a node holds."""
        return self._node(member).copies

    def has_every_file(self) -> bool:
        """Whether each file has a living copy."""
        held = set().union(*(node.copies for node in self._nodes.values()))
        return len(held) == len(self._setup.sizes)

    def active(self) -> list[Member]:
        """The first Q nodes that finished their shares and still live."""
        return self._finished[: self._setup.quorum]

    def receivers(self) -> list[Member]:
        """The nodes that are to shuffle: the active ones, and working replacements up to Q."""
        working = [member for member, n in self._nodes.items() if n.is_replacement and n.copies]
        chosen = [*self._finished, *working][: self._setup.quorum]
        return chosen or list(self._nodes)[: self._setup.quorum]

    def helpers(self) -> list[Member]:
        """The other nodes whose copies can be had without a long wait."""
        unwanted = {*self.receivers(), *self._lagging}
        return [member for member in self._nodes if member not in unwanted]

    def tick(self) -> None:
        """Do without nodes that are held up, where a quorum would have done without them."""
        # The dead may have taken the places that were meant for the slow.
        waited, needed = self._crew.now - self._last_finish, self._last_finish - self._began
        if self._bereft and self._finished and waited > _PATIENCE + 2 * max(needed, 0):
            self.release()
        if self.is_released:
            others = self._nodes.keys() - self.receivers()
            lagging = {member for member in others if self.pace.lags(member, self._crew.now)}
            self._is_stale |= lagging != self._lagging
            self._lagging = lagging

    def advance(self, idle: Iterable[Member]) -> bool:
        """Hand out files, and say whether the shuffle can begin. May raise `Insufficient`."""
        for member in idle:
            self._node(member)
        if self._crew.has_vacancy:
            self._replace(lambda slot: slot not in self._bereft)
        if len(self._finished) >= min(self._setup.quorum, len(self._sharers())):
            self.release()
        if self._is_stale:
            self._find_orphans()
        for member in idle:
            if not self.blame.is_barred(member.unit.slot):
                self._assign(member)
        return self.is_released and not self._uncovered and bool(self._nodes)

    def _node(self, member: Member) -> _Node:
        if member not in self._nodes:
            is_replacement = member.unit.slot in self._bereft
            share = [] if is_replacement else self._shares[member.unit.slot]
            self._nodes[member] = _Node(deque(share), set(share), is_replacement)
            self._finished += [] if share or is_replacement else [member]
        return self._nodes[member]

    def _sharers(self) -> list[int]:
        """The slots whose nodes have finished their shares, or can be expected to."""
        slots = (member.unit.slot for member in self._crew.roster.living("cohort"))
        return [
            slot for slot in slots if slot not in self._bereft and not self.blame.is_barred(slot)
        ]

    def _replace(self, is_wanted: Callable[[int], bool], most: int | None = None) -> None:
        crew = self._crew
        crew.has_vacancy = False
        vacant = (unit for unit in crew.roster.vacancies() if crew.roster.can_fill(unit))
        crew.start([unit for unit in vacant if is_wanted(unit.slot)][:most])

    def _find_orphans(self) -> None:
        self._is_stale = False
        lacking = set(range(len(self._setup.sizes)))
        reliable = self._nodes.keys() - self._lagging
        lacking.difference_update(*(self._nodes[member].copies for member in reliable))
        if not self.is_released:
            lacking.difference_update(*(self._shares[slot] for slot in self._sharers()))
        self._uncovered = lacking
        in_hand = {a.task[0] for member in reliable for a in member.attempts if not a.order}
        self._orphans = deque(sorted(lacking - in_hand, key=lambda f: (f not in self._suspects, f)))
        if lacking:
            self._reinforce()

    def _reinforce(self) -> None:
        """Bring the nodes that can map back up to a quorum."""

        def able() -> int:
            living = self._crew.roster.living("cohort")
            return sum(not self.blame.is_barred(member.unit.slot) for member in living)

        short = max(self._setup.quorum - able(), 0)
        self._replace(lambda slot: not self.blame.is_barred(slot), short)
        if not able():
            raise Insufficient

    def _assign(self, member: Member) -> None:
        node, crew = self._nodes[member], self._crew
        if self._orphans:
            queue, wanted, stored = self._orphans, self._uncovered, self._stored
        elif not self.is_released:
            queue, wanted, stored = node.queue, node.missing, self._resumed
        else:
            return
        tasks = self.pace.bundle(queue, wanted, lambda file: (file,))
        # The built-in sort's values are its input, and as quickly made as read.
        is_kept = not self._setup.sorting
        attempts = [
            m.Attempt(crew.new_id(), t, stored.get(t), None, is_kept and t not in self._stored)
            for t in tasks
        ]
        if attempts:
            self._began = min(self._began, crew.now)
            crew.assign(member, attempts)


def _shares(setup: Setup) -> list[list[int]]:
    """Each node's files. Each file comes early for one holder, so that all soon have a copy."""
    ranked: list[list[tuple[int, int, int]]] = [[] for _ in range(setup.table.nodes)]
    for index, (holders, _, files) in enumerate(setup.batches):
        nodes = members(holders)
        for place, node in enumerate(nodes):
            for turn, file in enumerate(files, index):
                ranked[node].append(((place - turn) % len(nodes), -setup.sizes[file], file))
    return [[file for *_, file in sorted(share)] for share in ranked]
