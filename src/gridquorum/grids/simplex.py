"""The regular downset between two levels, which is measured without being listed."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from math import lcm

from gridquorum.errors import InputError
from gridquorum.grids.axes import Axis, Level

__all__ = ["MAX_COUNT", "MAX_LEVEL", "Simplex"]

MAX_LEVEL = 60
MAX_COUNT = 200_000


@dataclass(frozen=True)
class Simplex:
    """The levels l >= min with sum((l - min) / (max - min)) <= 1."""

    # The inequality is kept in whole numbers: a step on an axis has a price, and a level's slack
    # is what its steps leave of the allowance. The slack alone decides a level's part in the
    # scheme, so sizes are sums over the slacks, which are often far fewer than the levels.

    min_level: Level
    max_level: Level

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
        """The grids of the formula and of the error estimate, sorted."""
        solved = self._solved(set(self._slacks.values()))
        return [level for level, slack in self._slacks.items() if slack in solved]

    def points(self, axes: Sequence[Axis]) -> tuple[int, int]:
        """The points of all `grids` together, and those of the sparse grid. Lists no levels."""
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


def _add_axis(totals: dict[int, int], price: int, factors: list[int]) -> dict[int, int]:
    """Sums by slack after one more axis, on which k steps multiply a term by `factors[k]`."""
    after: dict[int, int] = defaultdict(int)
    for slack, total in totals.items():
        for left, factor in zip(range(slack, -1, -price), factors, strict=False):
            after[left] += total * factor
    return after
