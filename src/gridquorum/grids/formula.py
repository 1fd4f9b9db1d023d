"""Downsets of levels, and the combination formula that each one has."""

from collections.abc import Iterable, Iterator, Sequence
from math import inf
from operator import index

from gridquorum.errors import InputError
from gridquorum.grids.axes import Level

__all__ = ["Formula", "coefficients", "downset", "formula_of", "maximal", "step"]

Formula = dict[Level, int]
"""The coefficient of each component grid. Zeros are left out."""


def step(level: Level, axis: int, by: int) -> Level:
    """`level` with `by` added on one axis."""
    return (*level[:axis], level[axis] + by, *level[axis + 1 :])


def downset(levels: Iterable[Level], min_level: Level, limit: float = inf) -> list[Level]:
    """Every l with `min_level` <= l <= one of `levels`, sorted. Over `limit` are refused.

    >>> downset([(1, 2), (2, 1)], (1, 1))
    [(1, 1), (1, 2), (2, 1)]
    """
    found = {
        level for level in levels if all(a >= b for a, b in zip(level, min_level, strict=True))
    }
    for axis, least in enumerate(min_level):
        layer = found
        while layer:
            layer = {step(level, axis, -1) for level in layer if level[axis] > least} - found
            found |= layer
            if len(found) > limit:
                raise InputError(
                    f"the downset from min_level {list(min_level)} has more than {limit:,} levels; "
                    "give lower levels or raise min_level"
                )
    return sorted(found)


def maximal(downset: Iterable[Level]) -> list[Level]:
    """The levels of a downset that have no finer one in it, sorted."""
    levels = set(downset)
    covered = {
        step(level, axis, -1)
        for axis, least in _free_axes(levels)
        for level in levels
        if level[axis] > least
    }
    return sorted(levels - covered)


def coefficients(levels: Iterable[Sequence[int]]) -> Formula:
    """The combination formula of levels that a user gives, which must be a downset."""
    try:
        given = {tuple(map(index, level)) for level in levels}
        least = tuple(map(min, zip(*given, strict=True)))
    except (TypeError, ValueError):
        raise InputError("give the levels as tuples of whole numbers, all of one length") from None
    for level in sorted(given):
        for axis, (own, low) in enumerate(zip(level, least, strict=True)):
            if own > low and (below := step(level, axis, -1)) not in given:
                raise InputError(f"the levels are no downset: they have {level}, but lack {below}")
    return formula_of(given)


def formula_of(downset: Iterable[Level]) -> Formula:
    """The combination formula of a downset I, in sorted order.

    By inclusion and exclusion, c_l is the sum of (-1)^|z| over the z in {0, 1}^d with l + z in
    I. That is a difference along each axis in turn: d passes in place of 2^d terms a level.

    >>> formula_of([(1, 1), (1, 2), (2, 1)])
    {(1, 1): -1, (1, 2): 1, (2, 1): 1}
    """
    formula = dict.fromkeys(downset, 1)
    for axis, least in list(_free_axes(formula)):
        for level, value in list(formula.items()):
            if value and level[axis] > least:
                formula[step(level, axis, -1)] -= value
    return {level: value for level, value in sorted(formula.items()) if value}


def _free_axes(levels: Iterable[Level]) -> Iterator[tuple[int, int]]:
    """Each axis on which the levels differ, with its least level."""
    for axis, column in enumerate(zip(*levels, strict=True)):
        if (least := min(column)) < max(column):
            yield axis, least
