"""Tables with a line for each point. Their coordinates, if any, say where each value belongs."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gridquorum.errors import InputError
from gridquorum.job.solver import Grid
from gridquorum.job.tables import show
from gridquorum.solvers.command.header import Extent
from gridquorum.solvers.command.layout import Axis, axis_name, parse_axis

__all__ = ["Columns"]

# As a part of a cell: enough for the digits that are printed, and too little for half a cell.
_COORDINATE_TOLERANCE = 0.2
_TIME_TOLERANCE = 1e-5


@dataclass(frozen=True)
class Columns:
    """Each role is a grid axis, a field's name, "value", "time" or "skip"."""

    roles: tuple[Axis, ...]

    @classmethod
    def parse(cls, names: Sequence[str], dimension: int, fields: Sequence[str]) -> "Columns":
        """Raise an `InputError` unless the names give the values, and all coordinates or none."""
        roles = tuple(name if name in fields else parse_axis(name, dimension) for name in names)
        rest = [role for role in roles if role not in ("value", "time", "skip")]
        values = () if "value" in roles else fields or ["value"]
        choices = (list(values), [*range(dimension), *values])
        if names and sorted(rest, key=str) not in [sorted(each, key=str) for each in choices]:
            raise InputError(
                f'solver.columns: found {show(names)}; write "value" or each of solver.fields, '
                'all the axes or none of them, and "time" or "skip" for any other column'
            )
        return cls(roles)

    @property
    def has_coordinates(self) -> bool:
        return 0 in self.roles

    @property
    def unread(self) -> tuple[int, ...]:
        """The columns that need not hold numbers."""
        return tuple(at for at, role in enumerate(self.roles) if role == "skip")

    @property
    def apart(self) -> set[str]:
        """Which of the times and the fields it tells apart."""
        has = {"time": "time" in self.roles, "field": self.roles and "value" not in self.roles}
        return {name for name in has if has[name]}

    def lines(self, table: NDArray[Any], time: float | None) -> NDArray[Any]:
        """The lines of one time."""
        if table.size and table.shape[1] != len(self.roles):
            raise ValueError(
                f"not all its lines have {len(self.roles)} columns, as in solver.columns"
            )
        table = table.reshape(-1, len(self.roles))
        if "time" not in self.roles or time is None or not table.size:
            return table
        times = table[:, self.roles.index("time")]
        if not (chosen := np.isclose(times, time, _TIME_TOLERANCE, 0)).any():
            raise ValueError(
                f"it has no line of the time {time}, but of {show(np.unique(times).tolist())}"
            )
        return table[chosen]

    def values(self, lines: NDArray[Any], field: str | None) -> NDArray[Any]:
        """The columns of one field, or else of all."""
        return lines[:, [role in ("value", field) for role in self.roles]]

    def place(
        self, lines: NDArray[Any], values: NDArray[Any], grid: Grid
    ) -> tuple[NDArray[Any], Extent]:
        """The values as a block in the grid's order, with the columns as its last axis."""
        axes = range(len(grid.shape))
        indices = np.array([_indices(lines[:, self.roles.index(a)], grid, a) for a in axes])
        starts = indices.min(axis=1, initial=max(grid.shape))
        counts = np.maximum(indices.max(axis=1, initial=-1) + 1 - starts, 0).tolist()
        places = (
            np.ravel_multi_index(tuple(indices - starts[:, None]), counts) if len(lines) else []
        )
        if not np.array_equal(np.sort(places), np.arange(prod(counts))):
            raise ValueError(f"its {len(lines)} lines do not give each point of a box once")
        block = values[np.argsort(places)].reshape(*counts, values.shape[1])
        return block, Extent(dict(enumerate(starts.tolist())), dict(enumerate(counts)))


def _indices(coordinates: NDArray[Any], grid: Grid, axis: int) -> NDArray[Any]:
    points = grid.axes[axis]
    exact = (coordinates - points[0]) / grid.spacing[axis]
    nearest = np.rint(exact).clip(0, len(points) - 1)
    if (is_off := ~(np.abs(exact - nearest) <= _COORDINATE_TOLERANCE)).any():
        raise ValueError(
            f"it has a line at {axis_name(axis)} = {coordinates[is_off][0]:g}, but the grid has "
            f"{len(points)} points from {points[0]:g} to {points[-1]:g}; "
            "check grid.points, grid.box and solver.columns"
        )
    indices: NDArray[Any] = nearest.astype(np.intp)
    return indices
