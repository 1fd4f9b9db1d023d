"""What each process needs to know of a combination job."""

from gridquorum.grids.axes import Level
from gridquorum.job.schema import GridTable, SolverTable
from gridquorum.workloads.occasion import Occasion

__all__ = ["Setup"]


class Setup(Occasion, frozen=True, kw_only=True):
    """`timings` are those of an earlier result, if the job names one."""

    grid: GridTable
    solver: SolverTable
    coarse_first: bool
    timings: dict[Level, float]
