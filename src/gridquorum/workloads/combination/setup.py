"""What each process needs to know of a combination job."""

from pathlib import Path

from gridquorum.grids.axes import Level
from gridquorum.job.schema import GridTable, SolverTable
from gridquorum.runtime.folder import Folder
from gridquorum.workloads.occasion import Occasion

__all__ = ["Setup", "grid_folder"]


class Setup(Occasion, frozen=True, kw_only=True):
    """`timings` are those of an earlier result, if the job names one."""

    grid: GridTable
    solver: SolverTable
    coarse_first: bool
    timings: dict[Level, float]


def grid_folder(output: Path | str, level: Level) -> Path:
    """It lies among the logs, which a resumed run keeps and a new one clears."""
    return Folder(Path(f"{output}.run")).logs / f"grid-{'x'.join(map(str, level))}"
