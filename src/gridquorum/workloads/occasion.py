"""What all workloads share: the facts of a launch, and how a job is made ready for one."""

import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import msgspec

from gridquorum.job.schema import FaultsTable, PoolTable
from gridquorum.runtime.messages import TaskId

__all__ = ["Occasion", "Preparation", "Resources"]


class Occasion(msgspec.Struct, frozen=True, kw_only=True):
    """`run` identifies the run in its result, and `started` is its `time.time()`."""

    pool: PoolTable
    faults: FaultsTable
    folder: str
    output: str
    overwrite: bool
    run: str
    identity: dict[str, str]
    started: float
    summary: dict[str, Any]
    """What the result's summary says of the launch."""

    def enter(self) -> None:
        """Make the job's folder the working one, since the user's paths are relative to it."""
        os.chdir(self.folder)

    def final_summary(self, summary: dict[str, Any]) -> dict[str, Any]:
        """The summary of a result that is written now."""
        seconds = round(time.time() - self.started, 3)
        return {**summary, "output": self.output, **self.summary, "seconds": seconds}

    def publish(self, draft: Path) -> None:
        """Give a whole draft the result's name."""
        from gridquorum.results.publishing import publish

        publish(draft, Path(self.output), self.run, self.overwrite)


class Resources(msgspec.Struct, frozen=True):
    """The run's hosts, and the bytes of memory on all of them."""

    hosts: int
    memory: int
    output: Path | None = None
    """The result file, which with its folder is the run's own."""


class Preparation(Protocol):
    """A job that has passed its workload's checks. Making one may raise an `InputError`."""

    workload: str
    """The `module:class` that each process makes from the encoded `setup`."""
    tasks: Sequence[TaskId]
    pool: PoolTable
    identity: dict[str, str]
    notices: Sequence[str]
    """What to tell the user at the start."""

    def setup(self, occasion: Occasion) -> Occasion:
        """The occasion, with all else that the processes need to know."""

    def detail(self, notice: str, output: Path) -> str:
        """What the run's folder can add to a notice of a loss."""
        return ""
