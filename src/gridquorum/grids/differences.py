"""The norm of the mixed difference between neighbouring grids, which estimates the error."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gridquorum.grids.axes import Level
from gridquorum.grids.compiled import Floats, kernel, readonly, unsigned
from gridquorum.grids.estimate import corners
from gridquorum.grids.inputs import check_grids, check_level, zeros_for
from gridquorum.grids.partition import Share
from gridquorum.grids.spans import Span

__all__ = ["difference_norm"]

# The difference is formed in slabs of about this many values, which stay in cache.
_SLAB = 1 << 15


def difference_norm(share: Share, arrays: Mapping[Level, ArrayLike], level: Level) -> float:
    """A share's term of the mean of |D_l| over the domain and the fields. The terms add up.

    D_l is the sum over z in {0, 1}^d of (-1)^|z| u_(l-z), interpolated to level l, without the
    levels below the scheme's minimum. The mean is by the trapezoidal rule.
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
    fine, first = _difference(share, grids, level, box[:-1]), span.position(own, nodes.start)
    if own == span.min_level:
        return fine[(slice(None),) * axis + (slice(first, first + len(nodes)),)]
    coarse = _difference(share, grids, (*level[:axis], own - 1, *level[axis + 1 :]), box[:-1])
    out = np.empty((*fine.shape[:axis], len(nodes), *fine.shape[axis + 1 :]), fine.dtype)
    outer = math.prod(fine.shape[:axis])
    inner = math.prod(fine.shape[axis + 1 :]) * fine.itemsize // 8
    _subtract(
        readonly(fine),
        readonly(coarse),
        out.reshape(-1).view(np.float64),
        (outer, fine.shape[axis], coarse.shape[axis], inner),
        (nodes.start, nodes.stop, first - nodes.start),
        _coarse_positions(span, own - 1),
    )
    return out


def _coarse_positions(span: Span, level: int) -> tuple[int, int, int, int, int]:
    """The owned nodes, the position of one less its number, and the positions to either side."""
    nodes = span.owned(level)
    before, first, after = (
        span.position(level, node) for node in (nodes.start - 1, nodes.start, nodes.stop)
    )
    return nodes.start, nodes.stop, first - nodes.start, before, after


def _trapezoid(values: Floats, share: Share, level: Level, box: list[range]) -> float:
    """The sum of a box's values, with those on the ends of a `vertex` axis halved in place."""
    for index, (axis, own, nodes) in enumerate(zip(share.axes, level, box, strict=True)):
        for end in (0, axis.cells(own)):
            if axis.points == "vertex" and end in nodes:
                values[(slice(None),) * index + (end - nodes.start,)] *= 0.5
    return float(values.sum())


@kernel
def _subtract(
    fine: Floats,
    coarse: Floats,
    out: Floats,
    shape: tuple[int, int, int, int],
    nodes: tuple[int, int, int],
    coarse_positions: tuple[int, int, int, int, int],
) -> None:
    """Along the middle of three axes, the fine values less the interpolated coarse ones."""
    outer, fine_size, coarse_size, inner = shape
    start, stop, shift = nodes
    low, high, coarse_shift, before, after = coarse_positions
    to = 0
    for line in range(outer):
        for node in range(start, stop):
            left, right = node >> 1, (node + 1) >> 1
            left = before if left < low else left + coarse_shift
            right = after if right >= high else right + coarse_shift
            at, origin = (line * fine_size + node + shift) * inner, line * coarse_size
            for i in range(inner):
                one = coarse[unsigned((origin + left) * inner + i)] if left >= 0 else 0.0
                two = coarse[unsigned((origin + right) * inner + i)] if right >= 0 else 0.0
                out[unsigned(to + i)] = fine[unsigned(at + i)] - 0.5 * (one + two)
            to += inner
