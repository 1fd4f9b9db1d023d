"""An interval of a whole run whose solver only hands its restart back, against the bare costs.

Those are one copy of all grids, and sending them from one rank to another and back by mpi4py.
Usage: python benchmarks/recombination.py
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

SCHEMES = [((6, 6), 15), ((3, 3, 3, 3), 8)]
FEW, MANY = 8, 40


def solve(grid, task):
    return task.restart() if task.interval else np.ones(grid.shape)


def there_and_back(sizes):
    from mpi4py import MPI
    from timing import best_seconds

    comm, arrays = MPI.COMM_WORLD, [np.ones(size) for size in sizes]

    def transfer():
        for sender in (0, 1):
            for array in arrays:
                (comm.Send if comm.rank == sender else comm.Recv)(array, 1 - comm.rank)
        comm.Barrier()

    (seconds,) = best_seconds(transfer)
    if comm.rank == 0:
        print(seconds)


def row(least, most, journal):
    from commands import timed, under_mpiexec
    from timing import best_seconds

    import gridquorum as gq

    def whole(intervals):
        solver = {"use": f"{Path(__file__).resolve()}:solve", "intervals": intervals}
        grid = {"min_level": least, "max_level": most, "points": "periodic"}
        with tempfile.TemporaryDirectory() as folder:
            tables = {"grid": grid, "solver": solver, "faults": {"journal": journal}}
            return timed(folder, tables)[0]

    sizes = [2 ** sum(level) for level in gq.Scheme(least, (most,) * len(least)).grids]
    arrays = [(np.ones(size), np.ones(size)) for size in sizes]
    (copy,) = best_seconds(lambda: [np.copyto(*pair) for pair in arrays])
    transfer = float(under_mpiexec(2, __file__, *sizes))
    few, many = (min(whole(count) for _ in range(2)) for count in (FEW, MANY))
    step = (many - few) / (MANY - FEW)
    times = (f"{1000 * seconds:.0f}" for seconds in (step, copy, transfer))
    name = f"{len(least)}D, {len(sizes)} grids, {8 * sum(sizes) / 1e6:.0f} MB"
    return [name, journal, *times, f"{(step - transfer) / copy:.1f}"]


if __name__ == "__main__":
    if sys.argv[1:]:
        there_and_back(list(map(int, sys.argv[1:])))
    else:
        from timing import print_table

        header = ["Scheme", "journal", "interval, ms", "copy", "transfer", "copies beyond it"]
        print_table(header, [row(*one, journal) for one in SCHEMES for journal in ("keep", "off")])
