"""The seam between the manager, which keeps the pool alive, and the work that the pool does."""

from collections.abc import Callable
from typing import Any, Protocol

from gridquorum.runtime.cost import CostModel
from gridquorum.runtime.crew import Crew
from gridquorum.runtime.journal import Survey
from gridquorum.runtime.messages import Attempt, Done, Failed, Message, TaskId
from gridquorum.runtime.roster import Member

__all__ = ["Course", "MakeCourse"]


class Course(Protocol):
    """Decides who does what, and when enough has answered. It does no I/O.

    A standby's course hears all that the leader's does, but only the leader's decides.
    """

    def name(self, task: TaskId) -> str:
        """The task, as the user knows it."""

    def model(self, task: TaskId) -> CostModel:
        """The model that predicts the task's time."""

    def lost(self) -> list[Any]:
        """What the result would do without, for the summary of a run that has none."""

    def done(self, member: Member, done: Done) -> None:
        """Take an answer, once."""

    def failed(self, member: Member, failed: Failed) -> None:
        """Take a failure. Several ranks may report the same."""

    def lose(self, member: Member, reason: str, blamed: Attempt | None) -> None:
        """Do without a unit, whose attempts are about to be closed."""

    def hear(self, message: Message) -> None:
        """Take any other message that does not concern the pool."""

    def take_over(self) -> None:
        """Begin to lead."""

    def tick(self) -> None:
        """Do what depends on the time alone."""

    def decide(self) -> None:
        """Direct the crew. Raises `RunEnded` when the run is over."""


MakeCourse = Callable[[Crew, Survey], Course]
"""Makes a course for a crew, from the answers that are in the journal."""
