"""Hierarchization of one grid in the hat basis, and its inverse."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gridquorum.grids.axes import make_axes
from gridquorum.grids.blocks import Blocks
from gridquorum.grids.inputs import check_grids, check_level, zeros_for
from gridquorum.grids.partition import Share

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
    """Go to the blocks and back. One of the two ways transforms, and the other only moves."""
    level = check_level(level)
    axes = make_axes(len(level), points, base=base)
    # An axis without points at level 0 would double the number of blocks, with empty ones.
    lowest = tuple(
        0 if axis.size(0) else min(own, 1) for axis, own in zip(axes, level, strict=True)
    )
    whole = Share.whole(axes, lowest, level)
    grids = check_grids({level: array}, [level], whole.shape)
    levels = list(product(*(range(low, own + 1) for low, own in zip(lowest, level, strict=True))))
    blocks = Blocks(whole.spans, levels, parents=not inverse)
    surpluses = zeros_for(grids, blocks.size)
    blocks.split(grids, {level: 1}, surpluses)
    out = np.empty(grids[level].shape, surpluses.dtype)
    Blocks(whole.spans, levels, parents=inverse).merge(surpluses, level, out)
    return out
