"""The hierarchical blocks of a downset, laid end to end in one flat array."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from operator import sub
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gridquorum.grids import sweeps
from gridquorum.grids.axes import Level
from gridquorum.grids.compiled import Floats, Ints, readonly
from gridquorum.grids.formula import downset
from gridquorum.grids.ordering import in_c_order
from gridquorum.grids.programs import Program, block_items, for_blocks
from gridquorum.grids.spans import Span

__all__ = ["Blocks", "blocks_below"]


class Blocks:
    """The blocks of a sorted downset, each cut to the box that `spans` own.

    On an axis at the downset's lowest level, a block has all of that level's points, with their
    nodal values. On a higher level it has the points that the level adds, with their surpluses.
    If `wide`, the blocks of spans that restrict also have all that the box's values depend on.
    """

    def __init__(self, spans: Sequence[Span], levels: Sequence[Level], wide: bool = False) -> None:
        self.min_level = levels[0]
        self._spans = tuple(spans)
        self._kept = tuple(
            s if wide or not s.restricts else replace(s, restricts=False) for s in spans
        )
        self.levels = tuple(levels)
        self.above = _above(levels)
        self.starts, self.shapes = _boxes(self._kept, np.array(levels, np.int64))
        self.offsets = np.concatenate([[0], np.cumsum(self.shapes.prod(axis=1))])
        self.size = int(self.offsets[-1])

    def split(
        self, grids: Mapping[Level, NDArray[Any]], formula: Mapping[Level, int], out: NDArray[Any]
    ) -> None:
        """Add the formula's sum of the grids' surpluses to `out`, in sorted order of level."""
        surpluses = readonly(out)
        for level in sorted(formula) if out.size else ():
            if grids[level].size:
                grid = readonly(in_c_order(grids[level], out.dtype))
                self._walk(self._splitting, level, grid, surpluses, float(formula[level]), False)
                del grid  # It may be a converted copy, which must go before the next is made.

    def merge(self, surpluses: Floats, level: Level, out: NDArray[Any]) -> None:
        """Fill `out` with a grid's `rebuilt` values, from `readonly` surpluses."""
        if out.size:
            self._walk(self._merging, level, readonly(out), surpluses, 1.0, True)

    def view(self, flat: NDArray[Any], block: int) -> NDArray[Any]:
        """One block of a flat array, in its own shape and with the array's field axes."""
        run = flat[self.offsets[block] : self.offsets[block + 1]]
        return run.reshape(*self.shapes[block], *flat.shape[1:])

    @cached_property
    def _splitting(self) -> Program:
        return for_blocks(self._spans, self._kept, self.min_level, False)

    @cached_property
    def _merging(self) -> Program:
        return for_blocks(self._spans, self._kept, self.min_level, True)

    def _walk(
        self,
        program: Program,
        level: Level,
        grid: Floats,
        surpluses: Floats,
        factor: float,
        merging: bool,
    ) -> None:
        rises = np.array([*map(sub, level, self.min_level)], np.int64)
        sweeps.walk(*program, self.above, self.offsets, rises, grid, surpluses, factor, merging)


@lru_cache(maxsize=4)
def blocks_below(
    spans: tuple[Span, ...], tops: tuple[Level, ...], min_level: Level, wide: bool = False
) -> Blocks:
    """The blocks of the downset of some levels. Each recombination asks for the same ones."""
    return Blocks(spans, downset(tops, min_level), wide)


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
        items = [block_items(span, low, level) for level in range(low, column.max() + 1)]
        first = [span.owned(level).start // 2 for level in range(low, column.max() + 1)]
        first[0] = span.owned(low).start - span.axis.nodes(low).start
        starts[:, index] = np.take(first, column - low)
        shapes[:, index] = np.take([nodes.size for nodes in items], column - low)
    return starts, shapes
