"""A finished run, as the user sees it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike, NDArray

from gridquorum.errors import InputError
from gridquorum.grids.axes import make_axes
from gridquorum.results.file import read_header, read_parts
from gridquorum.results.outputs import Outputs

if TYPE_CHECKING:
    from gridquorum.grids.sparse import SparseGrid

__all__ = ["Result"]


class Result:
    """A result file. The values are read when they are first used."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().absolute()
        self._header = read_header(self.path)
        self.summary: dict[str, Any] = self._header.summary | {"output": str(self.path)}
        """The object that `--json` prints."""
        self.job = self._header.job
        """The job's tables, with their defaults."""
        self.coefficients = self._header.formula
        """The formula that was used."""
        self.timings = self._header.timings
        """The seconds that each grid's solve took."""

    def __repr__(self) -> str:
        status, lost = self.summary["status"], len(self.summary["lost"])
        size = (
            f"{len(self.coefficients)} grids"
            if "grid" in self.job
            else f"{len(self.outputs)} outputs"
        )
        return f"<Result {self.path}: {status}, {size}, {lost} lost>"

    @cached_property
    def outputs(self) -> Outputs:
        """A MapReduce job's outputs in order, each an array or bytes."""
        if "mapreduce" not in self.job:
            raise InputError(f"{self.path} holds a sparse grid, and no outputs of a MapReduce job")
        return Outputs(self.path, self._header)

    @cached_property
    def sparse(self) -> SparseGrid:
        """The combined solution."""
        from gridquorum.grids.parts import Part, assemble

        if not (grid := self.job.get("grid")):
            raise InputError(f"{self.path} is of a MapReduce job, and has no grid: use .outputs")
        axes = make_axes(len(grid["min_level"]), grid["points"], grid["box"], grid["base"])
        parts = [Part(*arrays) for arrays in read_parts(self.path, self._header)]
        return assemble(axes, tuple(grid["min_level"]), parts)

    def __call__(self, points: ArrayLike) -> NDArray[Any]:
        """The values at (n, d) points, in the shape (n, *fields)."""
        return self.sparse(points)

    def to_grid(self, level: Sequence[int]) -> NDArray[Any]:
        """The values on the full grid of any level, in the job's own point convention."""
        return self.sparse.to_grid(level)
