"""The lowest energies of two coupled oscillators: eigenvalues of -Laplace + x^2 + y^2 + c x y."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import eigsh


def solve(grid, task):
    x, y = (own.ravel() for own in np.meshgrid(*grid.axes, indexing="ij"))
    along_x, along_y = (
        sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(n, n)) / h**2
        for n, h in zip(grid.shape, grid.spacing, strict=True)
    )
    potential = sparse.diags_array(x**2 + y**2 + task.options["coupling"] * x * y)
    matrix = sparse.kronsum(along_y, along_x) + potential
    return np.sort(eigsh(matrix.tocsc(), k=2, sigma=0, rng=0, return_eigenvectors=False))
