"""Reads one rank's share of a program's output."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gridquorum.job.solver import Block, Grid, SolveError, Task
from gridquorum.solvers.command.formats import Stored
from gridquorum.solvers.command.header import Extent
from gridquorum.solvers.command.layout import Axis
from gridquorum.solvers.command.output import Output
from gridquorum.solvers.command.placeholders import fill

__all__ = ["Reader"]


@dataclass(frozen=True)
class Reader:
    """`values` are the placeholders of this grid, and `folder` is where the program has run."""

    output: Output
    grid: Grid
    task: Task
    folder: Path
    values: Mapping[str, Any]

    def read(self) -> dict[int, Block]:
        """This rank's blocks, by the place of each among all. Raises a `SolveError`."""
        rank, size = self.task.comm.rank, self.task.comm.size
        if self.output.is_per_rank:
            return {n: self._join({"rank": n}) for n in self._file_numbers()[rank::size]}
        return {rank: self._join({})} if rank == 0 or self._is_sliced else {}

    @property
    def _is_sliced(self) -> bool:
        output = self.output
        return bool(output.dimension and output.format.has_slices and not output.is_per_rank)

    def _choices(self, name: str) -> list[dict[str, Any]]:
        listed = getattr(self.task, f"{name}s") if name in self.output.apart else ()
        return [{name: item, f"{name}_index": index} for index, item in enumerate(listed)]

    def _path(self, which: Mapping[str, Any]) -> Path:
        return self.folder / fill(self.output.name, {**self.values, **which}, "solver.output")

    def _file_numbers(self) -> list[int]:
        """A program may count from 1, have more ranks than the cohort, or some with no file."""
        first = {k: v for name in self.output.apart for k, v in self._choices(name)[0].items()}
        found = []
        for number in count():
            if self._path(first | {"rank": number}).exists():
                found.append(number)
            elif number >= self.task.comm.size:
                break
        return found or [0]

    def _join(self, which: dict[str, Any]) -> Block:
        """Stack the times, and within each the fields, that are stored apart."""
        dimension = self.output.dimension
        places = {"time": dimension, "field": dimension + ("time" in self.output.layout.axes)}
        for name, axis in places.items():
            if name in self.output.apart and name not in which:
                parts = [self._join(which | choice) for choice in self._choices(name)]
                if len({(part.offset, part.values.shape) for part in parts}) > 1:
                    raise SolveError(f"the output's {name}s differ in shape or place")
                return Block(np.stack([part.values for part in parts], axis), parts[0].offset)
        return self._read_file(which)

    def _read_file(self, which: dict[str, Any]) -> Block:
        path, encoding = self._path(which), self.output.encoding
        if isinstance(dataset := encoding.dataset, str):
            dataset = fill(dataset, {**self.values, **which}, "solver.dataset")
        if not path.is_file():
            raise SolveError(f"the program exited with status 0, but wrote no {path}")
        try:
            with self.output.format.read(path, replace(encoding, dataset=dataset)) as stored:
                return self._cut(*self._shaped(stored, which))
        except (OSError, ValueError, EOFError) as error:
            raise SolveError(f"{path} cannot be used: {error}") from None

    def _shaped(self, stored: Stored, which: dict[str, Any]) -> tuple[Any, Extent]:
        """The file's values with the axes of the layout, and where they lie."""
        layout, columns = self.output.layout, self.output.columns
        values, extent = stored.values, self.output.header.read(stored.header, self.grid)
        if columns.roles:
            lines = columns.lines(values, which.get("time"))
            values = columns.values(lines, which.get("field"))
            if columns.has_coordinates:
                values, extent = columns.place(lines, values, self.grid)
                is_single = values.shape[-1] == 1 and "field" not in layout.axes
                return values[..., 0] if is_single else values, extent
            values = values.reshape(-1)
        lengths = self._lengths(extent)
        if not self.output.has_shape:
            return layout.unflatten(values, lengths), extent
        layout.check_shape(values.shape, lengths)
        layout.check_names(stored.names)
        return values, extent

    def _lengths(self, extent: Extent) -> dict[Axis, int]:
        """The lengths that the file's axes must have."""
        cut = {*self.output.split, *extent.starts}
        lengths: dict[Axis, int] = {a: n for a, n in enumerate(self.grid.shape) if a not in cut}
        lengths.update(extent.counts.items())
        for name, listed in (("time", self.task.times), ("field", self.task.fields)):
            if listed:
                lengths[name] = len(listed)
        return lengths

    def _cut(self, values: Any, extent: Extent) -> Block:
        """Read this rank's slice, which along the slowest grid axis is the least scattered."""
        layout, comm = self.output.layout, self.task.comm
        offset = [extent.starts.get(axis, 0) for axis in range(self.output.dimension)]
        index: list[slice] = []
        if self._is_sliced:
            at = layout.axes.index(axis := layout.grid_axes[0])
            start, stop = (values.shape[at] * n // comm.size for n in (comm.rank, comm.rank + 1))
            index = [*[slice(None)] * at, slice(start, stop)]
            offset[axis] += start
        return Block(layout.arrange(_numbers(values[(*index, ...)])), tuple(offset))


def _numbers(values: Any) -> NDArray[Any]:
    if np.ma.is_masked(values):
        raise ValueError("some of its values were never written, or are marked as missing")
    if (array := np.asarray(values)).dtype.kind not in "biufc":
        raise ValueError(f"its values are of the type {array.dtype}, which are no numbers")
    return array
