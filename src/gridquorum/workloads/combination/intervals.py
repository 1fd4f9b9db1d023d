"""The manager's side of recombination: the plan of each interval."""

import copy
from collections.abc import Iterable, Mapping, Sequence, Set
from functools import lru_cache
from math import inf, prod
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from gridquorum.grids.axes import Level
from gridquorum.runtime.workload import Insufficient, Verdict
from gridquorum.workloads.combination.drift import Drift
from gridquorum.workloads.combination.notes import read_note
from gridquorum.workloads.combination.plan import GridPlan
from gridquorum.workloads.combination.problem import Problem
from gridquorum.workloads.combination.recipe import Recipe
from gridquorum.workloads.combination.setup import Setup
from gridquorum.workloads.combination.sizes import ADVICE

__all__ = ["IntervalPlan", "IntervalRecipe", "Setback"]


class Setback(msgspec.Struct, frozen=True, array_like=True):
    """The grids that an interval did without, and whether that changed its formula."""

    interval: int
    lost: list[Level]
    is_degraded: bool


class IntervalRecipe(Recipe, frozen=True, array_like=True):
    """A replay has no `setback`, since the first pass has put that on record."""

    interval: int
    setback: Setback | None


class IntervalPlan(GridPlan):
    """Only the first interval's grids are independent, and show how the solver converges."""

    def __init__(self, problem: Problem, setup: Setup) -> None:
        super().__init__(problem, setup)
        self._interval, self._is_replay = 0, False
        self._recipes = lru_cache(maxsize=4)(super().recipe)
        self._of_the_first: dict[str, Any] = {}
        self._drift = Drift(problem.solver.intervals)
        self._size = inf

    def at(self, interval: int, is_replay: bool) -> "IntervalPlan":
        """The plan of an interval. It shares what this one has worked out."""
        plan = copy.copy(self)
        plan._interval, plan._is_replay = interval, is_replay
        return plan

    def name(self, task: Level) -> str:
        return f"grid {task} in interval {self._interval}"

    def outliers(self, notes_by_level: Mapping[Level, Any], /) -> Iterable[Level]:
        return () if self._is_replay else super().outliers(notes_by_level)

    def refusals(self, notes_by_level: Mapping[Level, Any], /) -> Mapping[Level, str]:
        notes = map(read_note, notes_by_level.values())
        self._size = max(note.mass / prod(note.shape) for note in notes) or inf
        if self._is_replay:
            return {}
        # Recombination would hand a wrong value on to every grid.
        reason = f"reaches far above the other grids each time it is solved, {ADVICE}"
        return super().refusals(notes_by_level) or dict.fromkeys(self._odd, reason)

    def recipe(self, answered: Set[Level], lost: Set[Level]) -> IntervalRecipe:
        whole = self._recipes(frozenset(answered), frozenset(lost))
        is_degraded = self._is_degraded(whole)
        # Measuring costs more than combining, so it is done only where it decides something.
        is_measured = not self._is_replay and (is_degraded or self._drift.is_due(self._interval))
        chains = whole.chains if self._interval == 0 and not self._is_replay else []
        lean = replace(whole, sources=whole.sources if is_measured else {}, chains=chains)
        setback = None if self._is_replay else Setback(self._interval, whole.lost, is_degraded)
        return IntervalRecipe(**asdict(lean), interval=self._interval, setback=setback)

    def judge(self, recipe: Recipe, reports: Sequence[Any]) -> Verdict:
        if not (recipe.sources or recipe.chains or recipe.lost or self._is_last) or self._is_replay:
            return Verdict({}, degraded=False, is_interim=True)
        verdict = super().judge(recipe, [report for report, _ in reports])
        if self._interval == 0:
            self._of_the_first.update({key: verdict.summary[key] for key in ("order", "warnings")})
        doubt = self._drift.assess(self._interval, verdict.summary["error_estimate"], self._size)
        if doubt and doubt.is_fault and self._faults.compare_grids:
            raise Insufficient(doubt.text)
        if not self._is_last:
            return Verdict({}, verdict.degraded, verdict.objection, is_interim=True)
        setbacks = msgspec.convert(reports[0][1], list[Setback])
        summary = verdict.summary | self._of_the_first
        summary["warnings"] = summary["warnings"] + ([doubt.text] if doubt else [])
        summary |= {
            "lost": sorted({level for setback in setbacks for level in setback.lost}),
            "lost_in_interval": [(s.interval, level) for s in setbacks for level in s.lost],
            # The grids start each interval from one solution, so they cannot tell its own error.
            "error_estimate": None,
            "interval_error_estimate": summary["error_estimate"],
        }
        return Verdict(summary, any(s.is_degraded for s in setbacks), verdict.objection)

    @property
    def _is_last(self) -> bool:
        return self._interval == self._problem.solver.intervals - 1
