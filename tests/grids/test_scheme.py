"""Schemes: their levels, their sizes, and what they refuse."""

import dataclasses
import pickle
import re
from fractions import Fraction
from itertools import product
from math import comb, prod
from operator import sub

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gridquorum.errors import InputError
from gridquorum.grids.axes import Axis
from gridquorum.grids.formula import coefficients, maximal
from gridquorum.grids.scheme import Scheme

seeded = settings(derandomize=True, deadline=None)


@st.composite
def schemes(draw):
    axes = draw(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 7)), min_size=1, max_size=4))
    return Scheme([least for least, _ in axes], [least + span for least, span in axes])


@seeded
@given(schemes())
def test_levels_are_those_within_the_exact_inequality(scheme):
    ranges = list(zip(scheme.min_level, scheme.max_level, strict=True))
    expected = [
        level
        for level in product(*(range(a, b + 1) for a, b in ranges))
        if sum(Fraction(n - a, b - a) for n, (a, b) in zip(level, ranges, strict=True) if b > a)
        <= 1
    ]
    assert scheme.count == len(expected)
    assert scheme.levels == expected


@seeded
@given(schemes())
def test_grids_are_those_of_the_formula_and_of_the_error_estimate(scheme):
    estimate = {
        tuple(map(sub, level, z))
        for level in maximal(scheme.levels)
        for z in product((0, 1), repeat=len(level))
    }
    assert scheme.coefficients() == coefficients(scheme.levels)
    assert scheme.grids == sorted(estimate & set(scheme.levels) | set(scheme.coefficients()))


@seeded
@given(schemes(), st.permutations(["periodic", "vertex", "interior", "vertex"]), st.integers(1, 3))
def test_points_are_those_of_the_listed_grids(scheme, conventions, base):
    axes = [Axis(points, base=base) for points in conventions[: len(scheme.min_level)]]
    full = sum(prod(map(Axis.size, axes, level)) for level in scheme.grids)
    # Nested grids: inclusion and exclusion counts their union.
    union = sum(c * prod(map(Axis.size, axes, m)) for m, c in scheme.coefficients().items())
    assert scheme.points(axes) == (full, union)


def test_points_do_not_overflow():
    assert Scheme([60] * 3, [60] * 3).points([Axis("periodic")] * 3) == (2**180, 2**180)


def test_points_need_an_axis_for_each_dimension():
    with pytest.raises(InputError, match="needs 2 axes, but got 1"):
        Scheme([1, 1], [3, 3]).points([Axis("periodic")])


def test_classical_scheme_solves_three_layers_in_two_dimensions():
    scheme = Scheme((2, 2), (8, 8))
    assert scheme.grids == [level for level in scheme.levels if sum(level) >= 8]


@pytest.mark.parametrize(
    ("least", "most", "grids"),
    [([3], [6], [(5,), (6,)]), ([4, 2], [4, 2], [(4, 2)]), ([1, 5], [3, 5], [(2, 5), (3, 5)])],
)
def test_one_free_axis_or_none_gives_the_finest_grid_alone(least, most, grids):
    scheme = Scheme(least, most)
    assert scheme.grids == grids
    assert scheme.coefficients() == {tuple(most): 1}


def test_scheme_is_a_frozen_value():
    scheme = Scheme(min_level=[2, 2], max_level=np.array([4, 4]))
    scheme.levels.clear()
    assert len(scheme.levels) == 6
    assert {scheme, pickle.loads(pickle.dumps(scheme))} == {Scheme((2, 2), (4, 4))}
    with pytest.raises(dataclasses.FrozenInstanceError):
        scheme.min_level = (1, 1)


def test_formula_holds_plain_ints_whatever_was_passed():
    formula = Scheme(np.array([2, 2]), np.array([8, 8])).coefficients(lost=np.array([[4, 5]]))
    assert {type(level) for level in formula} == {tuple}
    assert {type(n) for level, value in formula.items() for n in (*level, value)} == {int}


@pytest.mark.parametrize(
    ("least", "most", "message"),
    [
        ([], [], "min_level has 0 axes"),
        ([1] * 33, [2] * 33, "has 33 axes; give from 1 to 32"),
        ([1, 1], [3], "min_level has 2 axes but max_level has 1"),
        (2, [3], "min_level is 2; give a list of whole numbers"),
        ("", [3], "min_level is ''"),
        ([1, 1], [3, 2.5], "max_level is [3, 2.5]"),
        ([1, True], [3, 3], "min_level is [1, True]"),
        ([-1, 1], [3, 3], "min_level is [-1, 1]; give levels from 0 to 60"),
        ([1, 1], [3, 256], "max_level is [3, 256]; give levels from 0 to 60"),
        ([1, 4], [3, 3], "on axis 1; raise it to 4"),
    ],
)
def test_bad_range_is_refused_with_the_value_found(least, most, message):
    with pytest.raises(InputError, match=re.escape(message)):
        Scheme(least, most)


