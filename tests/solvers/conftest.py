"""What the solvers' tests share."""

import subprocess

import numpy as np
import pytest

from gridquorum import Job
from gridquorum.job.solver import Grid, Task
from gridquorum.solvers.command import Program


@pytest.fixture
def periodic_grid():
    """Make a periodic grid of any shape."""

    def make(shape, box=None):
        box = box or ((0.0, 1.0),) * len(shape)
        axes = [np.linspace(*ends, n, endpoint=False) for ends, n in zip(box, shape, strict=True)]
        return Grid(tuple(n.bit_length() - 1 for n in shape), tuple(axes), box)

    return make


def program_of(folder, dimension, keys):
    grid = {"min_level": [1] * dimension, "max_level": 2, "points": "periodic"}
    job = Job(folder=folder, grid=grid, solver=keys)
    return job.solver, Program(job.solver, folder, dimension)


@pytest.fixture
def check(tmp_path, periodic_grid):
    """Check the keys of a 2D job in `tmp_path`."""

    def check(ranks=1, **keys):
        program_of(tmp_path, 2, keys)[1].check(periodic_grid((4, 4)), ranks)

    return check


class Cohort:
    """All the ranks, with a job's folder that they share."""

    def __init__(self, comm, folder, make_grid):
        self.comm, self.folder, self._make_grid = comm, folder, make_grid
        self.tries = folder / "grid"
        self.once(folder.mkdir)

    def once(self, action):
        if self.comm.rank == 0:
            action()
        self.comm.Barrier()

    def script(self, text, name="solver"):
        def write():
            (self.folder / name).write_text(text if text[:2] == "#!" else f"#!/bin/sh\n{text}")
            (self.folder / name).chmod(0o755)

        self.once(write)

    def compile(self, compiler, source, name):
        self.once(lambda: subprocess.check_call([compiler, source, "-o", name], cwd=self.folder))

    def solve(self, shape, times_over=1, **keys):
        """The answer, put together from all ranks' blocks, which stay in `blocks`."""
        grid = self._make_grid(shape)
        solver, program = program_of(self.folder, len(shape), keys)
        program.check(grid, self.comm.size)
        for _ in range(times_over):
            named = {"times": solver.times, "fields": solver.fields, "folder": self.tries}
            program.solve(grid, task := Task(self.comm, solver.options, **named))
        self.blocks = self.comm.allgather(task.blocks)
        return self.join(shape if solver.returns == "grid" else ())

    def join(self, shape):
        blocks = [block for own in self.blocks for block in own]
        whole = np.full(shape + blocks[0].values.shape[len(shape) :], np.nan, complex)
        for block in blocks:
            ends = zip(block.offset, block.values.shape, strict=False)
            whole[tuple(slice(start, start + size) for start, size in ends)] = block.values
        return whole

    def read(self, write, shape, **keys):
        """Solve with a program that copies the files that `write` has put in a folder."""
        made = self.folder / "made"
        self.once(lambda: (made.mkdir(exist_ok=True), write(made)))
        return self.solve(shape, command="cp -r {job}/made/. .", launcher="", **keys)


@pytest.fixture
def cohort(mpi_tmp_path, periodic_grid):
    from mpi4py import MPI

    return Cohort(MPI.COMM_WORLD, mpi_tmp_path / "it's {nx} $a:b", periodic_grid)
