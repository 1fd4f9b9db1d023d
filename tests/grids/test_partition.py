"""The reducers' shares: what they hold, and how blocks reach them."""

import math
import subprocess
import sys
from itertools import pairwise, product

import numpy as np
import pytest
from grids.grid_cases import (
    cases,
    levels_between,
    local_array,
    regular_formula,
    seeded,
    times,
    transfer,
)
from hypothesis import given
from hypothesis import strategies as st

from gridquorum.errors import InputError
from gridquorum.grids.axes import make_axes
from gridquorum.grids.partition import shares


@seeded
@given(cases(), st.integers(1, 9), st.data())
def test_pieces_of_blocks_that_tile_a_grid_tile_each_local_array(case, count, data):
    level = max(case.formula)
    grid = case.array(level)
    edges = [
        [0, *sorted(data.draw(st.lists(st.integers(0, size), max_size=2))), size]
        for size in grid.shape[: len(level)]
    ]
    for share in shares(case.axes, case.min_level, case.max_level, count):
        local = np.zeros(share.shape(level) + case.fields, grid.dtype)
        for box in product(*map(pairwise, edges)):
            block = grid[tuple(slice(*ends) for ends in box)]
            if cut := share.cut(level, block, [start for start, _ in box]):
                piece, offset = cut
                assert piece.size
                local[tuple(map(slice, offset, np.add(offset, piece.shape[: len(level)])))] += piece
        assert np.array_equal(local, local_array(share, level, grid))


@seeded
@given(cases(), st.integers(1, 9), st.data())
def test_sampling_a_local_array_gives_that_of_the_sampled_grid(case, count, data):
    fine = max(case.formula)
    coarse = data.draw(levels_between(case.min_level, fine))
    grid = case.array(fine)
    expected = times(list(map(transfer, case.axes, fine, coarse)), grid)
    for share in shares(case.axes, case.min_level, case.max_level, count):
        sampled = share.sample(local_array(share, fine, grid), fine, coarse)
        assert sampled.shape == share.shape(coarse) + case.fields
        assert np.allclose(sampled, local_array(share, coarse, expected), rtol=0, atol=1e-11)


def test_single_share_copies_nothing():
    (share,) = shares(make_axes(3, ["periodic", "vertex", "interior"]), (1, 1, 1), (4, 4, 4), 1)
    grid = np.zeros((8, 5, 7))
    piece, offset = share.cut((3, 2, 3), grid[2:], (2, 0, 0))
    assert (piece.shape, offset) == ((6, 5, 7), (2, 0, 0)) and piece.base is grid
    assert share.sample(grid, (3, 2, 3), (1, 2, 2)).base is grid


@pytest.mark.parametrize("count", [2, 3, 4, 7, 16])
@pytest.mark.parametrize(("min_level", "height", "most"), [((6, 6), 8, 1.05), ((3,) * 4, 5, 1.7)])
def test_no_share_holds_much_more_than_its_part(min_level, height, most, count):
    levels, max_level = regular_formula(min_level, height), [own + height for own in min_level]
    parts = shares(make_axes(len(min_level), "periodic"), min_level, max_level, count)
    heaviest = max(sum(math.prod(share.shape(level)) for level in levels) for share in parts)
    assert heaviest * count <= most * sum(2 ** sum(level) for level in levels)


def test_cut_along_a_fixed_axis_needs_no_halo():
    parts = shares(make_axes(3, "periodic"), (1, 1, 3), (6, 6, 3), 4)
    assert [share.shape((6, 1, 3)) for share in parts] == [(64, 2, 2)] * 4


def test_shares_beyond_the_number_of_points_are_empty():
    parts = shares(make_axes(1, "vertex"), (1,), (1,), 50)
    assert sorted(share.shape((1,))[0] for share in parts) == [0] * 47 + [1] * 3


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda share: share.shape((5, 1)), "not between"),
        (lambda share: share.cut((1, 1), np.zeros(2), (0, 0)), "2 axes"),
        (lambda share: share.sample(np.zeros((4, 2)), (2, 1), (1, 2)), "lacks points"),
        (lambda share: share.sample(np.zeros((2, 2)), (2, 1), (1, 1)), "is not of grid"),
        (lambda share: shares(share.axes, (1, 1), (4, 4), 0), "at least 1"),
        (lambda share: shares(share.axes, (1, 5), (4, 4), 1), "no range of levels"),
    ],
)
def test_misuse_is_named(misuse, message):
    with pytest.raises(InputError, match=message):
        misuse(*shares(make_axes(2, "periodic"), (1, 1), (4, 4), 1))


def test_workers_can_cut_blocks_without_importing_numba():
    script = "import sys, gridquorum.grids.partition; sys.exit('numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
