"""The manager's side of dimension adaptivity: which grids to add, and when to stop."""

import copy
from collections.abc import Callable, Iterable, Sequence, Set
from functools import cache, lru_cache
from math import inf, isfinite, prod
from typing import Any

import msgspec
from msgspec.structs import replace

from gridquorum.errors import InputError
from gridquorum.grids.adaptivity import Growth
from gridquorum.grids.axes import Level
from gridquorum.grids.convergence_chains import choose_chains
from gridquorum.grids.estimate import corners
from gridquorum.grids.formula import downset, maximal
from gridquorum.grids.recovery import best_formula
from gridquorum.grids.scheme import Scheme
from gridquorum.runtime.workload import Insufficient, Verdict
from gridquorum.workloads.combination.diagnosis import diagnose
from gridquorum.workloads.combination.plan import GridPlan
from gridquorum.workloads.combination.problem import Problem
from gridquorum.workloads.combination.recipe import Recipe, Report
from gridquorum.workloads.combination.setup import Setup

__all__ = ["AdaptivePlan"]

# A large scheme grows by this part of its levels at a time, so that planning keeps up.
_STRIDE = 0.05
_MOST_LEVELS, _FIRST_TEST = 20_000, 16
# Growing ends when it could remove less than this part of the error.
_NEGLIGIBLE = 0.02
_ROUNDING = 1e-13
_CAUSES = {
    "budget": "the budget is spent",
    "memory": "more grids would not fit in memory",
    "limits": "adapt.max_level, a fixed time step or lost grids keep out the level {}",
    "rounding": "what is left is rounding",
    "deadline": "the scheme was still growing",
}


