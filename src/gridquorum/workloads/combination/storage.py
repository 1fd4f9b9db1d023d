"""How a solver lays out its values, and how the user would say that it is otherwise."""

import re
from collections.abc import Sequence

from gridquorum.grids.axes import Axes
from gridquorum.grids.convergence_layout import Order
from gridquorum.job.schema import SolverTable
from gridquorum.job.tables import show

__all__ = ["axis_name", "points_setting", "shape_advice", "stored_order", "to_store"]

# An axis's points, less its cells.
_EXTRA_POINTS = {"periodic": 0, "cell": 0, "vertex": 1, "interior": -1}


def axis_name(index: int) -> str:
    """A grid axis, as the job file calls it."""
    return "xyz"[index] if index < 3 else f"x{index}"


def points_setting(words: Sequence[str]) -> str:
    """The line of a job file that gives each axis its convention."""
    return f"points = {show(words[0] if len(set(words)) == 1 else words)}"


def stored_order(solver: SolverTable, dimension: int, ndim: int) -> Order:
    """The order in which the axes of an answer that has `ndim` of them were read."""
    names = _names(solver, dimension, ndim)
    aliases = {f"x{axis}": axis_name(axis) for axis in range(dimension)}
    stated = [aliases.get(name.strip().lower(), name.strip().lower()) for name in solver.axes or ()]
    order = [names.index(name) for name in dict.fromkeys(stated) if name in names]
    return (*order, *(axis for axis in range(ndim) if axis not in order))


def to_store(solver: SolverTable, dimension: int, order: Order) -> str:
    """What the user must do if the values are stored in `order`."""
    names = _names(solver, dimension, len(order))
    listed = [names[axis] for axis in order]
    if not solver.command:
        return (
            f"their axes are {show(listed)}, the slowest first; "
            f"reshape them so, and transpose that array to {show(names)}"
        )
    # Times and fields that have files of their own are no axes of a file.
    stated = {name.strip().lower() for name in solver.axes or names}
    return f"write axes = {show([n for n in listed if n in stated or n in names[:dimension]])}"


def shape_advice(error: str, axes: Axes) -> str:
    """What would mend an error that names a shape first, and the shape of the grid last."""
    groups = re.findall(r"\(((?:(?:\w+: )?\d+,? ?)+)\)", error.partition(" shape ")[2])
    shapes = [tuple(map(int, re.findall(r"\b\d+", group)))[: len(axes)] for group in groups]
    if len(shapes) < 2 or {len(shapes[0]), len(shapes[-1])} != {len(axes)}:
        return ""
    found, wanted = shapes[0], shapes[-1]
    if found == wanted or sorted(found) == sorted(wanted):
        return "" if found == wanted or "axes" in error else "the array is transposed"
    fitting = []
    for axis, has, needs in zip(axes, found, wanted, strict=True):
        extra = _EXTRA_POINTS[axis.points] + has - needs
        words = [word for word, own in _EXTRA_POINTS.items() if own == extra]
        fitting.append([axis.points] if has == needs else words)
    if not all(fitting):
        return "the shape does not follow the level: take the sizes from the grid"
    settings = dict.fromkeys(points_setting([own[end] for own in fitting]) for end in (0, -1))
    return f"{' or '.join(settings)} would fit"


def _names(solver: SolverTable, dimension: int, ndim: int) -> list[str]:
    named = ["time"] * bool(solver.times) + ["field"]
    return [*map(axis_name, range(dimension)), *named, *["component"] * ndim][:ndim]
