"""Which tasks have answered, and which reducers hold the answers."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from gridquorum.runtime.messages import Done, Held, Stored, TaskId, Unit

__all__ = ["Ledger"]


@dataclass(frozen=True)
class _Transfer:
    done: Done
    since: float


class Ledger:
    """An answer counts once its cohort has vouched for it and every reducer holds it."""

    def __init__(self, reducers: int, stored: Mapping[TaskId, Stored]) -> None:
        self._reducers = reducers
        self._holders: dict[int, set[int]] = defaultdict(set)
        self._transfers: dict[TaskId, _Transfer] = {}
        self._doubted: set[int] = set()
        self.answers: dict[TaskId, dict[int, Done]] = defaultdict(dict)
        """Every answer that a task has given, by token, oldest first."""
        self.settled: dict[TaskId, Done] = {}
        """The answer that counts."""
        self.stored = dict(stored)
        """The answers that can be had from the journal, and are not doubted."""
        self.nbytes = 0
        """The size of the pieces that reducers have acknowledged."""

    def in_transit(self, task: TaskId) -> bool:
        """Whether an answer has been sent and may yet be acknowledged."""
        return task in self._transfers

    def record(self, done: Done, now: float, deliverable: bool) -> None:
        """Take an answer. It is not `deliverable` if one of its reducers is known to be dead."""
        task = done.attempt.task
        self.answers[task].setdefault(done.token, done)
        if len(done.places) == done.unit.size and done.token not in self._doubted:
            self.stored[task] = Stored(done.token, done.places)
        if deliverable:
            self._transfers[task] = _Transfer(done, now)
        self._settle(task, done.token)

    def hold(self, held: Held) -> None:
        """Take a living reducer's acknowledgement, which may come before the answer's record."""
        self._holders[held.token].add(held.unit.slot)
        self.nbytes += held.nbytes
        self._settle(held.task, held.token)

    def held(self, task: TaskId) -> list[Done]:
        """The task's answers that every reducer holds."""
        return [done for done in self.answers[task].values() if self._is_held(done.token)]

    def doubt(self, task: TaskId) -> None:
        """Let none of the task's answers so far count by itself."""
        self._doubted.update(self.answers[task])
        self.settled.pop(task, None)
        self.stored.pop(task, None)

    def lose_reducer(self, slot: int) -> None:
        """Nothing counts until the slot's replacement holds it too."""
        for holders in self._holders.values():
            holders.discard(slot)
        self.settled.clear()
        self._transfers.clear()

    def lose_cohort(self, unit: Unit) -> None:
        """What a dead cohort had sent may never arrive."""
        self._abandon(task for task, sent in self._transfers.items() if sent.done.unit == unit)

    def abandon_transfers(self, before: float) -> bool:
        """Stop waiting for answers sent before that time, and say if there were any."""
        return self._abandon(task for task, sent in self._transfers.items() if sent.since < before)

    def _abandon(self, tasks: Iterable[TaskId]) -> bool:
        return bool([self._transfers.pop(task) for task in list(tasks)])

    def _is_held(self, token: int) -> bool:
        return len(self._holders[token]) == self._reducers

    def _settle(self, task: TaskId, token: int) -> None:
        if token in self.answers[task] and self._is_held(token):
            self._transfers.pop(task, None)
            if token not in self._doubted:
                self.settled.setdefault(task, self.answers[task][token])
