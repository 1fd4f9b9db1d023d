"""The periodic problem u - lap u = f by finite differences, with a solution that hardly varies
along any axis but the first."""

from functools import reduce

import numpy as np

STRENGTHS = 2, 1e-2, 1e-3, 1e-4


def exact(*coordinates):
    terms = (a * np.sin(2 * np.pi * x) for a, x in zip(STRENGTHS, coordinates, strict=False))
    return np.exp(sum(terms))


def solve(grid, task):
    coordinates = np.meshgrid(*grid.axes, indexing="ij", sparse=True)
    curvature = sum(
        (2 * np.pi) ** 2 * a * (a * np.cos(2 * np.pi * x) ** 2 - np.sin(2 * np.pi * x))
        for a, x in zip(STRENGTHS, coordinates, strict=False)
    )
    rates = [(2 * n * np.sin(np.pi * np.arange(n) / n)) ** 2 for n in grid.shape]
    source = np.fft.fftn(exact(*coordinates) * (1 - curvature))
    return np.fft.ifftn(source / (1 + reduce(np.add.outer, rates))).real
