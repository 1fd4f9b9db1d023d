"""The reducers' peak memory, summed, against the grids and the sparse grid.

Usage: python benchmarks/reducer_memory.py. It needs 6 GiB. The grids' size leaves out halos.
"""

import tempfile
import time
from contextlib import suppress
from math import prod
from pathlib import Path

from commands import finish, members, start
from timing import print_table

import gridquorum as gq

CASES = [
    ([9] * 2, [15] * 2, 1),
    ([9] * 2, [15] * 2, 4),
    ([4] * 4, [9] * 4, 2),
    ([3] * 6, [6] * 6, 2),
]


def peak_bytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return 1024 * int(status.partition("VmHWM:")[2].split()[0])


def measure(folder, low, high, reducers):
    tables = {
        "grid": {"min_level": low, "max_level": high},
        "solver": {"use": "advection", "options.end_time": 0},
        "pool": {"cohorts": 1, "ranks": 2, "reducers": reducers},
        "faults": {"journal": "off"},
    }
    run, peaks = start(folder, tables), {}
    while run.poll() is None:
        for reducer in members(run, "reducer"):
            with suppress(OSError, IndexError):
                peaks[reducer.pid] = peak_bytes(reducer)
        time.sleep(0.02)
    result = gq.load(finish(run)["output"])
    grids = 8 * sum(prod(2**own for own in level) for level in result.timings)
    return grids, result.sparse.surpluses.nbytes, sum(peaks.values())


def row(folder, idle, low, high, reducers):
    grids, sparse, peak = measure(folder, low, high, reducers)
    sizes = (f"{size / 2**20:.0f}" for size in (grids, sparse, peak))
    ratios = (f"{(used - sparse) / grids:.2f}" for used in (peak, peak - reducers * idle))
    return [f"{len(low)}D {low[0]}..{high[0]}", reducers, *sizes, *ratios]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        *_, idle = measure(folder, [2, 2], [4, 4], 1)
        rows = [row(folder, idle, *case) for case in CASES]
    header = ["Scheme", "Reducers", "Grids, MiB", "Sparse grid", "Peak", "(Peak - sparse) / grids"]
    print_table([*header, f"Without {idle / 2**20:.0f} MiB a process"], rows)
