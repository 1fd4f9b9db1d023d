"""The manager, as a pure state machine: messages and the time in, commands out.

Every manager of a run hears every report, so a standby knows what the leader knows. Only the
leader decides anything, and a standby's commands are discarded.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import count
from typing import Any

from msgspec.structs import replace

from gridquorum.runtime import messages as m
from gridquorum.runtime.commands import Command, End, Remove, Report, RunEnded, Send, Start
from gridquorum.runtime.conclusion import Conclusion
from gridquorum.runtime.dispatch import Dispatcher
from gridquorum.runtime.ledger import Ledger
from gridquorum.runtime.losses import Losses
from gridquorum.runtime.policy import FIRST_ID, Policy
from gridquorum.runtime.roster import Member, Roster
from gridquorum.runtime.schedule import Schedule
from gridquorum.runtime.tracebacks import explain
from gridquorum.runtime.watch import Watch
from gridquorum.runtime.workload import Plan

__all__ = ["TICK", "Manager"]

TICK = 0.25
"""The manager wants a step at least this often, in seconds."""

# How long an idle rank gets to leave by itself.
_FINISH_GRACE = 10.0


class Manager:
    """Runs a plan on a pool, of which `started` come up unasked, with the answers `stored`."""

    def __init__(
        self,
        plan: Plan,
        policy: Policy,
        started: Iterable[m.Unit],
        stored: Mapping[m.TaskId, m.Stored],
    ) -> None:
        self._plan, self._policy = plan, policy
        self._commands: list[Command] = []
        self._roster = Roster(policy)
        self._ledger = Ledger(policy.reducers, stored)
        self._schedule = Schedule(plan, self._roster, self._is_open)
        self._losses = Losses(plan, policy, self._ledger, self._schedule, self._emit)
        self._conclusion = Conclusion(plan, self._ledger, self._losses, self._emit)
        self._dispatcher = Dispatcher(plan, self._roster, self._ledger, self._schedule, self._emit)
        self._watch = Watch(plan, policy, self._schedule.model, self._ledger)
        self._ids: Iterator[int] | None = None
        self._now = self._next_tick = 0.0
        self._ending: m.Outcome | None = None
        self._notices: set[m.Notice] = set()
        self._furthest = 0
        self._has_vacancy = True
        self._handlers: dict[type, Callable[[Any], None]] = {
            m.Hello: self._hello,
            m.Ready: self._ready,
            m.Beat: self._beat,
            m.Exited: self._exited,
            m.Garbled: self._garbled,
            m.Done: self._done,
            m.Failed: self._failed,
            m.Held: self._held,
            m.Reduced: self._conclusion.reduced,
            m.Written: self._conclusion.written,
            m.Assigned: self._assigned,
            m.Dropped: lambda dropped: self._losses.follow(dropped.tasks),
            m.Broken: lambda broken: self._end("failed", broken.error),
            m.Stop: lambda stop: self._end("stopped", stop.reason),
            m.Deadline: self._deadline,
            m.Notice: self._notice,
        }
        for unit in started:
            self._roster.add(unit, 0.0)

    def lead(self, epoch: int) -> None:
        """Begin to decide, as the leader of an epoch."""
        self._ids = count(epoch * FIRST_ID + 1)
        self._schedule.stale = self._has_vacancy = True
        self._losses.take_over()
        self._dispatcher.take_over()
        for ready in self._roster.departed:
            self._tell_gone(ready)
        for member in self._roster.living():
            if member.unit.batch and not member.ready and not member.gone:
                # A spawned rank cannot finish starting MPI without the manager that spawned it.
                self._retire(member, "")
            elif not member.attempt_of(member.pulse):
                member.began = member.moved = self._now

    def step(self, now: float, messages: Iterable[m.Message]) -> list[Command]:
        """Take what has arrived by `now`, in seconds since the start, and say what to do."""
        self._now = now
        try:
            for message in messages:
                self._handlers[type(message)](message)
            if self._ids:
                self._decide()
        except RunEnded as end:
            self._dismiss(end.outcome)
        except Exception as error:
            # A plan may run the user's code, and a standby would only meet the same error.
            self._dismiss(m.Outcome("failed", {"error": f"the manager failed: {explain(error)}"}))
        commands, self._commands = self._commands, []
        return commands

    def _emit(self, command: Command) -> None:
        if self._ids:
            self._commands.append(command)

    def _new_id(self) -> int:
        assert self._ids
        return next(self._ids)

    def _is_open(self, task: m.TaskId) -> bool:
        is_answered = task in self._ledger.settled or self._ledger.in_transit(task)
        if self._conclusion.out_of_time and task not in self._ledger.stored:
            return False
        return task in self._losses.needed and not is_answered

    # What is heard

    def _member(self, unit: m.Unit) -> Member | None:
        """The living member that a message is from. A standby meets new ones this way."""
        occupant = self._roster.occupant(unit)
        if occupant and occupant.unit.batch >= unit.batch:
            return self._roster.find(unit)
        if occupant and not occupant.gone:
            self._retire(occupant, "was replaced")
        return self._roster.add(unit, self._now)

    def _hello(self, hello: m.Hello) -> None:
        if member := self._member(hello.unit):
            self._roster.greet(member, hello, self._now)
        else:
            self._emit(Remove(hello.unit, (hello,)))

    def _ready(self, ready: m.Ready) -> None:
        if (member := self._member(ready.unit)) and not member.ready:
            member.ready, member.heard, member.moved = ready, self._now, self._now
            if ready.unit.role == "cohort":
                self._dispatcher.idle[member] = None

    def _beat(self, beat: m.Beat) -> None:
        if member := self._member(beat.unit):
            member.hear(beat, self._now)
            self._emit(Send(beat.supervisor, m.Heard()))

    def _exited(self, exited: m.Exited) -> None:
        if member := self._member(exited.unit):
            rank = f"rank {exited.rank} " if exited.unit.size > 1 else ""
            self._retire(member, rank + exited.reason, member.attempt_of(exited.pulse))

    def _garbled(self, garbled: m.Garbled) -> None:
        for member in self._roster.living():
            if member.has(garbled.sender):
                self._retire(member, "sent a message that failed its checksum")

    def _assigned(self, assigned: m.Assigned) -> None:
        if member := self._member(assigned.unit):
            self._dispatcher.hand(member, assigned.attempts, self._now)

    def _done(self, done: m.Done) -> None:
        if not (member := self._member(done.unit)) or done.attempt.id in self._dispatcher.ended:
            return
        is_deliverable = self._roster.may_live("reducer", done.sent_to)
        self._ledger.record(done, self._now, is_deliverable)
        self._losses.answered()
        if not done.attempt.stored:
            self._schedule.learn(member, done)
            member.last_answer = done.attempt
        self._dispatcher.close(member, done.attempt, self._now)

    def _failed(self, failed: m.Failed) -> None:
        if not (member := self._member(failed.unit)):
            return
        if failed.fatal:
            self._end("failed", f"{self._plan.name(failed.attempt.task)}: {failed.error}")
        elif failed.error:
            self._losses.strike(failed.attempt, f"failed on {failed.unit}", failed.error)
        if failed.attempt.stored == self._ledger.stored.get(failed.attempt.task):
            self._ledger.stored.pop(failed.attempt.task, None)
        if failed.unit.size > 1 and failed.error and "cohort" in self._policy.replaceable:
            self._retire(member, "")
        elif failed.idle:
            self._dispatcher.close(member, failed.attempt, self._now)
        elif failed.attempt.id not in self._dispatcher.ended and member.failed_at is None:
            member.failed_at = self._now

    def _held(self, held: m.Held) -> None:
        if self._member(held.unit):
            self._ledger.hold(held)

    def _notice(self, notice: m.Notice) -> None:
        if notice not in self._notices:
            self._notices.add(notice)
            self._emit(Report(notice))

    def _deadline(self, _: m.Deadline) -> None:
        self._conclusion.out_of_time = self._schedule.stale = True

    def _end(self, status: m.Status, error: str) -> None:
        lost = sorted(self._losses.dropped)
        self._ending = self._ending or m.Outcome(status, {"error": error, "lost": lost})

    def _retire(
        self, member: Member, reason: str, blamed: m.Attempt | None = None, silent: bool = False
    ) -> None:
        """Give a unit up: kill what is left of it, and take its work back."""
        unit = member.unit
        self._roster.retire(member, is_setback=bool(reason) and not blamed)
        self._schedule.stale = self._has_vacancy = True
        self._emit(Remove(unit, tuple(member.hellos.values()), silent))
        if member.ready:
            self._tell_gone(member.ready)
        if blamed:
            self._losses.strike(blamed, f"was lost: {unit} {reason}")
        elif reason:
            self._emit(Report(m.Notice(f"{unit} {reason}")))
        for attempt in list(member.attempts):
            self._dispatcher.close(member, attempt, self._now)
        if unit.role == "reducer":
            self._ledger.lose_reducer(unit.slot)
            self._conclusion.round = None
        else:
            self._ledger.lose_cohort(unit)
        if not member.ready:
            # The units of a batch start MPI together, so the others would wait for ever.
            for other in self._roster.living():
                if other.unit.batch == unit.batch and not other.ready and not other.gone:
                    self._retire(other, "")

    def _tell_gone(self, ready: m.Ready) -> None:
        for other in self._roster.living("cohort" if ready.unit.role == "reducer" else "reducer"):
            if other.ready:
                self._emit(Send(other.ready.peer, m.Gone(ready)))

    # What is decided

    def _decide(self) -> None:
        if self._now >= self._next_tick:
            self._next_tick = self._now + TICK / 2
            self._tick()
        self._losses.decide(self._now)
        if self._ending:
            raise RunEnded(self._ending)
        if (progress := len(self._ledger.settled) + self._losses.strikes.total()) > self._furthest:
            self._furthest = progress
            self._roster.setbacks.clear()
        reducers = self._roster.reducers()
        if reducers and not self._conclusion.round and self._has_all_answers():
            self._conclusion.begin(self._new_id(), reducers)
            self._schedule.stale = True
            self._losses.decide(self._now)
        if self._conclusion.round:
            return
        if self._schedule.stale:
            self._schedule.rebuild(self._losses.needed, self._losses.suspects)
        if self._has_vacancy:
            self._fill_vacancies()
        if reducers:
            self._dispatcher.dispatch(reducers, self._new_id, self._now)

    def _has_all_answers(self) -> bool:
        needed, ledger = self._losses.needed, self._ledger
        if self._conclusion.out_of_time:
            return all(task in ledger.settled for task in needed if task in ledger.stored)
        return len(ledger.settled) >= len(needed) and needed <= ledger.settled.keys()

    def _tick(self) -> None:
        now, schedule = self._now, self._schedule
        for member in self._roster.living():
            if member.gone:
                continue
            if reason := self._roster.overdue(member, now):
                self._retire(member, reason, member.attempt, silent=True)
            elif member.ready and (overrun := self._watch.overrun(member, now)):
                blamed = member.attempt if overrun.blames_task else None
                self._retire(member, overrun.reason, blamed)
        schedule.stale |= self._ledger.abandon_transfers(now - self._policy.reducer_timeout)
        schedule.find_stragglers(now)
        self._free_a_cohort()
        needed = len(self._losses.needed)
        left = schedule.seconds_to_end(now) if schedule.model.samples else None
        self._emit(Report(m.Progress(min(len(self._ledger.settled), needed), needed, left)))

    def _free_a_cohort(self) -> None:
        """While work waits, replace a cohort whose long task is no longer needed."""
        is_short = self._schedule.has_work() and not self._dispatcher.idle
        if not is_short or "cohort" not in self._policy.replaceable:
            return
        for member in self._roster.living("cohort"):
            if (attempt := member.attempt) and self._schedule.is_wasted(member, self._now):
                name = self._plan.name(attempt.task)
                self._emit(Report(m.Notice(f"{member.unit} is replaced: {name} is not needed")))
                self._retire(member, "")

    def _fill_vacancies(self) -> None:
        self._has_vacancy = False
        vacant = list(self._roster.vacancies())
        fillable = [unit for unit in vacant if self._roster.can_fill(unit)]
        for unit in set(vacant) - set(fillable):
            if unit.role == "reducer":
                raise self._losses.failure(f"{unit} died and could not be replaced")
        if not self._roster.living("cohort") and all(u.role != "cohort" for u in fillable):
            self._has_vacancy = True
            if self._schedule.has_work():
                raise self._losses.failure("every cohort has died and none could be replaced")
        if fillable:
            batch = self._new_id()
            units = tuple(replace(unit, batch=batch) for unit in fillable)
            for unit in units:
                self._roster.add(unit, self._now)
            self._emit(Start(units))

    def _dismiss(self, outcome: m.Outcome) -> None:
        self._emit(End(outcome))
        for member in self._roster.living():
            is_idle = member.ready and not member.attempts and outcome.status != "stopped"
            if member.ready:
                self._emit(Send(member.ready.peer, m.Finish()))
            for hello in member.hellos.values():
                self._emit(Send(hello.supervisor, m.Kill(_FINISH_GRACE if is_idle else 0.2)))
