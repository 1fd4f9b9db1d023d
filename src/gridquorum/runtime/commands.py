"""What the manager asks the process around it to do."""

from dataclasses import dataclass

from gridquorum.runtime.messages import Hello, Message, Outcome, Peer, Unit

__all__ = ["Command", "End", "Mirror", "Remove", "Report", "RunEnded", "Send", "Start"]


@dataclass(frozen=True, slots=True)
class Send:
    """Send a message to one process."""

    to: Peer
    message: Message


@dataclass(frozen=True, slots=True)
class Mirror:
    """Send a message to the standby managers."""

    message: Message


@dataclass(frozen=True, slots=True)
class Report:
    """Send a message to the user."""

    message: Message


@dataclass(frozen=True, slots=True)
class Start:
    """Start a batch of units."""

    units: tuple[Unit, ...]


@dataclass(frozen=True, slots=True)
class Remove:
    """Kill a unit's ranks. If they are `silent`, their supervisors cannot be relied on."""

    unit: Unit
    ranks: tuple[Hello, ...]
    silent: bool = False


@dataclass(frozen=True, slots=True)
class End:
    """Publish the result if there is one, tell the user, and leave."""

    outcome: Outcome


Command = Send | Mirror | Report | Start | Remove | End


class RunEnded(Exception):
    """Raised within the manager by the step that ends the run."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome

    @classmethod
    def failure(cls, error: str, **summary: object) -> "RunEnded":
        """The end of a run that has no result."""
        return cls(Outcome("failed", {"error": error, **summary}))
