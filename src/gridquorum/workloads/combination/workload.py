"""Makes each role's side of a combination job. A process imports only what its role needs."""

from pathlib import Path

import msgspec

from gridquorum.runtime.course import Course
from gridquorum.runtime.crew import Crew
from gridquorum.runtime.journal import Survey
from gridquorum.runtime.workload import Mapper, Reduction
from gridquorum.workloads.combination.problem import Problem
from gridquorum.workloads.combination.setup import Setup

__all__ = ["Combination"]


class Combination:
    """The workload, in a process of the run."""

    def __init__(self, setup: bytes) -> None:
        self._setup = msgspec.msgpack.decode(setup, type=Setup)
        self._problem = Problem(self._setup.grid, self._setup.solver, self._setup.adapt)
        self._setup.enter()

    def course(self, crew: Crew, stored: Survey) -> Course:
        problem, setup = self._problem, self._setup
        if setup.adapt:
            from gridquorum.runtime.growing import Growing
            from gridquorum.workloads.combination.adaptation import AdaptivePlan

            return Growing(AdaptivePlan(problem, setup), crew, stored)
        if setup.solver.intervals > 1:
            from gridquorum.runtime.succession import Succession
            from gridquorum.workloads.combination.intervals import IntervalPlan

            return Succession(IntervalPlan(problem, setup).at, setup.solver.intervals, crew, stored)
        from gridquorum.runtime.gathering import Gathering
        from gridquorum.workloads.combination.plan import GridPlan

        return Gathering(GridPlan(problem, setup), crew, stored)

    def mapper(self, slot: int, reducers: int) -> Mapper:
        from gridquorum.workloads.combination.mapper import GridMapper

        return GridMapper(self._problem, self._setup, reducers)

    def reduction(self, slot: int, reducers: int) -> Reduction:
        from gridquorum.workloads.combination.reduction import GridReduction
        from gridquorum.workloads.combination.restriction import IntervalReduction

        kind = IntervalReduction if self._setup.solver.intervals > 1 else GridReduction
        return kind(self._problem, self._setup, slot, reducers)

    def publish(self, draft: Path) -> None:
        self._setup.publish(draft)
