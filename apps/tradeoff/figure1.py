"""Draws Figure 1 of Yan et al.: the optimal load for K = 10, with the loads of real runs on it.

Usage: python figure1.py [--out figure1.png] [QUORUM:STORAGE ...]
"""

import argparse
import math
import tempfile
from pathlib import Path

from matplotlib.figure import Figure

import gridquorum as gq

NODES = 10
STORAGES = {10: [1, 2, 4, 7], 9: [2, 3], 8: [3, 5], 7: [4, 6], 6: [5], 5: [6, 8], 4: [7], 2: [9]}
POINTS = [f"{quorum}:{storage}" for quorum in STORAGES for storage in STORAGES[quorum]]


def measure(quorum, storage):
    """The load of a run on ten processes, with one file in each batch."""
    with tempfile.TemporaryDirectory() as folder:
        for number in range(math.comb(NODES, storage)):
            Path(folder, f"{number}.in").touch()
        table = {"use": str(Path(__file__).resolve().with_name("noise.py")), "inputs": "*.in"}
        table |= {"nodes": NODES, "quorum": quorum, "storage": storage, "outputs": quorum}
        job = gq.Job(mapreduce=table | {"shuffle": "coded"}, folder=folder)
        return gq.run(job, Path(folder, "result.h5")).summary["shuffle_load"]


def draw(measured, path):
    figure = Figure(figsize=(6.4, 4.2), layout="constrained")
    axes = figure.subplots()
    for quorum in range(NODES, 0, -1):
        storages = range(NODES - quorum + 1, NODES + 1)
        loads = [float(gq.optimal_load(NODES, quorum, storage)) for storage in storages]
        axes.plot(storages, loads, ".-", linewidth=1, markersize=3, label=f"Q = {quorum}")
    storages = [storage for _, storage in measured]
    axes.plot(storages, list(measured.values()), "ko", fillstyle="none", label="measured")
    axes.set(xlabel="storage r", ylabel="communication load L", title=f"K = {NODES}")
    axes.legend(ncols=2)
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", default="figure1.png")
    parser.add_argument("points", nargs="*", default=POINTS)
    options = parser.parse_args()
    measured = {}
    for quorum, storage in (map(int, point.split(":")) for point in options.points):
        load = measured[quorum, storage] = measure(quorum, storage)
        optimum = gq.optimal_load(NODES, quorum, storage)
        print(f"Q = {quorum}, r = {storage}: measured {load:.6f}, optimum {optimum}", flush=True)
        assert load == float(optimum)
    draw(measured, options.out)


if __name__ == "__main__":
    main()
