"""A stretch of one axis, and the halo that its transforms read."""

from dataclasses import dataclass
from functools import cached_property

from gridquorum.grids.axes import Axis

__all__ = ["Span"]


@dataclass(frozen=True)
class Span:
    """The nodes `start` to `stop` of an axis, numbered at `max_level` and without `stop`.

    A local array holds the owned nodes of its level and the halo, in ascending order.
    """

    axis: Axis
    min_level: int
    max_level: int
    start: int
    stop: int

    @classmethod
    def whole(cls, axis: Axis, min_level: int, max_level: int) -> "Span":
        """All of an axis, which needs no halo."""
        nodes = axis.nodes(max_level)
        return cls(axis, min_level, max_level, nodes.start, nodes.stop)

    def owned(self, level: int) -> range:
        """The nodes of `level` that lie in the span."""
        shift = self.max_level - level
        return range(-(-self.start >> shift), -(-self.stop >> shift))

    @cached_property
    def runs(self) -> dict[int, list[range]]:
        """Each level's local nodes: the owned ones as one run, and each of the halo as another."""
        levels = range(self.min_level, self.max_level + 1)
        return {level: self._runs(level) if self.start < self.stop else [] for level in levels}

    @cached_property
    def sizes(self) -> dict[int, int]:
        """The length of each level's local array."""
        return {level: sum(map(len, runs)) for level, runs in self.runs.items()}

    def position(self, level: int, node: int) -> int:
        """Where a local array holds a node's value, or -1 on a boundary that is zero."""
        stored = self.axis.stored(level, node)
        if stored is None:
            return -1
        return sum(len(range(run.start, min(run.stop, stored))) for run in self.runs[level])

    def _runs(self, level: int) -> list[range]:
        # Every ancestor outside the span is, on some level, the nearest node beyond one end.
        ancestors = set()
        for coarse in range(self.min_level, level + 1):
            shift = self.max_level - coarse
            for node in (self.start >> shift, -(-(self.stop - 1) >> shift)):
                ancestors.add(self.axis.stored(level, node << (level - coarse)))
        owned = self.owned(level)
        halo = [range(n, n + 1) for n in ancestors if n is not None and n not in owned]
        return sorted(filter(None, [owned, *halo]), key=lambda run: run.start)
