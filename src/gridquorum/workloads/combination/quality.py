"""The quality-of-service model: what a formula's error is, and whether that will do."""

from collections.abc import Callable, Iterable, Sequence, Set
from functools import cached_property
from typing import Any

from gridquorum.grids.axes import Level
from gridquorum.grids.estimate import (
    error_estimate,
    extrapolate,
    further_grids,
    sources,
    typical_norm,
)
from gridquorum.grids.formula import Formula, downset, maximal
from gridquorum.grids.scheme import Scheme
from gridquorum.job.code import load_function
from gridquorum.job.schema import FaultsTable
from gridquorum.workloads.combination.recipe import Recipe, Report

__all__ = ["Quality"]

# Differences below this part of the solution's size are rounding, whose ratios mean nothing.
_ROUNDING = 1e-13


class Quality:
    """Growth is the estimated error over the estimated error with nothing lost."""

    def __init__(self, scheme: Scheme, faults: FaultsTable) -> None:
        self._scheme, self._faults = scheme, faults

    @cached_property
    def _maximal(self) -> list[Level]:
        return maximal(self._scheme.levels)

    @cached_property
    def _model(self) -> Callable[[Level], float]:
        if not self._faults.error_model:
            return typical_norm
        model = load_function(self._faults.error_model)
        return lambda level: float(model(level))

    def left_out(self, formula: Formula) -> list[Level]:
        """The scheme's levels that a formula's sparse grid lacks."""
        kept = set(downset(formula, self._scheme.min_level))
        return [level for level in self._scheme.levels if level not in kept]

    def sources(self, formula: Formula, held: Set[Level]) -> dict[Level, Level]:
        """The differences that the reducers must measure."""
        if self._faults.error_model:
            return {}
        return sources([*self._maximal, *self.left_out(formula)], held, self._scheme.min_level)

    def further_grids(self, formula: Formula, planned: Set[Level], lost: Set[Level]) -> set[Level]:
        """The grids to solve as well, to learn what the formula's losses cost."""
        usable = set(self._scheme.levels) - lost
        wanted = [] if self._faults.error_model else self.left_out(formula)
        return further_grids(wanted, planned, usable, self._scheme.min_level)

    def expected_growth(self, formula: Formula) -> float:
        """The growth by the model alone, before anything is measured."""
        return self._growth(self._model, self.left_out(formula))[1]

    def measure(self, recipe: Recipe, reports: Sequence[Report]) -> tuple[float | None, float]:
        """The error estimate, if the grids give one, and the growth."""
        left_out = self.left_out(recipe.formula)
        if not recipe.sources:
            donors = [sample.donor for sample in recipe.samples]
            estimate, growth = self._growth(self._model, left_out + donors)
            return estimate if self._faults.error_model else None, growth
        measured = {m: sum(r.differences[m] for r in reports) for m in set(recipe.sources.values())}
        sampling = sum(error for report in reports for error in report.sampling_errors)
        floor = _ROUNDING * max(report.scale for report in reports)
        return self._growth(extrapolate(measured, recipe.sources), left_out, sampling, floor)

    def objection(self, formula: Formula, lost: Iterable[Level], growth: float) -> str:
        """Why the formula will not do, if it will not."""
        if growth > (budget := self._faults.max_error_growth):
            return f"the error would grow {growth:.3g} times, and max_error_growth is {budget:g}"
        if self._faults.accept and not self._accept(dict(formula), sorted(lost)):
            return f"{self._faults.accept} does not accept the formula"
        return ""

    @cached_property
    def _accept(self) -> Callable[..., Any]:
        assert self._faults.accept
        return load_function(self._faults.accept)

    def _growth(
        self,
        norm: Callable[[Level], float],
        left_out: Iterable[Level],
        more: float = 0.0,
        floor: float = 0.0,
    ) -> tuple[float, float]:
        base, added = error_estimate(self._maximal, norm), more + sum(map(norm, left_out))
        return base + added, (1 + added / max(base, floor, 1e-300) if added > floor else 1.0)
