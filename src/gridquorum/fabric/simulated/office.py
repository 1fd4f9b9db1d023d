"""A manager's process in a simulation, around the real state machine."""

import math
from functools import partial

from gridquorum.fabric.simulated.members import start
from gridquorum.fabric.simulated.stage import Process, Stage
from gridquorum.runtime import messages as m
from gridquorum.runtime.commands import Command, End, Mirror, Remove, Report, Send, Start
from gridquorum.runtime.manager import TICK, Manager

__all__ = ["SimulatedManager"]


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
                    start(stage, unit)
            case Remove(_, ranks):
                self.send((hello.supervisor for hello in ranks), m.Kill())
            case End(outcome):
                stage.outcomes.append(outcome)
