"""Makes each role's side of a combination job. A process imports only what its role needs."""

from collections.abc import Mapping
from pathlib import Path

import msgspec

from gridquorum.runtime.course import Course
from gridquorum.runtime.crew import Crew
from gridquorum.runtime.messages import Stored, TaskId
from gridquorum.runtime.workload import Mapper, Reduction
from gridquorum.workloads.combination.problem import Problem
from gridquorum.workloads.combination.setup import Setup

__all__ = ["Combination"]


class Combination:
    """The workload, in a process of the run."""

    def __init__(self, setup: bytes) -> None:
        self._setup = msgspec.msgpack.decode(setup, type=Setup)
        self._problem = Problem(self._setup.grid, self._setup.solver)
        self._setup.enter()

    def course(self, crew: Crew, stored: Mapping[TaskId, Stored]) -> Course:
        from gridquorum.runtime.gathering import Gathering
        from gridquorum.workloads.combination.plan import GridPlan

        return Gathering(GridPlan(self._problem, self._setup), crew, stored)

    def mapper(self, slot: int, reducers: int) -> Mapper:
        from gridquorum.workloads.combination.mapper import GridMapper

        return GridMapper(self._problem, self._setup, reducers)

    def reduction(self, slot: int, reducers: int) -> Reduction:
        from gridquorum.workloads.combination.reduction import GridReduction

        return GridReduction(self._problem, self._setup, slot, reducers)

    def publish(self, draft: Path) -> None:
        self._setup.publish(draft)
