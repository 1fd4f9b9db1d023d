"""The part of a sparse grid that one reducer makes, and the whole from its parts."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from operator import getitem
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gridquorum.errors import InputError
from gridquorum.grids.axes import Axes, Axis, Level
from gridquorum.grids.blocks import Blocks, blocks_below
from gridquorum.grids.compiled import readonly
from gridquorum.grids.differences import difference_norm
from gridquorum.grids.formula import downset
from gridquorum.grids.inputs import check_formula, check_grids, check_level, zeros_for
from gridquorum.grids.partition import Share
from gridquorum.grids.spans import Span
from gridquorum.grids.sparse import SparseGrid, sum_surpluses

__all__ = ["CombinedShare", "Part", "assemble", "combine_part", "difference_norm", "warm_up"]


@dataclass(frozen=True, eq=False)
class Part:
    """The surpluses in one share's box.

    `tiles` has a row for each block of the downset, with three groups of d columns: the block's
    level, where the box begins in the block, and the box's shape, which may be empty.
    `surpluses` has the shape (points, *fields): the boxes in the rows' order, each in C order.
    """

    tiles: NDArray[np.int64]
    surpluses: NDArray[Any]


def combine_part(
    share: Share, arrays: Mapping[Level, ArrayLike], formula: Mapping[Level, int]
) -> Part:
    """Combine a share's local arrays. The surpluses have the bits that `combine` gives them."""
    blocks, surpluses = sum_surpluses(share, arrays, check_formula(formula))
    return Part(_tiles(blocks), surpluses)


class CombinedShare:
    """A share's combined solution, from which each grid gets that share's box of it back.

    Unless the share is the whole domain, it must come from `shares(..., restricts=True)`.
    """

    def __init__(
        self, share: Share, arrays: Mapping[Level, ArrayLike], formula: Mapping[Level, int]
    ) -> None:
        if not all(span.restricts or span.is_whole for span in share.spans):
            raise InputError("the share lacks the halo to restrict: cut it with restricts=True")
        formula = check_formula(formula)
        grids = check_grids(arrays, list(formula), share.shape)
        # The blocks begin where the scheme does, since a lost grid may lie below the formula's.
        min_level = tuple(span.min_level for span in share.spans)
        self._share = share
        self._blocks = blocks_below(share.spans, tuple(formula), min_level, wide=True)
        self._surpluses = zeros_for(grids, self._blocks.size)
        self._blocks.split(grids, formula, self._surpluses)
        self._floats, self._boxes = readonly(self._surpluses), list(map(_owned_boxes, share.spans))

    def restrict(self, level: Sequence[int]) -> tuple[NDArray[Any], tuple[int, ...]]:
        """The owned box of `SparseGrid.restrict(level)`, and its offset in that grid.

        The level is any between the share's least and greatest. All shares' boxes tile the grid.
        A box may be empty, or a view of a larger array.
        """
        level = check_level(level, len(self._share.spans))
        self._share.shape(level)  # refuses a level that is out of range
        shape, box, offset = zip(*map(getitem, self._boxes, level), strict=True)
        values = np.empty(shape + self._surpluses.shape[1:], self._surpluses.dtype)
        self._blocks.merge(self._floats, level, values)
        return values[box], offset


def assemble(axes: Axes, min_level: Level, parts: Sequence[Part]) -> SparseGrid:
    """The sparse grid of all shares' parts, in any order. A single part is not copied.

    `min_level` is the scheme's. The sparse grid begins where the formula does, as in `combine`.
    """
    levels = _levels(parts, min_level)
    top = tuple(map(max, zip(*levels, strict=True)))
    blocks = Blocks(Share.whole(axes, levels[0], top).spans, levels)
    if len(parts) == 1 and np.array_equal(parts[0].tiles, _tiles(blocks)):
        return SparseGrid(axes, levels, parts[0].surpluses)
    # A share without points may not have learnt the fields or the type.
    filled = [part for part in parts if len(part.surpluses)] or parts
    dtype = np.result_type(*{part.surpluses.dtype for part in filled})
    surpluses = np.empty((blocks.size, *filled[0].surpluses.shape[1:]), dtype)
    covered = np.zeros(blocks.size, bool)
    for part in filled:
        _place(part, blocks, surpluses, covered)
    if not covered.all() or sum(len(part.surpluses) for part in parts) != blocks.size:
        raise InputError("the parts have gaps or overlaps: give the part of every share, once")
    return SparseGrid(axes, levels, surpluses)


def warm_up() -> None:
    """Load or compile the kernels that a reducer needs. They serve every shape and type."""
    share = Share.whole((Axis("periodic"),), (0,), (1,))
    arrays: dict[Level, ArrayLike] = {(0,): np.zeros(1), (1,): np.zeros(2)}
    combine_part(share, arrays, {(1,): 1})
    difference_norm(share, arrays, (1,))


def _owned_boxes(span: Span) -> dict[int, tuple[int, slice, int]]:
    """By level, the length of a merged array, its owned stretch, and that one's offset."""
    boxes = {}
    for level, rebuilt in span.rebuilt.items():
        owned = span.owned(level)
        first, offset = rebuilt.before(owned.start), owned.start - span.axis.nodes(level).start
        boxes[level] = rebuilt.size, slice(first, first + len(owned)), offset
    return boxes


def _tiles(blocks: Blocks) -> NDArray[np.int64]:
    return np.hstack([blocks.levels, blocks.starts, blocks.shapes])


def _levels(parts: Sequence[Part], min_level: Level) -> tuple[Level, ...]:
    """The downset that the parts' tiles name."""
    dimension = len(min_level)
    for part in parts:
        if part.tiles.shape[1:] != (3 * dimension,):
            raise InputError(f"tiles of the shape {part.tiles.shape} do not fit {dimension} axes")
        if part.tiles[:, 2 * dimension :].prod(axis=1).sum() != len(part.surpluses):
            raise InputError(f"a part's {len(part.surpluses)} surpluses do not fill its tiles")
    levels = sorted({tuple(row) for part in parts for row in part.tiles[:, :dimension].tolist()})
    if not levels or np.less(levels, min_level).any() or levels != downset(levels, levels[0]):
        raise InputError(f"the parts' levels are no downset at or above the level {min_level}")
    return tuple(levels)


def _place(part: Part, blocks: Blocks, surpluses: NDArray[Any], covered: NDArray[np.bool_]) -> None:
    """Copy each tile of a part into its block, and mark its points as covered."""
    index = {level: block for block, level in enumerate(blocks.levels)}
    taken = 0
    for level, start, shape in part.tiles.reshape(len(part.tiles), 3, -1).tolist():
        if count := math.prod(shape):
            block = index[tuple(level)]
            box = tuple(slice(low, low + size) for low, size in zip(start, shape, strict=True))
            target = blocks.view(surpluses, block)[box]
            if target.shape != (*shape, *part.surpluses.shape[1:]):
                raise InputError(f"a tile of the shape {shape} does not fit the block {level}")
            target[...] = part.surpluses[taken : taken + count].reshape(target.shape)
            blocks.view(covered, block)[box] = True
            taken += count
