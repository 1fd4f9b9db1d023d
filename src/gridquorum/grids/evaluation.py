"""Evaluates a sparse grid's interpolant at scattered points."""

import math
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gridquorum.errors import InputError
from gridquorum.grids.axes import Axes
from gridquorum.grids.blocks import Blocks
from gridquorum.grids.compiled import Floats, Ints, helper, kernel, readonly, unsigned

__all__ = ["evaluate"]

# Points that visit the blocks together: enough to vectorize, few enough to stay in cache.
_BATCH = 256
# Visits of a point to a block that repay the start of a thread.
_THREAD_WORK = 200_000
_CELLS, _FIRST, _SIZE, _WRAPS, _HEIGHT = range(5)


def evaluate(
    axes: Axes, blocks: Blocks, surpluses: NDArray[Any], points: ArrayLike
) -> NDArray[Any]:
    """The values at (n, d) points, on every core that the process may use."""
    unit = _in_unit_box(axes, points)
    values = np.zeros((len(unit), *surpluses.shape[1:]), surpluses.dtype)
    if not values.size:
        return values
    table, flat = _axis_table(axes, blocks), readonly(surpluses)
    out = values.reshape(len(unit), -1).view(np.float64)

    def fill(some: Floats, their_values: Floats) -> None:
        _evaluate(some, table, blocks.above, blocks.offsets, flat, their_values)

    threads = min(_cores(), len(unit) * len(blocks.levels) // _THREAD_WORK)
    if threads < 2:
        fill(unit, out)
    else:
        with ThreadPoolExecutor(threads) as pool:
            # More pieces than threads, so that a busy core delays little.
            list(pool.map(fill, *(np.array_split(rows, 4 * threads) for rows in (unit, out))))
    return values


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _axis_table(axes: Axes, blocks: Blocks) -> Ints:
    """Each axis at the lowest level, and how many levels it has above that."""
    heights = np.ptp(blocks.levels, axis=0)
    rows = [
        (axis.cells(low), axis.nodes(low).start, axis.size(low), axis.points == "periodic", height)
        for axis, low, height in zip(axes, blocks.min_level, heights, strict=True)
    ]
    return np.array(rows, np.int64)


def _in_unit_box(axes: Axes, points: ArrayLike) -> Floats:
    """The points scaled to [0, 1], after wrapping the periodic axes and checking the others."""
    given = _check_points(points, len(axes))
    unit = np.empty(given.shape)
    for index, axis in enumerate(axes):
        (low, high), column, wraps = axis.box, given[:, index], axis.points == "periodic"
        # A boundary point that the caller computed may be off by rounding.
        slack = 4 * math.ulp(max(abs(low), abs(high)))
        with np.errstate(over="ignore"):
            scaled = (column - low) / (high - low)
        valid = np.isfinite(scaled) if wraps else (column >= low - slack) & (column <= high + slack)
        if not valid.all():
            row = int(valid.argmin())
            rule = "finite" if wraps else f"within [{low}, {high}]"
            raise InputError(f"point {row} is {given[row].tolist()}: axis {index} must be {rule}")
        unit[:, index] = scaled - np.floor(scaled) if wraps else scaled.clip(0, 1)
    return unit


def _check_points(points: ArrayLike, dimension: int) -> Floats:
    wanted = f"give real numbers in the shape (n, {dimension})"
    try:
        given = np.asarray(points)
    except ValueError:
        raise InputError(f"the points are ragged: {wanted}") from None
    if given.dtype.kind not in "iuf" or given.ndim != 2 or given.shape[1] != dimension:
        raise InputError(f"the points are {given.dtype} in the shape {given.shape}: {wanted}")
    return given.astype(np.float64, copy=False)


@kernel
def _evaluate(
    unit: Floats, table: Ints, above: Ints, offsets: Ints, surpluses: Floats, out: Floats
) -> None:
    """Add the interpolant to `out`, a batch of points at a time."""
    dimension, hats = len(table), 2
    for axis in range(dimension):
        hats = max(hats, table[axis, _HEIGHT] + 2)
    # The last row of each axis is the running product over the axes before it.
    weights = np.empty((dimension, hats + 1, _BATCH), np.float64)
    indices = np.empty((dimension, hats + 1, _BATCH), np.int64)
    path = np.empty((dimension, 2), np.int64)
    for start in range(0, len(unit), _BATCH):
        batch = unit[start : start + _BATCH]
        for axis in range(dimension):
            _find_hats(batch, axis, table[axis], weights[axis], indices[axis])
        _visit(
            table, above, offsets, surpluses, weights, indices, path, out[start : start + _BATCH]
        )


@helper
def _find_hats(batch: Floats, axis: int, row: Ints, weights: Floats, indices: Ints) -> None:
    """The hats that cover each point on one axis: two of the lowest level, then one a level."""
    cells, size = row[_CELLS], row[_SIZE]
    for p in range(len(batch)):
        x = batch[p, axis] * cells
        cell = min(int(x), cells - 1)
        left = cell - row[_FIRST]
        right = 0 if row[_WRAPS] and left + 1 == size else left + 1
        weights[0, p], indices[0, p] = (cell + 1 - x if left >= 0 else 0.0), max(left, 0)
        weights[1, p], indices[1, p] = (x - cell if right < size else 0.0), min(right, size - 1)
        if size == 1:
            weights[1, p] += weights[0, p]
        weights[-1, p], indices[-1, p] = 1.0, 0
    for hat in range(2, row[_HEIGHT] + 2):
        for p in range(len(batch)):
            x = batch[p, axis] * cells
            cell = min(int(x), cells - 1)
            weights[hat, p], indices[hat, p] = 1.0 - abs(2.0 * (x - cell) - 1.0), cell
        cells *= 2


@helper
def _visit(
    table: Ints,
    above: Ints,
    offsets: Ints,
    surpluses: Floats,
    weights: Floats,
    indices: Ints,
    path: Ints,
    out: Floats,
) -> None:
    """Walk every choice of one hat an axis, depth first, so that choices share their products."""
    axis = block = 0
    hat = _first_hat(table[0])
    while True:
        if block < 0:
            if axis == 0:
                return
            axis -= 1
            hat, block = path[axis, 0], path[axis, 1]
        else:
            size = table[axis, _SIZE] if hat < 2 else table[axis, _CELLS] << (hat - 2)
            w, i = weights[axis], indices[axis]
            if size and axis == len(table) - 1:
                _add_terms(w[-1], w[hat], i[-1], i[hat], size, offsets[block], surpluses, out)
            elif size:
                path[axis, 0], path[axis, 1] = hat, block
                axis += 1
                _multiply(
                    w[-1],
                    w[hat],
                    i[-1],
                    i[hat],
                    size,
                    weights[axis, -1],
                    indices[axis, -1],
                    len(out),
                )
                hat = _first_hat(table[axis])
                continue
        block = above[block, axis] if hat else block
        hat += 1


@helper
def _first_hat(row: Ints) -> int:
    """A lowest level of one point has one hat, not two."""
    return 0 if row[_SIZE] > 1 else 1


@helper
def _multiply(
    product: Floats,
    weight: Floats,
    prefix: Ints,
    index: Ints,
    size: int,
    w: Floats,
    i: Ints,
    count: int,
) -> None:
    for p in range(count):
        w[p] = product[p] * weight[p]
        i[p] = prefix[p] * size + index[p]


@helper
def _add_terms(
    product: Floats,
    weight: Floats,
    prefix: Ints,
    index: Ints,
    size: int,
    offset: int,
    surpluses: Floats,
    out: Floats,
) -> None:
    count, width = out.shape
    if width == 1:
        for p in range(count):
            at = offset + prefix[p] * size + index[p]
            out[p, 0] += product[p] * weight[p] * surpluses[unsigned(at)]
    else:
        for p in range(count):
            at, factor = (offset + prefix[p] * size + index[p]) * width, product[p] * weight[p]
            for field in range(width):
                out[p, field] += factor * surpluses[unsigned(at + field)]
