"""Makes each role's side of a MapReduce job. A process imports only what its role needs."""

from pathlib import Path

import msgspec

from gridquorum.runtime.course import Course
from gridquorum.runtime.crew import Crew
from gridquorum.runtime.journal import Survey
from gridquorum.runtime.workload import Mapper
from gridquorum.workloads.mapreduce.setup import Setup

__all__ = ["MapReduce"]


class MapReduce:
    """The workload, in a process of the run. It has no reducers: the nodes reduce."""

    def __init__(self, setup: bytes) -> None:
        self._setup = msgspec.msgpack.decode(setup, type=Setup)
        self._setup.enter()

    def course(self, crew: Crew, stored: Survey) -> Course:
        from gridquorum.workloads.mapreduce.course import Quorum

        return Quorum(self._setup, crew, stored)

    def mapper(self, slot: int, reducers: int) -> Mapper:
        from gridquorum.workloads.mapreduce.functions import UsersFunctions
        from gridquorum.workloads.mapreduce.node import Node
        from gridquorum.workloads.mapreduce.sorting import Sort

        setup = self._setup
        return Node(setup, slot, Sort(setup) if setup.sorting else UsersFunctions(setup, slot))

    def publish(self, draft: Path) -> None:
        self._setup.publish(draft)
