"""Formulas after losses, against the reference, the paper, an exhaustive search and scipy."""

import json
import random
import subprocess
import sys
from functools import cache
from itertools import combinations, product
from operator import add, le
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import Bounds, LinearConstraint, milp

from gridquorum.errors import NoFormulaError
from gridquorum.grids import recovery
from gridquorum.grids.formula import coefficients, downset
from gridquorum.grids.recovery import best_formula, donor
from gridquorum.grids.scheme import Scheme

REFERENCE = json.loads((Path(__file__).parents[1] / "reference/coefficients.json").read_text())
PAPER = Scheme((0, 0), (5, 5))
SMALL = [
    *(
        tuple(Scheme([1] * len(most), most).levels)
        for most in [(6,), (6, 6), (9, 4), (4, 4, 4), (6, 3, 1, 3), (3, 3, 3, 3)]
    ),
    tuple(downset([(2, 2, 1)], (0, 0, 0))),
    # Weights from 1 to 4^30 and beyond, which floating point cannot add exactly.
    tuple(Scheme((0, 0), (40, 2)).levels),
    tuple(downset([(30, 0, 0), (0, 12, 0), (1, 1, 1), (0, 0, 3)], (0, 0, 0))),
]


def weight(levels, kept):
    """The reference's measure of what is dropped from `levels`."""
    top = max(map(sum, levels))
    return sum(4 ** (top - sum(level)) for level in set(levels).difference(kept))


def checked_weight(levels, lost, formula):
    """The weight that `formula` drops, once it is seen to be a formula without the losses."""
    kept = downset(formula, min(levels))
    assert kept and set(kept) <= set(levels)
    assert formula == coefficients(kept)
    assert not set(formula) & set(lost)
    return weight(levels, kept)


@cache
def every_formula(levels):
    """The dropped weight and the grids of every downset within `levels`."""
    parts = [frozenset(levels[:1])]
    for level in levels[1:]:
        needed = {other for other in levels if other != level and all(map(le, other, level))}
        parts += [part | {level} for part in parts if needed <= part]
    return [(weight(levels, part), set(coefficients(part))) for part in parts]


def least_weight_by_scipy(levels, lost):
    """The integer program on the whole downset, with a variable for each level kept."""
    column = {level: index for index, level in enumerate(levels)}
    corners = list(product((0, 1), repeat=len(levels[0])))

    def row(level, signs):
        values = np.zeros(len(levels))
        for z, sign in signs:
            if (corner := tuple(map(add, level, z))) in column:
                values[column[corner]] = sign
        return values

    steps = [z for z in corners if sum(z) == 1]
    order = [row(level, [(corners[0], 1), (z, -1)]) for level in levels for z in steps]
    zeros = [row(level, [(z, (-1) ** sum(z)) for z in corners]) for level in lost]
    top = max(map(sum, levels))
    result = milp(
        [-(4 ** (top - sum(level))) for level in levels],
        integrality=1,
        bounds=Bounds([1] + [0] * (len(levels) - 1), 1),
        constraints=[LinearConstraint(np.array(order), 0), LinearConstraint(np.array(zeros), 0, 0)],
        options={"mip_rel_gap": 0},
    )
    return weight(levels, [m for m, kept in zip(levels, result.x, strict=True) if kept > 0.5])


@st.composite
def losses(draw):
    """A small downset, some of its levels but not all, and the grids at hand."""
    levels = draw(st.sampled_from(SMALL))
    chance, rng = draw(st.sampled_from([0.1, 0.3, 0.6, 0.9])), random.Random(draw(st.integers()))
    lost = [level for level in levels if rng.random() < chance][: len(levels) - 1]
    return levels, lost, {level for level in levels if rng.random() < 0.5}


def assert_best(levels, lost, at_hand):
    formula = best_formula(levels, lost, at_hand)
    usable = [
        (w, len(grids - at_hand)) for w, grids in every_formula(levels) if grids.isdisjoint(lost)
    ]
    assert (checked_weight(levels, lost, formula), len(set(formula) - at_hand)) == min(usable)


@pytest.mark.parametrize("case", REFERENCE["cases"], ids=lambda case: str(case["lost"]))
def test_formula_drops_the_reference_weight(case):
    scheme = Scheme(case["min_level"], case["max_level"])
    formula = scheme.coefficients(case["lost"])
    lost = map(tuple, case["lost"])
    assert checked_weight(scheme.levels, lost, formula) == case["least_dropped_weight"]


def test_figure_2a_is_the_classical_formula():
    expected = {(i, 5 - i): 1 for i in range(6)} | {(i, 4 - i): -1 for i in range(5)}
    assert PAPER.coefficients() == expected


