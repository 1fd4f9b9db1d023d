"""The seam to a workload whose cohorts keep their answers, trade them, and reduce them."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol, runtime_checkable

from gridquorum.runtime.messages import Order, Piece, TaskId

__all__ = ["Keeper", "Packet", "Trade"]


class Packet(NamedTuple):
    """Bytes for several cohorts. `lengths` says how many of them each needs, by slot."""

    piece: Piece
    lengths: Mapping[int, int]


class Trade(Protocol):
    """One cohort's side of an exchange. Packets arrive once, but in any order."""

    window: int
    """The bytes that may be on their way to one partner."""

    def next_packet(self) -> Packet | None:
        """What to send next, if there is anything for now. It must stay unchanged."""

    def take(self, sender: int, piece: Piece) -> None:
        """Take a packet, which is this trade's to change."""

    def is_under_way(self) -> bool:
        """Whether the bulk of the data has begun to move."""

    def is_done(self) -> bool:
        """Whether this cohort has all that it needs, and no other needs it."""

    def note(self, wire_bytes: int) -> Any:
        """The report for the manager."""


@runtime_checkable
class Keeper(Protocol):
    """What a `Mapper` adds if it takes orders. Raising `Corrupt` in one ends the process."""

    def keep(self, task: TaskId, pieces: Sequence[Piece], is_stored: bool) -> None:
        """Hold on to this rank's pieces of an answer, which may come from the journal."""

    def trade(self, order: Order, step: Callable[[], None]) -> Trade:
        """Begin an exchange. `step` shows that long work goes on."""

    def reduce(self, order: Order, progress: Callable[[float], None]) -> Any:
        """Make a part of the result, and return a note on it."""

    def write(self, order: Order, draft: Path, step: Callable[[], None]) -> None:
        """Add this cohort's parts to the file."""
