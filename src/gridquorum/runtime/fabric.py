"""The seam to a fabric, which starts, connects and kills processes."""

from collections.abc import Sequence
from typing import Any, Protocol

from gridquorum.runtime.messages import Hello, Message, Peer, Unit

__all__ = ["Cohort", "Fabric", "Post"]


class Post(Protocol):
    """A process's messages. Those from one sender keep their order, but parcels may be late."""

    peer: Peer
    epoch: int
    """The epoch that this process leads, or 0. Once a newer one is heard, an older is not."""

    def send(self, to: Peer, message: Message) -> None:
        """Queue a message. It never blocks, and says nothing of whether `to` lives."""

    def flush(self) -> None:
        """Start what is queued on its way."""

    def receive(self, timeout: float) -> list[Message]:
        """Flush, then wait up to `timeout` seconds for messages, without spinning."""

    def is_sending(self) -> bool:
        """Whether a transfer still needs this process to call `receive`."""

    def forget(self, peer: Peer) -> None:
        """Give up all transfers to and from a dead peer."""

    def close(self) -> None:
        """Give what is queued a moment to leave."""

    def garble(self) -> None:
        """Inject a fault: flip a bit of the next message after its checksum is taken."""


class Cohort(Protocol):
    """The communicator on which a cohort's ranks solve together."""

    @property
    def comm(self) -> Any: ...

    def interrupt(self) -> None:
        """After a failure on this rank, free the others from their waits if the MPI can."""

    def is_interrupted(self) -> bool:
        """Whether another rank has failed, so that an error here only follows from that."""

    def renew(self) -> None:
        """On all ranks: get a communicator that holds no stray message."""


class Fabric(Protocol):
    """What the leading manager does to processes. No call may block."""

    def start(self, units: Sequence[Unit]) -> None:
        """Start units of one batch. Each rank says `Hello`, and each unit `Ready`."""

    def kill(self, unit: Unit, ranks: Sequence[Hello], silent: bool) -> None:
        """End a unit's ranks. If they are `silent`, their supervisors may not be listening."""

    def news(self) -> list[Message]:
        """An `Exited` for each start that failed."""
