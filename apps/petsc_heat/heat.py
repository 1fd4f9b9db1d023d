"""u_t = u_xx + u_yy on the unit square with u = 0 on its boundary, by PETSc on any ranks."""

import numpy as np
from petsc4py import PETSc


def solve(grid, task):
    da = PETSc.DMDA().create(sizes=grid.shape, stencil_width=1, comm=task.comm)
    matrix, u = laplacian(da, grid.spacing), da.createGlobalVec()
    x, y = (axis[start:stop] for axis, (start, stop) in zip(grid.axes, da.getRanges(), strict=True))
    da.getVecArray(u)[:, :] = np.outer(np.sin(np.pi * x), np.sin(2 * np.pi * y))
    ts, snapshots = crank_nicolson(matrix), []
    for time in task.times:
        ts.setTimeStep(task.options["dt"])
        ts.setMaxTime(time)
        ts.solve(u)
        snapshots.append(u.copy())
    task.emit_vec(snapshots)
    for thing in (*snapshots, ts, u, matrix, da):
        thing.destroy()


def laplacian(da, spacing):
    """The five-point stencil."""
    matrix, row, column = da.createMat(), PETSc.Mat.Stencil(), PETSc.Mat.Stencil()
    wx, wy = (1 / h**2 for h in spacing)
    weights = {(0, 0): -2 * (wx + wy), (-1, 0): wx, (1, 0): wx, (0, -1): wy, (0, 1): wy}
    (i0, j0), counts = da.getCorners()
    nx, ny = da.getSizes()
    for i, j in np.ndindex(counts):
        row.index = (i0 + i, j0 + j)
        for (di, dj), weight in weights.items():
            column.index = (i0 + i + di, j0 + j + dj)
            if 0 <= column.i < nx and 0 <= column.j < ny:
                matrix.setValueStencil(row, column, weight)
    matrix.assemble()
    return matrix


def crank_nicolson(matrix):
    ts = PETSc.TS().create(matrix.comm)
    ts.setProblemType(ts.ProblemType.LINEAR)
    ts.setType(ts.Type.CN)
    ts.setRHSFunction(PETSc.TS.computeRHSFunctionLinear)
    ts.setRHSJacobian(PETSc.TS.computeRHSJacobianConstant, matrix)
    ts.setExactFinalTime(ts.ExactFinalTime.MATCHSTEP)
    ts.getKSP().setTolerances(rtol=1e-10)
    return ts
