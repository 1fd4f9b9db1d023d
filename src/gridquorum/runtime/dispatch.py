"""Gives attempts to cohorts, and keeps track of them until they end."""

from collections.abc import Callable, Iterable

from gridquorum.runtime.commands import Command, Mirror, Report, Send
from gridquorum.runtime.ledger import Ledger
from gridquorum.runtime.messages import Assign, Assigned, Attempt, Notice, Ready, TaskId
from gridquorum.runtime.roster import Member, Roster
from gridquorum.runtime.schedule import Schedule
from gridquorum.runtime.workload import Plan

__all__ = ["Dispatcher"]


class Dispatcher:
    """A cohort gets new attempts only when it has none."""

    def __init__(
        self,
        plan: Plan,
        roster: Roster,
        ledger: Ledger,
        schedule: Schedule,
        emit: Callable[[Command], None],
    ) -> None:
        self._plan, self._roster, self._ledger = plan, roster, ledger
        self._schedule, self._emit = schedule, emit
        self._unsure: set[Member] = set()
        self.idle: dict[Member, None] = {}
        self.ended: set[int] = set()

    def take_over(self) -> None:
        """The last leader's latest orders may not have arrived, so they are to be repeated."""
        self.idle = dict.fromkeys(self._roster.living("cohort"))
        self._unsure = {member for member in self.idle if member.attempts}

    def hand(self, member: Member, attempts: Iterable[Attempt], now: float) -> None:
        """Take note of attempts. A standby may have heard of their end first."""
        if not member.attempts:
            member.began = member.moved = now
        for attempt in attempts:
            if attempt.id not in self.ended and attempt not in member.attempts:
                member.attempts.append(attempt)
                self._schedule.running[attempt.task] += 1

    def close(self, member: Member, attempt: Attempt, now: float) -> None:
        """An attempt is over, with or without an answer."""
        self.ended.add(attempt.id)
        if attempt in member.attempts:
            member.attempts.remove(attempt)
            self._schedule.running[attempt.task] -= 1
        member.began = member.moved = now
        member.failed_at = None
        self._schedule.stale |= self._schedule.is_open(attempt.task)
        if not member.attempts:
            self.idle[member] = None

    def dispatch(self, reducers: tuple[Ready, ...], new_id: Callable[[], int], now: float) -> None:
        """Put idle cohorts to work, the fastest first."""
        for member in sorted(self.idle, key=lambda member: member.slowness):
            if member.gone or not member.ready or member.attempts:
                del self.idle[member]
                if member in self._unsure and member.ready and member.attempts:
                    self._emit(Send(member.ready.peer, Assign(tuple(member.attempts), reducers)))
            elif self._schedule.has_work() and (tasks := self._take(member)):
                del self.idle[member]
                attempts = tuple(Attempt(new_id(), t, self._ledger.stored.get(t)) for t in tasks)
                self.hand(member, attempts, now)
                self._emit(Send(member.ready.peer, Assign(attempts, reducers)))
                self._emit(Mirror(Assigned(member.unit, attempts)))
        self._unsure.clear()

    def _take(self, member: Member) -> list[TaskId]:
        # A cohort may still be writing its last answer to the journal, so it alone resends that.
        authors = self._roster.living("cohort") if self._roster.has_lost_reducer else []
        reserved = {author.last_answer.task for author in authors if author.last_answer}
        if member.last_answer:
            reserved.discard(member.last_answer.task)
        tasks = self._schedule.take(member, reserved)
        for task in tasks:
            if self._schedule.running[task]:
                text = f"{self._plan.name(task)} lags, so {member.unit} runs a second copy"
                self._emit(Report(Notice(text)))
        return tasks
