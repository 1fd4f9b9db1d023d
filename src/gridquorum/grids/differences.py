"""The norm of the mixed difference between neighbouring grids, which estimates the error."""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gridquorum.grids.axes import Level
from gridquorum.grids.bases import COARSE, FINE, Tap
from gridquorum.grids.compiled import Floats, readonly
from gridquorum.grids.estimate import corners
from gridquorum.grids.inputs import check_grids, check_level, zeros_for
from gridquorum.grids.nodes import Nodes
from gridquorum.grids.partition import Share
from gridquorum.grids.programs import Line, Program, tabulate
from gridquorum.grids.spans import Span
from gridquorum.grids.stencils import Layout, Step, Sum
from gridquorum.grids.sweeps import ARRAY, SLAB, WORK, along

__all__ = ["difference_norm"]

# The difference is formed in slabs of about this many values, which stay in cache.
_SLAB = 1 << 15


def difference_norm(share: Share, arrays: Mapping[Level, ArrayLike], level: Level) -> float:
    """A share's term of the mean of |D_l| over the domain and the fields. The terms add up.

    D_l is the sum over z in {0, 1}^d of (-1)^|z| u_(l-z), prolonged to level l in the hat basis,
    without the levels below the scheme's minimum. The mean is by the trapezoidal rule, or by the
    midpoint rule on cells.
    """
    level = check_level(level, len(share.spans))
    spans = list(zip(share.spans, level, strict=True))
    min_level = tuple(span.min_level for span in share.spans)
    grids = check_grids(arrays, sorted(corners(level, min_level)), share.shape)
    values, owned = zeros_for(grids, 1), [span.owned(own) for span, own in spans]
    if not (values.size and all(owned)):
        return 0.0
    grids = {corner: np.ascontiguousarray(grid, values.dtype) for corner, grid in grids.items()}
    rows, total = max(_SLAB * len(grids[level]) // grids[level].size, 1), 0.0
    for start in range(0, len(owned[0]), rows):
        box = [owned[0][start : start + rows], *owned[1:]]
        total += _trapezoid(np.abs(_difference(share, grids, level, box)), share, level, box)
    return total / values.size / math.prod(span.axis.cells(own) for span, own in spans)


def _difference(
    share: Share, grids: Mapping[Level, NDArray[Any]], level: Level, box: list[range]
) -> NDArray[Any]:
    """The mixed difference along as many leading axes as `box` has, at its nodes."""
    if not box:
        return grids[level]
    axis, nodes = len(box) - 1, box[-1]
    span, own = share.spans[axis], level[axis]
    fine, first = _difference(share, grids, level, box[:-1]), span.held[own].before(nodes.start)
    if own == span.min_level:
        return fine[(slice(None),) * axis + (slice(first, first + len(nodes)),)]
    coarse = _difference(share, grids, (*level[:axis], own - 1, *level[axis + 1 :]), box[:-1])
    out = np.empty((*fine.shape[:axis], len(nodes), *fine.shape[axis + 1 :]), fine.dtype)
    outer = math.prod(fine.shape[:axis])
    inner = math.prod(fine.shape[axis + 1 :]) * fine.itemsize // 8
    buffers = readonly(fine), readonly(coarse), readonly(out)
    along(*_subtraction(span, own, nodes), *buffers, outer, inner)
    return out


@lru_cache(maxsize=4096)
def _subtraction(span: Span, level: int, nodes: range) -> Program:
    """Fills a slab with those nodes of the array, less the prolonged values of the work."""
    step, filters = Step(span.axis, level), span.axis.hat_filters
    out = Layout(SLAB, Nodes.of(nodes))
    sources = {FINE: Layout(ARRAY, span.held[level]), COARSE: Layout(WORK, span.held[level - 1])}
    sums: list[Sum] = []
    for parity, stencil in enumerate([filters.even, filters.odd]):
        less = [tap._replace(weight=-tap.weight) for tap in stencil if tap.source == COARSE]
        rows, target = out.nodes.halves(parity), out.every_other(parity)
        sums += step.sums((*less, Tap(FINE, parity, 1.0)), rows, target, sources)
    return tabulate([Line((span.sizes[level], span.sizes[level - 1], len(nodes)), sums)])


def _trapezoid(values: Floats, share: Share, level: Level, box: list[range]) -> float:
    """The sum of a box's values, with those on the ends of a `vertex` axis halved in place."""
    for index, (axis, own, nodes) in enumerate(zip(share.axes, level, box, strict=True)):
        for end in (0, axis.cells(own)):
            if axis.points == "vertex" and end in nodes:
                values[(slice(None),) * index + (end - nodes.start,)] *= 0.5
    return float(values.sum())
