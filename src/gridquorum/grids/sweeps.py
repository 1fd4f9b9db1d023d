"""The kernels that split a grid into hierarchical blocks, and merge blocks into a grid.

A grid splits along its first axis into one slab for each level, each slab along the next axis,
and so on down to the blocks. Slabs halve on the way, so they stay in cache and all fit in about
one grid of scratch. Every sweep sees its array as (outer, size, inner), with fields in `inner`.
"""

import numpy as np

from gridquorum.grids.compiled import Floats, Ints, helper, kernel, unsigned

__all__ = ["LINE", "merge", "plan", "split"]

# A line says where an axis of a local array has the points of one block: `count` of them,
# `stride` apart from `first`. Their parents are `reach` to either side, or nowhere if that is 0,
# except for the outermost two: those are at `left` and `right`, or zero if that is -1.
LINE = 7
_SIZE, _FIRST, _STRIDE, _COUNT, _REACH, _LEFT, _RIGHT = range(LINE)
# A sweep is a line, the rest of its array's shape, and where the array and the slab begin.
_OUTER, _INNER, _ARRAY, _SLAB, _KIND = range(LINE, LINE + 5)
_IN_GRID = -1
_SCRATCH, _BLOCK, _ZERO = range(3)


@kernel
def plan(
    lines: Ints, above: Ints, offsets: Ints, rises: Ints, width: int, sweeps: Ints
) -> tuple[int, int]:
    """Fill in a grid's sweeps, in the order that merges it. Return their number and the scratch.

    `rises` is the grid's level less the minimum, and `lines[axis, rise, block's rise]` a line.
    """
    state = np.empty((7, len(rises) + 1), np.int64)
    axes, rise, block, outer, gap, inner, start = (
        state[0], state[1], state[2], state[3], state[4], state[5], state[6]
    )  # fmt: skip
    depths = _choose_axes(lines, rises, width, axes, gap, inner)
    depth = count = scratch = rise[0] = block[0] = start[1] = 0
    outer[0], start[0] = gap[0], _IN_GRID
    descend = True
    while depth >= 0:
        axis = axes[depth]
        line = lines[axis, rises[axis], rise[depth]]
        points = outer[depth] * line[_COUNT]
        is_leaf = depth == depths - 1 or block[depth] < 0
        if descend and points and not is_leaf:
            depth += 1
            rise[depth], block[depth], outer[depth] = 0, block[depth - 1], points * gap[depth]
            start[depth + 1] = start[depth] + points * inner[depth - 1]
            scratch = max(scratch, start[depth + 1])
            continue
        if points:
            sweep = sweeps[count]
            for column in range(LINE):
                sweep[column] = line[column]
            sweep[_OUTER], sweep[_INNER], sweep[_ARRAY] = outer[depth], inner[depth], start[depth]
            sweep[_SLAB] = offsets[block[depth]] * width if is_leaf else start[depth + 1]
            sweep[_KIND] = _ZERO if block[depth] < 0 else _BLOCK if is_leaf else _SCRATCH
            count += 1
        descend = rise[depth] < rises[axis]
        if descend:
            rise[depth] += 1
            block[depth] = above[block[depth], axis] if block[depth] >= 0 else -1
        else:
            depth -= 1
    return count, scratch


@helper
def _choose_axes(lines: Ints, rises: Ints, width: int, axes: Ints, gap: Ints, inner: Ints) -> int:
    """List the axes that need a sweep, the points of those skipped before each, and `inner`."""
    depths, skipped = 0, 1
    for axis in range(len(rises)):
        line = lines[axis, rises[axis], 0]
        for depth in range(depths):
            inner[depth] *= line[_SIZE]
        if rises[axis] or line[_COUNT] != line[_SIZE]:
            axes[depths], gap[depths], inner[depths] = axis, skipped, width
            depths, skipped = depths + 1, 1
        else:
            skipped *= line[_SIZE]
    if depths == 0:
        axes[0], gap[0], inner[0] = 0, 1, width * skipped // lines[0, 0, 0, _SIZE]
    return max(depths, 1)


