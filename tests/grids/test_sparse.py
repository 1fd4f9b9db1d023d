"""`combine` and the sparse grid against sums of interpolants."""

import os
import tracemalloc

import numpy as np
import pytest
from grids.grid_cases import (
    CONVENTIONS,
    Case,
    cases,
    coordinates,
    levels_between,
    regular_formula,
    seeded,
)
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import RegularGridInterpolator

from gridquorum.errors import InputError
from gridquorum.grids.axes import Axis, make_axes
from gridquorum.grids.sparse import SparseGrid, combine

FORMULA = {(2, 1): 1, (1, 2): 1, (1, 1): -1}


def regular(points, min_level, height, fields=()):
    axes = make_axes(len(min_level), points)
    max_level = tuple(own + height for own in min_level)
    return Case(axes, min_level, max_level, regular_formula(min_level, height), fields)


def ones():
    return {level: np.ones([2**own for own in level]) for level in FORMULA}


@seeded
@given(cases(), st.data())
def test_grid_of_any_level_holds_the_sum_of_interpolants(case, data):
    level = data.draw(levels_between([0] * len(case.axes), [own + 1 for own in case.max_level]))
    grid, exact = case.combine().to_grid(level), case.grid(level)
    assert (grid.shape, grid.dtype) == (exact.shape, exact.dtype)
    assert np.allclose(grid, exact)


@seeded
@given(cases())
def test_points_get_the_sum_of_interpolants_up_to_the_boundary(case):
    random = np.random.default_rng(0)
    lines = [np.array([*axis.box, *random.uniform(*axis.box, 3)]) for axis in case.axes]
    points = np.stack(np.meshgrid(*lines, indexing="ij"), -1).reshape(-1, len(lines))
    values = case.combine()(points)
    assert values.shape == (len(points), *case.fields)
    assert np.allclose(values, case.exact(lines).reshape(values.shape))


def test_many_points_agree_with_scipy():
    case = regular("vertex", (1, 2, 0), 5)
    points = np.random.default_rng(0).random((20_000, 3))
    exact = sum(
        factor * RegularGridInterpolator(coordinates(case.axes, level), case.array(level))(points)
        for level, factor in case.formula.items()
    )
    assert np.allclose(case.combine()(points), exact)


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="needs CPU affinity")
def test_values_do_not_depend_on_the_number_of_cores(monkeypatch):
    sparse = regular("periodic", (1, 1), 8, fields=(2,)).combine()
    points, values = np.random.default_rng(0).random((30_001, 2)), []
    for cores in ({0}, {0, 1, 2}):
        monkeypatch.setattr(os, "sched_getaffinity", lambda _, cores=cores: cores)
        values.append(sparse(points))
    assert np.array_equal(*values)


@pytest.mark.parametrize("points", CONVENTIONS)
@pytest.mark.parametrize(("min_level", "height"), [((3, 3), 7), ((1,) * 6, 3), ((1,) * 9, 1)])
def test_grids_of_one_function_come_back_as_they_were(points, min_level, height):
    case = regular(points, min_level, height)
    arrays = {
        level: np.cos(sum(k * x for k, x in enumerate(np.ix_(*coordinates(case.axes, level)), 1)))
        for level in case.formula
    }
    sparse = combine(arrays, case.formula, points)
    assert all(np.allclose(sparse.to_grid(level), array) for level, array in arrays.items())


def test_periodic_axes_wrap_around():
    sparse = regular(["periodic", "vertex"], (1, 1), 3).combine()
    values = sparse([[0.3, 0.6], [5.3, 0.6], [-0.7, 0.6], [0, 1], [1, 1], [-1e-300, 1]])
    assert np.allclose(values[:3], values[0]) and np.allclose(values[3:], values[3])


def test_boundary_that_is_off_by_rounding_is_inside():
    sparse = combine({(0,): [1, 2]}, {(0,): 1}, "vertex", box=[(0, 0.3)])
    assert sparse([[0.1 + 0.2]]).tolist() == [2]


def test_no_points_give_no_values():
    assert combine(ones(), FORMULA)(np.empty((0, 2))).shape == (0,)


def test_bits_do_not_depend_on_the_order_of_the_formula():
    case = regular("periodic", (1, 1, 1), 4)
    backwards = dict(reversed(case.formula.items()))
    assert np.array_equal(combine(case.arrays(), backwards).surpluses, case.combine().surpluses)


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        lambda array: np.repeat(array, 2, axis=1)[:, ::2],
        lambda array: np.frombuffer(b"x" + array.tobytes(), offset=1).reshape(array.shape),
        *(lambda array, to=to: array.astype(to) for to in ("f4", "i2", ">f8", "c8")),
    ],
)
def test_any_memory_order_and_number_type_gives_the_same_sums(convert):
    case = regular("periodic", (1, 1), 3)
    arrays = {level: np.round(9 * array) for level, array in case.arrays().items()}
    sparse = combine({level: convert(array) for level, array in arrays.items()}, case.formula)
    assert sparse.surpluses.dtype in (np.float64, np.complex128)
    assert np.array_equal(sparse.surpluses, combine(arrays, case.formula).surpluses)


