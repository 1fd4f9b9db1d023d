"""The combination scheme between a least and a greatest level."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from math import lcm
from operator import index
from typing import Any

from gridquorum.errors import InputError
from gridquorum.grids.axes import Axis, Level
from gridquorum.grids.formula import Formula
from gridquorum.grids.recovery import best_formula

__all__ = ["MAX_COUNT", "MAX_DIMENSIONS", "MAX_LEVEL", "Scheme"]

MAX_DIMENSIONS = 32
MAX_LEVEL = 60
MAX_COUNT = 200_000


@dataclass(frozen=True, init=False)
class Scheme:
    """The levels l >= min with sum((l - min) / (max - min)) <= 1. min = max fixes an axis.

    A scheme has at most 32 dimensions, levels up to 60, and 200,000 levels in its downset.

    >>> scheme = Scheme(min_level=(1, 1), max_level=(3, 3))
    >>> scheme.coefficients()
    {(1, 2): -1, (1, 3): 1, (2, 1): -1, (2, 2): 1, (3, 1): 1}
    >>> scheme.coefficients(lost=[(2, 2)])
    {(1, 1): -1, (1, 3): 1, (3, 1): 1}
    """

    # The inequality is kept in whole numbers: a step on an axis has a price, and a level's slack
    # is what its steps leave of the allowance. The slack alone decides a level's part in the
    # scheme, so sizes are sums over the slacks, which are often far fewer than the levels.

    min_level: Level
    max_level: Level

    def __init__(self, min_level: Sequence[int], max_level: Sequence[int]) -> None:
        object.__setattr__(self, "min_level", _as_level(min_level, "min_level"))
        object.__setattr__(self, "max_level", _as_level(max_level, "max_level"))
        _check_range(self.min_level, self.max_level)

    @cached_property
    def count(self) -> int:
        """The number of levels, found without listing them. Too many are an `InputError`."""
        ways, work, count = {self._allowance: 1}, 0, 1
        for price in sorted(self._prices, reverse=True):
            count = sum(n * (slack // price + 1) for slack, n in ways.items())
            work += sum(slack // price + 1 for slack in ways)
            # The exact size of a scheme that will be refused is worth only so much waiting.
            if min(count, work) > MAX_COUNT:
                raise self._too_large(f"at least {max(count, self._least_count()):,}")
            ways = _add_axis(ways, price, [1] * (MAX_LEVEL + 1))
        if count > MAX_COUNT:
            raise self._too_large(f"{count:,}")
        return count

    @property
    def levels(self) -> list[Level]:
        """The downset, sorted."""
        return list(self._slacks)

    @property
    def grids(self) -> list[Level]:
        """The levels that a run without faults solves, sorted.

        They are the formula's grids, and those that the error estimate needs: l - z for each
        maximal level l and z in {0, 1}^d.
        """
        solved = self._solved(set(self._slacks.values()))
        return [level for level, slack in self._slacks.items() if slack in solved]

    def coefficients(self, lost: Iterable[Sequence[int]] = ()) -> Formula:
        """The best formula that needs none of the `lost` grids; see `recovery.best_formula`.

        Of equally good formulas it prefers one with few grids outside `grids`. Raises
        `NoFormulaError` if every level is lost.
        """
        if not isinstance(lost, Iterable) or isinstance(lost, str | bytes):
            raise InputError(f"lost is {lost!r}; give a list of levels, such as [{self.min_level}]")
        losses = [self._member(level) for level in lost]
        return best_formula(self._slacks, losses, at_hand=self.grids if losses else None)

    def points(self, axes: Sequence[Axis]) -> tuple[int, int]:
        """The points of all `grids` together, and those of the sparse grid. Lists no levels."""
        if len(axes) != len(self.min_level):
            raise InputError(f"{self} needs {len(self.min_level)} axes, but got {len(axes)}")
        _ = self.count  # refuses a huge scheme
        sizes = [
            [int(axis.size(level)) for level in range(least, most + 1)]
            for axis, least, most in zip(axes, self.min_level, self.max_level, strict=True)
        ]
        added = [[b - a for a, b in zip([0, *row], row, strict=False)] for row in sizes]
        full = self._totals(sizes)
        return sum(full[slack] for slack in self._solved(full)), sum(self._totals(added).values())

    @cached_property
    def _spans(self) -> list[int]:
        return [most - least for least, most in zip(self.min_level, self.max_level, strict=True)]

    @cached_property
    def _allowance(self) -> int:
        return lcm(*filter(None, self._spans))

    @cached_property
    def _prices(self) -> list[int]:
        """The price of a step on each axis. No level can afford one on a fixed axis."""
        return [self._allowance // span if span else self._allowance + 1 for span in self._spans]

    @cached_property
    def _slacks(self) -> dict[Level, int]:
        """The slack of each level, in sorted order."""
        _ = self.count  # refuses a huge scheme
        found: list[tuple[Level, int]] = [((), self._allowance)]
        for least, price in zip(self.min_level, self._prices, strict=True):
            found = [
                ((*head, least + steps), slack - steps * price)
                for head, slack in found
                for steps in range(slack // price + 1)
            ]
        return dict(found)

    def _totals(self, factors: list[list[int]]) -> dict[int, int]:
        """By slack, the sum over the levels of the product of `factors[axis][l - min]`."""
        totals = {self._allowance: 1}
        # Short axes go first, so that the table is large only in the last passes.
        for price, row in sorted(zip(self._prices, factors, strict=True), reverse=True):
            totals = _add_axis(totals, price, row)
        return totals

    def _solved(self, slacks: Iterable[int]) -> set[int]:
        """Those of `slacks` whose levels are in `grids`."""
        signs = {0: 1}  # by the price of z in {0, 1}^d, the sum of (-1)^|z|
        for price in self._prices:
            for cost, sign in list(signs.items()):
                if cost + price <= self._allowance:
                    signs[cost + price] = signs.get(cost + price, 0) - sign
        costs, cheapest = sorted(signs), min(self._prices)
        coefficient = list(accumulate(signs[cost] for cost in costs))
        # l + z is maximal if it can afford no step, so the dearest z that l affords decides.
        dearest = ((slack, bisect_right(costs, slack) - 1) for slack in slacks)
        return {slack for slack, z in dearest if coefficient[z] or slack - costs[z] < cheapest}

    def _least_count(self) -> int:
        """A lower bound on `count` that is quick for any anisotropy: prices are rounded up."""
        ways = [1] * 4097
        for span in filter(None, self._spans):
            price = -(-(len(ways) - 1) // span)
            for allowance in range(price, len(ways)):
                ways[allowance] += ways[allowance - price]
        return ways[-1]

    def _too_large(self, count: str) -> InputError:
        return InputError(
            f"the scheme from min_level {list(self.min_level)} to max_level "
            f"{list(self.max_level)} has {count} levels, and the limit is {MAX_COUNT:,}; "
            "lower max_level or raise min_level"
        )

    def _member(self, value: Sequence[int]) -> Level:
        level = _as_level(value, "a level in lost")
        if level not in self._slacks:
            raise InputError(f"the lost level {level} is not one of the levels of {self}")
        return level


def _add_axis(totals: dict[int, int], price: int, factors: list[int]) -> dict[int, int]:
    """Sums by slack after one more axis, on which k steps multiply a term by `factors[k]`."""
    after: dict[int, int] = defaultdict(int)
    for slack, total in totals.items():
        for left, factor in zip(range(slack, -1, -price), factors, strict=False):
            after[left] += total * factor
    return after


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
    for name, level in ("min_level", min_level), ("max_level", max_level):
        if min(level) < 0 or max(level) > MAX_LEVEL:
            raise InputError(
                f"{name} is {list(level)}; give levels from 0 to {MAX_LEVEL} "
                "(level l has base * 2^l cells)"
            )
    for axis, (least, most) in enumerate(zip(min_level, max_level, strict=True)):
        if most < least:
            raise InputError(
                f"max_level {list(max_level)} is below min_level {list(min_level)} on axis {axis}; "
                f"raise it to {least} or more"
            )
