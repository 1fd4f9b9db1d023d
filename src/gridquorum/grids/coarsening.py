"""Takes an array to a coarser level, and picks runs out of one. Needs no compiled kernel."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gridquorum.grids.axes import Level
from gridquorum.grids.bases import FINE
from gridquorum.grids.spans import Span
from gridquorum.grids.stencils import Layout, Step, Sum

__all__ = ["coarsen", "gather"]


def coarsen(
    local: NDArray[Any], spans: Sequence[Span], fine_level: Level, coarse_level: Level
) -> NDArray[Any]:
    """A local array restricted in its basis. An axis whose level stays may have any length."""
    for index, (span, fine, coarse) in enumerate(zip(spans, fine_level, coarse_level, strict=True)):
        for level in range(fine, coarse, -1):
            local = _halve(local, index, span, level)
    return local


def gather(array: NDArray[Any], picks: list[list[range]]) -> NDArray[Any]:
    """The given runs of each leading axis: a view, if every axis has just one."""
    slices = [_joined(runs) for runs in picks]
    array = array[tuple(runs[0] if len(runs) == 1 else slice(None) for runs in slices)]
    for axis, runs in enumerate(slices):
        if len(runs) > 1:
            array = np.concatenate([array[(slice(None),) * axis + (run,)] for run in runs], axis)
    return array


def _halve(local: NDArray[Any], index: int, span: Span, level: int) -> NDArray[Any]:
    filters, rows = span.axis.filters, span.held[level - 1]
    sources = {FINE: Layout(0, span.held[level])}
    sums = list(Step(span.axis, level).sums(filters.coarse, rows, Layout(1, rows), sources))
    if filters.injects:
        picks = [range(local.shape[index])[terms[0][0].slice(count)] for count, _, terms in sums]
        return gather(local, [*([range(size)] for size in local.shape[:index]), picks])
    return _weigh(local, index, rows.size, sums)


def _weigh(local: NDArray[Any], index: int, length: int, sums: list[Sum]) -> NDArray[Any]:
    shape = (*local.shape[:index], length, *local.shape[index + 1 :])
    out = np.zeros(shape, np.result_type(local, np.float64))
    fine, coarse = np.moveaxis(local, index, 0), np.moveaxis(out, index, 0)
    for count, target, terms in sums:
        for place, weight in terms:
            coarse[target.slice(count)] += np.float64(weight) * fine[place.slice(count)]
    return out


def _joined(runs: list[range]) -> list[slice]:
    joined: list[slice] = []
    for run in filter(None, runs):
        adjoins = joined and (joined[-1].stop, joined[-1].step) == (run.start, run.step)
        joined.append(slice(joined.pop().start if adjoins else run.start, run.stop, run.step))
    return joined or [slice(0)]
