"""The sparse grid, and the combination of component grids into one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import prod
from operator import lt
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
        if any(map(lt, level, self.min_level)):
            return self._sampled(level).to_grid(level)
        shape = (*map(Axis.size, self.axes, level), *self.surpluses.shape[1:])
        check_memory(level, shape, self.surpluses.itemsize)
        is_finer = any(map(lt, self._max_level, level))
        blocks = self._blocks_up_to(level) if is_finer else self._blocks
        try:
            grid = np.empty(shape, self.surpluses.dtype)
            blocks.merge(self._checked, level, grid)
        except MemoryError as error:
            raise InputError(f"grid {level} does not fit in memory: {error}") from None
        return grid

    def _sampled(self, level: Level) -> "SparseGrid":
        """The blocks that a grid reads, sampled on the axes where it is below `min_level`."""
        steps = [1 << max(low - own, 0) for own, low in zip(level, self.min_level, strict=True)]
        picks = tuple(
            slice(axis.nodes(0).start * (step - 1), None, step)
            for axis, step in zip(self.axes, steps, strict=True)
        )
        top, fields = tuple(map(max, level, self.min_level)), self.surpluses.shape[1:]
        blocks = {
            tuple(map(min, own, level)): self._blocks.view(self._checked, block)[picks]
            for block, own in enumerate(self.levels)
            if not any(map(lt, top, own))
        }
        runs = [run.reshape(prod(run.shape[: len(level)]), *fields) for run in blocks.values()]
        return SparseGrid(self.axes, tuple(blocks), np.concatenate(runs))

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
        return np.ascontiguousarray(surpluses)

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
    return SparseGrid(axes, blocks.levels, surpluses)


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
