"""Integrals, norms and slices, against dense quadrature and closed forms."""

import math

import numpy as np
import pytest
from grids.grid_cases import cases, coordinates, regular_formula, seeded, times
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from gridquorum.errors import InputError
from gridquorum.grids.axes import make_axes
from gridquorum.grids.sparse import combine

few = settings(seeded, max_examples=60)


def gauss(axis, level):
    """Two points in each half cell, and their weights as a row."""
    edges = np.linspace(*axis.box, 2 * axis.base * 2**level + 1)
    nodes = np.polynomial.legendre.leggauss(2)[0]
    x = (edges[:-1, None] + np.diff(edges)[:, None] * (1 + nodes) / 2).ravel()
    return x, np.full((1, len(x)), (edges[-1] - edges[0]) / len(x))


def sampled(function, formula, points, **more):
    axes = make_axes(len(next(iter(formula))), points, **more)
    arrays = {level: function(*np.ix_(*coordinates(axes, level))) for level in formula}
    return combine(arrays, formula, points, **more)


@few
@given(cases())
def test_integral_and_l2_norm_are_exact(case):
    sizes = [4 * axis.cells(own) for axis, own in zip(case.axes, case.top, strict=True)]
    assume(math.prod(sizes) < 300_000 and max(sizes) < 4000)
    lines, rows = zip(*map(gauss, case.axes, case.top), strict=True)
    values, sparse = case.exact(lines), case.combine()
    assert np.shape(sparse.integral()) == np.shape(sparse.norm()) == case.fields
    integral, square = (times(rows, v).reshape(case.fields) for v in (values, abs(values) ** 2))
    assert np.allclose(sparse.integral(), integral, rtol=1e-11, atol=1e-11)
    assert np.allclose(sparse.norm(2), np.sqrt(square), rtol=1e-11, atol=1e-11)


@few
@given(cases(), st.data())
def test_slice_has_the_values_of_the_whole(case, data):
    dimension, random = len(case.axes), np.random.default_rng(0)
    fixed = data.draw(st.sets(st.integers(0, dimension - 1), max_size=dimension - 1))
    lines = [random.permutation([*axis.box, *random.uniform(*axis.box, 2)]) for axis in case.axes]
    lines = [line[:1] if index in fixed else line for index, line in enumerate(lines)]
    free = [line for index, line in enumerate(lines) if index not in fixed]
    points = np.stack(np.meshgrid(*free, indexing="ij"), -1).reshape(-1, len(free))
    part = case.combine().slice({index: lines[index][0] for index in fixed})
    assert np.allclose(part(points), case.exact(lines).reshape(len(points), *case.fields))


@pytest.mark.parametrize("points", ["vertex", "cell"])
def test_nothing_builds_the_full_grid(points):
    """It would have 2^55 points. The function is multilinear, so every answer is exact."""

    def function(a, b, c, d, e):
        return (1 + a) * (1 + b) * (1 + c) * (1 + d) * (e - 0.5)

    tops = {tuple(11 if axis == own else 1 for axis in range(5)): 1 for own in range(5)}
    sparse = sampled(function, tops | {(1,) * 5: -4}, points, box=[(0, 1)] * 4 + [(0, 2)])
    assert sparse.integral() == pytest.approx(1.5**4, rel=1e-12)
    assert sparse.norm(2) == pytest.approx(math.sqrt((7 / 3) ** 4 * 3.5 / 3), rel=1e-12)
    assert sparse.norm(1) == pytest.approx(1.5**4 * 1.25, rel=1e-3)
    assert sparse.norm(math.inf) == pytest.approx(16 * 1.5, rel=1e-12)
    plane = sparse.slice({0: 1, 2: 0.25, 4: 1.5})
    b, d = np.ix_(*coordinates(plane.axes, (3, 4)))
    assert np.allclose(plane.to_grid((3, 4)), function(1, b, 0.25, d, 1.5))


def test_norms_of_each_field_approach_those_of_the_function():
    def function(x, y):
        wave = np.sin(2 * np.pi * (x + 0.123)) * np.cos(2 * np.pi * (y - 0.311))
        return np.stack([wave, -2 - wave, 3j * wave], -1)

    sparse = sampled(function, regular_formula((3, 3), 8), "periodic")
    assert sparse.norm(1) == pytest.approx([4 / np.pi**2, 2, 12 / np.pi**2], rel=1e-3)
    assert sparse.norm(1)[1] == pytest.approx(2, rel=1e-13)
    assert sparse.norm(2) == pytest.approx([0.5, math.sqrt(4.25), 1.5], rel=1e-3)
    assert sparse.norm(math.inf) == pytest.approx([1, 3, 3], rel=1e-3)


def test_maximum_is_found_where_no_grid_has_a_point():
    arrays = {(1, 0): [[0, 0], [1, 1], [0, 0]], (0, 1): [[0, 1, 0]] * 2}
    assert combine(arrays, dict.fromkeys(arrays, 1), "vertex").norm(math.inf) == 2


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda sparse: sparse.norm(3), "p is 3: use 1, 2 or math.inf"),
        (lambda sparse: sparse.slice([0.5]), "the slice is a list"),
        (lambda sparse: sparse.slice({2: 0.5}), "axis 2: use 0 to 1"),
        (lambda sparse: sparse.slice({"x": 0.5}), "axis 'x'"),
        (lambda sparse: sparse.slice({1: 1.5}), r"axis 1 must be within \[0.0, 1.0\]"),
        (lambda sparse: sparse.slice({0: math.nan}), "axis 0 must be finite"),
        (lambda sparse: sparse.slice({0: [0.5]}), r"is at \[0.5\]"),
        (lambda sparse: sparse.slice({0: 0, 1: 0}), "fixes every axis"),
    ],
)
def test_misuse_is_named(misuse, message):
    with pytest.raises(InputError, match=message):
        misuse(combine({(1, 1): np.ones((2, 2))}, {(1, 1): 1}, ["periodic", "cell"]))
