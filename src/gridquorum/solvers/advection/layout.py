"""The order in memory that suits the kernel, whatever the grid's shape.

A grid is a stack of planes along a long axis, which keeps the planes small enough for the cache
and gives the ranks most to share. A plane is a list of rows, and a row a list of SIMD
vectors. Each lane of those vectors runs through its own segment of the row, so a point's neighbours
along every axis lie in the same lane of other vectors, except at the ends of the segments.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

__all__ = ["Layout", "choose_layout"]

# Eight lanes pay even in two registers: they halve the work on addresses.
_LANES = (8, 4, 1)
# The pipeline's dozen planes of this size still stream from the cache.
_SMALL_PLANE = 2**12


@dataclass(frozen=True)
class Layout:
    """The grid's axes from the slowest to the fastest, and the shape of a plane in that order.

    A 1D grid has a second axis of one point here.
    """

    order: tuple[int, ...]
    plane_shape: tuple[int, ...]

    @property
    def lanes(self) -> int:
        """The number of points in a vector."""
        return _lanes(self.plane_shape[-1])

    @property
    def plane_size(self) -> int:
        """The number of points in a plane."""
        return prod(self.plane_shape)

    def pack(self, block: NDArray[Any], planes: NDArray[np.float64]) -> None:
        """Copy `block`, whose axes are the grid's, into the flat array `planes`."""
        turned = (block[:, None] if block.ndim == 1 else block).transpose(self.order)
        target = self._by_lane(planes)
        target[...] = turned.reshape(target.shape)

    def unpack(self, planes: NDArray[np.float64], dimension: int) -> NDArray[np.float64]:
        """The inverse of `pack`."""
        turned = self._by_lane(planes).reshape(-1, *self.plane_shape)
        block = turned.transpose(np.argsort(self.order))
        return block[:, 0] if dimension == 1 else block

    def neighbours(self, axes: Sequence[int], planes: int) -> NDArray[np.int64]:
        """For each row of some planes, where the rows before and after it along `axes` start."""
        shape = (planes, *self.plane_shape[:-1])
        starts = np.arange(prod(shape)).reshape(shape) * self.plane_shape[-1]
        table = np.empty((starts.size, len(axes), 2), np.int64)
        for column, axis in enumerate(map(self.order.index, axes)):
            for side, shift in enumerate((-1, 1)):
                beside = np.arange(shift, shape[axis] + shift)
                table[:, column, side] = starts.take(beside, axis, mode="wrap").ravel()
        return table.ravel()

    def _by_lane(self, planes: NDArray[np.float64]) -> NDArray[np.float64]:
        *rows, row = self.plane_shape
        return planes.reshape(-1, *rows, row // self.lanes, self.lanes).swapaxes(-1, -2)


def choose_layout(shape: Sequence[int], *, shared: bool) -> Layout:
    """Order the axes. If the grid is `shared` between ranks, its longest axis comes first."""
    sizes = (*shape, 1) if len(shape) == 1 else tuple(shape)
    longest, *others = sorted(range(len(sizes)), key=lambda axis: -sizes[axis])
    second = sizes[others[0]]
    if shared:
        candidates = others
    elif len(sizes) > 2 and (second < _LANES[0] or prod(sizes) // second <= _SMALL_PLANE):
        # Beyond 2D each row looks its neighbours up, so long rows are worth larger planes.
        candidates = [longest, *others]
    else:
        candidates = [*others, longest]
    row = next((axis for axis in candidates if _lanes(sizes[axis]) > 1), others[0])
    order = (*(axis for axis in (longest, *others) if axis != row), row)
    return Layout(order, tuple(sizes[axis] for axis in order[1:]))


def _lanes(row: int) -> int:
    return next(lanes for lanes in _LANES if row % lanes == 0)
