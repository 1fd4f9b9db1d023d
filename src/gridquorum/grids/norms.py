"""The norms of a sparse grid that have no closed form: L1 by sampling, the maximum by search."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from gridquorum.grids.axes import Level
from gridquorum.grids.compiled import Floats
from gridquorum.grids.formula import maximal

if TYPE_CHECKING:
    from gridquorum.grids.sparse import SparseGrid

__all__ = ["largest", "mean_magnitude"]

_LOG_SAMPLES = 15
_STARTS = 8


def mean_magnitude(sparse: SparseGrid, mean: NDArray[Any]) -> Floats:
    """The mean of |u|, given that of u. Only what |u| has beyond that is left to sampling."""
    from scipy.stats import qmc  # not at the top: it takes half a second

    low, high = np.transpose([axis.box for axis in sparse.axes])
    unit = qmc.Sobol(len(low), scramble=False).random_base2(_LOG_SAMPLES)
    # Unshifted, the points would all be nodes, where an error often vanishes.
    unit = (unit + np.random.default_rng(0).random(len(low))) % 1
    values = sparse(low + unit * (high - low))
    beyond = abs(values) - (values * np.conj(np.sign(mean))).real
    return np.asarray(abs(mean) + beyond.mean(axis=0))


def largest(sparse: SparseGrid) -> Floats:
    """For each field, the largest |u| that is found by climbing from the highest grid points."""
    fields = sparse.surpluses.shape[1:]
    found = np.zeros(fields)
    for field in np.ndindex(fields):
        alone = replace(sparse, surpluses=sparse.surpluses[(slice(None), *field)].copy())
        peaks = [peak for level in maximal(sparse.levels) for peak in _peak(alone, level)]
        starts = list(dict.fromkeys(point for _, point in sorted(peaks, reverse=True)))
        found[field] = np.max([_climb(alone, start) for start in starts[:_STARTS]], initial=0)
    return found


def _peak(sparse: SparseGrid, level: Level) -> list[tuple[float, tuple[float, ...]]]:
    """A grid's largest magnitude and its point, unless it has no points."""
    grid = abs(sparse.restrict(level))
    if not grid.size:
        return []
    at = np.unravel_index(grid.argmax(), grid.shape)
    places = zip(sparse.axes, level, at, strict=True)
    return [(grid[at], tuple(axis.coordinates(own)[i] for axis, own, i in places))]


def _climb(sparse: SparseGrid, start: tuple[float, ...]) -> float:
    """Move to the highest kink along each axis in turn, until none is higher."""
    point, height, stalled, index = np.array(start), -1.0, 0, 0
    while stalled < len(point):
        axis = sparse.axes[index]
        kinks = np.append(axis.coordinates(sparse.max_level[index]), axis.box)
        line = np.tile(point, (len(kinks), 1))
        line[:, index] = kinks
        heights = abs(sparse(line))
        stalled = 1 if heights.max() > height else stalled + 1
        point, height, index = (
            line[heights.argmax()],
            float(heights.max()),
            (index + 1) % len(point),
        )
    return height
