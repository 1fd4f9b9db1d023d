"""The quality-of-service model: what a formula's error is, and whether that will do."""

from collections.abc import Callable, Iterable, Sequence, Set
from functools import cached_property
from typing import Any

from gridquorum.grids.axes import Level
from gridquorum.grids.estimate import (
    error_estimate,
    extrapolate,
    further_grids,
    scaling,
    sources,
    typical_norm,
)
from gridquorum.grids.formula import Formula, downset, maximal
from gridquorum.grids.scheme import Scheme
from gridquorum.job.code import load_function
from gridquorum.job.schema import FaultsTable
from gridquorum.workloads.combination.recipe import Recipe, Report, Sample

__all__ = ["Quality"]

# Differences below this part of the solution's size are rounding, whose ratios mean nothing.
_ROUNDING = 1e-13


class Quality:
    """Growth is the estimated error over the estimated error with nothing lost."""

    def __init__(self, scheme: Scheme, faults: FaultsTable) -> None:
        self._scheme, self._faults = scheme, faults

    @cached_property
    def _maximal(self) -> list[Level]:
        return maximal(self._scheme.reached)

    @cached_property
    def _model(self) -> Callable[[Level], float]:
        if not self._faults.error_model:
            return typical_norm
        model = load_function(self._faults.error_model)
        return lambda level: float(model(level))

    def left_out(self, formula: Formula) -> list[Level]:
        """The levels that a formula's sparse grid lacks, and the one without losses has."""
        kept = set(downset(formula, self._scheme.min_level))
        return [level for level in self._scheme.reached if level not in kept]

    def sources(self, formula: Formula, held: Set[Level]) -> dict[Level, Level]:
        """The differences that the reducers must measure."""
        if self._faults.error_model:
            return {}
        return sources([*self._maximal, *self.left_out(formula)], held, self._scheme.min_level)

    def further_grids(self, formula: Formula, planned: Set[Level], lost: Set[Level]) -> set[Level]:
        """The grids to solve as well, to learn what the formula's losses cost."""
        usable = set(self._scheme.solvable) - lost
        wanted = [] if self._faults.error_model else self.left_out(formula)
        return further_grids(wanted, planned, usable, self._scheme.min_level)

    def expected_growth(self, formula: Formula) -> float:
        """The growth by the model alone, before anything is measured."""
        return self._growth(self._model, self.left_out(formula))[1]

    def measure(
        self, recipe: Recipe, reports: Sequence[Report], orders: Sequence[float]
    ) -> tuple[float | None, float]:
        """The error estimate, if the grids give one, and the growth, with each axis's order."""
        left_out = self.left_out(recipe.formula)
        if not recipe.sources:
            donors = [sample.donor for sample in recipe.samples]
            estimate, growth = self._growth(self._model, left_out + donors)
            return estimate if self._faults.error_model else None, growth
        measured = {m: sum(r.differences[m] for r in reports) for m in set(recipe.sources.values())}
        changes = map(sum, zip(*(report.sampling_errors for report in reports), strict=True))
        sampling = sum(
            abs(recipe.formula[sample.level]) * change * _from_twin(sample, orders)
            for sample, change in zip(recipe.samples, changes, strict=False)
        )
        floor = _ROUNDING * max(report.scale for report in reports)
        norm = extrapolate(measured, recipe.sources, orders)
        refined = zip(orders, self._scheme.min_level, self._scheme.max_level, strict=True)
        slowest = min(order for order, least, most in refined if least < most)
        return self._growth(norm, left_out, sampling, floor, slowest)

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
        order: float = 2,
    ) -> tuple[float, float]:
        base, added = error_estimate(self._maximal, norm, order), more + sum(map(norm, left_out))
        return base + added, (1 + added / max(base, floor, 1e-300) if added > floor else 1.0)


def _from_twin(sample: Sample, orders: Sequence[float]) -> float:
    """The change that sampling makes to a grid, over that which it makes to its twin."""
    steps = zip(orders, sample.level, sample.donor, strict=True)
    sampled = [order if donor > own else 0 for order, own, donor in steps]
    return scaling(sample.twin[0], sample.level, sampled) if sample.twin else 0.0
