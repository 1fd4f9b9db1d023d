"""Reducers' parts against the combination of whole grids."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from grids.grid_cases import (
    KINDS,
    Case,
    cases,
    coordinates,
    levels_between,
    local_array,
    mass,
    regular_formula,
    seeded,
    times,
    transfer,
)
from hypothesis import example, given
from hypothesis import strategies as st

from gridquorum.errors import InputError
from gridquorum.grids import sweeps
from gridquorum.grids.axes import make_axes
from gridquorum.grids.partition import shares
from gridquorum.grids.parts import (
    CombinedShare,
    Part,
    assemble,
    combine_part,
    difference_norm,
    warm_up,
)

SQUARE = Case(make_axes(2, "periodic"), (1, 1), (4, 4), regular_formula((1, 1), 3))
TEN_AXES = Case(make_axes(10, "periodic"), (0,) * 10, (2,) * 10, regular_formula((0,) * 10, 2))
MANY_SLABS = Case(make_axes(2, ["vertex", "periodic"]), (2, 2), (9, 9), {(9, 8): 1})


def reduce(case, count, levels, work, restricts=False):
    return [
        work(share, {level: local_array(share, level, case.array(level)) for level in levels})
        for share in shares(case.axes, case.min_level, case.max_level, count, restricts=restricts)
    ]


def parts_of(case, count, restricts=False):
    return reduce(
        case, count, case.formula, lambda *local: combine_part(*local, case.formula), restricts
    )


def restrictions(case, count, level):
    def restrict(share, arrays):
        return CombinedShare(share, arrays, case.formula).restrict(level)

    return reduce(case, count, case.formula, restrict, restricts=True)


@seeded
@given(cases(), st.integers(1, 12), st.booleans())
@example(TEN_AXES, 5, False)
def test_parts_assemble_to_the_bits_of_combine(case, count, restricts):
    whole, parts = case.combine(), parts_of(case, count, restricts)
    assembled = assemble(case.axes, case.min_level, parts[::-1])
    assert sum(len(part.surpluses) for part in parts) == len(whole.surpluses)
    assert assembled.levels == whole.levels
    assert assembled.surpluses.shape == whole.surpluses.shape
    assert assembled.surpluses.tobytes() == whole.surpluses.tobytes()


@seeded
@given(cases(), st.integers(2, 9), st.data())
def test_shares_restrictions_tile_the_grid_with_the_bits_of_one_share(case, count, data):
    level = data.draw(levels_between(case.min_level, case.max_level))
    ((whole, _),), expected = restrictions(case, 1, level), case.restricted(level)
    assert whole.shape == expected.shape and np.allclose(whole, expected)
    covered = np.zeros(whole.shape, int)
    for values, offset in restrictions(case, count, level):
        box = tuple(map(slice, offset, np.add(offset, values.shape[: len(level)])))
        assert np.array_equal(values, whole[box])
        covered[box] += 1
    assert (covered == 1).all()


@pytest.mark.parametrize(("points", "basis"), KINDS)
def test_narrow_halo_is_enough_where_it_is_far_from_the_whole_axis(points, basis):
    case = Case(make_axes(1, points, base=5, basis=basis), (3,), (6,), {(3,): 2, (4,): -1, (6,): 1})
    for share in shares(case.axes, (3,), (6,), 7, restricts=True):
        assert share.shape((6,))[0] < 0.45 * 320
    for level in product(range(3, 7)):
        joined = np.concatenate([values for values, _ in restrictions(case, 7, level)])
        assert np.allclose(joined, case.restricted(level))
    assembled = assemble(case.axes, (3,), parts_of(case, 7))
    assert np.array_equal(assembled.surpluses, case.combine().surpluses)


def test_restriction_needs_its_halo_and_a_level_in_range():
    with pytest.raises(InputError, match="restricts=True"):
        reduce(SQUARE, 2, SQUARE.formula, lambda *local: CombinedShare(*local, SQUARE.formula))
    with pytest.raises(InputError, match="not between"):
        restrictions(SQUARE, 2, (5, 1))


def test_tiles_give_each_blocks_level_start_and_shape():
    case = Case(make_axes(1, "periodic"), (1,), (3,), {(1,): 1, (3,): 1})
    assert parts_of(case, 2)[1].tiles.tolist() == [[1, 1, 1], [2, 1, 1], [3, 2, 2]]


def test_single_part_is_not_copied():
    (part,) = parts_of(SQUARE, 1)
    assert assemble(SQUARE.axes, SQUARE.min_level, [part]).surpluses is part.surpluses


def test_parts_laid_end_to_end_are_a_part():
    parts = parts_of(SQUARE, 3)
    joined = Part(np.vstack([p.tiles for p in parts]), np.hstack([p.surpluses for p in parts]))
    assembled = assemble(SQUARE.axes, SQUARE.min_level, [joined])
    assert np.array_equal(assembled.surpluses, SQUARE.combine().surpluses)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda a, b: [], "no downset"),
        (lambda a, b: [a], "gaps or overlaps"),
        (lambda a, b: [a, a], "gaps or overlaps"),
        (lambda a, b: [a, b, b], "gaps or overlaps"),
        (lambda a, b: [a, Part(b.tiles, b.surpluses[1:])], "do not fill"),
        (lambda a, b: [a, Part(b.tiles[:, 1:], b.surpluses)], "do not fit 2 axes"),
    ],
)
def test_parts_that_are_not_the_whole_are_refused(spoil, message):
    with pytest.raises(InputError, match=message):
        assemble(SQUARE.axes, SQUARE.min_level, spoil(*parts_of(SQUARE, 2)))


@seeded
@given(cases(), st.integers(1, 7))
@example(MANY_SLABS, 2)
def test_shares_norms_add_up_to_the_mean_of_the_mixed_difference(case, count):
    level = max(case.formula)
    signs = {
        tuple(np.subtract(level, z).tolist()): (-1) ** sum(z)
        for z in product((0, 1), repeat=len(level))
        if (np.subtract(level, z) >= case.min_level).all()
    }
    axes = [replace(axis, basis="hat") for axis in case.axes]
    fine = {m: times(list(map(transfer, axes, m, level)), case.array(m)) for m in signs}
    mean = mass(case.axes, level, abs(sum(sign * fine[m] for m, sign in signs.items())))
    norms = reduce(case, count, signs, lambda *local: difference_norm(*local, level))
    assert sum(norms) == pytest.approx(np.mean(mean))


def test_grids_of_a_function_of_one_axis_have_no_mixed_difference():
    (share,) = shares(SQUARE.axes, (1, 1), (4, 4), 1)
    arrays = {
        level: np.sin(np.meshgrid(*coordinates(SQUARE.axes, level))[0]).T
        for level in product((2, 3), repeat=2)
    }
    assert difference_norm(share, arrays, (3, 3)) == pytest.approx(0)
    with pytest.raises(InputError, match=r"grid \(1, 1\) is missing"):
        difference_norm(share, arrays, (2, 2))


def test_reducer_compiles_nothing_after_warming_up():
    warm_up()
    case = Case(
        SQUARE.axes, (1, 1), (4, 4), dict.fromkeys(product((2, 3), repeat=2), 1), (3,), True
    )
    parts_of(case, 3)
    reduce(case, 3, case.formula, lambda *local: difference_norm(*local, (3, 3)))
    kernels = sweeps.walk, sweeps.along
    assert [len(kernel.signatures) for kernel in kernels] == [1, 1]
