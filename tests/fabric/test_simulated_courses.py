"""Recombination and adaptivity in seeded schedules of faults, with the real plans."""

import random

import msgspec
import numpy as np
import pytest
from modelled import make_setup, true_value
from simulated_runs import QUICK, count_endings, draw_mishaps, play_out

from gridquorum.fabric.simulated import Conditions, simulate
from gridquorum.job.adapt import AdaptTable
from gridquorum.runtime.growing import Growing
from gridquorum.runtime.messages import Piece
from gridquorum.runtime.policy import Policy
from gridquorum.runtime.succession import Succession
from gridquorum.workloads.combination.adaptation import AdaptivePlan
from gridquorum.workloads.combination.intervals import IntervalPlan
from gridquorum.workloads.combination.notes import inspect_block
from gridquorum.workloads.combination.problem import Problem
from gridquorum.workloads.combination.recipe import Report
from gridquorum.workloads.combination.reduction import GridReduction

INTERVALS = 5


class Recombined:
    """An answer is the history of the formulas that it comes from. All must have the same."""

    def __init__(self, draw):
        self._job = make_setup((1, 1), (4, 4), solver={"intervals": INTERVALS})
        self._draw, self.drafts = draw, {}

    def course(self, crew, stored):
        return Succession(IntervalPlan(*self._job).at, INTERVALS, crew, stored)

    def seconds(self, level):
        return 0.002 * 2 ** sum(level)

    def answer(self, level, is_corrupt, start):
        histories = {tuple(piece.values) for piece in start} or {()}
        assert len(histories) == 1, "the reducers differ"
        size = true_value(level) * (self._draw.uniform(1e3, 1e4) if is_corrupt else 1)
        note = inspect_block(Piece((0,), np.array([size, true_value(level)])))
        return note, Piece((), np.array([is_corrupt, *histories.pop()], np.int64))

    def reduction(self, slot):
        return _Histories(self.drafts)

    def check(self, outcome):
        assert len(self.drafts[outcome.round]) == INTERVALS


class _Histories:
    def __init__(self, drafts):
        self._drafts, self._results = drafts, {}

    def gather(self, task, pieces, note):
        return pieces[0]

    def reduce(self, answers, recipe):
        (start,) = {tuple(answers[level].values) for level in recipe.formula}
        assert (start[0], len(start)) == (False, recipe.interval + 1)
        self._last = [*start[1:], hash(tuple(recipe.formula.items()))]
        self._results[recipe.interval] = self._last
        norms = {m: 4.0 ** -sum(m) for m in recipe.sources.values()}
        return msgspec.to_builtins(Report(norms, [], 1.0)), []

    def lend(self, phase, question):
        found = self._results.get(phase - 1)
        return found and [Piece((), np.array(found))]

    def proceed(self, phase):
        self._results = {own: kept for own, kept in self._results.items() if own == phase - 1}

    def write(self, draft, summary):
        assert self._drafts.setdefault(int(draft.name), self._last) == self._last


class Adaptive:
    """A value whose limit is 1, and whose error is a thousand times smaller along y."""

    def __init__(self, draw, tolerance=1e-5, top_seconds=0.1):
        _, setup = make_setup((1, 1), (2, 2), solver={"returns": "value"})
        self._setup = msgspec.structs.replace(
            setup, adapt=AdaptTable(tolerance=tolerance, max_level=(20, 20))
        )
        self._problem = Problem(setup.grid, setup.solver, self._setup.adapt)
        self._draw, self._seconds = draw, top_seconds

    def course(self, crew, stored):
        return Growing(AdaptivePlan(self._problem, self._setup), crew, stored)

    def seconds(self, level):
        return self._seconds

    def answer(self, level, is_corrupt, start):
        value = (1 + 4.0 ** -level[0] / 3) * (1 + 4.0 ** -level[1] / 3000)
        piece = Piece((), np.array(value * (self._draw.uniform(1e3, 1e4) if is_corrupt else 1)))
        return inspect_block(piece), piece

    def reduction(self, slot):
        real = GridReduction(self._problem, self._setup, slot, 1)
        gather, reduce = real.gather, real.reduce
        real.gather = lambda task, pieces, note: gather(task, pieces[: slot == 0], note)
        real.reduce = lambda answers, recipe: msgspec.to_builtins(reduce(answers, recipe))
        real.write = lambda draft, summary: None
        return real

    def check(self, outcome):
        tolerance = self._setup.adapt.tolerance
        assert abs(outcome.summary["value"] - 1) < 1.5 * tolerance
        assert tolerance / 300 < outcome.summary["error_estimate"] <= tolerance


def ending(kind, seed):
    draw = random.Random(seed)
    policy = Policy(
        cohorts=draw.randint(1, 4),
        reducers=draw.randint(1, 3),
        managers=draw.randint(1, 3),
        on_loss=draw.choice(["auto", "drop", "retry"]),
        **QUICK,
    )
    conditions = Conditions(draw.choice([0.001, 0.01, 0.05]), draw.choice([0, 0.1]), 0.4)
    mishaps = draw_mishaps(draw, policy, ["cohort", "reducer", "manager"], 4)
    stage, outcome = play_out(model := kind(draw), policy, conditions, mishaps, seed)
    assert not any(notice.detail for notice in stage.notices), "a solve met an error"
    if not outcome:
        return "headless"
    if outcome.round:
        model.check(outcome)
        return "result"
    assert policy.on_loss == "drop" or len(mishaps) >= policy.attempts, outcome.summary["error"]
    return "failed"


@pytest.mark.parametrize("kind", [Recombined, Adaptive])
def test_every_schedule_ends_in_a_true_result_or_a_reason(kind):
    endings = count_endings(lambda seed: ending(kind, seed), range(500))
    assert endings["result"] > 350


def test_a_growing_scheme_keeps_its_cohorts_busy():
    model = Adaptive(random.Random(0), tolerance=1e-11, top_seconds=10)
    stage = simulate(model, Policy(cohorts=4), Conditions(), [], 0, 10_000)
    model.check(stage.outcomes[0])
    assert 10 * len(stage.solved) / 4 > 0.9 * stage.now
