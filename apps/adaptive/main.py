"""Compares a regular scheme with one that grows until it is as accurate."""

import tempfile
from pathlib import Path

import numpy as np
from screened import exact

import gridquorum as gq

HERE = Path(__file__).resolve().parent
WHERE = np.random.default_rng(0).random((20_000, 4))


def run(name, **changes):
    """The true mean error, and the points of all the grids that were solved."""
    tables = gq.Job.from_file(HERE / "job.toml").tables() | changes
    with tempfile.TemporaryDirectory() as folder:
        job = gq.Job(folder=HERE, **{key: table for key, table in tables.items() if table})
        result = gq.run(job, Path(folder, "result.h5"))
        error = np.abs(result(WHERE) - exact(*WHERE.T)).mean()
    points = sum(2 ** sum(level) for level in result.timings)
    print(f"{name}: {len(result.timings)} grids of {points:,} points, a mean error of {error:.1e}")
    return error, points


grid = {"min_level": [4, 2, 2, 2], "max_level": [10, 8, 8, 8], "points": "periodic"}
regular_error, regular_points = run("regular", grid=grid, adapt=None)
error, points = run("adaptive", adapt={"tolerance": regular_error})
print(f"the adaptive scheme takes {points / regular_points:.1%} of the work")
assert error <= regular_error and points <= regular_points / 4
