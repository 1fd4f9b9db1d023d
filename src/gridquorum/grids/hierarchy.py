"""Hierarchization of one grid, and its inverse."""

import math
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gridquorum.grids.axes import Axis, make_axes
from gridquorum.grids.compiled import readonly
from gridquorum.grids.inputs import check_grids, check_level, zeros_for
from gridquorum.grids.ordering import in_c_order
from gridquorum.grids.partition import Share
from gridquorum.grids.programs import for_one_array
from gridquorum.grids.sweeps import WORK, along

__all__ = ["dehierarchize", "hierarchize"]


def hierarchize(
    array: ArrayLike,
    level: Sequence[int],
    points: str | Sequence[str] = "periodic",
    *,
    base: int | Sequence[int] | None = None,
    basis: str | Sequence[str] = "hat",
) -> NDArray[Any]:
    """A new array with each point's surplus in its place. The points of level 0 are nodal.

    On a `cell` axis the surplus between two halves of a cell is at the upper half's first index.

    >>> hierarchize([0, 1, 4, 9, 16], (2,), "vertex").tolist()
    [0.0, -1.0, -4.0, -1.0, 16.0]
    """
    return _transform(array, level, points, base, basis, inverse=False)


def dehierarchize(
    array: ArrayLike,
    level: Sequence[int],
    points: str | Sequence[str] = "periodic",
    *,
    base: int | Sequence[int] | None = None,
    basis: str | Sequence[str] = "hat",
) -> NDArray[Any]:
    """A new array with the values whose surpluses are `array`: the inverse of `hierarchize`."""
    return _transform(array, level, points, base, basis, inverse=True)


def _transform(
    array: ArrayLike,
    level: Sequence[int],
    points: str | Sequence[str],
    base: int | Sequence[int] | None,
    basis: str | Sequence[str],
    inverse: bool,
) -> NDArray[Any]:
    level = check_level(level)
    axes = make_axes(len(level), points, base=base, basis=basis)
    grids = check_grids({level: array}, [level], Share.whole(axes, level, level).shape)
    values, dtype = grids[level], zeros_for(grids, 0).dtype
    refined = [index for index, own in enumerate(level) if own]
    if not (refined and values.size):
        return np.array(values, dtype, order="C")
    # Where a coarser level's values stay as they are, a sweep can write over what it reads.
    in_place = all(axis.filters.injects for axis in axes)
    buffers = [np.empty(values.shape, dtype) for _ in refined[: 1 if in_place else 2]]
    for index, out in zip(refined, cycle(buffers)):
        _sweep(axes[index], level[index], index, values, out, inverse)
        values = out
    return values


def _sweep(
    axis: Axis, level: int, index: int, values: NDArray[Any], out: NDArray[Any], inverse: bool
) -> None:
    program = for_one_array(axis, level, inverse)
    source, target = readonly(in_c_order(values, out.dtype)), readonly(out)
    outer = math.prod(out.shape[:index])
    inner = target.size // (outer * out.shape[index])
    work = readonly(np.empty(outer * program.lines[0, WORK] * inner))
    array, slab = (target, source) if inverse else (source, target)
    along(*program, array, work, slab, outer, inner)
