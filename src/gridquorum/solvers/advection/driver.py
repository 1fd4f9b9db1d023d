"""A solve under PETSc: a DMDA shares the planes out and fills the halos, and a TS steps."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from math import ceil, prod
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from gridquorum.job.solver import Grid, Task
from gridquorum.solvers.advection.initial import initial_values
from gridquorum.solvers.advection.layout import Layout, choose_layout
from gridquorum.solvers.advection.methods import FUSED, Method
from gridquorum.solvers.advection.options import Options
from gridquorum.solvers.advection.schedule import STAGES
from gridquorum.solvers.advection.slab import RateSlab, Rk4Slab, Slab
from gridquorum.solvers.advection.steps import difference_weights

if TYPE_CHECKING:
    from mpi4py import MPI

__all__ = ["integrate"]

# The kernel returns to Python, which reports progress, at least this often in a solve.
_MIN_CALLS = 32
_MAX_POINTS_PER_CALL = 10**8
# TS copies the solution before each of its steps, which costs a fair part of a fused RK4 step.
_CALLS_PER_TS_STEP = 16
# A halo that lasts for several steps saves messages, but its planes are computed twice.
_PLANES_PER_HALO_STEP = 128
_MAX_HALO_STEPS = 16
_PREFIX = "gridquorum_advection_"


def integrate(grid: Grid, task: Task, options: Options, steps: int) -> None:
    """Take `steps` equal steps from the initial condition, and emit this rank's block."""
    petsc = _start_petsc(task.comm)
    ranks = max(1, min(task.comm.size, max(grid.shape) // STAGES))
    with ExitStack() as cleanup:
        comm = task.comm.Split(task.comm.rank < ranks)
        cleanup.callback(comm.Free)
        if task.comm.rank < ranks:
            _Solve(petsc, comm, cleanup, grid, task, options, steps).run()


def _start_petsc(comm: MPI.Intracomm) -> Any:
    if "petsc4py.PETSc" not in sys.modules:
        import petsc4py

        # Left to itself, the import is collective over COMM_WORLD, which holds other cohorts too,
        # and PETSc answers a signal by aborting them all.
        petsc4py.init(["gridquorum", "-no_signal_handler"], comm=comm)
    from petsc4py import PETSc

    return PETSc


@dataclass(frozen=True)
class _Solve:
    """One grid on the ranks that have a share of it."""

    petsc: Any
    comm: MPI.Comm
    cleanup: ExitStack
    grid: Grid
    task: Task
    options: Options
    steps: int

    def run(self) -> None:
        layout = choose_layout(self.grid.shape, shared=self.comm.size > 1)
        dmda = self._dmda(layout)
        ((first, end),) = dmda.getRanges()
        cut = layout.order[0]
        axes = [x[first:end] if axis == cut else x for axis, x in enumerate(self.grid.axes)]
        offset = [first if axis == cut else 0 for axis in range(len(axes))]
        if (values := self._initial(axes, offset)) is None:
            return
        if self.steps:
            method = self._fused if self.options.method.ts_type == FUSED else self._native
            ts, solution = method(dmda, layout, end - first)
            layout.pack(values, solution.array)
            self._solve(ts, solution)
            values = layout.unpack(solution.array_r, len(axes))
        self.task.emit(values.astype(float, copy=False), offset)
        self.task.progress(1)

    def _initial(self, axes: list[NDArray[np.float64]], offset: list[int]) -> NDArray[Any] | None:
        """This rank's values, or None if another rank raised and would never send its halo."""
        values = None
        try:
            if self.task.interval:
                values = self.task.restart(offset, list(map(len, axes)))
            else:
                values = initial_values(self.options.initial, axes, self.grid.box)
        finally:
            failures = self.comm.allreduce(int(values is None))
        return None if failures else values

    def _solve(self, ts: Any, solution: Any) -> None:
        try:
            ts.solve(solution)
        except self.petsc.Error as error:
            # petsc4py wraps what a callback raises, an interrupt or a lost peer included.
            raise (error.__cause__ or error) from None

    def _own(self, petsc_object: Any) -> Any:
        # Destroying is collective, and garbage collection is not.
        self.cleanup.callback(petsc_object.destroy)
        return petsc_object

    def _dmda(self, layout: Layout) -> Any:
        """A DMDA has at most three axes, so it sees only the first, with a plane at each point."""
        planes = (*self.grid.shape, 1)[layout.order[0]]
        dmda = self.petsc.DMDA().create(
            sizes=[planes],
            dof=layout.plane_size,
            boundary_type=["periodic"],
            stencil_width=self._halo(planes),
            comm=self.comm,
        )
        return self._own(dmda)

    def _halo(self, planes: int) -> int:
        if self.comm.size == 1:
            return 0
        if self.options.method.ts_type != FUSED:
            return 1
        steps = planes // self.comm.size // _PLANES_PER_HALO_STEP
        return STAGES * max(1, min(steps, _MAX_HALO_STEPS))

    def _padded(self, slab: Slab) -> Any:
        return self._own(self.petsc.Vec().createWithArray(slab.padded, comm=self.petsc.COMM_SELF))

    def _weights(self) -> list[float]:
        return difference_weights(self.grid.shape, self.grid.box, self.options.velocity)

    def _ts(self, dmda: Any, steps: int) -> Any:
        ts = self._own(self.petsc.TS().create(self.comm))
        ts.setDM(dmda)
        ts.setTimeStep(self.options.end_time / steps)
        # The count ends the run, not the clock, whose rounding could add a sliver of a step.
        ts.setMaxSteps(steps)
        ts.setMaxTime(2 * self.options.end_time)
        ts.setExactFinalTime(self.petsc.TS.ExactFinalTime.STEPOVER)
        return ts

    def _fused(self, dmda: Any, layout: Layout, planes: int) -> tuple[Any, Any]:
        dt, halo = self.options.end_time / self.steps, dmda.getStencilWidth()
        slab = Rk4Slab(layout, [dt * w for w in self._weights()], planes, halo)
        # Both vectors are views of the slab, so only the halos ever move.
        solution = self._own(self.petsc.Vec().createWithArray(slab.owned, comm=self.comm))
        padded, stride = self._padded(slab), self._steps_per_call(halo)

        def advance(starts: range) -> None:
            for start in starts:
                self.task.progress(start / self.steps)
                if halo:
                    dmda.globalToLocal(solution, padded)
                slab.advance(min(stride, self.steps - start))

        context = _FusedStep(advance, range(0, self.steps, stride), dt)
        ts = self._ts(dmda, ceil(len(context.starts) / _CALLS_PER_TS_STEP))
        ts.setType("python")
        ts.setPythonContext(context)
        return ts, solution

    def _steps_per_call(self, halo: int) -> int:
        most = halo // STAGES if halo else _MAX_POINTS_PER_CALL // prod(self.grid.shape)
        return max(1, min(most, self.steps // _MIN_CALLS))

    def _native(self, dmda: Any, layout: Layout, planes: int) -> tuple[Any, Any]:
        slab = RateSlab(layout, self._weights(), planes, dmda.getStencilWidth())
        padded = self._padded(slab)

        def right_hand_side(ts: Any, time: float, values: Any, rate: Any) -> None:
            dmda.globalToLocal(values, padded)
            rate.array[:] = slab.rate()

        ts = self._ts(dmda, self.steps)
        ts.setRHSFunction(right_hand_side)
        ts.setMonitor(lambda ts, step, time, values: self.task.progress(step / self.steps))
        self._set_method(ts, self.options.method)
        return ts, self._own(dmda.createGlobalVec())

    def _set_method(self, ts: Any, method: Method) -> None:
        ts.setType(method.ts_type)
        if method.rk_type:
            ts.setRKType(method.rk_type)
        # petsc4py reaches the step size control through the options database alone.
        self.petsc.Options(_PREFIX)["ts_adapt_type"] = "none"
        ts.setOptionsPrefix(_PREFIX)
        ts.setFromOptions()


@dataclass(frozen=True)
class _FusedStep:
    """The context of a TS of type python. `starts` are the RK4 steps that begin a kernel call."""

    advance: Callable[[range], None]
    starts: range
    dt: float

    def step(self, ts: Any) -> None:
        first = ts.getStepNumber() * _CALLS_PER_TS_STEP
        batch = self.starts[first : first + _CALLS_PER_TS_STEP]
        self.advance(batch)
        ts.setTime(min(batch.stop, self.starts.stop) * self.dt)
