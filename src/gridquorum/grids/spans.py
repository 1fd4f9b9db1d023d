"""A stretch of one axis, and the halo that its transforms read."""

from dataclasses import dataclass
from functools import lru_cache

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

    def runs(self, level: int) -> tuple[range, ...]:
        """The nodes of a local array: the owned ones as one run, and each of the halo as one."""
        return _runs(self, level)

    def size(self, level: int) -> int:
        """The length of a local array."""
        return sum(map(len, self.runs(level)))

    def position(self, level: int, node: int) -> int:
        """Where a local array holds a node's value, or -1 on a boundary that is zero."""
        stored = self.axis.stored(level, node)
        if stored is None:
            return -1
        return sum(len(range(run.start, min(run.stop, stored))) for run in self.runs(level))


@lru_cache(maxsize=4096)
def _runs(span: Span, level: int) -> tuple[range, ...]:
    if span.start == span.stop:
        return ()
    owned = span.owned(level)
    # Every ancestor outside the span is, on some level, the nearest node beyond one of its ends.
    ancestors = set()
    for coarse in range(span.min_level, level + 1):
        shift = span.max_level - coarse
        for node in (span.start >> shift, -(-(span.stop - 1) >> shift)):
            ancestors.add(span.axis.stored(level, node << (level - coarse)))
    halo = [range(node, node + 1) for node in ancestors if node is not None and node not in owned]
    return tuple(sorted(filter(None, [owned, *halo]), key=lambda run: run.start))
