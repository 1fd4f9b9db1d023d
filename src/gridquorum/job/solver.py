"""The two arguments of a solver: `solve(grid, task)`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from mpi4py import MPI

__all__ = ["Block", "Grid", "Task"]


@dataclass(frozen=True)
class Grid:
    """One component grid. `axes` holds the coordinates of its points along each axis."""

    level: tuple[int, ...]
    axes: tuple[NDArray[np.float64], ...] = field(repr=False)
    box: tuple[tuple[float, float], ...]

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of points along each axis."""
        return tuple(len(axis) for axis in self.axes)


@dataclass(frozen=True)
class Block:
    """A box of a grid's values, and the index of its first point."""

    values: NDArray[Any]
    offset: tuple[int, ...]


@dataclass(frozen=True)
class Task:
    """One rank's view of the solve of one grid."""

    comm: MPI.Intracomm
    options: Mapping[str, Any]
    on_progress: Callable[[float], None] = field(default=lambda fraction: None, repr=False)
    blocks: list[Block] = field(default_factory=list, repr=False)

    def progress(self, fraction: float) -> None:
        """Say how much of the solve is done, from 0 to 1."""
        self.on_progress(float(fraction))

    def emit(self, block: ArrayLike, offset: Sequence[int]) -> None:
        """Hand over a copy of this rank's part of the solution, whose first point is `offset`.

        A rank may emit any number of blocks. Together, the ranks cover each point once.
        """
        self.blocks.append(Block(np.array(block, order="C"), tuple(map(int, offset))))