@pytest.mark.parametrize("lost", [[(8, 8)], [(1, 2)], [(2, 2, 2)], (5, 5), [(5.5, 4)], None, "55"])
def test_loss_that_is_not_a_level_of_the_scheme_is_refused(lost):
    with pytest.raises(InputError, match="lost"):
        Scheme((2, 2), (8, 8)).coefficients(lost)


@pytest.mark.parametrize(
    "use",
    [
        lambda scheme: scheme.count,
        lambda scheme: scheme.levels,
        lambda scheme: scheme.grids,
        lambda scheme: scheme.coefficients(),
        lambda scheme: scheme.points([Axis("vertex")] * 30),
    ],
)
def test_huge_scheme_is_refused_with_its_size(use):
    with pytest.raises(InputError, match=f"has {comb(70, 30):,} levels"):
        use(Scheme([0] * 30, [40] * 30))


def test_huge_scheme_with_coprime_ranges_is_refused_with_a_bound_on_its_size():
    spans = [23, 29, 31, 37, 41, 43, 47, 53, 59]
    with pytest.raises(InputError, match="at least") as error:
        _ = Scheme([0] * 9, spans).count
    stated = int(re.search(r"at least ([\d,]+)", str(error.value))[1].replace(",", ""))
    assert comb(23 + 9, 9) < stated < comb(59 + 9, 9)


@st.composite
def listed(draw):
    level = st.tuples(*[st.integers(1, 4)] * draw(st.integers(1, 3)))
    return draw(st.lists(level, min_size=1, max_size=4))


@seeded
@given(listed(), st.booleans())
def test_listed_levels_generate_their_downset(tops, from_zero):
    low = [0] * len(tops[0]) if from_zero else np.min(tops, axis=0)
    scheme = Scheme(low if from_zero else None, levels=tops)
    box = product(*(range(least, 5) for least in low))
    assert scheme.levels == [m for m in box if np.less_equal(m, tops).all(axis=1).any()]
    assert scheme.count == len(scheme.levels)
    assert (scheme.min_level, scheme.max_level) == (tuple(low), tuple(np.max(tops, axis=0)))
    assert scheme == eval(repr(scheme))


@seeded
@given(schemes())
def test_regular_scheme_is_the_same_when_listed(scheme):
    same, axes = Scheme(levels=scheme.levels), [Axis("vertex", 3)] * len(scheme.min_level)
    assert (same.grids, same.coefficients()) == (scheme.grids, scheme.coefficients())
    assert same.points(axes) == scheme.points(axes)


def test_excluded_grid_is_in_no_formula_whatever_is_lost():
    for excluded in Scheme((1, 1), (4, 4)).levels:
        scheme = Scheme((1, 1), (4, 4), exclude=[excluded])
        assert set(scheme.coefficients()) <= set(scheme.grids) <= set(scheme.solvable)
        assert set(scheme.levels) - set(scheme.solvable) == scheme.excluded == {excluded}
        for lost in scheme.levels:
            formula = scheme.coefficients([lost])
            assert sum(formula.values()) == 1 and not {lost, excluded} & set(formula)


def test_excluded_corners_cost_only_themselves():
    scheme = Scheme((1, 1), (4, 4), exclude=[(1, 4), (4, 1)])
    assert scheme.coefficients() == {(2, 2): -1, (2, 3): 1, (3, 2): 1}
    assert scheme.reached == [m for m in product((1, 2, 3), repeat=2) if m != (3, 3)]
    assert scheme.grids == [(1, 2), (1, 3), (2, 1), (2, 2), (2, 3), (3, 1), (3, 2)]
    assert scheme.points([Axis("periodic")] * 2) == (128, 48)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "either min_level and max_level, or levels"),
        ({"max_level": [3], "levels": [[2]]}, "either"),
        ({"max_level": [3]}, "min_level is None"),
        ({"levels": []}, "levels is empty"),
        ({"levels": 3}, "levels is 3; give a list of levels"),
        ({"levels": [2, 3]}, "a level in levels is 2"),
        ({"levels": [[2, 3], [3]]}, "levels has [3]; give every level the same number"),
        ({"levels": [[2, 61]]}, "a level in levels is [2, 61]"),
        ({"levels": [[2, 3]], "min_level": [3, 3]}, "levels go down to [2, 3]"),
        ({"levels": [[2, 3]], "min_level": [1]}, "min_level is [1]"),
        ({"levels": [[60] * 9], "min_level": [0] * 9}, "more than 200,000 levels"),
        ({"levels": [[2, 3]], "exclude": [[3, 3]]}, "exclude has (3, 3), which is not one of"),
        ({"levels": [[2, 3]], "exclude": [2, 3]}, "a level in exclude is 2"),
        ({"levels": [[2, 3]], "exclude": [[2, 3]]}, "exclude has every level"),
    ],
)
def test_bad_list_of_levels_is_named(settings, message):
    with pytest.raises(InputError, match=re.escape(message)):
        Scheme(**settings)
