"""The three roles in a simulation. The manager and a reducer's holdings are the real ones."""

import math
from collections import deque
from functools import partial
from pathlib import Path
from typing import Any

from gridquorum.fabric.simulated.stage import Mishap, Process, Stage
from gridquorum.runtime import messages as m
from gridquorum.runtime.commands import Command, End, Mirror, Remove, Report, Send, Start
from gridquorum.runtime.holdings import Holdings
from gridquorum.runtime.manager import TICK, Manager

__all__ = ["SimulatedManager"]

_SLOWDOWN = 10


class SimulatedManager(Process):
    """Claims the lease when it has run out, and feeds a `Manager`."""

    def __init__(self, stage: Stage, unit: m.Unit) -> None:
        super().__init__(stage, unit)
        self._manager = Manager(stage.model.course, stage.policy, started=(), stored={})
        self._clock = self._read_at = 0.0
        self.after(0, self._tick)
        if stage.conditions.deadline < math.inf:
            self.after(stage.conditions.deadline, partial(self.handle, m.Deadline()))

    def handle(self, message: m.Message) -> None:
        if not (isinstance(message, m.Exited) and message.unit.role == "manager"):
            self._step([message])
        elif message.pulse.attempt == self.stage.epoch:
            self.stage.lease_ends = 0.0

    def _tick(self) -> None:
        stage = self.stage
        if not self.epoch and stage.now >= stage.lease_ends:
            self.epoch = stage.epoch = stage.epoch + 1
            self.pulse = m.Pulse(self.epoch)
            self._manager.lead(self.epoch)
        if self.epoch == stage.epoch:
            stage.lease_ends = stage.now + stage.policy.heartbeat_timeout
        elif self.epoch:
            self.die("resigned")
        self._step([])
        self.after(TICK, self._tick)

    def _step(self, messages: list[m.Message]) -> None:
        self._clock += min(self.stage.now - self._read_at, 1.0)
        self._read_at = self.stage.now
        for command in self._manager.step(self._clock, messages):
            if isinstance(command, Start | Remove | End) and self.epoch != self.stage.epoch:
                self.die("resigned")
            if self.is_alive:
                self._execute(command)

    def _execute(self, command: Command) -> None:
        stage = self.stage
        match command:
            case Send(to, message):
                self.send([to], message)
            case Mirror(message):
                self.send((peer for peer in stage.managers if peer != self.peer), message)
            case Report(m.Notice() as notice):
                stage.notices.append(notice)
            case Start(units):
                for unit in units:
                    (_Cohort if unit.role == "cohort" else _Reducer)(stage, unit)
            case Remove(_, ranks):
                self.send((hello.supervisor for hello in ranks), m.Kill())
            case End(outcome):
                stage.outcomes.append(outcome)


class _Member(Process):
    """Starts, beats, and ends on order."""

    def __init__(self, stage: Stage, unit: m.Unit) -> None:
        super().__init__(stage, unit)
        self.is_hung = False
        start = stage.conditions.start_seconds * stage.draw.uniform(0.5, 1.5)
        self.after(start / 2, self._say_hello)
        self.after(start, partial(self.report, m.Ready(unit, (self.peer,))))

    def report(self, message: m.Message) -> None:
        self.send(self.stage.managers, message)

    def handle(self, message: m.Message) -> None:
        if isinstance(message, m.Kill):
            self.die("was killed on the manager's order")
        elif not self.is_hung:
            self.obey(message)

    def obey(self, message: m.Message) -> None:
        raise NotImplementedError

    def suffer(self, mishap: Mishap) -> None:
        super().suffer(mishap)
        self.is_hung |= mishap.action == "hang"

    def read_gauge(self) -> m.Pulse:
        return self.pulse

    def _say_hello(self) -> None:
        for rank in range(self.unit.size):
            self.report(m.Hello(self.unit, rank, self.peer, "", 0, 0.0))
        self._beat()

    def _beat(self) -> None:
        self.pulse = self.pulse if self.is_hung else self.read_gauge()
        self.report(m.Beat(self.unit, 0, self.pulse, self.peer))
        self.after(self.stage.policy.beat_interval, self._beat)


class _Cohort(_Member):
    def __init__(self, stage: Stage, unit: m.Unit) -> None:
        super().__init__(stage, unit)
        self._assigned: deque[tuple[m.Attempt, tuple[m.Ready, ...]]] = deque()
        self._seen: set[int] = set()
        self._slowdown, self._will_lie = 1, False

    def suffer(self, mishap: Mishap) -> None:
        super().suffer(mishap)
        self._slowdown = _SLOWDOWN if mishap.action == "slow" else self._slowdown
        self._will_lie |= mishap.action == "corrupt"

    def obey(self, message: m.Message) -> None:
        if isinstance(message, m.Assign):
            is_idle = not self._assigned
            new = [attempt for attempt in message.attempts if attempt.id not in self._seen]
            self._assigned.extend((attempt, message.reducers) for attempt in new)
            self._seen.update(attempt.id for attempt in new)
            if is_idle and new:
                self._begin()

    def _begin(self) -> None:
        attempt, stage = self._assigned[0][0], self.stage
        self.pulse = m.Pulse(attempt.id)
        seconds = stage.model.seconds(attempt.task) * self._slowdown
        self.after(0 if attempt.stored else seconds, partial(self._end, seconds))

    def _end(self, seconds: float) -> None:
        if self.is_hung:
            return
        attempt, reducers = self._assigned.popleft()
        try:
            note, piece = self.stage.journal.get(attempt.token) or self._compute(attempt)
        except Exception as error:
            self.report(m.Failed(self.unit, attempt, repr(error), idle=True))
        else:
            peers, ranks = [reducer.peer for reducer in reducers], self.unit.size
            for rank in range(ranks):
                self.send(peers, m.Parcel(self.unit, attempt.id, rank, piece))
            self.send(peers, m.Manifest(self.unit, attempt, ranks, note))
            batches = tuple(reducer.unit.batch for reducer in reducers)
            places = () if attempt.stored else (m.Place("", 0),) * ranks
            self.report(m.Done(self.unit, attempt, seconds, note, batches, places))
        if self._assigned:
            self._begin()

    def _compute(self, attempt: m.Attempt) -> tuple[Any, m.Piece]:
        answer = self.stage.model.answer(attempt.task, self._will_lie)
        self._will_lie = False
        self.stage.solved.append(attempt.task)
        self.stage.journal[attempt.id] = answer
        return answer


class _Reducer(_Member):
    def __init__(self, stage: Stage, unit: m.Unit) -> None:
        super().__init__(stage, unit)
        self._reduction = stage.model.reduction(unit.slot)
        self._holdings = Holdings(unit, self._reduction)

    def read_gauge(self) -> m.Pulse:
        return m.Pulse(steps=self.pulse.steps + 1)

    def obey(self, message: m.Message) -> None:
        match message:
            case m.Parcel() | m.Manifest() if held := self._holdings.take(message):
                self.report(held)
            case m.Gone(cohort):
                self._holdings.forget(cohort.unit)
            case m.Reduce(round_id, tokens, recipe):
                report = self._reduction.reduce(self._holdings.verified(tokens), recipe)
                self.report(m.Reduced(self.unit, round_id, report))
            case m.Write(round_id, summary):
                self._reduction.write(Path(str(round_id)), summary)
                self.report(m.Written(self.unit, round_id))
