"""Makes each role's side of a combination job. A process imports only what its role needs."""

import os
from pathlib import Path

import msgspec

from gridquorum.runtime.workload import Mapper, Plan, Reduction
from gridquorum.workloads.combination.problem import Problem
from gridquorum.workloads.combination.setup import Setup

__all__ = ["Combination"]


class Combination:
    """The workload, in a process of the run. The user's paths are relative to the job's folder."""

    def __init__(self, setup: bytes) -> None:
        self._setup = msgspec.msgpack.decode(setup, type=Setup)
        self._problem = Problem(self._setup.grid, self._setup.solver)
        os.chdir(self._setup.folder)

    def plan(self) -> Plan:
        from gridquorum.workloads.combination.plan import GridPlan

        return GridPlan(self._problem, self._setup)

    def mapper(self, reducers: int) -> Mapper:
        from gridquorum.workloads.combination.mapper import GridMapper

        return GridMapper(self._problem, self._setup, reducers)

    def reduction(self, slot: int, reducers: int) -> Reduction:
        from gridquorum.workloads.combination.reduction import GridReduction

        return GridReduction(self._problem, self._setup, slot, reducers)

    def publish(self, draft: Path) -> None:
        from gridquorum.results.publishing import publish

        publish(draft, Path(self._setup.output), self._setup.run, self._setup.overwrite)
