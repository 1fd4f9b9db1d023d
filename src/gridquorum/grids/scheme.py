"""The combination scheme: a downset of levels, and the grids of it that cannot be solved."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from operator import index, lt
from typing import Any

from gridquorum.errors import InputError
from gridquorum.grids.axes import Axis, Level
from gridquorum.grids.estimate import corners
from gridquorum.grids.formula import Formula, downset, maximal
from gridquorum.grids.recovery import best_formula
from gridquorum.grids.simplex import MAX_COUNT, MAX_LEVEL, Simplex

__all__ = ["MAX_COUNT", "MAX_DIMENSIONS", "MAX_LEVEL", "Scheme"]

MAX_DIMENSIONS = 32


@dataclass(frozen=True, init=False, repr=False)
class Scheme:
    """The levels l >= min with sum((l - min) / (max - min)) <= 1. min = max fixes an axis.

    >>> scheme = Scheme(min_level=(1, 1), max_level=(3, 3))
    >>> scheme.coefficients()
    {(1, 2): -1, (1, 3): 1, (2, 1): -1, (2, 2): 1, (3, 1): 1}
    >>> scheme.coefficients(lost=[(2, 2)])
    {(1, 1): -1, (1, 3): 1, (3, 1): 1}

    Or the given `levels` and all below them down to `min_level`, which is by default their least
    on each axis. The grids in `exclude` are never solved, and are in no formula.

    >>> Scheme(levels=[(1, 3), (2, 2), (4, 1)], exclude=[(4, 1)]).coefficients()
    {(1, 2): -1, (1, 3): 1, (2, 1): -1, (2, 2): 1, (3, 1): 1}

    A scheme has at most 32 dimensions, levels up to 60, and 200,000 levels in its downset.
    """

    min_level: Level
    max_level: Level
    excluded: frozenset[Level]
    _listed: tuple[Level, ...]

    def __init__(
        self,
        min_level: Sequence[int] | None = None,
        max_level: Sequence[int] | None = None,
        *,
        levels: Iterable[Sequence[int]] | None = None,
        exclude: Iterable[Sequence[int]] = (),
    ) -> None:
        if (levels is None) == (max_level is None):
            raise InputError("give either min_level and max_level, or levels")
        listed: list[Level] = []
        if levels is not None:
            listed = _list_downset(_as_levels(levels, "levels"), min_level)
            min_level, max_level = listed[0], tuple(map(max, zip(*listed, strict=True)))
        object.__setattr__(self, "min_level", _as_level(min_level, "min_level"))
        object.__setattr__(self, "max_level", _as_level(max_level, "max_level"))
        _check_range(self.min_level, self.max_level)
        object.__setattr__(self, "_listed", tuple(listed))
        object.__setattr__(self, "excluded", frozenset())
        object.__setattr__(self, "excluded", self._members(exclude, "exclude"))
        if self.excluded and len(self.excluded) == self.count:
            raise InputError("exclude has every level of the scheme: leave at least one grid")

    def __repr__(self) -> str:
        tops = maximal(self._listed)
        extent = f"levels={tops}" if tops else f"max_level={self.max_level}"
        exclude = f", exclude={sorted(self.excluded)}" if self.excluded else ""
        return f"Scheme(min_level={self.min_level}, {extent}{exclude})"

    @property
    def count(self) -> int:
        """The number of `levels`. Too many are an `InputError`, raised before they are listed."""
        return len(self._listed) or self._simplex.count

    @property
    def levels(self) -> list[Level]:
        """The downset, sorted. It has the excluded levels too."""
        return list(self._listed) or self._simplex.levels

    @property
    def solvable(self) -> list[Level]:
        """The levels that a run may solve: all but the excluded ones."""
        return [level for level in self.levels if level not in self.excluded]

    @property
    def reached(self) -> list[Level]:
        """The downset of the formula without losses: `levels`, less those that exclusion costs.

        The error with nothing lost is that of these levels, and a loss is measured against them.
        """
        return downset(self._formula, self.min_level) if self.excluded else self.levels

    @property
    def grids(self) -> list[Level]:
        """The levels that a run without faults solves, sorted.

        They are the formula's grids, and those that the error estimate needs: l - z for each
        maximal level l of `reached` and z in {0, 1}^d, unless that is excluded.
        """
        return self._simplex.grids if self._is_regular else list(self._irregular_grids)

    def coefficients(self, lost: Iterable[Sequence[int]] = ()) -> Formula:
        """The best formula without the `lost` and the excluded grids; see `best_formula`.

        Of equally good formulas it prefers one with few grids outside `grids`. Raises
        `NoFormulaError` if every level is lost.
        """
        losses = self._members(lost, "lost") - self.excluded
        if not losses:
            return dict(self._formula)
        return best_formula(self.levels, losses | self.excluded, at_hand=self.grids)

    def points(self, axes: Sequence[Axis]) -> tuple[int, int]:
        """The points of all `grids` together, and those of the sparse grid."""
        if len(axes) != len(self.min_level):
            raise InputError(f"{self} needs {len(self.min_level)} axes, but got {len(axes)}")
        if self._is_regular:
            return self._simplex.points(axes)
        sizes = {level: prod(map(Axis.size, axes, level)) for level in self.grids}
        return sum(sizes.values()), sum(c * sizes[level] for level, c in self._formula.items())

    @property
    def _is_regular(self) -> bool:
        return not (self._listed or self.excluded)

    @cached_property
    def _simplex(self) -> Simplex:
        return Simplex(self.min_level, self.max_level)

    @cached_property
    def _formula(self) -> Formula:
        return best_formula(self.levels, self.excluded)

    @cached_property
    def _irregular_grids(self) -> list[Level]:
        tops = maximal(self.reached)
        estimate = {corner for top in tops for corner in corners(top, self.min_level)}
        return sorted(estimate.union(self._formula) - self.excluded)

    @cached_property
    def _level_set(self) -> frozenset[Level]:
        return frozenset(self.levels)

    def _members(self, value: Any, name: str) -> frozenset[Level]:
        levels = _as_levels(value, name)
        for level in levels:
            if level not in self._level_set:
                raise InputError(f"{name} has {level}, which is not one of the levels of {self}")
        return frozenset(levels)


def _list_downset(levels: list[Level], min_level: Sequence[int] | None) -> list[Level]:
    """The sorted downset that a user's levels generate."""
    if not levels:
        raise InputError("levels is empty; give at least one level, such as [[2, 2]]")
    for level in levels:
        if len(level) != len(levels[0]) or not 1 <= len(level) <= MAX_DIMENSIONS:
            raise InputError(
                f"levels has {list(level)}; give every level the same number of axes, "
                f"from 1 to {MAX_DIMENSIONS}"
            )
        _check_bounds("a level in levels", level)
    least = tuple(map(min, zip(*levels, strict=True)))
    low = least if min_level is None else _as_level(min_level, "min_level")
    if len(low) != len(least) or any(map(lt, least, low)):
        raise InputError(
            f"min_level is {list(low)}, but levels go down to {list(least)}; "
            "give that or less on each axis, or leave min_level out"
        )
    _check_bounds("min_level", low)
    return downset(levels, low, limit=MAX_COUNT)