def test_figure_2b_drops_the_lost_grid_alone():
    plus, minus = [(0, 5), (2, 3), (3, 2), (4, 1), (5, 0)], [(0, 3), (2, 2), (3, 1), (4, 0)]
    assert PAPER.coefficients([(1, 4)]) == dict.fromkeys(plus, 1) | dict.fromkeys(minus, -1)


def test_figure_2c_drops_one_neighbour_above_the_lost_grid():
    options = [coefficients(set(PAPER.levels) - {above}) for above in [(2, 3), (3, 2)]]
    assert PAPER.coefficients([(2, 2)]) in options


def test_diagonal_pair_has_a_formula_of_the_least_weight():
    lost = [(2, 3), (1, 2)]
    assert checked_weight(PAPER.levels, lost, PAPER.coefficients(lost)) == min(
        w for w, grids in every_formula(tuple(PAPER.levels)) if grids.isdisjoint(lost)
    )


def test_every_pair_of_losses_in_the_papers_scheme_gets_the_best_formula():
    for lost in combinations(PAPER.levels, 2):
        assert_best(tuple(PAPER.levels), lost, set(PAPER.grids))


@settings(derandomize=True, deadline=None, max_examples=300)
@given(losses())
def test_formula_is_the_lightest_and_then_needs_the_fewest_new_grids(case):
    assert_best(*case)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(losses())
def test_weights_taken_a_digit_at_a_time_give_the_same_optimum(case):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(recovery, "_RADIX", 4)
        assert_best(*case)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(losses(), st.randoms(use_true_random=False))
def test_order_and_repeats_of_the_losses_change_nothing(case, rng):
    levels, lost, at_hand = case
    shuffled = [rng.sample(items, len(items)) for items in (levels, lost * 2, sorted(at_hand))]
    assert list(best_formula(*shuffled).items()) == list(best_formula(*case).items())


@pytest.mark.parametrize("count", [3, 8, 25])
@pytest.mark.parametrize("most", [(9, 9), (8, 8, 8), (9, 6, 4, 5), (6,) * 4, (6,) * 6])
def test_formula_is_as_good_as_that_of_the_whole_integer_program(most, count):
    scheme = Scheme([1] * len(most), most)
    lost = random.Random(count).sample(scheme.levels, count)
    found = checked_weight(scheme.levels, lost, scheme.coefficients(lost))
    assert found == least_weight_by_scipy(scheme.levels, lost)


def test_formula_stays_exact_when_most_of_the_top_layers_are_unfinished():
    levels, rng = Scheme([1] * 6, [6] * 6).levels, random.Random(0)
    lost = [m for m in levels if rng.random() < {11: 0.9, 10: 0.7, 9: 0.2}.get(sum(m), 0)]
    assert len(lost) > 300
    found = checked_weight(levels, lost, best_formula(levels, lost))
    assert found == least_weight_by_scipy(levels, lost)


def test_any_one_survivor_is_a_formula():
    for survivor in PAPER.levels:
        assert PAPER.coefficients(set(PAPER.levels) - {survivor}) == {survivor: 1}


def test_no_formula_is_left_when_every_grid_is_lost():
    with pytest.raises(NoFormulaError, match="all 21 grids are lost"):
        PAPER.coefficients(PAPER.levels)


def run_python(code):
    prelude = "import sys; from gridquorum.grids.scheme import Scheme; s = Scheme([0, 0], [5, 5])\n"
    done = subprocess.run([sys.executable, "-c", prelude + code], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_solver_is_silent_and_loaded_only_when_there_is_a_choice():
    run_python(
        "s.coefficients([(1, 4)]); assert not {'highspy', 'numba', 'scipy'} & set(sys.modules)\n"
        "s.coefficients([(2, 2)]); assert 'highspy' in sys.modules"
    )


def test_formula_is_found_after_the_user_ran_highs_on_several_threads():
    run_python(
        "import highspy; h = highspy.Highs(); h.silent(); h.setOptionValue('threads', 2)\n"
        "h.addVar(0, 1); h.run(); assert (2, 2) not in s.coefficients([(2, 2)])"
    )


@pytest.mark.parametrize(
    ("available", "expected"),
    [
        ([(3, 2), (2, 3), (1, 4)], (2, 3)),
        ([(2, 4), (3, 2)], (3, 2)),
        ([(1, 9), (4, 5)], (4, 5)),
        ([(2, 2), (1, 9), (9, 1)], None),
        ([], None),
    ],
)
def test_donor_is_the_nearest_finer_grid_in_any_order(available, expected):
    assert donor((2, 2), available) == donor((2, 2), reversed(available)) == expected
