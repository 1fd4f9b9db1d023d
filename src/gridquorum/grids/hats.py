"""The basis functions of one axis that cover each of some points."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gridquorum.grids.axes import Axis
from gridquorum.grids.bases import BASES
from gridquorum.grids.compiled import Floats, Ints, kernel

if TYPE_CHECKING:
    from gridquorum.grids.ladder import Ladder, Matrix

__all__ = ["Hats", "by_formula", "by_ladder", "has_formula"]


class Hats(NamedTuple):
    """Each level's number of rows and of functions, and what fills the rows, level by level.

    A row has, for each point, the value of one function that covers it and that function's index.
    """

    levels: list[tuple[int, int]]
    fill: Callable[[Floats, Ints], None]


def has_formula(axis: Axis) -> bool:
    """Whether the functions are plain hats, which are found far faster."""
    return axis.filters == BASES["hat"].nodes


def by_formula(axis: Axis, low: int, top: int, unit: Floats) -> Hats:
    """Plain hats: two of the lowest level, or one if that has one point, then one a level."""
    size, wraps = axis.size(low), axis.points == "periodic"
    levels = [(1 + (size > 1), size), *((1, axis.cells(level)) for level in range(low, top))]
    return Hats(levels, partial(_find, unit, axis.cells(low), axis.nodes(low).start, size, wraps))


def by_ladder(ladder: Ladder, unit: Floats) -> Hats:
    """The functions of any basis. Rows are padded with zeros where a point has fewer."""
    matrices = list(ladder.by_block(ladder.interpolation(unit)).values())
    levels = [(int(np.diff(m.indptr).max(initial=1)), m.shape[1]) for m in matrices]
    return Hats(levels, partial(_unpack, matrices, levels))


def _unpack(
    matrices: list[Matrix], levels: list[tuple[int, int]], weights: Floats, indices: Ints
) -> None:
    weights[:], indices[:], first = 0, 0, 0
    for matrix, (rows, _) in zip(matrices, levels, strict=True):
        points = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
        places = first + np.arange(len(points)) - matrix.indptr[points], points
        weights[places], indices[places] = matrix.data, matrix.indices
        first += rows


@kernel
def _find(
    unit: Floats, cells: int, first: int, size: int, wraps: bool, weights: Floats, indices: Ints
) -> None:
    lowest = 2 if size > 1 else 1
    for p in range(len(unit)):
        x = unit[p] * cells
        cell = min(int(x), cells - 1)
        left = cell - first
        right = 0 if wraps and left + 1 == size else left + 1
        one, two = (cell + 1 - x if left >= 0 else 0.0), (x - cell if right < size else 0.0)
        weights[0, p], indices[0, p] = (one if size > 1 else one + two), max(left, 0)
        if size > 1:
            weights[1, p], indices[1, p] = two, min(right, size - 1)
    for hat in range(lowest, len(weights)):
        for p in range(len(unit)):
            x = unit[p] * cells
            cell = min(int(x), cells - 1)
            weights[hat, p], indices[hat, p] = 1.0 - abs(2.0 * (x - cell) - 1.0), cell
        cells *= 2
