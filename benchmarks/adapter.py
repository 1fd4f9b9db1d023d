"""What the adapter adds to a program that runs for a second. The target is at most 5%.

Usage: python benchmarks/adapter.py, or the same under mpiexec for a cohort of several ranks.

The program sleeps, and then copies a file of 512 x 512 values into place. Alone it is started by
`subprocess.run`. The first solve, which loads the format's library once for all, is not counted.
"""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
from mpi4py import MPI
from timing import best_seconds, print_table

import gridquorum as gq
from gridquorum.solvers.command import Program
from gridquorum.solvers.command.cohort import together
from gridquorum.solvers.command.formats import FORMATS, Encoding

LEVEL = 9
PROGRAM = '#!/bin/sh\nsleep 1\ncp "$1" "$2"\n'


def prepare(folder, name):
    (folder / "program").write_text(PROGRAM)
    (folder / "program").chmod(0o755)
    values = np.random.default_rng(0).random((2**LEVEL,) * 2)
    FORMATS[name].write(folder / "made", values, Encoding())


def measure(comm, folder, name):
    together(comm, lambda: comm.rank == 0 and prepare(folder, name))
    keys = {"command": "./program made {out}", "inputs": ["made"], "launcher": ""}
    job = gq.Job(
        folder=folder,
        grid={"min_level": [LEVEL] * 2, "max_level": LEVEL, "points": "periodic"},
        solver=keys | {"format": name, "axes": ["y", "x"]},
    )
    grid = gq.Grid((LEVEL,) * 2, (np.arange(2**LEVEL) / 2**LEVEL,) * 2, ((0, 1),) * 2)
    program = Program(job.solver, folder, 2)

    def alone():
        words = ["./program", "made", "copy"]
        together(comm, lambda: comm.rank or subprocess.run(words, cwd=folder, check=True))

    def adapted():
        program.solve(grid, gq.Task(comm, {}, folder=folder / name))

    adapted()
    bare, whole = best_seconds(alone, adapted, repeats=3)
    return [name, f"{bare:.3f}", f"{whole:.3f}", f"{whole / bare - 1:.1%}"]


def main(comm):
    with tempfile.TemporaryDirectory() as own:
        folder = Path(comm.bcast(own))
        rows = [measure(comm, folder, name) for name in FORMATS]
    if comm.rank == 0:
        print_table(["Format", "Alone, s", "Through the adapter, s", "Added"], rows)


if __name__ == "__main__":
    main(MPI.COMM_WORLD)
