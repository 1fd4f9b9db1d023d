"""The last argument of `map_file(path, task)` and `reduce_output(index, values, task)`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mpi4py import MPI

__all__ = ["NodeTask"]


@dataclass(frozen=True)
class NodeTask:
    """One call's view of a MapReduce job. `index` is the number of its file, or of its output."""

    node: int
    index: int
    outputs: int
    inputs: tuple[Path, ...] = field(repr=False)
    options: Mapping[str, Any]
    comm: MPI.Intracomm | None = None
    on_progress: Callable[[float], None] = field(default=lambda fraction: None, repr=False)

    def progress(self, fraction: float) -> None:
        """Say how much of the call is done, from 0 to 1."""
        self.on_progress(float(fraction))