@kernel
def split(sweeps: Ints, grid: Floats, scratch: Floats, surpluses: Floats, factor: float) -> None:
    """Add `factor` times the surpluses of a grid to its blocks."""
    for index in range(len(sweeps) - 1, -1, -1):
        sweep = sweeps[index]
        array = grid if sweep[_ARRAY] == _IN_GRID else scratch
        slab = surpluses if sweep[_KIND] == _BLOCK else scratch
        if sweep[_INNER] == 1:
            _split_sweep(sweep, array, slab, factor, sweep[_INNER])
        else:
            _split_sweep(sweep, array, slab, factor, sweep[_INNER])


@helper
def _split_sweep(sweep: Ints, array: Floats, slab: Floats, factor: float, inner: int) -> None:
    size, first, stride, count, reach, left, right = _line(sweep, inner)
    origin, to, add = max(sweep[_ARRAY], 0), sweep[_SLAB], sweep[_KIND] == _BLOCK
    for _ in range(sweep[_OUTER]):
        for point in range(count):
            at = first + point * stride
            one, two, weight = _parents(at, reach, left, right, point == 0, point == count - 1)
            for i in range(inner):
                value = array[unsigned(origin + at + i)]
                if reach:
                    pair = array[unsigned(origin + one + i)] + array[unsigned(origin + two + i)]
                    value -= weight * pair
                slab[unsigned(to + i)] = slab[unsigned(to + i)] + factor * value if add else value
            to += inner
        origin += size


@kernel
def merge(sweeps: Ints, grid: Floats, scratch: Floats, surpluses: Floats) -> None:
    """Fill a grid with the values that the blocks' surpluses give it."""
    for index in range(len(sweeps)):
        sweep = sweeps[index]
        array = grid if sweep[_ARRAY] == _IN_GRID else scratch
        slab = surpluses if sweep[_KIND] == _BLOCK else scratch
        if sweep[_INNER] == 1:
            _merge_sweep(sweep, array, slab, sweep[_INNER])
        else:
            _merge_sweep(sweep, array, slab, sweep[_INNER])


@helper
def _merge_sweep(sweep: Ints, array: Floats, slab: Floats, inner: int) -> None:
    size, first, stride, count, reach, left, right = _line(sweep, inner)
    origin, source, zero = max(sweep[_ARRAY], 0), sweep[_SLAB], sweep[_KIND] == _ZERO
    for _ in range(sweep[_OUTER]):
        for point in range(count):
            at = first + point * stride
            one, two, weight = _parents(at, reach, left, right, point == 0, point == count - 1)
            for i in range(inner):
                value = 0.0 if zero else slab[unsigned(source + i)]
                if reach:
                    pair = array[unsigned(origin + one + i)] + array[unsigned(origin + two + i)]
                    value += weight * pair
                array[unsigned(origin + at + i)] = value
            source += inner
        origin += size


@helper
def _line(sweep: Ints, inner: int) -> tuple[int, int, int, int, int, int, int]:
    """A sweep's line, with its positions counted in floats."""
    return (
        sweep[_SIZE] * inner,
        sweep[_FIRST] * inner,
        sweep[_STRIDE] * inner,
        sweep[_COUNT],
        sweep[_REACH] * inner,
        sweep[_LEFT] * inner,
        sweep[_RIGHT] * inner,
    )


@helper
def _parents(
    at: int, reach: int, left: int, right: int, is_first: bool, is_last: bool
) -> tuple[int, int, float]:
    """A point's parents and their weight. Beside a zero, the other one stands in at half weight."""
    one = left if is_first else at - reach
    two = right if is_last else at + reach
    if one < 0:
        return two, two, 0.25
    if two < 0:
        return one, one, 0.25
    return one, two, 0.5
