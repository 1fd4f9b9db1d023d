"""The tests that `run` and `check` share, on real small solvers. `solver_table.py` has more."""

from collections import Counter
from functools import partial

import numpy as np
import pytest
import small_solvers as s
from in_process import check, conclude
from solver_table import correct, outcome, wrong

import gridquorum as gq
from gridquorum.grids.axes import make_axes
from gridquorum.workloads.combination.storage import shape_advice
from gridquorum.workloads.combination.trial_grids import trial_grids

SCHEME = (2, 2), (7, 7)
BOTH = pytest.mark.parametrize("command", [conclude, check], ids=["run", "check"])
HEAT = partial(s.heat, "periodic", "bump")


def test_no_correct_solver_of_a_part_of_the_table_is_refused():
    cases = list(correct())[::7]
    assert [case for case in cases if outcome(case, SCHEME)[0] == "refused"] == []


def test_each_mistake_of_a_part_of_the_table_is_named():
    cases = [case for case in wrong() if "overshoots" not in case.family][::5]
    assert [case for case in cases if outcome(case, SCHEME)[0] != "named"] == []


@BOTH
@pytest.mark.parametrize(
    ("solve", "order"),
    [
        (HEAT, [2, 2]),
        (partial(s.advection, "periodic", "sines", method="upwind", time=0.1), [1, 1]),
        (partial(s.advection, "periodic", "sines", method="fourth"), [4, 4]),
        (partial(s.sampled, "periodic", "box"), [1, 1]),
        (partial(s.heat, "periodic", "only x"), [2, None]),
        (partial(s.sampled, "periodic", "sines"), [None, None]),
        (np.zeros, [None, None]),
    ],
)
def test_the_order_of_each_axis_is_stated_where_it_can_be_told(command, solve, order):
    summary = command(solve, *SCHEME)
    assert summary["order"] == [own and pytest.approx(own, abs=0.2) for own in order]
    assert not summary["warnings"]


def test_a_run_with_two_grids_tells_no_order_but_check_does():
    assert conclude(HEAT, (3,), (7,))["order"] == [None]
    assert check(HEAT, (6,), (7,))["order"] == [pytest.approx(2, abs=0.05)]


@pytest.mark.parametrize("lost", [[], [(6, 6)]])
def test_the_estimate_of_a_first_order_solver_uses_its_order(lost):
    solve = partial(s.advection, "periodic", "plane wave", method="upwind", time=0.05)
    formula = gq.Scheme((3, 3), (9, 9)).coefficients(lost)
    sparse = gq.combine({level: solve(2 ** np.array(level)) for level in formula}, formula)
    exact = s.advection("periodic", "plane wave", (512, 512), "spectral", 0.05)
    estimate = conclude(solve, (3, 3), (9, 9), lost=lost)["error_estimate"]
    assert 0.8 < estimate / np.abs(sparse.to_grid((9, 9)) - exact).mean() < 2.5


@BOTH
def test_one_axis_under_a_wrong_convention_is_named_alone(command):
    def solve(shape):
        x, y = s.heat("cell", "gaussian", shape[:1]), s.heat("vertex", "bump", shape[1:])
        return np.outer(x + s.mesh("cell", shape[0])[0], y)

    assert "error" not in command(solve, *SCHEME, ["cell", "vertex"])
    assert 'points = ["cell", "vertex"]' in command(solve, *SCHEME, ["periodic", "vertex"])["error"]


@BOTH
@pytest.mark.parametrize("points", ["periodic", "cell"])
def test_a_jump_on_a_coarse_node_is_not_taken_for_misplaced_points(command, points):
    def solve(shape):
        x, y = s.coordinates(points, shape)
        return 1.0 * ((x >= 0.25) & (x < 0.75) & (y >= 0.25) & (y < 0.5))

    assert command(solve, *SCHEME, points)["order"] == pytest.approx([1, 1], abs=0.1)


@pytest.mark.parametrize("order", [1, 2])
def test_a_time_step_that_follows_a_slow_axis_only_on_the_finest_grid_is_not_refused(order):
    solve = partial(s.split_steps, "periodic", "gaussian", order=order, speeds=(1, 0.1))
    assert "error" not in conclude(partial(solve, courant=0.95, time=0.13), (3, 3), (8, 8))


def test_an_inflow_that_looks_like_another_convention_is_only_doubted():
    summary = conclude(partial(s.inflow, "cell", "sines", side=-1), *SCHEME, "cell")
    assert "unless the solver upwinds" in summary["warnings"][0]


def test_check_order_turns_a_refusal_into_a_warning_but_not_for_a_blow_up():
    off = {"check_order": False}
    summary = conclude(partial(s.heat, "cell", "bump"), *SCHEME, job=off)
    assert 'points = "cell"' in summary["warnings"][0]
    assert summary["order"] == pytest.approx([1, 1], abs=0.1)
    unstable = partial(s.explicit_heat, "periodic", "bump", steps=30)
    assert "unstable" in conclude(unstable, *SCHEME, job=off)["error"]


@BOTH
def test_a_solver_that_steps_far_over_its_end_time_is_mostly_refused_and_else_doubted(command):
    cases = [case for case in wrong() if case.family == "overshoots by long steps"]
    endings = Counter(outcome(case, SCHEME, command)[0] for case in cases)
    assert endings["named"] >= 0.75 * len(cases)
    assert endings["named"] + endings["doubted"] == len(cases)


