"""The whole numbers with which a file begins: the grid's size, and where its block lies."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from gridquorum.errors import InputError
from gridquorum.job.solver import Grid
from gridquorum.solvers.command.layout import axis_name

__all__ = ["Extent", "Header"]

_SIZES, _STARTS, _ENDS = ("points", "cells"), ("first", "offset"), ("last", "count")
_ENTRY = re.compile(rf"({'|'.join(_SIZES + _STARTS + _ENDS)})(?:\[(\d+)\])?")
_SHORT = {"nx": "points[0]", "ny": "points[1]", "nz": "points[2]"}


@dataclass(frozen=True)
class Extent:
    """What a file says of its block: the index of its first point, and its points, by axis."""

    starts: dict[int, int]
    counts: dict[int, int]


@dataclass(frozen=True)
class Header:
    """Each entry is a number's meaning, and its axis."""

    entries: tuple[tuple[str, int], ...]

    @classmethod
    def parse(cls, names: Sequence[str], dimension: int) -> "Header":
        """A name without an axis stands for one number for each."""
        entries: list[tuple[str, int]] = []
        for name in names:
            match = _ENTRY.fullmatch(_SHORT.get(name, name))
            if name == "skip":
                entries.append((name, 0))
            elif match and int(match[2] or 0) < dimension:
                axes = [int(match[2])] if match[2] else range(dimension)
                entries += [(match[1], axis) for axis in axes]
            else:
                known = ", ".join((*_SIZES, *_STARTS, *_ENDS))
                mend = f"write skip, or one of {known}, for all axes or as in first[0]"
                raise InputError(f'solver.header: found "{name}"; {mend}')
        header = cls(tuple(entries))
        if not header.axes("last") <= header.started:
            raise InputError("solver.header: a last needs a first or an offset of the same axis")
        return header

    @property
    def started(self) -> set[int]:
        """The axes on which it says where the block begins."""
        return self.axes(*_STARTS)

    @property
    def counted(self) -> set[int]:
        """The axes on which it says how long the block is."""
        return self.axes(*_ENDS)

    def axes(self, *meanings: str) -> set[int]:
        """The axes that have an entry of one of these kinds."""
        return {axis for meaning, axis in self.entries if meaning in meanings}

    def of_whole(self, grid: Grid) -> tuple[int, ...]:
        """The numbers of a file that holds the whole grid."""
        fixed = {"first": 1, "offset": 0, "skip": 0}
        return tuple(
            fixed.get(kind, (grid.cells if kind == "cells" else grid.shape)[axis])
            for kind, axis in self.entries
        )

    def read(self, numbers: Sequence[int], grid: Grid) -> Extent:
        """`first` and `last` count from 1, as in Fortran, and `offset` from 0."""
        if len(numbers) < len(self.entries):
            raise ValueError(f"its header has {len(numbers)} of {len(self.entries)} numbers")
        said = dict(zip(self.entries, numbers, strict=True))
        _check_sizes(said, grid)
        starts = {a: n - (kind == "first") for (kind, a), n in said.items() if kind in _STARTS}
        counts = {
            axis: max(n - starts[axis] if kind == "last" else n, 0)
            for (kind, axis), n in said.items()
            if kind in _ENDS
        }
        return Extent(starts, counts)


def _check_sizes(said: dict[tuple[str, int], int], grid: Grid) -> None:
    for kind, sizes in zip(_SIZES, (grid.shape, grid.cells), strict=True):
        for axis, size in enumerate(sizes):
            if (found := said.get((kind, axis), size)) != size:
                name = axis_name(axis)
                raise ValueError(f"its header gives {name} {found} {kind}, but the grid has {size}")
