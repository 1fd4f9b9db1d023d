"""The basis functions of one axis that cover each of some points."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gridquorum.grids.axes import Axis
from gridquorum.grids.bases import BASES
from gridquorum.grids.compiled import Floats, Ints, kernel

if TYPE_CHECKING:
    from gridquorum.grids.ladder import Ladder, Matrix

__all__ = ["Hats", "by_formula", "by_ladder", "has_formula"]


class Hats(NamedTuple):
    """A row for each function, level by level: its value at each point, and its index there.

    `levels` has each level's number of rows and of functions.
    """

    weights: Floats
    indices: Ints
    levels: list[tuple[int, int]]


def has_formula(axis: Axis) -> bool:
    """Whether the functions are plain hats, which are found far faster."""
    return axis.filters == BASES["hat"].nodes


def by_formula(axis: Axis, low: int, top: int, unit: Floats) -> Hats:
    """Plain hats: two of the lowest level, or one if that has one point, then one a level."""
    shape, size = (top - low + 2, len(unit)), axis.size(low)
    weights, indices = np.empty(shape), np.empty(shape, np.int64)
    wraps = axis.points == "periodic"
    _find(unit, axis.cells(low), axis.nodes(low).start, size, wraps, weights, indices)
    spare = int(size < 2)
    levels = [(2 - spare, size), *((1, axis.cells(level)) for level in range(low, top))]
    return Hats(weights[spare:], indices[spare:], levels)


def by_ladder(ladder: Ladder, unit: Floats) -> Hats:
    """The functions of any basis. Rows are padded with zeros where a point has fewer."""
    matrices = ladder.by_block(ladder.interpolation(unit)).values()
    weights, indices = zip(*map(_padded, matrices), strict=True)
    levels = [(len(rows), matrix.shape[1]) for rows, matrix in zip(weights, matrices, strict=True)]
    return Hats(np.vstack(weights), np.vstack(indices), levels)


def _padded(matrix: Matrix) -> tuple[Floats, Ints]:
    counts = np.diff(matrix.indptr)
    shape = max(counts.max(), 1), len(counts)
    weights, indices = np.zeros(shape), np.zeros(shape, np.int64)
    points = np.repeat(np.arange(len(counts)), counts)
    places = np.arange(len(points)) - matrix.indptr[points], points
    weights[places], indices[places] = matrix.data, matrix.indices
    return weights, indices


@kernel
def _find(
    unit: Floats, cells: int, first: int, size: int, wraps: bool, weights: Floats, indices: Ints
) -> None:
    for p in range(len(unit)):
        x = unit[p] * cells
        cell = min(int(x), cells - 1)
        left = cell - first
        right = 0 if wraps and left + 1 == size else left + 1
        weights[0, p], indices[0, p] = (cell + 1 - x if left >= 0 else 0.0), max(left, 0)
        weights[1, p], indices[1, p] = (x - cell if right < size else 0.0), min(right, size - 1)
        if size == 1:
            weights[1, p] += weights[0, p]
    for hat in range(2, len(weights)):
        for p in range(len(unit)):
            x = unit[p] * cells
            cell = min(int(x), cells - 1)
            weights[hat, p], indices[hat, p] = 1.0 - abs(2.0 * (x - cell) - 1.0), cell
        cells *= 2
