"""Advection per point and step over all grids of whole schemes, set-up included, on one rank.

The peer is PETSc's TS with an assembled matrix. Run `mpiexec -n 1 python benchmarks/advection.py`,
with dimensions as arguments to time only those.
"""

import sys

import assembled
import numpy as np
from mpi4py import MPI
from timing import best_seconds, print_table

from gridquorum.grids.scheme import Scheme
from gridquorum.job.solver import Grid, Task
from gridquorum.solvers import advection

# The dimension, and the least and greatest level of every axis.
SCHEMES = [(2, 4, 12), (2, 2, 13), (3, 3, 9), (4, 3, 7), (5, 2, 7), (6, 2, 6)]


def periodic_grid(level):
    axes = tuple(np.arange(2**part) / 2**part for part in level)
    return Grid(level, axes, ((0.0, 1.0),) * len(level))


def solution(solve, grid):
    task = Task(MPI.COMM_SELF, {})
    solve(grid, task)
    return task.blocks[0].values


def seconds(grid):
    """Ours and the peer's. The better of two runs leaves the loading of the kernel out."""
    ours, peer = [], []
    best = best_seconds(
        lambda: ours.append(solution(advection.solve, grid)),
        lambda: peer.append(solution(assembled.solve, grid)),
        repeats=2,
    )
    np.testing.assert_allclose(ours[0], peer[0], rtol=0, atol=1e-10)
    return best


def measure(dimension, low, high):
    levels = Scheme([low] * dimension, [high] * dimension).grids
    grids = [periodic_grid(level) for level in levels]
    work = sum(advection.cost(grid.shape, grid.box, {}) for grid in grids)
    ours, peer = np.sum([seconds(grid) for grid in grids], axis=0) / work * 1e9
    name = f"{dimension}D, levels {low} to {high}"
    return name, len(grids), f"{ours:.2f}", f"{peer:.1f}", f"{peer / ours:.1f}x"


if __name__ == "__main__":
    header = ["Scheme", "Grids", "gridquorum, ns", "Assembled TS, ns", "Speed-up (target 10x)"]
    chosen = [scheme for scheme in SCHEMES if not sys.argv[1:] or str(scheme[0]) in sys.argv[1:]]
    print_table(header, [measure(*scheme) for scheme in chosen])
