"""Finds values that were stored with their axes in another order than they were read in.

Where shapes do not show that, neighbouring grids do: they disagree as they are, and agree once
their values are put back. Both are tried at a few points, of which each reducer gives its own.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import permutations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gridquorum.grids.axes import Axis, Level
from gridquorum.grids.convergence_chains import Chain, Floats, owned, real
from gridquorum.grids.convergence_steps import PLACEMENTS
from gridquorum.grids.partition import Share

__all__ = ["Order", "better_order", "layout_term"]

Order = tuple[int, ...]
"""An array's axes as they are stored, the slowest first."""

_POINTS = 128
# The other order must remove this much of a disagreement, which must be this part of the values'.
_GAIN, _NOTABLE = 3, 0.02


def layout_term(
    share: Share, arrays: Mapping[Level, NDArray[Any]], chains: Sequence[Chain], stored: Order
) -> Floats:
    """A share's term of the values of each chain's last two grids, at like places, in each order.

    The shape is (chains, 2, orders, points). `stored` is the order in which they were read.
    """
    terms = []
    for chain in chains:
        pair = coarse, fine = chain.levels[-2:]
        tail = arrays[coarse].shape[len(coarse) :]
        shapes = [(*map(Axis.size, share.axes, level), *tail) for level in pair]
        points = (_scatter(len(shapes[0])) * np.array(shapes[0])[:, None]).astype(np.int64)
        left, right, weight = _between(share.axes[chain.axis], chain.axis, points, shapes)
        values = [
            _values(share, arrays[level], level, _moved(at, shape, len(level), stored))
            for level, shape, at in zip(
                (coarse, fine, fine), (*shapes, shapes[1]), (points, left, right), strict=True
            )
        ]
        terms.append([values[0], values[1] * (1 - weight) + values[2] * weight])
    return np.array(terms)


def better_order(values: Floats, dimension: int, stored: Order) -> Order | None:
    """The order under which the grids agree, if it is not `stored`. `values` sums the terms."""
    if not values.size:
        return None
    gaps = np.abs(values[:, 1] - values[:, 0])
    spread = np.abs(values[:, :, 0] - values[:, :, 0].mean()).mean()
    gaps, best = gaps.mean(axis=(0, 2)), int(gaps.mean(axis=(0, 2)).argmin())
    is_notable = gaps[0] > max(_NOTABLE * spread, 1e-5 * np.abs(values).mean())
    # An order that happens to pick only the zeros around a peak shows no agreement.
    sees_it = np.abs(values[:, :, best] - values[:, :, best].mean()).mean() > spread / 2
    is_better = is_notable and sees_it and gaps[0] > _GAIN * gaps[best]
    return _orders(dimension, stored)[best] if is_better else None


def _orders(dimension: int, stored: Order) -> list[Order]:
    """`stored`, and then the orders that programs use."""
    grid, tail = tuple(range(dimension)), tuple(range(dimension, len(stored)))
    usual = [grid, grid[::-1], (*grid[1::-1], *grid[2:])]
    heads = list(permutations(grid)) if dimension <= 3 else usual
    orders = [(*head, *end) for head in heads for end in (tail, tail[::-1])]
    orders += [(*end, *head) for head in usual[:2] for end in (tail, tail[::-1])]
    return list(dict.fromkeys([stored, *orders]))


@lru_cache
def _scatter(count: int) -> Floats:
    """Points of the unit cube that are the same in every process, by a Kronecker sequence."""
    steps = np.exp(np.arange(1, count + 1) / (count + 1) * np.pi) % 1
    return np.outer(steps, np.arange(1, _POINTS + 1)) % 1


def _between(
    axis: Axis, index: int, points: NDArray[np.int64], shapes: Sequence[tuple[int, ...]]
) -> tuple[NDArray[np.int64], NDArray[np.int64], Floats]:
    """The finer grid's points on either side of the coarser one's, and the second's weight."""
    (offset, extra), coarse, fine = PLACEMENTS[axis.points], shapes[0][index], shapes[1][index]
    places = (points[index] + offset) * (fine + extra) / (coarse + extra) - offset
    left, right = points.copy(), points.copy()
    left[index], right[index] = np.floor(places), np.ceil(places)
    return left, right, places % 1


def _moved(
    points: NDArray[np.int64], shape: tuple[int, ...], dimension: int, stored: Order
) -> NDArray[np.int64]:
    """Where the array has the points' values, if they were stored in each of the orders."""
    sizes, moved = np.array(shape), []
    for order in map(list, _orders(dimension, stored)):
        place = np.ravel_multi_index(tuple(points[order]), sizes[order])
        moved.append(np.array(np.unravel_index(place, sizes[list(stored)]))[np.argsort(stored)])
    return np.stack(moved, axis=1)


def _values(share: Share, local: NDArray[Any], level: Level, points: NDArray[np.int64]) -> Floats:
    """The values at the points that the share owns, and zero at the others."""
    masks, positions = zip(*map(owned, share.spans, level, points), strict=True)
    mask, values = np.all(masks, axis=0), np.zeros(points.shape[1:])
    values[mask] = real(local[tuple(own[mask] for own in (*positions, *points[len(level) :]))])
    return values
