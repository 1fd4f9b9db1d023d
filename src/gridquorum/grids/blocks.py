"""The hierarchical blocks of a downset, laid end to end in one flat array."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gridquorum.grids import sweeps
from gridquorum.grids.axes import Level
from gridquorum.grids.compiled import Floats, Ints, readonly
from gridquorum.grids.spans import Span

__all__ = ["Blocks", "line"]


class Blocks:
    """The blocks of a sorted downset, each cut to the box that `spans` own.

    On an axis at the downset's lowest level, a block has all of that level's points, with their
    nodal values. On a higher level it has the points that the level adds, with their surpluses.
    """

    def __init__(self, spans: Sequence[Span], levels: Sequence[Level]) -> None:
        self.min_level = levels[0]
        self.lines = _lines(tuple(spans), self.min_level)
        self.levels = tuple(levels)
        self.above = _above(levels)
        self.starts, self.shapes = _boxes(spans, np.array(levels, np.int64))
        self.offsets = np.concatenate([[0], np.cumsum(self.shapes.prod(axis=1))])
        self.size = int(self.offsets[-1])

    def split(
        self, grids: Mapping[Level, NDArray[Any]], formula: Mapping[Level, int], out: NDArray[Any]
    ) -> None:
        """Add the formula's sum of the grids' surpluses to `out`, in sorted order of level."""
        surpluses = out.reshape(-1).view(np.float64)
        scratch: Floats = np.empty(0)
        for level in sorted(formula) if out.size else ():
            if grids[level].size:
                steps, room = self._plan(level, surpluses.size // self.size)
                if room > scratch.size:
                    scratch = np.empty(room)
                grid = readonly(grids[level], out.dtype)
                sweeps.split(steps, grid, scratch, surpluses, float(formula[level]))
                del grid  # It may be a converted copy, which must go before the next is made.

    def merge(self, surpluses: NDArray[Any], level: Level, out: NDArray[Any]) -> None:
        """Fill `out` with a grid's values. Blocks that the downset lacks count as zero."""
        if out.size:
            grid = out.reshape(-1).view(np.float64)
            steps, room = self._plan(level, math.prod(surpluses.shape[1:]) * out.itemsize // 8)
            sweeps.merge(steps, grid, np.empty(room), readonly(surpluses))

    def view(self, flat: NDArray[Any], block: int) -> NDArray[Any]:
        """One block of a flat array, in its own shape and with the array's field axes."""
        run = flat[self.offsets[block] : self.offsets[block + 1]]
        return run.reshape(*self.shapes[block], *flat.shape[1:])

    def _plan(self, level: Level, width: int) -> tuple[Ints, int]:
        rises = [own - low for own, low in zip(level, self.min_level, strict=True)]
        # Each sweep hangs from a block that both the grid and the downset have.
        blocks = min(math.prod([rise + 1 for rise in rises]), len(self.levels))
        steps = np.empty((blocks * (sum(rises) + len(rises)), sweeps.SWEEP), np.int64)
        count, room = sweeps.plan(
            self.lines, self.above, self.offsets, np.array(rises, np.int64), width, steps
        )
        return steps[:count], room


def _above(levels: Sequence[Level]) -> Ints:
    """For each block and axis, the block one level higher, or -1."""
    index = {level: block for block, level in enumerate(levels)}
    above = np.full((len(levels), len(levels[0])), -1, np.int64)
    for level, block in index.items():
        for axis, own in enumerate(level):
            if own > levels[0][axis]:
                above[index[(*level[:axis], own - 1, *level[axis + 1 :])], axis] = block
    return above


def _boxes(spans: Sequence[Span], levels: Ints) -> tuple[Ints, Ints]:
    """Where the owned box begins in each block, and its shape."""
    starts, shapes = np.empty_like(levels), np.empty_like(levels)
    for index, (span, column) in enumerate(zip(spans, levels.T, strict=True)):
        low = int(column[0])
        owned = [_nodes(span, low, level) for level in range(low, column.max() + 1)]
        first = [owned[0].start - span.axis.nodes(low).start, *(n.start // 2 for n in owned[1:])]
        starts[:, index] = np.take(first, column - low)
        shapes[:, index] = np.take([len(nodes) for nodes in owned], column - low)
    return starts, shapes


def _nodes(span: Span, low: int, level: int) -> range:
    """The owned nodes of a block on one axis, numbered at the block's level."""
    owned = span.owned(level)
    return owned if level == low else range(owned.start | 1, owned.stop, 2)


@lru_cache(maxsize=32)
def _lines(spans: tuple[Span, ...], min_level: Level) -> Ints:
    """The line of every axis, grid level and block level, with levels counted from the lowest."""
    height = max(span.max_level - low for span, low in zip(spans, min_level, strict=True)) + 1
    lines = np.zeros((len(spans), height, height, sweeps.LINE), np.int64)
    for index, (span, low) in enumerate(zip(spans, min_level, strict=True)):
        for grid in range(low, span.max_level + 1):
            for block in range(low, grid + 1):
                lines[index, grid - low, block - low] = line(span, low, grid, block)
    return lines


def line(span: Span, low: int, grid: int, block: int) -> tuple[int, ...]:
    """Where a local array of level `grid` has the points of level `block`, and their parents."""
    nodes, scale = _nodes(span, low, block), 1 << (grid - block)
    first = reach = left = right = 0
    if nodes:
        first = span.position(grid, nodes[0] * scale)
    if nodes and block > low:
        left = span.position(grid, (nodes[0] - 1) * scale)
        right = span.position(grid, (nodes[-1] + 1) * scale)
        reach = scale if len(nodes) > 1 or max(left, right) >= 0 else 0
    return span.sizes[grid], first, nodes.step * scale, len(nodes), reach, left, right