@pytest.mark.parametrize("dtype", ["f8", "f4", "c16"])
@pytest.mark.parametrize(("level", "fields"), [((9, 4), ()), ((2, 3, 0, 5), (3,)), ((13,), (2,))])
def test_large_grid_in_fortran_order_comes_back_as_it_was(level, fields, dtype):
    shape = (*(2**own + 1 for own in level), *fields)
    grid = np.asfortranarray(np.random.default_rng(0).random(shape), dtype)
    assert np.array_equal(combine({level: grid}, {level: 1}, "vertex").to_grid(level), grid)


def test_one_complex_grid_makes_the_result_complex():
    arrays = ones() | {(2, 1): np.full((4, 2), 1j)}
    assert combine(arrays, FORMULA)([[0.1, 0.2]]) == pytest.approx([1j])


def test_arrays_are_left_unchanged_and_unshared():
    case = regular("vertex", (1, 1), 0)
    arrays = case.arrays()
    sparse = combine(arrays, case.formula, "vertex")
    assert np.array_equal(arrays[1, 1], case.array((1, 1))) and arrays[1, 1].flags.writeable
    assert not np.shares_memory(sparse.surpluses, arrays[1, 1])
    assert not np.shares_memory(sparse.surpluses, sparse.to_grid((1, 1)))


def test_grid_with_a_zero_coefficient_is_not_needed():
    assert combine(ones(), FORMULA | {(5, 5): 0}).levels == ((1, 1), (1, 2), (2, 1))


def test_combining_takes_about_one_grid_of_scratch():
    case = regular("periodic", (4, 4, 4), 5)
    arrays = case.arrays()
    combine(arrays, case.formula)
    tracemalloc.start()
    sparse = combine(arrays, case.formula)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak - sparse.surpluses.nbytes < 1.3 * max(array.nbytes for array in arrays.values())


def test_thin_grid_below_the_minimum_is_built_without_the_thick_one():
    sparse = combine({(20, 0): np.ones((2**20, 1))}, {(20, 0): 1})
    assert np.array_equal(sparse.to_grid((0, 20)), np.ones((1, 2**20)))


@pytest.mark.parametrize(
    ("arrays", "formula", "message"),
    [
        (ones(), FORMULA | {(3, 1): 1}, r"grid \(3, 1\) is missing"),
        (ones() | {(2, 1): np.ones((2, 4))}, FORMULA, r"\(2, 4\), which must begin with \(4, 2\)"),
        (ones() | {(2, 1): np.ones((4, 2, 3))}, FORMULA, r"field axes \(3,\)"),
        (ones() | {(2, 1): None}, FORMULA, "real or complex"),
        (ones() | {(2, 1): [[1], [1, 2]]}, FORMULA, "is no array"),
        (list(ones().values()), FORMULA, "arrays are a list"),
        (ones(), list(FORMULA), "formula is a list"),
        (ones(), {}, "formula is empty"),
        (ones(), {(1, 1): 0.5}, "whole numbers"),
        (ones(), {(1, -1): 1}, "is no level"),
        (ones(), {(1, 1): 1, (1,): 1}, "has 1 axes"),
    ],
)
def test_bad_grids_and_formulas_are_named(arrays, formula, message):
    with pytest.raises(InputError, match=message):
        combine(arrays, formula)


@pytest.mark.parametrize(
    ("points", "message"),
    [
        ([[0, 0], [0.5, 1.5]], r"point 1 is \[0.5, 1.5\]: axis 1 must be within \[0.0, 1.0\]"),
        ([[0.5, np.nan]], "axis 1 must be within"),
        ([[np.nan, 0.5]], "axis 0 must be finite"),
        ([[np.inf, 0.5]], "axis 0 must be finite"),
        ([0.5, 0.5], r"shape \(n, 2\)"),
        ([[0.5, 0.5, 0.5]], r"shape \(n, 2\)"),
        ([[0.5, 0.5], [0.5]], "ragged"),
        ([[1j, 0]], "real numbers"),
    ],
)
def test_bad_points_are_named(points, message):
    with pytest.raises(InputError, match=message):
        regular(["periodic", "interior"], (1, 1), 1).combine()(points)


@pytest.mark.parametrize(
    ("level", "message"),
    [((30, 30), "GiB"), ((3,), "1 axes"), (3, "no level"), ((1.5, 1), "no level")],
)
def test_impossible_grid_is_refused(level, message):
    with pytest.raises(InputError, match=message):
        combine(ones(), FORMULA).to_grid(level)


def test_too_few_surpluses_are_never_read_past_their_end():
    with pytest.raises(InputError, match="levels need 8"):
        SparseGrid((Axis("periodic"),), ((3,),), np.zeros(7)).to_grid((3,))
