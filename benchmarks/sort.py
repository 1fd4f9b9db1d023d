"""The whole `sort` command, against a plain mpi4py `Alltoallv` and NumPy sort of the same files.

Usage: python benchmarks/sort.py [RECORDS]
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np

NODES = 4
RECORD = np.dtype([("key", "S10"), ("rest", "V90")])


def plain(folder, is_durable):
    """Each rank reads a file, parts it by the first key byte, and sorts and writes its range."""
    from mpi4py import MPI

    comm = MPI.COMM_WORLD
    rows = np.fromfile(Path(folder, f"{comm.rank}.records"), "V100")
    owners = rows.view(np.uint8)[::100] // (256 // comm.size)
    rows = rows.take(owners.argsort(kind="stable"))
    sent = np.bincount(owners, minlength=comm.size) * 100
    taken = np.array(comm.alltoall(sent.tolist()))
    own = np.empty(taken.sum() // 100, "V100")
    comm.Alltoallv([rows.view(np.uint8), sent], [own.view(np.uint8), taken])
    del rows
    with Path(folder, f"{comm.rank}.sorted").open("wb") as file:
        own.take(np.ascontiguousarray(own.view(RECORD)["key"]).argsort()).tofile(file)
        if is_durable:
            os.fsync(file.fileno())


def main(records):
    import time

    from commands import timed, under_mpiexec
    from timing import print_table

    import gridquorum as gq

    def peer(is_durable):
        began = time.perf_counter()
        under_mpiexec(NODES, __file__, "plain", folder, int(is_durable))
        return time.perf_counter() - began

    def ours(**table):
        table = {"use": "sort", "inputs": "*.records", "nodes": NODES, "quorum": NODES} | table
        return timed(folder, {"mapreduce": table})[0]

    contenders = {
        "plain": lambda: peer(False),
        "plain, with fsync": lambda: peer(True),
        "r = 2, coded": lambda: ours(storage=2, shuffle="coded"),
        "r = 2, auto": lambda: ours(storage=2),
        "r = 1": lambda: ours(storage=1),
    }
    with tempfile.TemporaryDirectory() as folder:
        for number in range(NODES):
            data = np.random.default_rng().bytes(records // NODES * 100)
            Path(folder, f"{number}.records").write_bytes(data)
        best = dict.fromkeys(contenders, np.inf)
        # A run is slower if the one before has left it less freed memory, so the order varies.
        for name in np.random.default_rng().permutation(list(contenders) * 5):
            for old in Path(folder).glob("result.h5" if "r =" in name else "*.sorted"):
                old.unlink()
            os.sync()
            best[name] = min(best[name], contenders[name]())
        theirs = b"".join(path.read_bytes() for path in sorted(Path(folder).glob("*.sorted")))
        assert b"".join(gq.load(Path(folder, "result.h5")).outputs) == theirs
    rows = [
        [name, f"{seconds:.2f}", f"{seconds / best['plain']:.2f}"] for name, seconds in best.items()
    ]
    print_table([f"{records:,} records", "seconds", "over plain"], rows)


if __name__ == "__main__":
    if sys.argv[1:2] == ["plain"]:
        plain(sys.argv[2], int(sys.argv[3]))
    else:
        main(int(sys.argv[1]) if sys.argv[1:] else 12_000_000)
