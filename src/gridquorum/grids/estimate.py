"""The error of a combination, from the sizes of the mixed differences between its grids."""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from itertools import product
from operator import mul, sub

from gridquorum.grids.axes import Level

__all__ = [
    "corners",
    "error_estimate",
    "extrapolate",
    "further_grids",
    "scaling",
    "sources",
    "typical_norm",
]

Norm = Callable[[Level], float]


def corners(level: Level, min_level: Level) -> list[Level]:
    """The grids of D_l, the sum of (-1)^|z| u_(l-z) over z in {0, 1}^d, down to `min_level`."""
    pairs = zip(level, min_level, strict=True)
    return list(product(*({own, max(own - 1, least)} for own, least in pairs)))


def typical_norm(level: Level) -> float:
    """The size of D_l for a second-order method, but for a constant."""
    return 4.0 ** -sum(level)


def error_estimate(maximal: Iterable[Level], norm: Norm, order: float = 2) -> float:
    """The error of a whole scheme: all further layers, each 2^-order of the last."""
    return sum(map(norm, maximal)) / float(2**order - 1)


def scaling(source: Level, level: Level, orders: Sequence[float]) -> float:
    """The size of a difference at `level` over that at `source`, with each axis's order."""
    return float(2.0 ** sum(map(mul, orders, map(sub, source, level))))


def sources(wanted: Iterable[Level], held: Set[Level], min_level: Level) -> dict[Level, Level]:
    """For each wanted level, the one whose D is measured in its place: itself if possible.

    Otherwise it is the nearest with the same axes at their minimum, since D is no difference
    along those. The result is empty if the held grids give no difference at all.
    """

    def is_known(level: Level) -> bool:
        return level != min_level and all(c in held for c in corners(level, min_level))

    found = {level: level if is_known(level) else None for level in wanted}
    known = sorted(filter(is_known, held)) if None in found.values() else []
    if None in found.values() and not known:
        return {}
    return {level: own or _nearest(level, known, min_level) for level, own in found.items()}


def further_grids(
    wanted: Iterable[Level], planned: Set[Level], usable: Set[Level], min_level: Level
) -> set[Level]:
    """The `usable` grids that give a source to each wanted level that `planned` gives no like one.

    On an edge of the scheme D is the whole error of an axis, often far above the mixed ones.
    """
    found = sources(wanted, planned, min_level)
    poorly_served = [own for own, source in found.items() if _unlike(own, source, min_level)]
    better = sources(poorly_served, usable, min_level)
    likes = (source for own, source in better.items() if not _unlike(own, source, min_level))
    return {corner for source in likes for corner in corners(source, min_level)}


def extrapolate(
    measured: Mapping[Level, float], source: Mapping[Level, Level], orders: Sequence[float]
) -> Norm:
    """The size of each D_l, scaled from that of its source."""
    return lambda level: measured[source[level]] * scaling(source[level], level, orders)


def _nearest(level: Level, known: Sequence[Level], min_level: Level) -> Level:
    def distance(other: Level) -> tuple[int, int]:
        return _unlike(level, other, min_level), sum(map(abs, map(sub, level, other)))

    return min(known, key=distance)


def _unlike(level: Level, other: Level, min_level: Level) -> int:
    """The number of axes on which just one of two levels is at the minimum."""
    axes = zip(level, other, min_level, strict=True)
    return sum((own == least) != (its == least) for own, its, least in axes)
