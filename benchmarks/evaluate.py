"""Time the evaluation of a sparse grid at 100,000 points against Tasmanian, on the same values."""

import importlib
import os
import sys
from pathlib import Path

import numpy as np
from timing import best_seconds, print_table

from gridquorum.grids.axes import Axis
from gridquorum.grids.scheme import Scheme
from gridquorum.grids.sparse import combine

POINTS = 100_000
CASES = [(2, 12), (4, 8), (3, 10), (6, 6), (10, 4)]


def import_tasmanian():
    try:
        config = importlib.import_module("TasmanianConfig")
    except ImportError:
        sys.exit(f"This benchmark needs Tasmanian: {sys.executable} -m pip install Tasmanian")
    # Built in a conda environment, Tasmanian looks for its libraries under ~/.local.
    for name, path in vars(config).items():
        if name.startswith("__path_lib") and not Path(path).exists():
            setattr(config, name, str(Path(sys.prefix, "lib", Path(path).name)))
    return importlib.import_module("Tasmanian")


def function(*coordinates):
    """Zero on the boundary of [-1, 1]^d, and different along each axis."""
    value = 1.0
    for axis, x in enumerate(coordinates):
        value = value * (1 - x * x) * np.exp(x / (axis + 1))
    return value


def ours(dimension, level):
    axis = Axis("interior", box=(-1, 1))
    formula = Scheme(min_level=(1,) * dimension, max_level=(level,) * dimension).coefficients()
    arrays = {grid: function(*np.ix_(*map(axis.coordinates, grid))) for grid in formula}
    return combine(arrays, formula, "interior", box=[axis.box] * dimension)


def theirs(dimension, level):
    grid = import_tasmanian().makeLocalPolynomialGrid(dimension, 1, level - 1, 1, "localp-zero")
    grid.loadNeededValues(function(*grid.getNeededPoints().T)[:, None])
    return grid


def on_one_core(work):
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        work()
    finally:
        os.sched_setaffinity(0, cores)


def measure(dimension, level):
    sparse, peer = ours(dimension, level), theirs(dimension, level)
    points = np.random.default_rng().uniform(-1, 1, (POINTS, dimension))
    np.testing.assert_equal(len(sparse.surpluses), peer.getNumPoints())
    np.testing.assert_allclose(sparse(points), peer.evaluateBatch(points)[:, 0], atol=1e-12)
    seconds = best_seconds(
        lambda: peer.evaluateBatch(points),
        lambda: on_one_core(lambda: sparse(points)),
        lambda: sparse(points),
        repeats=3,
    )
    times = [f"{1e3 * each:.0f}" for each in seconds]
    ratios = [f"{seconds[0] / each:.1f}" for each in seconds[1:]]
    return [f"{dimension}D level {level}", len(sparse.surpluses), *times, *ratios]


if __name__ == "__main__":
    cores = f"{len(os.sched_getaffinity(0))} cores"
    times = ["Tasmanian, ms", "1 core, ms", f"{cores}, ms"]
    header = ["Grid", "Points", *times, "Speed-up, 1 core", f"Speed-up, {cores}"]
    print_table(header, [measure(*case) for case in CASES])
