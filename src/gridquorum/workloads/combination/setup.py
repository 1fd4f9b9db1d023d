"""What each process needs to know of a combination job."""

from typing import Any

import msgspec

from gridquorum.grids.axes import Level
from gridquorum.job.schema import FaultsTable, GridTable, PoolTable, SolverTable

__all__ = ["Setup"]


class Setup(msgspec.Struct, frozen=True, kw_only=True):
    """`run` identifies the run in its result, and `started` is its `time.time()`."""

    grid: GridTable
    solver: SolverTable
    pool: PoolTable
    faults: FaultsTable
    folder: str
    output: str
    overwrite: bool
    run: str
    identity: dict[str, str]
    started: float
    coarse_first: bool
    timings: dict[Level, float]
    summary: dict[str, Any]
    """What the result's summary says of the launch."""
