"""The seam to a workload: its tasks, whether the answered ones suffice, and their reduction."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from gridquorum.runtime.journal import Survey
from gridquorum.runtime.messages import Piece, TaskId

if TYPE_CHECKING:
    from gridquorum.runtime.course import Course
    from gridquorum.runtime.crew import Crew

__all__ = [
    "Costs",
    "Insufficient",
    "Malformed",
    "Mapper",
    "Plan",
    "Reduction",
    "TaskError",
    "Verdict",
    "Workload",
]


class Insufficient(Exception):
    """No result can be made without the lost tasks."""


class TaskError(Exception):
    """An answer is refused, but another attempt may give a good one."""


class Malformed(Exception):
    """An answer breaks the rules of the interface, so the run cannot go on."""


@dataclass(frozen=True)
class Verdict:
    """What a reduced result is worth. With an `objection`, it is not good enough.

    One that `is_interim` is not written, but is what the next phase starts from.
    """

    summary: dict[str, Any]
    degraded: bool
    objection: str = ""
    is_interim: bool = False


class Costs(Protocol):
    """What is known of tasks' times before any is measured."""

    def cost(self, task: TaskId) -> float:
        """A guess at the task's cost, in any unit."""

    def features(self, task: TaskId) -> Sequence[float]:
        """Numbers in which the logarithm of the guess's error is about linear."""


class Plan(Costs, Protocol):
    """The manager's side of a `Gathering`. Notes, recipes and reports are plain data."""

    def name(self, task: TaskId) -> str:
        """The task, as the user knows it."""

    def tasks(self, lost: Set[TaskId]) -> Sequence[TaskId]:
        """The tasks to run if `lost` never answer. May raise `Insufficient`."""

    def affords(self, lost: Set[TaskId]) -> bool:
        """Whether a result without `lost` is expected to be good enough."""

    def stage(self, task: TaskId) -> int:
        """Tasks of a lower stage go first, whatever they cost."""

    def outliers(self, notes: Mapping[TaskId, Any]) -> Iterable[TaskId]:
        """The tasks whose answers look wrong beside the others."""

    def refusals(self, notes: Mapping[TaskId, Any]) -> Mapping[TaskId, str]:
        """The outliers that contradict the others, however often they are repeated, and how."""

    def agree(self, note: Any, other: Any) -> bool:
        """Whether two answers to one task are the same but for rounding."""

    def recipe(self, answered: Set[TaskId], lost: Set[TaskId]) -> Any:
        """How to make the best result of `answered`. May raise `Insufficient`."""

    def judge(self, recipe: Any, reports: Sequence[Any]) -> Verdict:
        """Weigh the result, from each reducer's report. May raise `Insufficient`."""


class Mapper(Protocol):
    """A worker rank's side."""

    def compute(self, task: TaskId, comm: Any, progress: Callable[[float], None]) -> list[Piece]:
        """This rank's pieces of the answer. They must stay unchanged afterwards."""

    def inspect(self, task: TaskId, pieces: Sequence[Piece]) -> Any:
        """A note on this rank's pieces. May raise `TaskError` or `Malformed`."""

    def merge(self, task: TaskId, notes: Sequence[Any]) -> Any:
        """The note on the whole answer, from each rank's. May raise `Malformed`."""

    def route(self, task: TaskId, pieces: Sequence[Piece]) -> Iterable[tuple[int, Piece]]:
        """What to send, each with its reducer's number."""


class Reduction(Protocol):
    """A reducer's side."""

    def gather(self, task: TaskId, pieces: list[Piece], note: Any) -> Piece:
        """Join an answer's pieces. It may empty the list as it goes, to free memory."""

    def reduce(self, answers: Mapping[TaskId, Piece], recipe: Any) -> Any:
        """Make this reducer's part of the result, and return a report on it."""

    def write(self, draft: Path, summary: dict[str, Any]) -> None:
        """Add that part to the file. The first reducer creates it."""


class Workload(Protocol):
    """Makes each role's side, in the process that plays the role."""

    def course(self, crew: Crew, stored: Survey) -> Course: ...

    def mapper(self, slot: int, reducers: int) -> Mapper: ...

    def reduction(self, slot: int, reducers: int) -> Reduction:
        """Called only if the pool has reducers."""

    def publish(self, draft: Path) -> None:
        """Give a whole draft the result's name."""
