"""The axes of a grid: where the points of each level lie."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from gridquorum.errors import InputError

__all__ = ["Axes", "Axis", "Level", "Points", "make_axes"]

Level = tuple[int, ...]
Points = Literal["periodic", "vertex", "interior"]


@dataclass(frozen=True)
class Axis:
    """One axis of every grid. Level l cuts `box` into `base * 2**l` cells.

    The cells' edges are the *nodes*, numbered from 0 at the low end. A `vertex` axis stores
    them all, a `periodic` one all but the last, and an `interior` one neither end.
    """

    points: Points
    base: int = 1
    box: tuple[float, float] = (0.0, 1.0)

    def __post_init__(self) -> None:
        if self.points not in get_args(Points):
            words = ", ".join(map(repr, get_args(Points)))
            raise InputError(f"points is {self.points!r}: use one of {words}")
        if not isinstance(self.base, Integral) or self.base < 1:
            raise InputError(f"base is {self.base!r}: use a whole number of cells, at least 1")
        object.__setattr__(self, "base", int(self.base))
        object.__setattr__(self, "box", _interval(self.box))

    def cells(self, level: int) -> int:
        """The number of cells."""
        return self.base << int(level)

    def nodes(self, level: int) -> range:
        """The nodes that a grid stores."""
        return range(self.points == "interior", self.cells(level) + (self.points == "vertex"))

    def size(self, level: int) -> int:
        """The number of points."""
        nodes = self.nodes(level)
        return nodes.stop - nodes.start

    def stored(self, level: int, node: int) -> int | None:
        """The stored node that has this node's value, or None on a boundary that is zero."""
        if self.points == "periodic":
            return node % self.cells(level)
        return node if node in self.nodes(level) else None

    def coordinates(self, level: int) -> NDArray[np.float64]:
        """The points, in ascending order."""
        nodes = self.nodes(level)
        return np.linspace(*self.box, self.cells(level) + 1)[nodes.start : nodes.stop]


Axes = tuple[Axis, ...]


def make_axes(
    dimension: int,
    points: str | Sequence[str],
    box: Sequence[Sequence[float]] | None = None,
    base: int | Sequence[int] | None = None,
) -> Axes:
    """Axes from a user's settings. One word of `points`, or one `base`, serves every axis."""
    words = _per_axis("points", points, dimension)
    bases = _per_axis("base", 1 if base is None else base, dimension)
    boxes = _per_axis("box", [(0.0, 1.0)] * dimension if box is None else box, dimension)
    return tuple(map(Axis, words, bases, boxes))


def _per_axis(name: str, setting: Any, dimension: int) -> list[Any]:
    if isinstance(setting, str) or not np.iterable(setting):
        return [setting] * dimension
    entries = list(setting)
    if len(entries) != dimension:
        raise InputError(f"{name} is {setting!r}: give one entry for each of the {dimension} axes")
    return entries


def _interval(box: Any) -> tuple[float, float]:
    try:
        low, high = map(float, box)
    except (TypeError, ValueError):
        low = high = math.nan
    if not 0 < high - low < math.inf:
        raise InputError(f"the box of an axis is {box!r}: use finite (low, high) with low < high")
    return low, high
