"""The kernels that split a grid into hierarchical blocks, and merge blocks into a grid.

A grid splits along its first axis into one slab for each level, each slab along the next axis,
and so on down to the blocks. Slabs halve on the way, so they stay in cache and all fit in about
one grid of scratch. Every sweep sees its array as (outer, size, inner), with fields in `inner`.
"""

import numpy as np

from gridquorum.grids.compiled import Floats, Ints, helper, kernel, unsigned

__all__ = ["LINE", "SWEEP", "add_parents", "merge", "plan", "split"]

# A line says where an axis of a local array has the points of one block: `count` of them,
# `stride` apart from `first`. Their parents are `reach` to either side, or nowhere if that is 0,
# except for the outermost two: those are at `left` and `right`, or zero if that is -1.
LINE = 7
_SIZE, _FIRST, _STRIDE, _COUNT, _REACH, _LEFT, _RIGHT = range(LINE)
# A sweep is a line, the rest of its array's shape, and where the array and the slab begin.
SWEEP = LINE + 5
_OUTER, _INNER, _ARRAY, _SLAB, _KIND = range(LINE, SWEEP)
# An array begins in the scratch, unless it is the grid. A slab is in the scratch, is a block, is
# zero because the downset has none of its blocks, or is the line's own points in the array.
_IN_GRID = -1
_SCRATCH, _BLOCK, _ZERO, _IN_PLACE = range(4)
# Short loops spend their time starting. So a patch of _PATCH floats runs across lines if each has
# under _FEW_POINTS, and its innermost loop is along `inner` only if that is _WIDE.
_PATCH, _FEW_POINTS, _WIDE = 256, 16, 8


@kernel
def plan(
    lines: Ints, above: Ints, offsets: Ints, rises: Ints, width: int, sweeps: Ints
) -> tuple[int, int]:
    """Fill in a grid's sweeps, in the order that merges it. Return their number and the scratch.

    `rises` is the grid's level less the minimum, and `lines[axis, rise, block's rise]` a line.
    The walk is depth first, an axis for each depth, and `descend` is false on the way back up.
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
        _sweep(sweep, slab, array, array, False, factor)


@kernel
def merge(sweeps: Ints, grid: Floats, scratch: Floats, surpluses: Floats) -> None:
    """Fill a grid with the values that the blocks' surpluses give it."""
    for index in range(len(sweeps)):
        sweep = sweeps[index]
        array = grid if sweep[_ARRAY] == _IN_GRID else scratch
        slab = surpluses if sweep[_KIND] == _BLOCK else scratch
        _sweep(sweep, array, slab, array, True, 1.0)


@kernel
def add_parents(lines: Ints, outer: int, inner: int, array: Floats, sign: float) -> None:
    """For each line in turn, add `sign` times the mean of their parents to its points, in place."""
    sweep = np.empty(SWEEP, np.int64)
    sweep[_OUTER], sweep[_INNER], sweep[_ARRAY], sweep[_KIND] = outer, inner, _IN_GRID, _IN_PLACE
    for index in range(len(lines)):
        for column in range(LINE):
            sweep[column] = lines[index, column]
        _sweep(sweep, array, array, array, True, sign)


@helper
def _sweep(
    sweep: Ints, target: Floats, source: Floats, array: Floats, merging: bool, factor: float
) -> None:
    """Cover a sweep with patches that stay in cache: `inner`, by some points or by some lines."""
    outer, count, inner = sweep[_OUTER], sweep[_COUNT], sweep[_INNER]
    size, stride, limit = sweep[_SIZE] * inner, sweep[_STRIDE] * inner, max(_PATCH // inner, 1)
    by_lines = count < _FEW_POINTS and count < outer
    step, slab_step = (size, count * inner) if by_lines else (stride, inner)
    in_place = sweep[_KIND] == _IN_PLACE
    slab_step = step if in_place else slab_step
    steps = (step, slab_step, step) if merging else (slab_step, step, step)
    arrays = target, source, array
    add, zero = not merging and sweep[_KIND] == _BLOCK, merging and sweep[_KIND] == _ZERO
    for line in range(0, outer, limit if by_lines else 1):
        origin, point = max(sweep[_ARRAY], 0) + line * size, 0
        while point < count:
            # The outermost points have parents of their own, so each is a patch by itself.
            points = 1 if by_lines or point == 0 else max(min(limit, count - 1 - point), 1)
            length = min(limit, outer - line) if by_lines else points
            own, one, two, weight = _stencil(sweep, point)
            at, one, two = origin + own * inner, origin + one * inner, origin + two * inner
            packed = at if in_place else sweep[_SLAB] + (line * count + point) * inner
            starts = (at, packed, one, two) if merging else (packed, at, one, two)
            rule = (factor * weight if merging else -weight), factor, add, zero
            if inner >= _WIDE or length == 1:
                _patch(arrays, starts, length, steps, inner, (1, 1, 1), rule)
            else:
                _patch(arrays, starts, inner, (1, 1, 1), length, steps, rule)
            point += points


@helper
def _stencil(sweep: Ints, point: int) -> tuple[int, int, int, float]:
    """The positions of a point and its parents, and the weight of each parent."""
    own, reach = sweep[_FIRST] + point * sweep[_STRIDE], sweep[_REACH]
    one = sweep[_LEFT] if point == 0 else own - reach
    two = sweep[_RIGHT] if point == sweep[_COUNT] - 1 else own + reach
    if reach == 0:
        return own, own, own, 0.0
    if one < 0 or two < 0:
        # Beside a boundary of zero, the other parent counts twice at half the weight.
        return own, max(one, two), max(one, two), 0.25
    return own, one, two, 0.5


@helper
def _patch(
    arrays: tuple[Floats, Floats, Floats],
    starts: tuple[int, int, int, int],
    rows: int,
    row_steps: tuple[int, int, int],
    columns: int,
    steps: tuple[int, int, int],
    rule: tuple[float, float, bool, bool],
) -> None:
    """Set or add to a patch of the target: the source, plus the weighted parents."""
    target, source, array = arrays
    weight, factor, add, zero = rule
    for row in range(rows):
        for column in range(columns):
            to = unsigned(starts[0] + row * row_steps[0] + column * steps[0])
            at = unsigned(starts[1] + row * row_steps[1] + column * steps[1])
            shift = row * row_steps[2] + column * steps[2]
            value = 0.0 if zero else source[at]
            if weight:
                pair = array[unsigned(starts[2] + shift)] + array[unsigned(starts[3] + shift)]
                value += weight * pair
            target[to] = target[to] + factor * value if add else value
