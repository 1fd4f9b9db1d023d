"""Chains of grids that differ on one axis, and the few numbers that show how one converges.

A grid's *profile* is its weighted sum over all other axes. That is linear in the values, so each
reducer finds a term of it on its own points, and the terms add up to the same for any shares.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gridquorum.grids.axes import Axes, Axis, Level
from gridquorum.grids.partition import Share
from gridquorum.grids.spans import Span

__all__ = [
    "DENSE",
    "STENCIL",
    "Chain",
    "Floats",
    "by_field",
    "choose_chains",
    "kept",
    "owned",
    "probes",
    "profile_term",
    "real",
]

Floats = NDArray[np.float64]

DENSE = 512
"""Up to this many cells a profile is kept whole. Beyond, only near a few probes."""
STENCIL = 6
"""The points of an interpolation, whose own order is then above that of most solvers."""

_LONGEST, _MOST_CHAINS, _FEWEST_POINTS, _FEW_PROBES, _MOST_FIELDS = 4, 6, 3, 32, 64
# The first row of weights is even, and so sums the mass. The others are erratic, so that no
# symmetry or wave of a solution cancels in them.
_ROWS = 3


class Chain(NamedTuple):
    """Grids from coarse to fine, each one level above the last on `axis` alone."""

    axis: int
    levels: tuple[Level, ...]


def choose_chains(held: Iterable[Level], axes: Axes) -> list[Chain]:
    """For each axis, a few chains that end on different levels, the finest first."""
    levels, chosen = sorted(held), []
    for index, axis in enumerate(axes):
        by_top = {run[-1][index]: run for run in sorted(_runs(levels, index, axis), key=_merit)}
        tops = sorted(by_top, reverse=True)
        dense = [top for top in tops[1:] if axis.cells(top) <= DENSE]
        sparse = [top for top in tops[1:2] if top not in dense]
        for top in [*tops[:1], *sparse, *dense][:_MOST_CHAINS]:
            # The coarsest grid keeps the probes away from the ends, so a fourth must be fine.
            length = _LONGEST if axis.cells(top) >= 128 else _LONGEST - 1
            chosen.append(Chain(index, tuple(by_top[top][-length:])))
    return chosen


def probes(axis: Axis, chain: Chain) -> Floats:
    """Where a chain's grids are compared, as parts of the axis. None needs extrapolation."""
    coarse, fine = (axis.cells(chain.levels[end][chain.axis]) for end in (0, -1))
    if fine <= DENSE:
        return (np.arange(2 * fine // coarse, 2 * (fine - fine // coarse)) + 0.5) / (2 * fine)
    # The irrational steps keep the probes from meeting every cell in the same place.
    count = np.arange(_FEW_PROBES)
    places = (count + (count + 1) * 0.6180339887 % 1) / _FEW_PROBES
    return (1 + places * (coarse - 2)) / coarse


def kept(size: int, places: Floats) -> NDArray[np.int64]:
    """The points of a profile that are near the ends and the probes, under any convention."""
    reach = np.arange(-STENCIL, STENCIL + 1)
    near = (np.append(places, [0, 1]) * size).astype(np.int64)[:, None] + reach
    return np.arange(size) if size <= DENSE + 1 else np.unique(near.clip(0, size - 1))


def profile_term(
    share: Share, local: NDArray[Any], level: Level, chain: Chain, field_axis: int
) -> Floats:
    """A share's term of a grid's profile, in the shape (fields, rows, kept points)."""
    span, own, dimension = share.spans[chain.axis], level[chain.axis], len(level)
    others = [index for index in range(dimension) if index != chain.axis]
    weights = {index: _weights(share.spans[index], level[index], index) for index in others}
    points = kept(span.axis.size(own), probes(span.axis, chain))
    is_owned, positions = owned(span, own, points)
    rows = [_contract(local, weights, row) for row in range(_ROWS if others else 1)]
    lines = by_field(real(np.stack([row[positions[is_owned]] for row in rows])), 2, field_axis)
    lines = lines @ (1.5 + np.cos(np.arange(lines.shape[-1]) ** 2.0)) / lines.shape[-1]
    term = np.zeros((lines.shape[2], len(rows), len(points)))
    term[..., is_owned] = lines.transpose(2, 0, 1)
    return term


def by_field(values: Floats, leading: int, field_axis: int) -> Floats:
    """The values in the shape (*leading axes, fields, all else), so that no field hides another.

    `field_axis` counts from the first axis after the leading ones.
    """
    head, tail = values.shape[:leading], values.shape[leading:]
    if field_axis >= len(tail) or tail[field_axis] > _MOST_FIELDS:
        return values.reshape(*head, 1, prod(tail))
    fields = tail[field_axis]
    moved = np.moveaxis(values, leading + field_axis, leading)
    return moved.reshape(*head, fields, prod(tail) // fields)


def real(values: NDArray[Any]) -> Floats:
    """A real linear image of values that may be complex."""
    return values.real + 0.7 * values.imag if values.dtype.kind == "c" else values


def owned(
    span: Span, level: int, points: NDArray[np.int64]
) -> tuple[NDArray[np.bool_], NDArray[np.int64]]:
    """Which of a grid's points a span owns, and where its local array has those."""
    own = _owned_points(span, level)
    first = Share((span,)).cut((level,), np.zeros(1), (own.start,)) if own else None
    shift = first[1][0] - own.start if first else 0
    return (own.start <= points) & (points < own.stop), points + shift


def _owned_points(span: Span, level: int) -> range:
    nodes, first = span.owned(level), span.axis.nodes(level).start
    return range(nodes.start - first, nodes.stop - first)


def _runs(levels: Sequence[Level], index: int, axis: Axis) -> list[list[Level]]:
    """The stretches of two or more consecutive grids along an axis."""
    lines: dict[Level, list[list[Level]]] = defaultdict(list)
    for level in levels:
        if axis.size(level[index]) >= _FEWEST_POINTS:
            runs = lines[level[:index] + level[index + 1 :]]
            if not runs or runs[-1][-1][index] + 1 != level[index]:
                runs.append([])
            runs[-1].append(level)
    return [run for runs in lines.values() for run in runs if len(run) > 1]


def _merit(run: list[Level]) -> tuple[int, list[int]]:
    """An order needs three grids, and an axis that is too coarse may not see the solution."""
    return min(len(run), 3), sorted(run[-1])


@lru_cache(maxsize=64)
def _weights(span: Span, level: int, seed: int) -> Floats:
    """Each row's weights for a local array's axis. The halo has none."""
    size, own = span.axis.size(level), _owned_points(span, level)
    points = np.arange(own.start, own.stop)
    rows = np.arange(_ROWS)[:, None]
    table = np.cos((points + 1.0 + seed) ** 2 * (rows + 0.37) + rows) / np.sqrt(size / 2)
    table[0] = 1 / size
    weights = np.zeros((_ROWS, span.sizes[level]))
    weights[:, owned(span, level, points)[1]] = table
    return weights


def _contract(local: NDArray[Any], weights: dict[int, Floats], row: int) -> NDArray[Any]:
    """The weighted sum over the given axes, in ascending order, which reads memory in order."""
    for done, (index, table) in enumerate(weights.items()):
        axis = index - done
        head, size, tail = local.shape[:axis], local.shape[axis], local.shape[axis + 1 :]
        if prod(tail) == 1:
            local = local.reshape(prod(head), size) @ table[row]
        else:
            local = table[row] @ local.reshape(prod(head), size, prod(tail))
        local = local.reshape(head + tail)
    return local