def test_a_wave_that_goes_a_part_of_a_step_too_far_is_refused():
    def solve(shape):
        return s.advection("periodic", "sines", shape, time=s.overshot(0.47, 0.9 / sum(shape)))

    assert "same end time" in conclude(solve, (3, 3), (8, 8))["error"]


@pytest.mark.parametrize("factor", [100, 1e71])
@pytest.mark.parametrize("size", [1, 1e-20])
def test_one_grid_that_is_far_too_large_is_refused_in_any_units(size, factor):
    summary = conclude(lambda n: HEAT(n) * size * (factor if n == (16, 32) else 1), *SCHEME)
    assert summary["error"].startswith("grid (4, 5) reaches")


@pytest.mark.parametrize("scheme", [SCHEME, ((4, 4), (4, 4))])
def test_an_absurd_size_is_refused_even_if_all_grids_agree_on_it(scheme):
    def solve(shape):
        return np.full(shape, 1e71)

    assert "reaches 1.0e+71" in conclude(solve, *scheme)["error"]
    assert "error" not in conclude(solve, *scheme, job={"compare_grids": False})


def test_the_one_grid_that_sees_more_than_the_solution_s_zeros_has_not_blown_up():
    def solve(shape):
        x = [own.astype("f") for own in s.coordinates("periodic", shape)]
        return 100 * s.DATA["sines"](x).astype(float)

    assert "error" not in conclude(solve, (1, 1, 1), (4, 4, 4))


def test_check_finds_a_transposed_array_on_a_scheme_of_one_square_grid():
    def solve(shape):
        return s.column_major(HEAT(shape))

    assert "error" not in conclude(solve, (5, 5), (5, 5))
    assert '["y", "x"]' in check(solve, (5, 5), (5, 5))["error"]


def test_fields_that_are_stored_first_are_found():
    def solve(shape):
        return np.stack([HEAT(shape), 2 + HEAT(shape)]).reshape(*shape, 2)

    assert '["field", "x", "y"]' in conclude(solve, *SCHEME)["error"]


@pytest.mark.parametrize("times", [[], [1, 2, 3]])
@pytest.mark.parametrize(
    ("small", "told"),
    [
        (partial(s.heat, "cell", "bump"), 'points = "cell"'),
        (partial(s.explicit_heat, "periodic", "bump", steps=20), "unstable"),
        (lambda n: HEAT(n) * (1e4 if n == (16, 32) else 1), "grid (4, 5) reaches"),
    ],
)
def test_a_large_field_does_not_hide_the_fault_of_a_small_one(small, told, times):
    def solve(shape):
        fields = np.stack([1e19 * HEAT(shape), 1e-6 * small(shape)], axis=-1)
        return np.stack([fields / time for time in times], axis=2) if times else fields

    job = {"solver": {"fields": ["density", "speed"], "times": times}}
    error = conclude(solve, *SCHEME, job=job)["error"]
    assert told in error
    assert "field speed" in error


@pytest.mark.parametrize("points", s.CONVENTIONS)
def test_any_number_of_reducers_gives_the_same_verdict(points):
    right, scheme = partial(s.heat, points, "bump"), ((2, 3, 2), (6, 6, 5))
    other = partial(s.heat, "vertex" if points == "cell" else "cell", "bump")
    for solve in right, other, lambda shape: s.column_major(right(shape)):
        one, several = (conclude(solve, *scheme, points, reducers=count) for count in (1, 5))
        assert ("error" in one) == (solve is not right)
        assert several.pop("error_estimate", 0) == pytest.approx(one.pop("error_estimate", 0))
        assert several == one


def test_profiles_of_very_fine_grids_are_judged_from_a_few_probes():
    def solve(shape, points):
        x, y = s.coordinates(points, shape)
        return np.sin(2 * np.pi * x + 1) * (np.cos(2 * np.pi * y) + 9 / shape[1] ** 2) + 0 * x

    scheme = (2, 10), (4, 14)
    summary = conclude(partial(solve, points="periodic"), *scheme, reducers=2)
    assert summary["order"][1] == pytest.approx(2, abs=0.01)
    assert '"cell"' in conclude(partial(solve, points="cell"), *scheme, reducers=2)["error"]


@pytest.mark.parametrize(
    ("low", "high"), [((2, 2), (14, 14)), ((1,) * 6, (8,) * 6), ((12, 12), (16, 16)), ((0,), (30,))]
)
def test_check_solves_few_and_small_grids_and_none_finer_than_the_job_s(low, high):
    scheme = gq.Scheme(low, high)
    grids = trial_grids(scheme, make_axes(len(low), "periodic"))
    assert len(grids) <= 8 * len(low)
    assert max(map(sum, grids)) <= 17
    assert {tuple(map(max, level, low)) for level in grids} <= set(scheme.levels)


@pytest.mark.parametrize(
    ("found", "points", "advice"),
    [
        ("(5, 9)", "periodic", 'points = "vertex" would fit'),
        ("(4, 6, 3)", "vertex", 'points = ["vertex", "interior"] would fit'),
        ("(5, 9)", "interior", 'points = "periodic" or points = "cell" would fit'),
        ("(8, 4)", "cell", "the array is transposed"),
        ("(64, 64)", "cell", "the shape does not follow the level: take the sizes from the grid"),
    ],
)
def test_a_wrong_shape_names_the_setting_that_would_fit(found, points, advice):
    error = f"the solver returned an array of the shape {found}, but the grid has (4, 8) points"
    assert shape_advice(error, make_axes(2, points)) == advice
