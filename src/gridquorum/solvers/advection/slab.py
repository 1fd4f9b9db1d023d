"""One rank's planes of a grid, and the kernel bound to them. It needs neither PETSc nor MPI."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from gridquorum.solvers.advection.kernel import sweep
from gridquorum.solvers.advection.layout import Layout
from gridquorum.solvers.advection.schedule import Schedule, rate_schedule, rk4_schedule

__all__ = ["RateSlab", "Rk4Slab", "Slab"]

_CACHE_LINE = 64


class Slab:
    """`planes` planes between two halos of `halo` planes each. With no halo it is periodic.

    `weights` multiply the differences along the grid's axes. `owned` is a view of the planes, and
    `padded` of the planes with their halos, which the caller fills.
    """

    _plan: Callable[..., Schedule]

    def __init__(self, layout: Layout, weights: Sequence[float], planes: int, halo: int) -> None:
        size = layout.plane_size
        schedule = self._plan(planes + 2 * halo, size, periodic=not halo)
        self._memory = _aligned_zeros(schedule.size)
        self.padded = self._memory[: (planes + 2 * halo) * size]
        self.owned = self.padded[halo * size : (halo + planes) * size]
        weights = [*weights, 0.0]
        across, *between, along = layout.order
        moving = [axis for axis in between if weights[axis]]
        self._arguments = (
            schedule.runs,
            layout.neighbours(moving, schedule.chunk),
            tuple(weights[axis] for axis in (across, along, *moving)),
            tuple(range(layout.lanes)),
            layout.plane_shape[-1],
        )


class Rk4Slab(Slab):
    """A slab that takes RK4 steps in place. Its weights include the time step."""

    _plan = staticmethod(rk4_schedule)

    def advance(self, steps: int) -> None:
        """Take `steps` steps, each of which uses up `STAGES` planes of both halos."""
        sweep(self._memory, *self._arguments, steps)


class RateSlab(Slab):
    """A slab that gives du/dt to another method. Its halo is one plane or none."""

    _plan = staticmethod(rate_schedule)

    def rate(self) -> NDArray[np.float64]:
        """du/dt on the owned planes, valid until the next call."""
        sweep(self._memory, *self._arguments, 1)
        return self._memory[-self.owned.size :]


def _aligned_zeros(size: int) -> NDArray[np.float64]:
    # A vector that straddles two cache lines costs two loads.
    spare = np.zeros(size + _CACHE_LINE // 8)
    start = -spare.ctypes.data % _CACHE_LINE // 8
    return spare[start : start + size]
