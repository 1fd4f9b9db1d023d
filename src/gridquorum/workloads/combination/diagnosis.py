"""Adds up the reducers' terms, has them judged, and says in the job's words what was found."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from gridquorum.grids.axes import Axes
from gridquorum.grids.convergence import Finding, Judgement, judge_profiles, judge_values
from gridquorum.grids.convergence_chains import Chain, Floats
from gridquorum.grids.convergence_layout import better_order
from gridquorum.grids.convergence_steps import Profiles
from gridquorum.job.schema import FaultsTable
from gridquorum.workloads.combination.problem import Problem
from gridquorum.workloads.combination.recipe import Report, Term
from gridquorum.workloads.combination.sizes import ADVICE
from gridquorum.workloads.combination.storage import (
    axis_name,
    points_setting,
    stored_order,
    to_store,
)

__all__ = ["Diagnosis", "Remark", "diagnose"]

Test = Literal["deterministic", "stable", "axes", "points", "shape", "converges"]
Measured = list[tuple[Chain, list[Floats]]]

_TESTS: dict[str, Test] = {"unstable": "stable", "spacing": "shape"}
_TEXTS = {
    "unstable": "grid {level} oscillates from point to point along {axis}, by {size:.1e}, "
    + ADVICE,
    "spacing": "the solver ignores the level: grid {level} begins along {axis} with the values of "
    "the coarser one; take the spacing from the grid",
    "stalls": "the solver does not converge along {axis}: the step to grid {level} changes the "
    "result by {size:.2%}, more than the coarser steps allow; make every grid stop at exactly the "
    "same end time, and solve the same problem to a tight tolerance",
    "unsettled": "convergence along {axis} has not set in: the step to grid {level} still changes "
    "the result by {size:.2%}; the grids may be too coarse, or the data rough, or the end time "
    "not the same on all",
}


@dataclass(frozen=True)
class Remark:
    """What one test has found. If it is no fault, it is a doubt."""

    test: Test
    text: str
    is_fault: bool = True


@dataclass(frozen=True)
class Diagnosis:
    """`orders` are those observed, and `decay` those that the error estimate may count on."""

    orders: list[float | None]
    decay: list[float]
    remarks: list[Remark]

    def refusal(self, faults: FaultsTable) -> str:
        """The first fault that the job has not chosen to overlook."""
        for remark in filter(lambda remark: remark.is_fault, self.remarks):
            if remark.test == "stable" and faults.compare_grids:
                return remark.text
            if remark.test != "stable" and faults.check_order:
                return f"{remark.text} (faults.check_order = false accepts the data as it is)"
        return ""


def diagnose(problem: Problem, chains: Sequence[Chain], reports: Sequence[Report]) -> Diagnosis:
    """The remarks come in the order of cause and effect: a wrong layout spoils all later tests."""
    terms = zip(*(report.profiles for report in reports if any(report.profiles)), strict=True)
    totals = [list(map(Term.total, *each)) for each in terms]
    measured = list(zip(chains, totals, strict=False))
    verdicts = _judge(problem, measured)
    remarks = [*_layout(problem, reports), *_level(problem, measured)]
    remarks = remarks or _remarks(problem, [findings for _, findings in verdicts])
    highest = 4 if problem.solver.returns == "value" else 2  # Interpolation is of second order.
    decay = [_decay(order, bool(findings), highest) for order, findings in verdicts]
    return Diagnosis([order and round(order, 2) for order, _ in verdicts], decay, remarks)


def _judge(problem: Problem, measured: Measured) -> list[tuple[float | None, dict[int, Finding]]]:
    """For each axis, the lowest order of any field, and each field's finding."""
    count = len(measured[0][1][0]) if measured else 1
    by_field = [_judge_field(problem, measured, field) for field in range(count)]
    return [
        (
            min((order for order, _ in judgements if order), default=None),
            {field: found for field, (_, found) in enumerate(judgements) if found},
        )
        for judgements in zip(*by_field, strict=True)
    ]


def _judge_field(problem: Problem, measured: Measured, field: int) -> list[Judgement]:
    chains = [(chain, [values[field] for values in grids]) for chain, grids in measured]
    if problem.solver.returns == "grid":
        return judge_profiles([Profiles(problem.axes, *own) for own in chains], len(problem.axes))
    return [
        judge_values([(chain, np.array(grids)) for chain, grids in chains if chain.axis == axis])
        for axis in range(len(problem.axes))
    ]


def _decay(order: float | None, is_doubtful: bool, highest: int) -> float:
    """In steps of a half, so that the estimate does not follow the observed order's scatter."""
    if order is None:
        return 1 if is_doubtful else 2
    return min(round(2 * order) / 2, highest)


def _layout(problem: Problem, reports: Sequence[Report]) -> Iterator[Remark]:
    if terms := [report.layout for report in reports if report.layout]:
        solver, dimension = problem.solver, len(problem.axes)
        stored = stored_order(solver, dimension, dimension + len(reports[0].tail))
        if order := better_order(Term.total(*terms), dimension, stored):
            text = "the grids agree only if their values are stored in another order"
            yield Remark("axes", f"{text}: {to_store(solver, dimension, order)}")


def _level(problem: Problem, measured: Measured) -> Iterator[Remark]:
    """An exact value is a short number, or else differs from grid to grid in its rounding."""
    values = {m: v for chain, grids in measured for m, v in zip(chain.levels, grids, strict=True)}
    if problem.solver.returns == "value" and len(values) >= 3:
        first, *others = values.values()
        is_computed = any(float(f"{number:.10g}") != number for number in first.flat)
        if is_computed and all(np.array_equal(first, other) for other in others):
            text = "every grid gives the same value to the last bit; take the sizes from the grid"
            yield Remark("shape", f"the solver ignores the level: {text}")


def _remarks(problem: Problem, by_axis: Sequence[Mapping[int, Finding]]) -> list[Remark]:
    remarks, fits = [], {}
    for axis, findings in enumerate(by_axis):
        for field, found in findings.items():
            names = problem.solver.fields
            where = axis_name(axis)
            where += f" in the field {names[field]}" if field < len(names) else ""
            if found.fit:
                fits[axis] = found, where
                continue
            text = _TEXTS[found.kind].format(axis=where, level=found.level, size=found.size)
            test = _TESTS.get(found.kind, "converges")
            remarks.append(Remark(test, text, found.kind != "unsettled"))
    remarks += [_points(problem.axes, fits)] if fits else []
    return sorted(remarks, key=lambda remark: (not remark.is_fault, remark.test == "converges"))


def _points(axes: Axes, fits: Mapping[int, tuple[Finding, str]]) -> Remark:
    words = [fits[i][0].fit if i in fits else axis.points for i, axis in enumerate(axes)]
    where = " and ".join(where for _, where in fits.values())
    text = (
        f"along {where} the data converges at first order as grid.points places it, and at least "
        f"at second with the points elsewhere: write {points_setting(words)}"
    )
    if all(found.kind == "shifted" for found, _ in fits.values()):
        return Remark("points", f"{text}, unless the solver upwinds or its data has jumps", False)
    return Remark("points", text)
