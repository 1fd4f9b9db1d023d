"""Brings a Fortran-ordered grid into C order in tiles, as numpy's copy does not."""

from math import prod
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gridquorum.grids.compiled import Ints, kernel, unsigned

__all__ = ["in_c_order"]

# Below this many values a grid stays in cache, and numpy is as fast.
_LARGE = 1 << 12
# Runs a power of two apart share a cache set, which has room for eight.
_ROWS, _COLUMNS = 256, 8


def in_c_order(grid: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
    """A grid as a contiguous array of that type: the grid itself, if it is one."""
    flags = grid.flags
    if flags.c_contiguous or not (flags.f_contiguous and flags.aligned) or grid.size < _LARGE:
        return np.ascontiguousarray(grid, dtype)
    source, out = np.asarray(grid.T, dtype).ravel(), np.empty(grid.shape, dtype)
    source.setflags(write=False)
    _transpose(source, out.ravel(), *_offsets(grid.shape))
    return out


def _offsets(shape: tuple[int, ...]) -> tuple[Ints, Ints]:
    """Where the rows begin in C order, and the columns in Fortran's, of a nearly square matrix."""
    cut = min(range(1, len(shape)), key=lambda cut: prod(shape[:cut]) + prod(shape[cut:]))
    rows, columns = prod(shape[:cut]), prod(shape[cut:])
    return (
        np.arange(rows).reshape(shape[:cut]).ravel("F") * columns,
        np.arange(columns).reshape(shape[cut:], order="F").ravel() * rows,
    )


@kernel
def _transpose(source: NDArray[Any], out: NDArray[Any], rows: Ints, columns: Ints) -> None:
    for top in range(0, len(rows), _ROWS):
        for left in range(0, len(columns), _COLUMNS):
            for row in range(top, min(top + _ROWS, len(rows))):
                start = rows[unsigned(row)]
                for column in range(left, min(left + _COLUMNS, len(columns))):
                    out[unsigned(start + column)] = source[
                        unsigned(columns[unsigned(column)] + row)
                    ]
