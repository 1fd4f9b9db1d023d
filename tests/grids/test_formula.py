"""Downsets and their coefficients, against the definitions."""

from itertools import product
from math import comb
from operator import add, le

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gridquorum.errors import InputError
from gridquorum.grids.formula import coefficients, downset, maximal

seeded = settings(derandomize=True, deadline=None)


@st.composite
def generators(draw):
    """Some levels, and a least level that they need not all reach."""
    dimension = draw(st.integers(1, 4))
    levels = draw(st.lists(st.tuples(*[st.integers(0, 4)] * dimension), max_size=5))
    return levels, draw(st.tuples(*[st.integers(0, 2)] * dimension))


def below(coarse, fine):
    return all(map(le, coarse, fine))


@seeded
@given(generators())
def test_downset_is_every_level_between_the_minimum_and_a_given_one(case):
    levels, least = case
    box = product(*(range(start, 5) for start in least))
    assert downset(iter(levels), least) == [m for m in box if any(below(m, top) for top in levels)]


@seeded
@given(generators())
def test_maximal_levels_are_those_with_none_above(case):
    levels = downset(*case)
    expected = [m for m in levels if sum(below(m, other) for other in levels) == 1]
    assert maximal(reversed(levels)) == expected


@seeded
@given(generators())
def test_coefficients_follow_inclusion_and_exclusion(case):
    levels = downset(*case)
    expected = {
        level: sum(
            (-1) ** sum(z)
            for z in product((0, 1), repeat=len(level))
            if tuple(map(add, level, z)) in levels
        )
        for level in levels
    }
    assert list(coefficients(reversed(levels)).items()) == [
        (m, c) for m, c in expected.items() if c
    ]


@seeded
@given(generators())
def test_formula_counts_each_surplus_once(case):
    levels = downset(*case)
    formula = coefficients(levels)
    for level in levels:
        assert sum(value for grid, value in formula.items() if below(level, grid)) == 1


def test_classical_formula_in_ten_dimensions_is_binomial():
    levels = [(0,) * 10]
    for _ in range(5):
        levels = {(*m[:i], m[i] + 1, *m[i + 1 :]) for m in levels for i in range(10)}
    levels = downset(levels, (0,) * 10)
    assert len(levels) == 3003
    assert coefficients(levels) == {m: (-1) ** (5 - sum(m)) * comb(9, 5 - sum(m)) for m in levels}


@pytest.mark.parametrize("levels", [[(2, 4), (3, 3), (4, 2)], [(1, 1), (1, 2, 3)], [(1.5, 1)]])
def test_levels_that_are_no_downset_are_refused(levels):
    with pytest.raises(InputError, match="levels"):
        coefficients(levels)
