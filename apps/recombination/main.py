"""Compares a long advection with and without recombination against the exact solution."""

import tempfile
from pathlib import Path

import numpy as np

import gridquorum as gq

tables = gq.Job.from_file(Path(__file__).with_name("job.toml")).tables()
wave = np.sin(2 * np.pi * np.arange(256) / 256)
errors = []
for intervals in (1, tables["solver"]["intervals"]):
    tables["solver"]["intervals"] = intervals
    with tempfile.TemporaryDirectory() as folder:
        result = gq.run(gq.Job(**tables), Path(folder, "result.h5"))
        errors.append(np.abs(result.to_grid((8, 8)) - np.outer(wave, wave)).mean())
    print(f"{intervals} intervals: a mean error of {errors[-1]:.1e}")
assert errors[1] < errors[0] / 10
