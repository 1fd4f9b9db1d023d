"""What cell centres and the conserving bases promise: second order, and the mass."""

import numpy as np
import pytest
from grids.grid_cases import (
    CONSERVING,
    KINDS,
    cases,
    coordinates,
    levels_between,
    mass,
    regular_formula,
    seeded,
)
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import RegularGridInterpolator

from gridquorum.grids.axes import make_axes
from gridquorum.grids.sparse import combine

CONSERVING_KINDS = [kind for kind in KINDS if kind[1] in CONSERVING]


def sampled(function, formula, points, **settings):
    axes = make_axes(len(next(iter(formula))), points, **settings)
    arrays = {level: function(*np.ix_(*coordinates(axes, level))) for level in formula}
    return combine(arrays, formula, points, **settings)


def mesh(*lines):
    return np.stack(np.meshgrid(*lines, indexing="ij"), -1).reshape(-1, len(lines))


def test_one_grid_of_cells_is_interpolated_and_extrapolated_as_by_scipy():
    axes = make_axes(2, "cell", [(0, 1), (-1, 2)], [3, 1])
    values = np.random.default_rng(0).random((6, 8))
    sparse = combine({(1, 3): values}, {(1, 3): 1}, "cell", box=[(0, 1), (-1, 2)], base=[3, 1])
    exact = RegularGridInterpolator(coordinates(axes, (1, 3)), values, "linear", False, None)
    points = mesh(np.linspace(0, 1, 31), np.linspace(-1, 2, 37))
    assert np.allclose(sparse(points), exact(points))
    assert np.allclose(sparse.to_grid((0, 5)).ravel(), exact(mesh(*coordinates(axes, (0, 5)))))


@pytest.mark.parametrize("min_level", [(0, 0), (1, 2)])
def test_cells_give_a_bilinear_function_exactly_up_to_the_corners(min_level):
    def function(x, y):
        return (1 + 2 * x) * (3 - y)

    sparse = sampled(function, regular_formula(min_level, 4), "cell", base=[1, 3])
    points = mesh(*[np.linspace(0, 1, 23)] * 2)
    assert np.allclose(sparse(points), function(*points.T), rtol=0, atol=1e-13)


@pytest.mark.parametrize(
    ("points", "basis"),
    [("cell", "hat"), (["cell", "vertex"], "hat"), ("vertex", "biorthogonal")],
)
def test_largest_error_is_of_second_order_up_to_the_boundary(points, basis):
    def function(x, y):
        return np.exp(x - y) * np.sin(2 * x + y)

    at, errors = mesh(*[np.linspace(0, 1, 101)] * 2), []
    for height in (3, 6):
        sparse = sampled(function, regular_formula((2, 2), height), points, basis=basis)
        errors.append(abs(sparse(at) - function(*at.T)).max())
    assert 1.8 < np.log2(errors[0] / errors[1]) / 3 < 2.1


def test_full_weighting_is_of_second_order_in_the_mean():
    def function(x, y):
        return np.sin(2 * np.pi * x) * np.exp(y)

    at, errors = np.random.default_rng(0).random((20_000, 2)), []
    for height in (3, 6):
        formula = regular_formula((4, 4), height)
        sparse = sampled(function, formula, ["periodic", "vertex"], basis="full_weighting")
        errors.append(abs(sparse(at) - function(*at.T)).mean())
    assert 1.6 < np.log2(errors[0] / errors[1]) / 3 < 2.1


@seeded
@given(cases(CONSERVING_KINDS), st.data())
def test_every_restriction_has_the_mass_of_the_combination(case, data):
    level = data.draw(levels_between([0] * len(case.axes), [own + 1 for own in case.max_level]))
    total = sum(c * mass(case.axes, own, case.array(own)) for own, c in case.formula.items())
    kept = mass(case.axes, level, case.combine().to_grid(level))
    assert np.allclose(kept, total, rtol=0, atol=1e-13)


@pytest.mark.parametrize(("points", "basis"), [*CONSERVING_KINDS, ("periodic", "hat")])
def test_large_rough_grids_keep_their_mass_unless_the_basis_is_the_hat(points, basis):
    formula, axes = regular_formula((2, 2, 2), 7), make_axes(3, points)
    random = np.random.default_rng(0)
    arrays = {level: random.random(list(map(len, coordinates(axes, level)))) for level in formula}
    arrays = {level: array / mass(axes, level, array) for level, array in arrays.items()}
    sparse = combine(arrays, formula, points, basis=basis)
    drift = max(abs(mass(axes, level, sparse.to_grid(level)) - 1) for level in formula)
    assert drift > 1e-3 if basis == "hat" else drift < 1e-13


@pytest.mark.parametrize(("points", "basis"), KINDS)
def test_recombining_the_restrictions_changes_nothing(points, basis):
    formula, random = regular_formula((1, 2), 9), np.random.default_rng(0)
    first = sampled(lambda x, y: random.random((x + y).shape), formula, points, basis=basis)
    arrays = {level: first.restrict(level) for level in formula}
    second = combine(arrays, formula, points, basis=basis)
    assert np.allclose(second.surpluses, first.surpluses, rtol=0, atol=1e-12)
