"""The sparse grid, and the combination of component grids into one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gridquorum.errors import InputError
from gridquorum.grids.axes import Axes, Axis, Level, make_axes
from gridquorum.grids.blocks import Blocks
from gridquorum.grids.evaluation import evaluate
from gridquorum.grids.formula import downset
from gridquorum.grids.inputs import check_formula, check_grids, check_level, check_memory, zeros_for
from gridquorum.grids.partition import Share

__all__ = ["SparseGrid", "combine", "sum_surpluses"]


@dataclass(frozen=True, eq=False)
class SparseGrid:
    """A piecewise multilinear function, as the hierarchical surpluses of a downset.

    `surpluses` has the shape (points, *fields). It holds one block for each of the sorted
    `levels`, in C order: on an axis at `min_level` all of that level's points, and on any other
    the points that the level adds.
    """

    axes: Axes
    levels: tuple[Level, ...] = field(repr=False)
    surpluses: NDArray[Any] = field(repr=False)

    @property
    def min_level(self) -> Level:
        """The lowest level, whose block holds plain values."""
        return self.levels[0]

    def __call__(self, points: ArrayLike) -> NDArray[Any]:
        """The values at (n, d) points, in the shape (n, *fields). Periodic axes wrap around."""
        return evaluate(self.axes, self._blocks, self._checked, points)

    def to_grid(self, level: Sequence[int]) -> NDArray[Any]:
        """The values on the full grid of any level, as a new array."""
        level = check_level(level, len(self.axes))
        built = tuple(map(max, level, self.min_level))
        shape = (*map(Axis.size, self.axes, built), *self.surpluses.shape[1:])
        check_memory(level, shape, self.surpluses.itemsize)
        grid = np.empty(shape, self.surpluses.dtype)
        within = all(map(int.__le__, built, self._max_level))
        blocks = self._blocks if within else self._blocks_up_to(built)
        blocks.merge(self._checked, built, grid)
        if built == level:
            return grid
        return Share.whole(self.axes, level, built).sample(grid, built, level).copy()

    @cached_property
    def _max_level(self) -> Level:
        return tuple(map(max, zip(*self.levels, strict=True)))

    @cached_property
    def _blocks(self) -> Blocks:
        return self._blocks_up_to(self._max_level)

    @cached_property
    def _checked(self) -> NDArray[Any]:
        """The surpluses as the kernels need them, since those check no bounds."""
        surpluses, size = self.surpluses, self._blocks.size
        if len(surpluses) != size or surpluses.dtype not in (np.float64, np.complex128):
            raise InputError(
                f"the sparse grid has {len(surpluses)} surpluses of {surpluses.dtype}, "
                f"but its levels need {size} of float64 or complex128"
            )
        return np.require(surpluses, requirements="CAE")

    def _blocks_up_to(self, level: Level) -> Blocks:
        top = tuple(map(max, level, self._max_level))
        return Blocks(Share.whole(self.axes, self.min_level, top).spans, self.levels)


def combine(
    arrays: Mapping[Level, ArrayLike],
    formula: Mapping[Level, int],
    points: str | Sequence[str] = "periodic",
    *,
    box: Sequence[Sequence[float]] | None = None,
    base: int | Sequence[int] | None = None,
) -> SparseGrid:
    """The sum of each grid's interpolant times its coefficient. The arrays are left unchanged.

    >>> formula = {(1, 0): 1, (0, 1): 1, (0, 0): -1}
    >>> arrays = {(1, 0): [[1], [3]], (0, 1): [[1, 5]], (0, 0): [[1]]}
    >>> combine(arrays, formula).to_grid((1, 1)).tolist()
    [[1.0, 5.0], [3.0, 7.0]]
    """
    formula = check_formula(formula)
    columns = list(zip(*formula, strict=True))
    axes = make_axes(len(columns), points, box, base)
    whole = Share.whole(axes, tuple(map(min, columns)), tuple(map(max, columns)))
    blocks, surpluses = sum_surpluses(whole, arrays, formula)
    return SparseGrid(axes, tuple(map(tuple, blocks.levels.tolist())), surpluses)


def sum_surpluses(
    share: Share, arrays: Mapping[Level, ArrayLike], formula: Mapping[Level, int]
) -> tuple[Blocks, NDArray[Any]]:
    """A share's blocks of a checked formula's downset, and their combined surpluses."""
    grids = check_grids(arrays, list(formula), share.shape)
    min_level = tuple(map(min, zip(*formula, strict=True)))
    blocks = Blocks(share.spans, downset(formula, min_level))
    surpluses = zeros_for(grids, blocks.size)
    blocks.split(grids, formula, surpluses)
    return blocks, surpluses
