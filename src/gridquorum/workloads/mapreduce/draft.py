"""The manager's side of the writing: nodes add their outputs to one file, one node at a time."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from gridquorum.runtime.roster import Member

__all__ = ["Draft"]

# A node breaks off its reduces to write this much, so that the disk works while others compute.
_TURN_BYTES = 1 << 25


class Draft:
    """What a finished turn has written is on the disk. A turn that is cut short spoils it all."""

    def __init__(self, round_id: int, version: int | None) -> None:
        self.id, self.version = round_id, version
        self.written: set[int] = set()
        self.writers: set[int] = set()
        self.turn: tuple[Member, dict[int, int]] | None = None
        """Who is writing which outputs, each with its round."""
        self._waiting: dict[Member, dict[int, int]] = defaultdict(dict)
        self._bytes: Counter[Member] = Counter()

    def offer(self, member: Member, output: int, round_id: int, size: int) -> None:
        """Take note of an output that a node has."""
        self._waiting[member][output] = round_id
        self._bytes[member] += size

    def begin_turn(self, idle: Iterable[Member], finished: Iterable[Member]) -> bool:
        """Choose a writer, if one has enough to write or is `finished` with its reduces."""
        full = (member for member in idle if self._bytes[member] >= _TURN_BYTES)
        for member in () if self.turn else (*finished, *full):
            waiting, self._bytes[member] = self._waiting.pop(member, {}), 0
            if outputs := {out: own for out, own in waiting.items() if out not in self.written}:
                self.turn = member, outputs
                self.writers.add(member.unit.slot)
                return True
        return False

    def end_turn(self) -> None:
        """The writer has finished."""
        assert self.turn
        self.written.update(self.turn[1])
        self.turn = None
