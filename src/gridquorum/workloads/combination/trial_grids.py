"""Chooses the few small grids on which a job is checked."""

from math import prod

from gridquorum.grids.axes import Axes, Axis, Level
from gridquorum.grids.scheme import Scheme

__all__ = ["trial_grids"]

# A chain has this many grids. The first ends at this many cells if the scheme goes so far.
_LENGTH, _FINE = 4, 128
# An axis with fewer cells lies on the zeros of too many solutions.
_COARSE = 4
_MOST_CELLS = 1 << 17


def trial_grids(scheme: Scheme, axes: Axes) -> list[Level]:
    """Chains along each axis that the scheme refines, or along all if it has just one grid.

    They are the scheme's own grids where those are small and enough, and else coarser ones: on a
    finer one a solver with a fixed time step may well be unstable.
    """
    members = set(scheme.levels)
    refined = [i for i, least in enumerate(scheme.min_level) if least < scheme.max_level[i]]
    indices = refined or list(range(len(axes)))
    grids: set[Level] = set()
    for number, foot in enumerate(_feet(scheme, axes, indices, members)):
        for index in indices:
            grids.update(_chain(scheme, axes, foot, index, members, _FINE >> number))
    return sorted(grids - scheme.excluded) or scheme.solvable[:1]


def _feet(scheme: Scheme, axes: Axes, indices: list[int], members: set[Level]) -> list[Level]:
    """The levels that the other axes keep along a chain: a coarse one, and the next."""
    foot = list(scheme.min_level)
    for index in indices:
        while axes[index].cells(foot[index]) < _COARSE and _moved(foot, index, 1) in members:
            foot[index] += 1
    while _cells(axes, foot) << _LENGTH - 1 > _MOST_CELLS:
        index = max(indices, key=lambda index: axes[index].cells(foot[index]))
        if not foot[index] or axes[index].cells(foot[index] - 1) < _COARSE:
            break
        foot[index] -= 1
    higher = tuple(own + (index in indices) for index, own in enumerate(foot))
    is_cheap = len(indices) > 1 and _cells(axes, higher) << _LENGTH - 1 <= _MOST_CELLS
    return [tuple(foot), *[higher] * (is_cheap and higher in members)]


def _chain(
    scheme: Scheme, axes: Axes, foot: Level, index: int, members: set[Level], fine: int
) -> list[Level]:
    top, axis = foot, axes[index]
    while tuple(map(max, finer := _moved(top, index, 1), scheme.min_level)) in members:
        is_long = top[index] - foot[index] >= _LENGTH - 1
        if is_long and (axis.cells(top[index]) >= fine or _cells(axes, finer) > _MOST_CELLS):
            break
        top = finer
    # Coarser grids than the job's own serve only to give the three that an order needs.
    length = min(max(top[index] - foot[index] + 1, 3), _LENGTH)
    below = (_moved(top, index, -step) for step in range(1, min(length, top[index] + 1)))
    return [top, *(level for level in below if axis.cells(level[index]) >= _COARSE)]


def _moved(level: Level | list[int], index: int, steps: int) -> Level:
    return (*level[:index], level[index] + steps, *level[index + 1 :])


def _cells(axes: Axes, level: Level | list[int]) -> int:
    return prod(map(Axis.cells, axes, level))
