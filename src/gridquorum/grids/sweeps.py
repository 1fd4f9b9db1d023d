"""The kernels that split a grid into hierarchical blocks, and merge blocks into a grid.

A grid splits along its first axis into one slab for each level, each slab along the next axis,
and so on down to the blocks. Slabs halve on the way, so they stay in cache and all fit in about
one grid of scratch. Every sweep sees its arrays as (outer, length, inner), with fields in `inner`.
The kernels know no basis or convention: they follow the tables that `programs` makes.
"""

from typing import Any

import numpy as np

from gridquorum.grids.compiled import Floats, Ints, helper, kernel, outlined
from gridquorum.grids.strides import weighted_sums

__all__ = ["ARRAY", "LINE", "SLAB", "SUM", "TAPS", "WORK", "along", "walk"]

# A line has the length of each of the three buffers, and the rows of its sums in their table.
LINE = 5
ARRAY, WORK, SLAB, _FIRST_SUM, _STOP_SUM = range(LINE)
# A sum has its numbers of rows and of terms, then a `Place` for its target and for each term.
TAPS = 5
SUM = 2 + 3 * (1 + TAPS)
_ROWS, _TERMS, _PLACES = range(3)
# Short loops spend their time starting. So a patch of about _PATCH floats runs across lines if
# they are more than its rows, and its innermost loop is along `inner` only if that is _WIDE.
_PATCH, _WIDE = 1024, 32
_BYTES = 8

_Three = tuple[Any, Any, Any]
_Six = tuple[int, int, int, int, int, int]
# Each depth of a walk: its axis, the points of the axes skipped before it, the rest of its arrays'
# shape, the lowest block below it, its sweeps so far, and where its three buffers begin.
_AXIS, _GAP, _OUTER, _INNER, _ROOT, _DONE, _ARRAY, _WORK, _SLAB = range(9)


@kernel
def walk(
    lines: Ints,
    sums: Ints,
    weights: Floats,
    above: Ints,
    offsets: Ints,
    rises: Ints,
    grid: Floats,
    surpluses: Floats,
    factor: float,
    merging: bool,
) -> None:
    """Add `factor` times a grid's surpluses to their blocks, or fill the grid by `merging` them.

    `rises` is the grid's level less the minimum, and `lines[axis, rise, block's rise]` a line.
    The walk is depth first, an axis for each depth. Blocks that `above` lacks count as zero.
    """
    width = len(grid)
    for axis in range(len(rises)):
        width //= lines[axis, rises[axis], 0, ARRAY]
    states = np.zeros((len(rises) + 1, _SLAB + 1), np.int64)
    last = _choose_axes(lines, rises, width, states) - 1
    scratch = np.empty(_lay_out(lines, rises, states[: last + 1], merging))
    states[0, _OUTER], states[0, _ARRAY] = states[0, _GAP], grid.ctypes.data
    origin, depth, returning = np.int64(scratch.ctypes.data), 0, False
    while depth >= 0:
        state = states[depth]
        axis, outer, inner = state[_AXIS], state[_OUTER], state[_INNER]
        if state[_DONE] > rises[axis]:
            depth, returning = depth - 1, True
            continue
        rise = state[_DONE] if merging else rises[axis] - state[_DONE]
        line, block = lines[axis, rises[axis], rise], _climb(above, state[_ROOT], axis, rise)
        points, slab = outer * line[SLAB], origin + _BYTES * state[_SLAB]
        if block < 0:
            scratch[state[_SLAB] : state[_SLAB] + points * inner] = 0.0
        elif depth == last:
            slab = np.int64(surpluses.ctypes.data) + _BYTES * offsets[block] * width
        is_leaf = depth == last or block < 0 or points == 0
        if is_leaf or returning == merging:
            starts = state[_ARRAY], origin + _BYTES * state[_WORK], slab
            _sweep(line, sums, weights, starts, outer, inner, factor, depth == last and not merging)
        if is_leaf or returning:
            state[_DONE], returning = state[_DONE] + 1, False
        else:
            depth += 1
            state = states[depth]
            state[_OUTER], state[_ROOT], state[_DONE] = points * state[_GAP], block, 0
            state[_ARRAY] = slab


@kernel
def along(
    lines: Ints,
    sums: Ints,
    weights: Floats,
    array: Floats,
    work: Floats,
    slab: Floats,
    outer: int,
    inner: int,
) -> None:
    """Sweep each line in turn over the same three buffers."""
    starts = np.int64(array.ctypes.data), np.int64(work.ctypes.data), np.int64(slab.ctypes.data)
    for index in range(len(lines)):
        _sweep(lines[index], sums, weights, starts, outer, inner, 1.0, False)


@helper
def _choose_axes(lines: Ints, rises: Ints, width: int, states: Ints) -> int:
    """Give a depth to each axis that needs a sweep, and return their number."""
    depths, skipped = 0, 1
    for axis in range(len(rises)):
        line = lines[axis, rises[axis], 0]
        for depth in range(depths):
            states[depth, _INNER] *= line[ARRAY]
        if rises[axis] or line[SLAB] != line[ARRAY]:
            states[depths, _AXIS], states[depths, _GAP] = axis, skipped
            states[depths, _INNER] = width
            depths, skipped = depths + 1, 1
        else:
            skipped *= line[ARRAY]
    if depths == 0:
        states[0, _GAP], states[0, _INNER] = 1, width * skipped // lines[0, 0, 0, ARRAY]
    return max(depths, 1)


