"""Downsets of levels, and the combination formula that each one has."""

from collections.abc import Iterable, Iterator

from gridquorum.grids.axes import Level

__all__ = ["Formula", "coefficients", "downset", "maximal", "step"]

Formula = dict[Level, int]
"""The coefficient of each component grid. Zeros are left out."""


def step(level: Level, axis: int, by: int) -> Level:
    """`level` with `by` added on one axis."""
    return (*level[:axis], level[axis] + by, *level[axis + 1 :])


def downset(levels: Iterable[Level], min_level: Level) -> list[Level]:
    """Every l with `min_level` <= l <= one of `levels`, sorted.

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


def coefficients(downset: Iterable[Level]) -> Formula:
    """The combination formula of a downset I, in sorted order.

    By inclusion and exclusion, c_l is the sum of (-1)^|z| over the z in {0, 1}^d with l + z in
    I. That is a difference along each axis in turn: d passes in place of 2^d terms a level.

    >>> coefficients([(1, 1), (1, 2), (2, 1)])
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
