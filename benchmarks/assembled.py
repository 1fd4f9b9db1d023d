"""The advection solver's peer: PETSc's own RK4 on an assembled matrix, on one rank.

It takes the built-in solver's options, initial condition and steps. Name it in a job file as
`use = "assembled.py:solve"`.
"""

from math import prod

import numpy as np
import petsc4py

from gridquorum.solvers.advection.initial import initial_values
from gridquorum.solvers.advection.options import parse_options
from gridquorum.solvers.advection.steps import count_steps, difference_weights


def solve(grid, task):
    """Solve one grid on the cohort's first rank."""
    petsc4py.init(["assembled", "-no_signal_handler"], comm=task.comm)
    from petsc4py import PETSc

    if task.comm.rank > 0:
        return
    options = parse_options(task.options, len(grid.shape))
    values = np.array(initial_values(options.initial, grid.axes, grid.box), float, order="C")
    if steps := count_steps(grid.shape, grid.box, options):
        csr = difference_csr(grid.shape, difference_weights(grid.shape, grid.box, options.velocity))
        matrix = PETSc.Mat().createAIJ(values.size, csr=csr, comm=PETSc.COMM_SELF)
        solution = PETSc.Vec().createWithArray(values, comm=PETSc.COMM_SELF)
        ts = PETSc.TS().create(PETSc.COMM_SELF)
        ts.setType("rk")
        ts.setRKType("4")
        ts.setRHSFunction(lambda ts, time, u, rate: matrix.mult(u, rate))
        ts.setMonitor(lambda ts, step, time, u: task.progress(step / steps))
        ts.setTimeStep(options.end_time / steps)
        ts.setMaxSteps(steps)
        ts.setExactFinalTime(PETSc.TS.ExactFinalTime.STEPOVER)
        ts.solve(solution)
        for petsc_object in (ts, solution, matrix):
            petsc_object.destroy()
    task.emit(values, [0] * values.ndim)


def difference_csr(shape, weights):
    """The operator's row starts, columns and entries. It stores no zeros."""
    index = np.arange(prod(shape), dtype=np.int32).reshape(shape)
    terms = [(axis, side) for axis, weight in enumerate(weights) if weight for side in (-1, 1)]
    columns = np.empty((index.size, len(terms)), np.int32)
    for term, (axis, side) in enumerate(terms):
        columns[:, term] = np.roll(index, -side, axis).ravel()
    entries = np.array([side * weights[axis] for axis, side in terms])
    starts = np.arange(index.size + 1, dtype=np.int32) * len(terms)
    return starts, columns.ravel(), np.tile(entries, index.size)