def _as_levels(value: Any, name: str) -> list[Level]:
    if not isinstance(value, Iterable) or isinstance(value, str | bytes):
        raise InputError(f"{name} is {value!r}; give a list of levels, such as [[2, 3], [3, 2]]")
    return [_as_level(level, f"a level in {name}") for level in value]


def _as_level(value: Any, name: str) -> Level:
    """`value` as a tuple of Python ints."""
    try:
        if isinstance(value, str | bytes | set | dict) or any(isinstance(v, bool) for v in value):
            raise TypeError
        return tuple(map(index, value))
    except TypeError:
        raise InputError(
            f"{name} is {value!r}; give a list of whole numbers, one for each axis, such as [2, 2]"
        ) from None


def _check_range(min_level: Level, max_level: Level) -> None:
    if not 1 <= len(min_level) <= MAX_DIMENSIONS:
        raise InputError(f"min_level has {len(min_level)} axes; give from 1 to {MAX_DIMENSIONS}")
    if len(max_level) != len(min_level):
        raise InputError(
            f"min_level has {len(min_level)} axes but max_level has {len(max_level)}; "
            "give both one number for each axis"
        )
    _check_bounds("min_level", min_level)
    _check_bounds("max_level", max_level)
    for axis, (least, most) in enumerate(zip(min_level, max_level, strict=True)):
        if most < least:
            raise InputError(
                f"max_level {list(max_level)} is below min_level {list(min_level)} on axis {axis}; "
                f"raise it to {least} or more"
            )


def _check_bounds(name: str, level: Level) -> None:
    if min(level) < 0 or max(level) > MAX_LEVEL:
        raise InputError(
            f"{name} is {list(level)}; give levels from 0 to {MAX_LEVEL} "
            "(level l has base * 2^l cells)"
        )
