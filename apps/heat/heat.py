"""The heat equation u_t = u_xx + u_yy on the unit square, with u = 0 on the boundary."""

import numpy as np


def solve(grid, task):
    x, y = np.meshgrid(*grid.axes, indexing="ij")
    u = np.pad(np.sin(np.pi * x) * np.sin(np.pi * y), 1)
    hx, hy = (1 / (points + 1) for points in grid.shape)
    steps = task.options["steps"]
    dt = task.options["end_time"] / steps
    for step in range(steps):
        u_xx = np.diff(u[:, 1:-1], 2, axis=0) / hx**2
        u_yy = np.diff(u[1:-1, :], 2, axis=1) / hy**2
        u[1:-1, 1:-1] += dt * (u_xx + u_yy)
        task.progress(step / steps)
    return u[1:-1, 1:-1]
