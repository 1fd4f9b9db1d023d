"""Compares the grids' sizes, to find corrupt values and solves that have blown up."""

from collections.abc import Iterable, Mapping
from itertools import pairwise
from math import inf, prod
from statistics import median_low

from gridquorum.grids.axes import Level
from gridquorum.workloads.combination.notes import TOLERANCE, Note

__all__ = ["ADVICE", "blown_up", "outliers"]

ADVICE = (
    "so the solver is probably unstable on it: shorten its time step; if that value is right, "
    "raise grid.min_level or set faults.compare_grids = false"
)

# Clean cones and steps reach twice the typical size; a value that is wrong by 1000 times, 300.
_ODD = 30
# Fewer large grids than this are odd even if they are smooth.
_FAMILY = 3
_BLOWN_UP, _ROUNDING = 1000, 1e-10
# An error of up to sixth order shrinks by less than this from one grid to the next.
_GAP = 100
# Few quantities reach the first size in any units, and those that do are alike on all grids.
_VAST, _ABSURD = 1e40, 1e60
# Where at least so many grids agree on the solution's size, ten times that is too much.
_WITNESSES, _TOO_MUCH = 5, 10


def outliers(notes: Mapping[Level, Note]) -> Iterable[Level]:
    """The grids whose largest value is far above the solution's size.

    That size is the median of the second largest values, which one wrong value a grid cannot
    move. Most grids may be too coarse to see the solution, so several large smooth ones pass.
    """
    seconds = {level: note.runner_up or note.peak for level, note in notes.items()}
    size = median_low(seconds.values()) if notes else 0.0
    largest = sorted(seconds.values())[-_FAMILY:]
    family = largest[0] if len(largest) == _FAMILY else 0.0
    return [level for level, note in notes.items() if note.peak > _ODD * max(size, family)]


def blown_up(notes: Mapping[Level, Note]) -> dict[Level, str]:
    """The grids that contradict the others, and by how much.

    No second solve can clear them: either they have blown up, or most grids are far too coarse.
    """
    # An axis of two cells may lie on the solution's zeros, so such grids cannot convict the others.
    seeing = {level: note for level, note in notes.items() if min(level) > 1}
    blind = {level: size for level, size in _too_large(notes).items() if level not in seeing}
    found = _vast(notes) or blind | _too_large(seeing)
    absurd = {
        own: f"reaches {n.peak:.1e}, {ADVICE}" for own, n in notes.items() if n.peak > _ABSURD
    }
    return absurd | {
        level: f"reaches {notes[level].peak:.1e} where other grids stay below {size:.1e}, {ADVICE}"
        for level, size in found.items()
    }


def _too_large(notes: Mapping[Level, Note]) -> dict[Level, float]:
    return _far_above_most(notes) or _above_agreeing(notes)


def _vast(notes: Mapping[Level, Note]) -> dict[Level, float]:
    """It needs no sound majority, and so finds a blow-up on most of the grids."""
    least = min((note.peak for note in notes.values() if note.peak), default=inf)
    return {own: least for own, note in notes.items() if note.peak > max(_VAST, 1e20 * least)}


def _far_above_most(notes: Mapping[Level, Note]) -> dict[Level, float]:
    """At the points that all grids have, since a narrow peak may lie between them."""
    # Grids whose points all lie on the solution's zeros hold only rounding, and tell no size.
    peaks = sorted(note.peak for note in notes.values() if note.peak > _ROUNDING)
    size = median_low(peaks or [inf])
    gaps = (high for low, high in pairwise(peaks) if low >= size and high > _GAP * low)
    beyond = next(gaps, inf)
    # The few grids that catch a narrow source agree on it. Instabilities grow each at its own rate.
    is_source = len(peaks) > 2 and beyond <= peaks[-3] and peaks[-1] < min(10 * peaks[-3], 1e6)
    # Most grids may damp a short wave away, and then what the finest keep is of an ordinary size.
    limit = max(_BLOWN_UP * size, min(10, 1e8 * size))
    return {
        level: size
        for level, note in notes.items()
        if note.peak >= beyond and not is_source
        if note.common_peak > max(limit, TOLERANCE * note.peak)
    }


def _above_agreeing(notes: Mapping[Level, Note]) -> dict[Level, float]:
    """On average over all of its points, above the largest value of nearly all other grids."""
    size = median_low([note.peak for note in notes.values()] or [0.0])
    alike = sum(size / 1.5 < note.peak < size * 1.5 for note in notes.values())
    if alike < max(_WITNESSES, 0.75 * len(notes)):
        return {}
    means = {level: note.mass / prod(note.shape) for level, note in notes.items()}
    # Grids that see only the rounding of a solution's zeros can agree too.
    return {own: size for own, mean in means.items() if _TOO_MUCH * size < mean < 1e12 * size}
