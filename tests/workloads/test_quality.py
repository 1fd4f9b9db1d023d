"""The error estimate against the truth, through the plan and the reducers' own code."""

import closed_form
import msgspec
import numpy as np
import pytest
from modelled import make_setup
from whole_runs import nodes

import gridquorum as gq
from gridquorum.runtime.messages import Piece
from gridquorum.workloads.combination.plan import GridPlan
from gridquorum.workloads.combination.reduction import GridReduction


def mesh(level, points):
    return np.meshgrid(*(nodes(points, own) for own in level), indexing="ij", sparse=True)


def advected(initial, velocity):
    def solve(level):
        start = initial(mesh(level, "periodic"))
        return closed_form.exact_in_time(start, 0.5, velocity[: len(level)])

    def exact(level):
        return initial(
            [x - 0.5 * v for x, v in zip(mesh(level, "periodic"), velocity, strict=False)]
        )

    return "periodic", solve, exact


def product(function):
    return lambda axes: np.prod(np.broadcast_arrays(*map(function, axes)), axis=0)


def poisson():
    """Second differences for -Laplace u = f, where u is an eigenfunction of both."""
    wave = product(lambda x: np.sin(np.pi * x))

    def solve(level):
        discrete = sum(4 ** (own + 1) * np.sin(np.pi / 2 ** (own + 1)) ** 2 for own in level)
        return wave(mesh(level, "interior")) * len(level) * np.pi**2 / discrete

    return "interior", solve, lambda level: wave(mesh(level, "interior"))


def sampled(function):
    return "vertex", *[lambda level: function(mesh(level, "vertex"))] * 2


PROBLEMS = {
    "sines": advected(product(lambda x: np.sin(2 * np.pi * x)), (1, 1, 1)),
    "slanted sines": advected(product(lambda x: np.sin(2 * np.pi * x)), (1, -0.3, 0.6)),
    "bump": advected(product(lambda x: np.exp(np.cos(2 * np.pi * x))), (1, 0.5, 0.2)),
    "plane wave": advected(lambda axes: np.cos(2 * np.pi * sum(axes)), (0.4, 0.4, 0.4)),
    "poisson": poisson(),
    "gaussian": sampled(product(lambda x: np.exp(-8 * (x - 0.4) ** 2))),
    "ridge": sampled(lambda axes: 1 / (1 + sum(axes))),
}


def reduce(name, low, high, lost=(), **faults):
    """The summary, and the true mean error on a grid finer than any of the scheme's."""
    points, solve, exact = PROBLEMS[name]
    problem, setup = make_setup(low, high, points, **faults)
    plan, lost = GridPlan(problem, setup), frozenset(lost)
    arrays = {level: solve(level) for level in plan.tasks(lost)}
    recipe = plan.recipe(arrays.keys(), lost)
    answers = {level: Piece((), values) for level, values in arrays.items()}
    report = GridReduction(problem, setup, 0, 1).reduce(answers, msgspec.to_builtins(recipe))
    for level, donor, _ in map(msgspec.structs.astuple, recipe.samples):
        arrays[level] = gq.combine(arrays, {donor: 1}, points).to_grid(level)
    fine = tuple(own + 1 for own in high)
    error = np.abs(gq.combine(arrays, recipe.formula, points).to_grid(fine) - exact(fine)).mean()
    return plan.judge(recipe, [msgspec.to_builtins(report)]).summary, error


SCHEMES = [((2, 2), (9, 9)), ((4, 3), (9, 8)), ((3, 3, 3), (6, 6, 6))]
CASES = [(name, *scheme) for name in PROBLEMS for scheme in SCHEMES]
# The estimate adds up sizes, so it cannot see errors cancel: the solver's against that of
# interpolation in the first case, and those of grids too coarse for the bump in the second.
CANCELLING = [("poisson", *SCHEMES[0]), ("bump", *SCHEMES[2])]


@pytest.mark.parametrize(("name", "low", "high"), CANCELLING)
def test_the_estimate_errs_on_the_safe_side_where_errors_cancel(name, low, high):
    summary, error = reduce(name, low, high)
    assert 2 < summary["error_estimate"] / error < 2.5


@pytest.mark.parametrize(("name", "low", "high"), [c for c in CASES if c not in CANCELLING])
def test_the_estimate_is_within_a_factor_of_two_on_smooth_problems(name, low, high):
    summary, error = reduce(name, low, high)
    print(f"estimate / error = {summary['error_estimate'] / error:.2f}")
    assert 0.5 < summary["error_estimate"] / error < 2
    assert summary["error_growth"] == 1


@pytest.mark.parametrize("recovery", ["formula", "sample"])
@pytest.mark.parametrize("name", PROBLEMS)
def test_the_estimate_still_holds_after_any_one_loss(name, recovery):
    for level in gq.Scheme((3, 3), (8, 8)).coefficients():
        summary, error = reduce(name, (3, 3), (8, 8), [level], recovery=recovery)
        print(f"estimate / error = {summary['error_estimate'] / error:.2f}")
        assert summary["error_estimate"] / error > 0.5
