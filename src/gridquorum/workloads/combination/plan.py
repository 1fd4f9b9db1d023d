"""The manager's side: which grids to solve, and which formula to use."""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from functools import cached_property, lru_cache
from math import isfinite
from operator import add, sub
from typing import Any

import msgspec

from gridquorum.errors import InputError, NoFormulaError
from gridquorum.grids.axes import Level
from gridquorum.grids.convergence_chains import choose_chains
from gridquorum.grids.formula import Formula
from gridquorum.grids.recovery import best_formula, donor
from gridquorum.job.code import load_function
from gridquorum.runtime.workload import Insufficient, Verdict
from gridquorum.workloads.combination import notes, sizes
from gridquorum.workloads.combination.diagnosis import diagnose
from gridquorum.workloads.combination.problem import Problem
from gridquorum.workloads.combination.quality import Quality
from gridquorum.workloads.combination.recipe import Recipe, Report, Sample
from gridquorum.workloads.combination.setup import Setup

__all__ = ["GridPlan"]

# Past this many times the budget by the model alone, no measurement will save a formula.
_HOPELESS = 10


class GridPlan:
    """A task is a level."""

    def __init__(self, problem: Problem, setup: Setup) -> None:
        self._problem, self._setup, self._faults = problem, setup, setup.faults
        self._scheme = problem.scheme
        self._quality = Quality(problem.scheme, setup.faults)
        self._formula = lru_cache(maxsize=8)(self._choose)
        self._odd: list[Level] = []
        # With all of the downset, each finished layer has a formula.
        self._grids = frozenset(self._scheme.solvable if setup.coarse_first else self._scheme.grids)

    def name(self, task: Level) -> str:
        return f"grid {task}"

    def tasks(self, lost: Set[Level]) -> list[Level]:
        if not lost:
            return sorted(self._grids)
        formula, donors = self._formula(frozenset(lost))
        growth, budget = self._quality.expected_growth(formula), self._faults.max_error_growth
        if growth > _HOPELESS * budget:
            raise Insufficient(self._quality.objection(formula, lost, growth))
        kept = self._grids.difference(self._quality.left_out(formula))
        planned = kept.union(formula, donors.values()).difference(lost)
        return sorted(planned | self._quality.further_grids(formula, planned, lost))

    def affords(self, lost: Set[Level]) -> bool:
        try:
            formula, _ = self._formula(frozenset(lost))
        except Insufficient:
            return False
        return not self._quality.objection(formula, lost, self._quality.expected_growth(formula))

    def stage(self, task: Level) -> int:
        if not self._setup.coarse_first:
            return 0
        spans = list(map(sub, self._scheme.max_level, self._scheme.min_level))
        steps = zip(map(sub, task, self._scheme.min_level), spans, strict=True)
        return round(1e6 * sum(step / span for step, span in steps if span))

    def cost(self, task: Level) -> float:
        cost = float(self._cost(task))
        if not (isfinite(cost) and cost > 0):
            raise InputError(f"solver.cost gave {cost} for grid {task}: return a number above 0")
        return cost

    def features(self, task: Level) -> list[float]:
        return [*task, max(task)]

    def outliers(self, notes_by_level: Mapping[Level, Any], /) -> Iterable[Level]:
        fields = self._by_field(notes_by_level).values()
        return {own for each in fields for own in (*sizes.outliers(each), *sizes.blown_up(each))}

    def refusals(self, notes_by_level: Mapping[Level, Any], /) -> Mapping[Level, str]:
        self._odd = sorted(self.outliers(notes_by_level))
        return self._misshapen(notes_by_level) or {
            level: f"{reason}{f' (in the field {name})' if name else ''}"
            for name, each in self._by_field(notes_by_level).items()
            for level, reason in sizes.blown_up(each).items()
        }

    def agree(self, note: Any, other: Any) -> bool:
        return notes.agree(notes.read_note(note), notes.read_note(other))

    def recipe(self, answered: Set[Level], lost: Set[Level]) -> Recipe:
        formula, donors = self._formula(frozenset(lost))
        missing = set(self.tasks(lost)) - answered
        if not missing.isdisjoint([*formula, *donors.values()]):
            formula, donors = self._of_the_finished(answered), {}
        samples = [Sample(own, fine, _twin(own, fine, answered)) for own, fine in donors.items()]
        sources = self._quality.sources(formula, answered)
        chains = choose_chains(answered, self._problem.axes)
        return Recipe(formula, samples, sorted(missing | lost), sources, chains)

    def judge(self, recipe: Recipe, reports: Sequence[Any]) -> Verdict:
        read = msgspec.convert(reports, list[Report])
        diagnosis = diagnose(self._problem, recipe.chains, read)
        if refusal := diagnosis.refusal(self._faults):
            raise Insufficient(refusal)
        estimate, growth = self._quality.measure(recipe, read, diagnosis.decay)
        summary: dict[str, Any] = {
            "lost": recipe.lost,
            "sampled": [(sample.level, sample.donor) for sample in recipe.samples],
            "error_estimate": estimate,
            "error_growth": growth,
            "order": diagnosis.orders,
            "warnings": [remark.text for remark in diagnosis.remarks] + self._oddities(),
        }
        if read[0].value is not None:
            summary["value"] = read[0].value
        objection = self._quality.objection(recipe.formula, recipe.lost, growth)
        return Verdict(summary, self._is_degraded(recipe), objection)

    def _oddities(self) -> list[str]:
        named = ", ".join(map(str, self._odd))
        text = f"these grids reached far above the others each time they were solved: {named}"
        return [f"{text}; unless the solution has a narrow peak, they are wrong"] if named else []

    def _is_degraded(self, recipe: Recipe) -> bool:
        return bool(recipe.samples) or recipe.formula != self._formula(frozenset())[0]

    def _misshapen(self, notes_by_level: Mapping[Level, Any]) -> dict[Level, str]:
        return notes.misshapen({own: notes.read_note(n) for own, n in notes_by_level.items()})

    def _by_field(self, notes_by_level: Mapping[Level, Any]) -> dict[str, dict[Level, notes.Note]]:
        """The notes on whole answers, under no name, and those on each named field."""
        pairs = notes_by_level.items() if self._faults.compare_grids else ()
        read, solver = {level: notes.read_note(note) for level, note in pairs}, self._problem.solver
        return {"": read} | {
            name: {level: note.field(bool(solver.times), index) for level, note in read.items()}
            for index, name in enumerate(solver.fields)
        }

    @cached_property
    def _cost(self) -> Callable[[Level], float]:
        if self._setup.timings:
            return self._earlier_cost
        reference = self._problem.solver.cost
        return load_function(reference) if reference else self._problem.cost

    def _earlier_cost(self, level: Level) -> float:
        timings, cost = self._setup.timings, self._problem.cost
        like = level
        if level not in timings:
            like = min(timings, key=lambda other: sum(map(abs, map(sub, level, other))))
        return max(timings[like], 1e-6) * cost(level) / cost(like)

    def _choose(self, lost: frozenset[Level]) -> tuple[Formula, dict[Level, Level]]:
        """The formula, and the donor of each of its grids that is rebuilt by sampling."""
        is_sampling = self._faults.recovery == "sample"
        found = {level: donor(level, self._grids - lost) for level in lost if is_sampling}
        try:
            formula = self._scheme.coefficients([level for level in lost if not found.get(level)])
        except NoFormulaError as error:
            raise Insufficient(str(error)) from None
        return formula, {own: fine for own in formula if (fine := found.get(own))}

    def _of_the_finished(self, answered: Set[Level]) -> Formula:
        if not answered:
            raise Insufficient("no grid has finished")
        levels = self._scheme.levels
        return best_formula(levels, [level for level in levels if level not in answered])


def _twin(level: Level, fine: Level, held: Set[Level]) -> tuple[Level, Level] | None:
    """The held pair that differs as `level` and `fine` do, and is most like them."""
    steps = tuple(map(sub, fine, level))

    def distance(other: Level) -> tuple[int, int, Level]:
        gaps = list(map(abs, map(sub, level, other)))
        return sum(gap for gap, step in zip(gaps, steps, strict=True) if step), sum(gaps), other

    pairs = {own: finer for own in held if (finer := tuple(map(add, own, steps))) in held}
    nearest = min(pairs, key=distance, default=None)
    return (nearest, pairs[nearest]) if nearest else None
