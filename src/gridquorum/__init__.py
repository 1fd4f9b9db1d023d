"""A job is done when enough tasks have answered. Importing this starts no MPI."""

import importlib
from typing import TYPE_CHECKING, Any

from gridquorum.errors import GridquorumError, InputError, NoFormulaError, RunError

if TYPE_CHECKING:
    from gridquorum.api.checking import check
    from gridquorum.api.checking_report import CheckReport
    from gridquorum.api.running import load, run
    from gridquorum.coding.load import optimal_load
    from gridquorum.grids.formula import coefficients
    from gridquorum.grids.hierarchy import dehierarchize, hierarchize
    from gridquorum.grids.scheme import Scheme
    from gridquorum.grids.sparse import SparseGrid, combine
    from gridquorum.job.job import Job
    from gridquorum.job.mapreduce_task import NodeTask
    from gridquorum.job.solver import Grid, Task
    from gridquorum.results.result import Result

__all__ = [
    "CheckReport",
    "Grid",
    "GridquorumError",
    "InputError",
    "Job",
    "NoFormulaError",
    "NodeTask",
    "Result",
    "RunError",
    "Scheme",
    "SparseGrid",
    "Task",
    "check",
    "coefficients",
    "combine",
    "dehierarchize",
    "hierarchize",
    "load",
    "optimal_load",
    "run",
]

# Every rank imports this package, and must not pay for the libraries of the other roles.
_HOMES = {
    "api.checking": ("check",),
    "api.checking_report": ("CheckReport",),
    "api.running": ("load", "run"),
    "coding.load": ("optimal_load",),
    "grids.formula": ("coefficients",),
    "grids.hierarchy": ("dehierarchize", "hierarchize"),
    "grids.scheme": ("Scheme",),
    "grids.sparse": ("SparseGrid", "combine"),
    "job.job": ("Job",),
    "job.mapreduce_task": ("NodeTask",),
    "job.solver": ("Grid", "Task"),
    "results.result": ("Result",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
