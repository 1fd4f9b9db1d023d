"""Hierarchization of one grid in the hat basis, and its inverse."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gridquorum.grids.axes import make_axes
from gridquorum.grids.blocks import line
from gridquorum.grids.inputs import check_grids, check_level, zeros_for
from gridquorum.grids.partition import Share
from gridquorum.grids.sweeps import add_parents

__all__ = ["dehierarchize", "hierarchize"]


def hierarchize(
    array: ArrayLike,
    level: Sequence[int],
    points: str | Sequence[str] = "periodic",
    *,
    base: int | Sequence[int] | None = None,
) -> NDArray[Any]:
    """A new array with each point's surplus in its place. The points of level 0 are nodal.

    >>> hierarchize([0, 1, 4, 9, 16], (2,), "vertex").tolist()
    [0.0, -1.0, -4.0, -1.0, 16.0]
    """
    return _transform(array, level, points, base, inverse=False)


def dehierarchize(
    array: ArrayLike,
    level: Sequence[int],
    points: str | Sequence[str] = "periodic",
    *,
    base: int | Sequence[int] | None = None,
) -> NDArray[Any]:
    """A new array with the values whose surpluses are `array`: the inverse of `hierarchize`."""
    return _transform(array, level, points, base, inverse=True)


def _transform(
    array: ArrayLike,
    level: Sequence[int],
    points: str | Sequence[str],
    base: int | Sequence[int] | None,
    inverse: bool,
) -> NDArray[Any]:
    level = check_level(level)
    whole = Share.whole(make_axes(len(level), points, base=base), (0,) * len(level), level)
    grids = check_grids({level: array}, [level], whole.shape)
    out = np.array(grids[level], zeros_for(grids, 0).dtype, order="C")
    flat = out.reshape(-1).view(np.float64)
    for index, (span, own) in enumerate(zip(whole.spans, level, strict=True)):
        # Parents must hold values, not surpluses: they are transformed last, and restored first.
        order = range(1, own + 1) if inverse else range(own, 0, -1)
        if order and out.size:
            lines = np.array([line(span, 0, own, block) for block in order], np.int64)
            outer = math.prod(out.shape[:index])
            inner = flat.size // (outer * out.shape[index])
            add_parents(lines, outer, inner, flat, 1.0 if inverse else -1.0)
    return out
