"""A whole advection run against the paper's prototype, on all cores.

Usage: python benchmarks/whole_run.py [END_TIME]. The time is proportional to END_TIME.
"""

import json
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from commands import timed, under_mpiexec
from timing import print_table

import gridquorum as gq
from gridquorum.solvers import advection

LOW, HIGH = 5, 13


def main(end_time):
    cores = len(os.sched_getaffinity(0))
    tables = {
        "grid": {"min_level": [LOW, LOW], "max_level": [HIGH, HIGH]},
        "solver": {"use": "advection", "options.end_time": end_time},
    }
    with tempfile.TemporaryDirectory() as folder:
        timed(folder, tables | {"solver": {"use": "advection", "options.end_time": 1e-3}})
        ours, summary = timed(folder, tables)
        began, out = time.perf_counter(), Path(folder, "prototype.npy")
        script = Path(__file__).with_name("prototype.py")
        their_solves = json.loads(under_mpiexec(cores, script, LOW, HIGH, end_time, out))
        theirs = time.perf_counter() - began
        result = gq.load(summary["output"])
        np.testing.assert_allclose(result.sparse.surpluses, np.load(out), rtol=0, atol=1e-9)
    shapes = ([2**own for own in level] for level in result.timings)
    work = sum(advection.cost(s, ((0, 1), (0, 1)), {"end_time": end_time}) for s in shapes) / 1e9
    solves = sum(result.timings.values())
    rows = [
        ["The whole command, s", ours, theirs, theirs / ours],
        [
            "Solves, ns per point and step",
            solves / work,
            their_solves / work,
            their_solves / solves,
        ],
    ]
    header = ["Work", "gridquorum", "Prototype", "Ratio"]
    print_table(header, [[name, *(f"{x:.2f}" for x in figures)] for name, *figures in rows])


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 0.5)
