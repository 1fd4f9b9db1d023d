"""Diffusion between insulated walls with py-pde, whose values lie at the centres of the cells."""

import numpy as np
import pde


def solve(grid, task):
    mesh = pde.CartesianGrid(grid.box, grid.shape)
    x, y = np.meshgrid(*mesh.axes_coords, indexing="ij")
    state = pde.ScalarField(mesh, np.cos(np.pi * x) * np.cos(np.pi * y) + np.cos(2 * np.pi * x))
    storage = pde.MemoryStorage()
    Diffusion(task.options["diffusivity"]).solve(
        state,
        t_range=task.times[-1],
        dt=task.options["dt"],
        solver="runge-kutta",
        adaptive=False,
        backend="numpy",
        tracker=storage.tracker(list(task.times)),
    )
    return np.stack(storage.data, axis=-1)


class Diffusion(pde.PDEBase):
    def __init__(self, diffusivity):
        super().__init__()
        self.diffusivity = diffusivity

    def evolution_rate(self, state, t=0):
        return self.diffusivity * state.laplace({"derivative": 0})
