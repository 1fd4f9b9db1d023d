"""The clock and the network of a simulation, and what any process on them does."""

import heapq
import math
import random
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import Any, Literal, Protocol

from gridquorum.runtime import messages as m
from gridquorum.runtime.course import Course
from gridquorum.runtime.crew import Crew
from gridquorum.runtime.journal import Survey
from gridquorum.runtime.policy import Policy
from gridquorum.runtime.workload import Reduction

__all__ = ["Conditions", "Mishap", "Model", "Process", "Stage"]


class Model(Protocol):
    """A workload whose tasks take no real time."""

    def course(self, crew: Crew, stored: Survey) -> Course: ...

    def reduction(self, slot: int) -> Reduction: ...

    def keeper(self, slot: int) -> Any:
        """If the pool has no reducers: a `Mapper` and `Keeper`, in place of `answer`."""

    def seconds(self, task: m.TaskId) -> float:
        """How long the task takes on a healthy cohort."""

    def answer(self, task: m.TaskId, is_corrupt: bool, start: list[m.Piece]) -> tuple[Any, m.Piece]:
        """The note on the task's answer, and the piece that stands for it. May raise.

        After the first phase, `start` is what the reducers have lent.
        """


@dataclass(frozen=True)
class Mishap:
    """A fault at a time. A unit that `vanish`es takes its supervisors along; a `hang` beats on."""

    at: float
    action: Literal["kill", "vanish", "pause", "hang", "slow", "corrupt"]
    role: m.Role
    slot: int
    seconds: float = math.inf
    """The length of a pause."""


@dataclass(frozen=True)
class Conditions:
    """The network's and the launcher's habits. Times are means."""

    delay: float = 0.001
    duplicates: float = 0.0
    start_seconds: float = 0.7
    deadline: float = math.inf


@dataclass
class Stage:
    """The clock, the network and the shared folder of a simulation."""

    model: Model
    policy: Policy
    conditions: Conditions
    draw: random.Random
    now: float = 0.0
    processes: dict[m.Peer, "Process"] = field(default_factory=dict)
    managers: list[m.Peer] = field(default_factory=list)
    journal: dict[int, Any] = field(default_factory=dict)
    solved: list[m.TaskId] = field(default_factory=list)
    """Each task, as often as it was computed to the end."""
    notices: list[m.Notice] = field(default_factory=list)
    outcomes: list[m.Outcome] = field(default_factory=list)
    epoch: int = 0
    lease_ends: float = 0.0
    _events: list[tuple[float, int, Callable[[], None]]] = field(default_factory=list)
    _order: "count[int]" = field(default_factory=count)

    def at(self, time: float, action: Callable[[], None]) -> None:
        """Have something happen then."""
        heapq.heappush(self._events, (time, next(self._order), action))

    def play(self, until: float) -> None:
        """Let things happen until the run has an outcome, nothing is left, or time is up."""
        while self._events and not self.outcomes and self.now < until:
            self.now, _, action = heapq.heappop(self._events)
            action()


class Process:
    """A unit with its supervisors. It gets each sender's messages in order, but late."""

    def __init__(self, stage: Stage, unit: m.Unit) -> None:
        self.stage, self.unit = stage, unit
        self.peer = m.Peer(f"{unit}/{unit.batch}")
        self.pulse = m.Pulse()
        self.epoch = 0
        self.died_at = math.inf
        self._paused_until = 0.0
        self._newest_epoch = 0
        self._arrivals: dict[m.Peer, float] = {}
        stage.processes[self.peer] = self

    @property
    def is_alive(self) -> bool:
        return self.died_at == math.inf

    def handle(self, message: m.Message) -> None:
        """Act on a message."""
        raise NotImplementedError

    def after(self, seconds: float, action: Callable[[], None]) -> None:
        """Act later, if still alive, and not during a pause."""
        self.stage.at(self.stage.now + seconds, partial(self._act, action))

    def send(self, peers: Iterable[m.Peer], message: m.Message) -> None:
        """Send a message, which is lost if this process dies before it has left."""
        stage, conditions = self.stage, self.stage.conditions
        for peer in peers:
            for _ in range(1 + (stage.draw.random() < conditions.duplicates)):
                delay = stage.draw.expovariate(1 / conditions.delay)
                arrival = self._arrivals[peer] = max(stage.now + delay, self._arrivals.get(peer, 0))
                stage.at(arrival, partial(stage.processes[peer]._arrive, self, self.epoch, message))

    def suffer(self, mishap: Mishap) -> None:
        """Have a fault."""
        if mishap.action == "pause":
            self._paused_until = self.stage.now + mishap.seconds
        elif mishap.action in ("kill", "vanish"):
            self.die("was killed" if mishap.action == "kill" else "")

    def die(self, reason: str) -> None:
        """End. With a reason, the supervisor lives to tell of it."""
        if self.is_alive:
            self.died_at, self._arrivals = self.stage.now, {}
            if reason:
                self.send(self.stage.managers, m.Exited(self.unit, 0, reason, self.pulse))

    def _arrive(self, sender: "Process", epoch: int, message: m.Message) -> None:
        is_lost = self.stage.now > sender.died_at + self.stage.conditions.delay
        if not is_lost or isinstance(message, m.Exited):
            self._act(partial(self._read, epoch, message))

    def _read(self, epoch: int, message: m.Message) -> None:
        if not 0 < epoch < self._newest_epoch:
            self._newest_epoch = max(self._newest_epoch, epoch)
            self.handle(message)

    def _act(self, action: Callable[[], None]) -> None:
        if self.is_alive and self.stage.now >= self._paused_until:
            action()
        elif self.is_alive and self._paused_until < math.inf:
            self.stage.at(self._paused_until, partial(self._act, action))
