"""A worker's side of recombination: it fetches blocks of the last interval's result."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gridquorum.grids.axes import Level
from gridquorum.job.solver import BlockError
from gridquorum.runtime.lending import Ask

__all__ = ["Restart"]


class Restart:
    """Each reducer sends what it owns of a block, so no rank need see the whole grid."""

    def __init__(self, level: Level, shape: tuple[int, ...], ask: Ask) -> None:
        self._level, self._shape, self._ask = level, shape, ask
        self.was_fetched = False

    def fetch(self, offset: Sequence[int] | None, shape: Sequence[int] | None) -> NDArray[Any]:
        """A block, which by default begins where the grid does and ends where it ends."""
        starts = (0,) * len(self._shape) if offset is None else tuple(map(int, offset))
        rest = tuple(points - start for points, start in zip(self._shape, starts, strict=False))
        sizes = rest if shape is None else tuple(map(int, shape))
        extents = zip(starts, sizes, rest, strict=False)
        fits = all(start >= 0 and 0 <= size <= most for start, size, most in extents)
        if not (fits and len(starts) == len(sizes) == len(self._shape)):
            raise BlockError(
                f"task.restart was asked for the shape {sizes} at the offset {starts}, "
                f"but the grid has {self._shape} points"
            )
        pieces, self.was_fetched = self._ask((self._level, starts, sizes)), True
        first = pieces[0].values
        if len(pieces) == 1 and all(sizes):
            return np.require(first, requirements=["C", "W"])
        block = np.empty(sizes + first.shape[len(sizes) :], first.dtype)
        for piece in pieces if block.size else ():
            places = zip(piece.label, starts, piece.values.shape, strict=False)
            block[tuple(slice(at - low, at - low + n) for at, low, n in places)] = piece.values
        return block