class AdaptivePlan(GridPlan):
    """A `GrowingPlan`. It solves the whole downset, since each difference needs the grids below."""

    def __init__(self, problem: Problem, setup: Setup) -> None:
        super().__init__(problem, setup)
        assert setup.adapt
        self._adapt, self._excluded = setup.adapt, frozenset(setup.grid.exclude)
        self._least = problem.scheme.min_level
        self._growth = Growth(problem.scheme.levels, self._least, problem.top_level)
        self._points = sum(map(self._size, self._growth.levels - self._excluded))
        self._can_solve, self._without = cache(self._has_cost), lru_cache(2)(self._left_out)
        self._stopped_by = "deadline"
        self._next_test = _FIRST_TEST
        self._barred: Level = ()
        self._answered: Set[Level] = frozenset()

    def tasks(self, lost: Set[Level]) -> list[Level]:
        if not (tasks := self._growth.levels - self._excluded - lost):
            raise Insufficient("every grid is lost")
        return sorted(tasks)

    def affords(self, lost: Set[Level]) -> bool:
        return False  # A grid is there because the error has asked for it.

    def stage(self, task: Level) -> int:
        return 0

    def adopt(self, tasks: Iterable[Level]) -> None:
        wanted = downset([*filter(self._growth.is_within, tasks), self._least], self._least)
        self._add(sorted(set(wanted) - self._growth.levels))

    def survey(self, answered: Set[Level]) -> tuple[list[Level], Recipe] | None:
        self._answered = answered
        new = (self._growth.levels & answered) - self._growth.norms.keys()
        known = {own: each for own in new if answered >= (each := set(corners(own, self._least)))}
        recipe = Recipe({}, [], [], {level: level for level in known}, [])
        needed = set[Level]().union(*known.values())
        # A wrong layout never converges, and would have the scheme grow for as long as it can.
        if known and len(answered) >= self._next_test:
            self._next_test = 2 * len(answered)
            chains = choose_chains(answered, self._problem.axes)
            recipe, needed = replace(recipe, chains=chains), set(answered)
        return (sorted(needed), recipe) if known else None

    def learn(self, recipe: Recipe, reports: Sequence[Any]) -> None:
        read = msgspec.convert(reports, list[Report])
        diagnosis = diagnose(self._problem, recipe.chains, read) if recipe.chains else None
        if diagnosis and (refusal := diagnosis.refusal(self._faults)):
            raise Insufficient(refusal)
        self._growth.learn({own: sum(r.differences[own] for r in read) for own in recipe.sources})

    def grow(self, count: int, lost: Set[Level], cost: Callable[[Level], float]) -> bool:
        growth, error = self._growth, self._error(self._growth, lost)
        self._stopped_by = self._reason_to_stop(error)
        if self._stopped_by:
            return False
        bars = {level: self._bar(level, lost) for level in growth.candidates()}
        free = [level for level, bar in bars.items() if not bar]
        if sum(map(growth.size, free)) < _NEGLIGIBLE * error and len(free) < len(bars):
            free = []
        free = [level for level in free if self._is_founded(level, lost)]
        free.sort(key=lambda level: (-growth.size(level) / cost(level), sum(level), level))
        before = len(growth.levels)
        for level in free[: max(count, int(_STRIDE * before))]:
            if not self._reason_to_stop(error) and not self._bar(level, lost):
                self._add([level])
                error -= growth.size(level) if isfinite(error) else 0
        if len(growth.levels) > before:
            self._stopped_by = "deadline"
        else:
            self._barred = max(bars, key=growth.size)
            self._stopped_by = bars[self._barred] or "limits"
        return len(growth.levels) > before

    def recipe(self, answered: Set[Level], lost: Set[Level]) -> Recipe:
        """At the deadline, the levels above one that has not answered are left out."""
        usable, levels = {*answered, *lost, *self._excluded}, set[Level]()
        for level in sorted(self._growth.levels & usable):
            if all(own in levels for own in corners(level, self._least) if own != level):
                levels.add(level)
        if levels.isdisjoint(answered):
            raise Insufficient("the coarsest grid has not finished")
        problem = copy.copy(self._problem)
        problem.scheme = Scheme(
            self._least, levels=maximal(levels), exclude=levels & self._excluded
        )
        # The model by which a plain run weighs a loss knows nothing of the anisotropy.
        faults = replace(self._faults, max_error_growth=inf)
        self._final = GridPlan(problem, replace(self._setup, faults=faults, coarse_first=True))
        self._final_levels = sorted(levels)
        return replace(self._final.recipe(levels & answered, levels & lost), sources={})

    def judge(self, recipe: Recipe, reports: Sequence[Any]) -> Verdict:
        verdict, levels = self._final.judge(recipe, reports), self._final_levels
        final = Growth(levels, self._least, self._problem.top_level)
        final.learn(self._growth.norms)
        error, clean = self._error(final, frozenset(recipe.lost)), self._error(final, frozenset())
        growth = error / clean if 0 < clean < inf else 1.0
        points = sum(map(self._size, set(levels) - self._excluded))
        stopped_by = self._stopped_by if error > (self._adapt.tolerance or 0) else "tolerance"
        summary = verdict.summary | {
            "error_estimate": error if isfinite(error) else None,
            "error_growth": growth,
            "warnings": verdict.summary["warnings"] + self._oddities(),
            "adapt": {"levels": maximal(levels), "points": points, "stopped_by": stopped_by},
        }
        objection = verdict.objection or self._objection(error, growth, stopped_by)
        return Verdict(summary, verdict.degraded, objection)

    def _objection(self, error: float, growth: float, stopped_by: str) -> str:
        tolerance = self._adapt.tolerance
        if tolerance and max(self._growth.norms.values(), default=inf) <= tolerance:
            return (
                f"no grid sees a solution above the tolerance of {tolerance:g}: they may all lie "
                "on its zeros, so raise grid.min_level, or lower adapt.tolerance"
            )
        if stopped_by == "tolerance":
            return ""
        if tolerance and stopped_by != "budget":
            cause = _CAUSES.get(stopped_by, _CAUSES["deadline"]).format(self._barred)
            return f"the estimated error is {error:.2g}, above adapt.tolerance, and {cause}"
        budget = self._faults.max_error_growth
        text = f"the error would grow {growth:.3g} times, and max_error_growth is {budget:g}"
        return text if growth > budget else ""

    def _error(self, growth: Growth, lost: Set[Level]) -> float:
        missing = frozenset(growth.levels & {*lost, *self._excluded})
        left_out = self._without(frozenset(growth.levels), missing) if missing else ()
        return growth.error() + sum(map(growth.size, left_out))

    def _left_out(self, levels: frozenset[Level], missing: frozenset[Level]) -> Set[Level]:
        return levels - set(downset(best_formula(sorted(levels), missing), self._least))

    def _reason_to_stop(self, error: float) -> str:
        if error <= (self._adapt.tolerance or 0):
            return "tolerance"
        is_rounding = error <= _ROUNDING * max(self._growth.norms.values(), default=0)
        return "rounding" if is_rounding else ""

    def _bar(self, level: Level, lost: Set[Level]) -> str:
        """What keeps a level out. The scheme may grow round a missing grid, but not a wall."""
        missing = lost | self._excluded
        is_walled = any(
            own in missing and not missing.isdisjoint(self._growth.below(own))
            for own in self._growth.below(level)
        )
        if is_walled or not self._can_solve(level):
            return "limits"
        points = self._points + self._size(level)
        if points > (self._adapt.budget or inf):
            return "budget"
        is_full = points > self._setup.most_points or len(self._growth.levels) >= _MOST_LEVELS
        return "memory" if is_full else ""

    def _is_founded(self, level: Level, lost: Set[Level]) -> bool:
        """To keep cohorts busy the scheme may run one step ahead of what is known, but no more."""
        growth = self._growth
        known = self._answered, lost, self._excluded
        ahead = [own for own in growth.below(level) if not any(own in each for each in known)]
        feet = (foot for own in ahead for foot in growth.below(own))
        is_near = all(any(foot in each for each in known) for foot in feet)
        return not ahead or (is_near and isfinite(growth.size(level)))

    def _has_cost(self, level: Level) -> bool:
        try:
            return self._growth.is_within(level) and bool(self._problem.cost(level))
        except InputError:  # The built-in solver refuses the grid.
            return False

    def _size(self, level: Level) -> int:
        return prod(self._problem.shape(level))

    def _add(self, levels: list[Level]) -> None:
        self._growth.add(levels)
        self._points += sum(self._size(level) for level in levels if level not in self._excluded)
