"""Hierarchization against the hat basis written out as a matrix."""

import numpy as np
import pytest
from grids.grid_cases import cases, hats, seeded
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


@seeded
@given(cases())
def test_surpluses_are_the_coefficients_of_the_hierarchical_hats(case):
    level = max(case.formula)
    surpluses = values = case.array(level)
    for index, axis in enumerate(case.axes):
        basis = hierarchical_hats(axis, level[index])
        values = np.moveaxis(np.tensordot(basis, values, (1, index)), 0, index)
    points, base = zip(*((axis.points, axis.base) for axis in case.axes), strict=True)
    assert np.allclose(dehierarchize(surpluses, level, points, base=base), values)
    assert np.allclose(hierarchize(values, level, points, base=base), surpluses)


def test_parabola_has_surpluses_of_the_squared_spacing():
    values = np.arange(5.0) ** 2
    assert hierarchize(values, (2,), "vertex").tolist() == [0, -1, -4, -1, 16]
    assert values.tolist() == [0, 1, 4, 9, 16]


def test_array_of_another_level_is_refused():
    with pytest.raises(InputError, match=r"shape \(4,\), which must begin with \(5,\)"):
        hierarchize(np.zeros(4), (2,), "vertex")
