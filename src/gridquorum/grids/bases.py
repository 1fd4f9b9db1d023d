"""The bases, each as the four stencils that take a line one level down and back up."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

__all__ = ["BASES", "COARSE", "DETAIL", "FINE", "Basis", "Filters", "Source", "Stencil", "Tap"]


class Source(IntEnum):
    """The values of a level, those of the level below, and the surpluses between the two."""

    FINE = 0
    COARSE = 1
    DETAIL = 2


FINE, COARSE, DETAIL = Source


class Tap(NamedTuple):
    """In row j of a stencil, a term of fine[2j + offset], coarse[j + offset] or detail[...]."""

    source: Source
    offset: int
    weight: float


Stencil = tuple[Tap, ...]


@dataclass(frozen=True)
class Filters:
    """Down: `coarse`[j], then `detail`[j]. Up: `even` is fine[2j], and `odd` is fine[2j + 1].

    A stencil has at most five taps. Its axis says what lies beyond the ends.
    """

    coarse: Stencil
    detail: Stencil
    even: Stencil
    odd: Stencil

    @property
    def injects(self) -> bool:
        """Whether a coarser level's values are just some of the finer one's."""
        return self.coarse == ((FINE, 0, 1),)


@dataclass(frozen=True)
class Basis:
    """The filters for values on nodes and in cells, and whether `to_grid` keeps the mass."""

    nodes: Filters
    cells: Filters
    conserves: bool


def _taps(source: Source, first: int, *weights: float) -> Stencil:
    return tuple(Tap(source, offset, w) for offset, w in enumerate(weights, first) if w)


_HAT = Filters(
    coarse=_taps(FINE, 0, 1),
    detail=_taps(FINE, 0, -1 / 2, 1, -1 / 2),
    even=_taps(COARSE, 0, 1),
    odd=_taps(COARSE, 0, 1 / 2, 1 / 2) + _taps(DETAIL, 0, 1),
)
# The hat's surplus, of which each coarse neighbour then takes a quarter.
_BIORTHOGONAL = Filters(
    coarse=_taps(FINE, -2, -1 / 8, 1 / 4, 3 / 4, 1 / 4, -1 / 8),
    detail=_HAT.detail,
    even=_taps(COARSE, 0, 1) + _taps(DETAIL, -1, -1 / 4, -1 / 4),
    odd=_taps(COARSE, 0, 1 / 2, 1 / 2) + _taps(DETAIL, -1, -1 / 8, 3 / 4, -1 / 8),
)
# Weighted means first, and then the hat's surplus over those.
_FULL_WEIGHTING = Filters(
    coarse=_taps(FINE, -1, 1 / 4, 1 / 2, 1 / 4),
    detail=_taps(FINE, 1, 1) + _taps(COARSE, 0, -1 / 2, -1 / 2),
    even=_taps(COARSE, -1, -1 / 4, 3 / 2, -1 / 4) + _taps(DETAIL, -1, -1 / 2, -1 / 2),
    odd=_HAT.odd,
)
# Centres are not nested. A cell is the mean of its halves, and the surplus is what half their
# difference has beyond the slope between the cell's neighbours.
_MEANS = Filters(
    coarse=_taps(FINE, 0, 1 / 2, 1 / 2),
    detail=_taps(FINE, 0, -1 / 2, 1 / 2) + _taps(COARSE, -1, 1 / 8, 0, -1 / 8),
    even=_taps(COARSE, -1, 1 / 8, 1, -1 / 8) + _taps(DETAIL, 0, -1),
    odd=_taps(COARSE, -1, -1 / 8, 1, 1 / 8) + _taps(DETAIL, 0, 1),
)

BASES = {
    "hat": Basis(_HAT, _MEANS, conserves=False),
    "biorthogonal": Basis(_BIORTHOGONAL, _MEANS, conserves=True),
    "full_weighting": Basis(_FULL_WEIGHTING, _MEANS, conserves=True),
}
