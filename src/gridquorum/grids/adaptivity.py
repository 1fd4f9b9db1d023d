"""A downset that can grow a level at a time, and what each would gain (Hegland 2003)."""

from collections.abc import Iterable, Iterator, Mapping
from math import inf

from gridquorum.grids.axes import Level
from gridquorum.grids.formula import downset

__all__ = ["Growth"]

# Each step along an axis shrinks a difference at most as second order does, and at least this much.
_FASTEST, _SLOWEST = 0.25, 0.7


class Growth:
    """The error is the sum of the mixed differences D_l that the downset lacks.

    Their sizes are predicted from the measured `norms` below them.
    """

    def __init__(self, levels: Iterable[Level], min_level: Level, max_level: Level) -> None:
        self._min, self._max = min_level, max_level
        self._axes = [axis for axis, least in enumerate(min_level) if max_level[axis] > least]
        self.levels: set[Level] = set()
        self._margin: set[Level] = set()
        """The levels one step beyond the downset."""
        self.norms: dict[Level, float] = {}
        self._predicted: dict[Level, float] = {}
        self._ratios = [_FASTEST] * len(min_level)
        self.add(downset(levels, min_level))

    def add(self, levels: Iterable[Level]) -> None:
        """Add levels, which must leave a downset."""
        for level in levels:
            self.levels.add(level)
            self._margin.discard(level)
            beyond = (_step(level, axis, 1) for axis in self._axes)
            self._margin.update(other for other in beyond if other not in self.levels)

    def learn(self, norms: Mapping[Level, float]) -> None:
        """Take measured sizes."""
        self.norms.update(norms)
        self._predicted.clear()
        for axis in self._axes:
            self._ratios[axis] = self._ratio(axis)

    def size(self, level: Level) -> float:
        """The measured or predicted size of D_l. It is infinite where only a solve can tell."""
        if level in self.norms:
            return self.norms[level]
        if level not in self._predicted:
            self._predicted[level] = self._predict(level)
        return self._predicted[level]

    def error(self) -> float:
        """The estimated error of the downset's formula."""
        return sum(self.size(level) * self._tail(level) for level in self._margin)

    def is_within(self, level: Level) -> bool:
        """Whether the downset may ever have the level."""
        return all(own <= most for own, most in zip(level, self._max, strict=True))

    def candidates(self) -> list[Level]:
        """The levels whose addition would leave a downset."""
        return [own for own in self._margin if self.levels.issuperset(self.below(own))]

    def below(self, level: Level) -> list[Level]:
        """The levels one step below."""
        return [other for _, other in self._below(level)]

    def _below(self, level: Level) -> Iterator[tuple[int, Level]]:
        return ((a, _step(level, a, -1)) for a in self._axes if level[a] > self._min[a])

    def _predict(self, level: Level) -> float:
        below = list(self._below(level))
        # Two steps along each axis are always measured, since one may be small by chance.
        if len(below) < 2 and sum(level) - sum(self._min) <= 2:
            return inf
        # The first step along an axis turns a value into a difference, so no ratio holds for it.
        steps = [self._at_least(b, a) * self._ratios[a] for a, b in below if b[a] > self._min[a]]
        return max(steps) if steps else min(self.size(b) for _, b in below) / 2

    def _at_least(self, level: Level, axis: int) -> float:
        """A measured size, unless it fell so steeply that two errors have probably cancelled."""
        before = self.norms.get(_step(level, axis, -1), 0.0) * (level[axis] > self._min[axis] + 1)
        return max(self.size(level), before * _FASTEST / 2)

    def _tail(self, level: Level) -> float:
        """All further steps in the directions in which the level leaves the downset."""
        return 1 / (1 - max(self._ratios[a] for a, b in self._below(level) if b in self.levels))

    def _ratio(self, axis: int) -> float:
        """Of the last two measured differences along the axis's own edge."""
        chain, level = [], _step(self._min, axis, 1)
        while level in self.norms:
            chain.append(self.norms[level])
            level = _step(level, axis, 1)
        if len(chain) < 2 or chain[-2] <= 1e-13 * self.norms.get(self._min, 0.0):
            return _FASTEST
        return min(max(chain[-1] / chain[-2], _FASTEST), _SLOWEST)


def _step(level: Level, axis: int, steps: int) -> Level:
    return (*level[:axis], level[axis] + steps, *level[axis + 1 :])
