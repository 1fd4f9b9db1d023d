"""A run on a few small grids, which makes a run's tests and combines nothing."""

import sys
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any

import msgspec

from gridquorum.grids.axes import Level
from gridquorum.grids.convergence_chains import choose_chains
from gridquorum.runtime.course import Course
from gridquorum.runtime.crew import Crew
from gridquorum.runtime.gathering import Gathering
from gridquorum.runtime.journal import Survey
from gridquorum.runtime.workload import Insufficient, Reduction, Verdict
from gridquorum.workloads.combination.diagnosis import Remark, diagnose
from gridquorum.workloads.combination.plan import GridPlan
from gridquorum.workloads.combination.problem import Problem
from gridquorum.workloads.combination.recipe import Recipe, Report
from gridquorum.workloads.combination.reduction import GridReduction
from gridquorum.workloads.combination.setup import Setup
from gridquorum.workloads.combination.workload import Combination

__all__ = ["Trial", "TrialPlan", "TrialSetup"]


class TrialSetup(Setup, frozen=True, kw_only=True):
    """Of the `grids`, the one that is `repeated` is solved twice."""

    grids: list[Level]
    repeated: Level


class Trial(Combination):
    """The workload of `gridquorum check`. Its workers and reducers are those of a run."""

    def __init__(self, setup: bytes) -> None:
        super().__init__(setup)
        sys.dont_write_bytecode = True  # A check leaves nothing beside the user's code.
        self._trial = msgspec.msgpack.decode(setup, type=TrialSetup)

    def course(self, crew: Crew, stored: Survey) -> Course:
        return Gathering(TrialPlan(self._problem, self._trial), crew, stored)

    def reduction(self, slot: int, reducers: int) -> Reduction:
        """Of a job with intervals, only the first is tried."""
        return GridReduction(self._problem, self._setup, slot, reducers)


class TrialPlan(GridPlan):
    """Ends with remarks where a run would fail. It remembers them, so it needs a lone manager."""

    def __init__(self, problem: Problem, setup: TrialSetup) -> None:
        super().__init__(problem, setup)
        self._trial, self._is_repeatable = setup, True
        self._refusals: Mapping[Level, str] = {}

    def tasks(self, lost: Set[Level]) -> list[Level]:
        if not (left := sorted(set(self._trial.grids) - lost)):
            raise Insufficient("the solver failed on every grid")
        return left

    def outliers(self, notes_by_level: Mapping[Level, Any], /) -> Iterable[Level]:
        return notes_by_level.keys() & {self._trial.repeated}

    def agree(self, note: Any, other: Any) -> bool:
        self._is_repeatable &= super().agree(note, other)
        return True

    def refusals(self, notes_by_level: Mapping[Level, Any], /) -> Mapping[Level, str]:
        self._refusals = super().refusals(notes_by_level)
        # Answers of unlike shapes cannot even be compared.
        return self._misshapen(notes_by_level)

    def recipe(self, answered: Set[Level], lost: Set[Level]) -> Recipe:
        chains = choose_chains(answered, self._problem.axes)
        return Recipe({min(answered): 1}, [], sorted(lost), {}, chains)

    def judge(self, recipe: Recipe, reports: Sequence[Any]) -> Verdict:
        diagnosis = diagnose(self._problem, recipe.chains, msgspec.convert(reports, list[Report]))
        remarks = diagnosis.remarks
        if self._refusals:
            level, reason = min(self._refusals.items())
            remarks = [Remark("stable", f"{self.name(level)} {reason}")]
        if not self._is_repeatable:
            text = (
                f"two solves of {self.name(self._trial.repeated)} differ by more than rounding: "
                "fix the random seed, and initialize every value"
            )
            remarks = [Remark("deterministic", text), *remarks]
        summary = {"lost": recipe.lost, "order": diagnosis.orders, "remarks": remarks}
        return Verdict(msgspec.to_builtins(summary), degraded=False)
