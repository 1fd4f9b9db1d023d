"""Hierarchization against each basis written out as a matrix."""

import numpy as np
import pytest
from grids.grid_cases import cases, hats, is_plain, lift, seeded, times
from hypothesis import given

from gridquorum.errors import InputError
from gridquorum.grids.hierarchy import dehierarchize, hierarchize


def hierarchical_hats(axis, level):
    """Column j is the hat of the coarsest level that has point j, at all of the points."""
    x = axis.coordinates(level)
    basis = np.empty((len(x), len(x)))
    for coarse in range(level, -1, -1):
        basis[:, np.searchsorted(x, axis.coordinates(coarse) - 1e-9)] = hats(axis, coarse, x)
    return basis


def lifted(axis, level):
    """The inverse of the matrix that lifts a line down to level 0, a surplus at its odd node."""
    values = np.eye(axis.size(level))
    rows = np.empty_like(values)
    for step in 2 ** np.arange(level):
        values, rows[step :: 2 * step] = lift(axis, values)
    rows[:: 2**level] = values
    return np.linalg.inv(rows)


@seeded
@given(cases())
def test_surpluses_are_the_coefficients_of_the_hierarchical_functions(case):
    level = max(case.formula)
    pairs = zip(case.axes, level, strict=True)
    functions = [
        (hierarchical_hats if is_plain(axis) else lifted)(axis, own) for axis, own in pairs
    ]
    surpluses = case.array(level)
    values = times(functions, surpluses)
    names = "points", "base", "basis"
    settings = {name: [getattr(axis, name) for axis in case.axes] for name in names}
    assert np.allclose(dehierarchize(surpluses, level, **settings), values)
    assert np.allclose(hierarchize(values, level, **settings), surpluses)


def test_parabola_has_surpluses_of_the_squared_spacing():
    values = np.arange(5.0) ** 2
    assert hierarchize(values, (2,), "vertex").tolist() == [0, -1, -4, -1, 16]
    assert values.tolist() == [0, 1, 4, 9, 16]


def test_array_of_another_level_is_refused():
    with pytest.raises(InputError, match=r"shape \(4,\), which must begin with \(5,\)"):
        hierarchize(np.zeros(4), (2,), "vertex")
