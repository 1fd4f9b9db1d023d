"""The order of a file's axes, and how that becomes the order of an answer's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice, permutations
from math import inf, prod
from operator import mul
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gridquorum.job.tables import show

__all__ = ["OTHER_AXES", "Axis", "Layout", "axis_name", "parse_axis"]

Axis = int | str
"""A grid axis's number, or one of `OTHER_AXES`."""
OTHER_AXES = ("time", "field", "component")

_MOST_ORDERS_TRIED = 5040
_CAUSES = "check that the program takes its size from the command, and grid.points"


def parse_axis(name: str, dimension: int) -> Axis:
    """The number of a grid axis that is named x, y, z or x0, x1, ...; any other name as it is."""
    numbers = {f"x{axis}": axis for axis in range(dimension)}
    numbers |= dict(zip("xyz", range(dimension), strict=False))
    return numbers.get(name.strip().lower(), name.strip().lower())


def axis_name(axis: Axis) -> str:
    """The inverse of `parse_axis`."""
    return axis if isinstance(axis, str) else "xyz"[axis] if axis < 3 else f"x{axis}"


@dataclass(frozen=True)
class Layout:
    """`axes` runs from the slowest in the file to the fastest. Others may follow it unnamed.

    The `lengths` that the methods take leave out those that only the file can tell.
    """

    axes: tuple[Axis, ...]

    @property
    def grid_axes(self) -> list[int]:
        return [axis for axis in self.axes if isinstance(axis, int)]

    def arrange(self, values: NDArray[Any]) -> NDArray[Any]:
        """A view with the grid's axes in order, the times, the fields, and then the rest."""
        return values.transpose(self._order(values.ndim))

    def disarrange(self, values: NDArray[Any]) -> NDArray[Any]:
        """The inverse of `arrange`."""
        return values.transpose(np.argsort(self._order(values.ndim)))

    def check_shape(self, shape: tuple[int, ...], lengths: Mapping[Axis, int]) -> None:
        """Raise a `ValueError` unless a file's own shape fits the grid, and lacks no time.

        Other numbers of times or fields are no accident of one try, so the caller refuses those.
        """
        of_grid: dict[Axis, int] = {axis: n for axis, n in lengths.items() if isinstance(axis, int)}
        times = dict(zip(self.axes, shape, strict=False)).get("time", inf)
        if _fits(self.axes, shape, of_grid) and times >= lengths.get("time", 0):
            return
        orders = islice(permutations(self.axes), _MOST_ORDERS_TRIED)
        better = next((order for order in orders if _fits(order, shape, lengths)), None)
        raise ValueError(
            f"its shape is {shape}, but should be {self._describe(lengths)}; "
            + (f"solver.axes = {_show(better)} would fit" if better else _CAUSES)
        )

    def check_names(self, names: Sequence[str]) -> None:
        """Raise a `ValueError` if the file names the grid's axes itself, and in another order."""
        parsed = [parse_axis(name, len(self.grid_axes)) for name in names]
        own = [axis for axis in parsed if isinstance(axis, int)]
        if set(own) == set(self.grid_axes) and own != self.grid_axes:
            raise ValueError(
                f"it calls its axes {show(names)}, but solver.axes is {_show(self.axes)}"
            )

    def unflatten(self, values: NDArray[Any], lengths: Mapping[Axis, int]) -> NDArray[Any]:
        """Shape the values of a file that states no shape. One length may be left to follow."""
        if not self.axes and values.size:
            return values.reshape(-1 if values.size > 1 else ())
        shape = [lengths.get(axis, -1) for axis in self.axes]
        known = abs(prod(shape))
        if values.size % known if -1 in shape and known else values.size != known:
            raise ValueError(
                f"it has {values.size} values, which do not make {self._describe(lengths)}; "
                f"{_CAUSES}, and solver.dtype"
            )
        shaped = values.reshape(shape if known else [max(length, 0) for length in shape])
        if values.ndim == 2:
            _check_lines(values.shape, shaped.shape)
        return shaped

    def _order(self, ndim: int) -> list[int]:
        places = (*sorted(self.grid_axes), *OTHER_AXES)
        named = sorted(range(len(self.axes)), key=lambda at: places.index(self.axes[at]))
        return [*named, *range(len(self.axes), ndim)]

    def _describe(self, lengths: Mapping[Axis, int]) -> str:
        each = (f"{axis_name(axis)}: {lengths.get(axis, 'any')}" for axis in self.axes)
        return f"({', '.join(each)})"


def _show(axes: Sequence[Axis]) -> str:
    return show(list(map(axis_name, axes)))


def _fits(axes: Sequence[Axis], shape: tuple[int, ...], lengths: Mapping[Axis, int]) -> bool:
    pairs = zip(axes, shape, strict=False)
    return len(axes) <= len(shape) and all(lengths.get(axis, n) == n for axis, n in pairs)


def _check_lines(table: tuple[int, ...], shape: tuple[int, ...]) -> None:
    """A table whose lines are as long as the slowest axes, and not the fastest, is transposed."""
    width = table[1]
    slowest, fastest = accumulate(shape, mul), accumulate(reversed(shape), mul)
    if min(table) > 1 and width in slowest and width not in fastest:
        raise ValueError(
            f"its lines have {width} values, but solver.axes makes its shape {shape}; "
            "name the axis that runs along a line last"
        )