@helper
def _lay_out(lines: Ints, rises: Ints, states: Ints, merging: bool) -> int:
    """Place each depth's work and slab in the scratch, and return its size."""
    size, outer = 0, 1
    for depth in range(len(states)):
        state = states[depth]
        own, longest = lines[state[_AXIS], rises[state[_AXIS]]], 0
        for rise in range(rises[state[_AXIS]] + 1):
            longest = max(longest, own[rise, SLAB])
        outer *= state[_GAP]
        state[_WORK], state[_SLAB] = size, size + outer * own[0, WORK] * state[_INNER]
        outer *= longest
        # The last slabs are the blocks themselves, but for the zeros of those that are lacking.
        size = state[_SLAB] + (outer * state[_INNER] if merging or depth < len(states) - 1 else 0)
    return size


@helper
def _climb(above: Ints, block: int, axis: int, rise: int) -> int:
    for _ in range(rise):
        block = above[block, axis] if block >= 0 else -1
    return block


@outlined
def _sweep(
    line: Ints,
    sums: Ints,
    weights: Floats,
    starts: _Three,
    outer: int,
    inner: int,
    factor: float,
    adding: bool,
) -> None:
    """Do all of a line's sums on some lines at a time, which stay in cache meanwhile."""
    point = _BYTES * inner
    pitches = line[ARRAY] * point, line[WORK] * point, line[SLAB] * point
    most = max(_PATCH // (max(line[SLAB], 1) * inner), 1)
    for first in range(0, outer, most):
        for index in range(line[_FIRST_SUM], line[_STOP_SUM]):
            row, w = sums[index], weights[index]
            by_line = _lookup(pitches, _column(row, 0))
            at = _moved(_lookup(starts, _column(row, 0)), by_line, first)
            at, by_row = _moved(at, _column(row, 1), point), _moved(_ZEROS, _column(row, 2), point)
            shape = min(most, outer - first), row[_ROWS], inner
            add, terms = adding and row[_PLACES] == SLAB, row[_TERMS]
            if terms == 1:
                _cover(at, by_line, by_row, shape, ((w[0],), factor, add))
            elif terms == 2:
                _cover(at, by_line, by_row, shape, ((w[0], w[1]), factor, add))
            elif terms == 3:
                _cover(at, by_line, by_row, shape, ((w[0], w[1], w[2]), factor, add))
            elif terms == 4:
                _cover(at, by_line, by_row, shape, ((w[0], w[1], w[2], w[3]), factor, add))
            else:
                _cover(at, by_line, by_row, shape, ((w[0], w[1], w[2], w[3], w[4]), factor, add))


_ZEROS, _ONES = (0,) * (1 + TAPS), (1,) * (1 + TAPS)


@helper
def _cover(at: _Six, by_line: _Six, by_row: _Six, shape: _Three, rule: Any) -> None:
    """Do one sum on (lines, rows, inner), with the longer of the first two inside."""
    few, many, inner = shape
    slow, fast = by_line, by_row
    if few > many:
        few, many, slow, fast = many, few, by_row, by_line
    most = max(_PATCH // inner, 1)
    for index in range(few):
        for first in range(0, many, most):
            start = _moved(_moved(at, slow, index), fast, first)
            _patch(start, fast, min(most, many - first), inner, rule)


@helper
def _patch(at: _Six, steps: _Six, rows: int, inner: int, rule: Any) -> None:
    done = inner - inner % 4 if inner >= _WIDE else 0
    for row in range(rows if done else 0):
        weighted_sums(4, done // 4, _moved(at, steps, row), _moved(_ZEROS, _ONES, 4 * _BYTES), rule)
    while done + 4 <= inner:
        weighted_sums(4, rows, _moved(at, _ONES, _BYTES * done), steps, rule)
        done += 4
    if done + 2 <= inner:
        weighted_sums(2, rows, _moved(at, _ONES, _BYTES * done), steps, rule)
        done += 2
    if done < inner:
        weighted_sums(1, rows, _moved(at, _ONES, _BYTES * done), steps, rule)


@helper
def _column(row: Ints, field: int) -> _Six:
    """One field of a sum's places."""
    i = _PLACES + field
    return row[i], row[i + 3], row[i + 6], row[i + 9], row[i + 12], row[i + 15]


@helper
def _lookup(table: _Three, keys: _Six) -> _Six:
    a, b, c, d, e, f = keys
    return table[a], table[b], table[c], table[d], table[e], table[f]


@helper
def _moved(at: Any, steps: Any, times: int) -> _Six:
    return (
        at[0] + steps[0] * times,
        at[1] + steps[1] * times,
        at[2] + steps[2] * times,
        at[3] + steps[3] * times,
        at[4] + steps[4] * times,
        at[5] + steps[5] * times,
    )
