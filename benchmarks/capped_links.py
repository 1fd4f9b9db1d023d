"""A shuffle of 72 MB between six hosts with capped links, against one coded `Bcast` at a time.

It needs root and iproute2. Usage: python benchmarks/capped_links.py
"""

import json
import subprocess
import sys
import tempfile
from itertools import combinations
from pathlib import Path

import numpy as np

NODES, STORAGE, FILES, VALUE = 6, 3, 20, 600_000
CLUSTER = Path(__file__).resolve().parent.parent / "tests" / "testbed" / "cluster"


def map_file(path, task):
    return np.random.default_rng(task.index).integers(0, 256, (task.outputs, VALUE), np.uint8)


def reduce_output(index, values, task):
    return np.bitwise_xor.reduce(values, axis=None)


def broadcasts():
    """Coded-TeraSort's way: a communicator for each group, and one sender at a time."""
    from mpi4py import MPI

    world, packet = MPI.COMM_WORLD, np.ones(VALUE // STORAGE, np.uint8)
    groups = list(combinations(range(NODES), STORAGE + 1))
    comms = [world.Split(0 if world.rank in group else MPI.UNDEFINED) for group in groups]
    world.Barrier()
    began = MPI.Wtime()
    for sender in range(NODES):
        for group, comm in zip(groups, comms, strict=True):
            if comm and sender in group:
                comm.Bcast(packet, group.index(sender))
        world.Barrier()
    if world.rank == 0:
        print(json.dumps({"shuffle_seconds": MPI.Wtime() - began}))


def on_cluster(shape, slots, *command, folder):
    programs = Path(sys.executable).parent
    hosts = ",".join(f"h{host}:{slots if host == 0 else 1}" for host in range(NODES))
    mpiexec = [
        programs / "mpiexec",
        "--allow-run-as-root",
        "--with-ft",
        "ulfm",
        "--bind-to",
        "none",
    ]
    mpiexec += ["--mca", "mpi_yield_when_idle", "1", "--host", hosts, "-n", NODES - 1 + slots]
    whole = [CLUSTER, "--hosts", NODES, "--shape", shape, "--", "timeout", "-k", 5, 200, *mpiexec]
    words = [*map(str, [*whole, *command])]
    ended = subprocess.run(words, cwd=folder, capture_output=True, check=True)
    return json.loads(ended.stdout)["shuffle_seconds"]


def ours(shape, shuffle, folder):
    from commands import GRIDQUORUM, write_job

    table = {"use": str(Path(__file__).resolve()), "inputs": "*.in", "shuffle": shuffle}
    table |= {"nodes": NODES, "quorum": NODES, "outputs": NODES, "storage": STORAGE}
    write_job(folder, {"mapreduce": table})
    command = GRIDQUORUM, "run", "job.toml", "--json", "--overwrite"
    return on_cluster(shape, 3, *command, folder=folder)


def main():
    from timing import print_table

    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for number in range(FILES):
            Path(folder, f"{number}.in").touch()
        for shape in ("egress", "both"):
            peer = sys.executable, Path(__file__).resolve(), "broadcasts"
            theirs = min(on_cluster(shape, 1, *peer, folder=folder) for _ in range(3))
            ways = "auto", "coded", "uncoded"
            times = [min(ours(shape, way, folder) for _ in range(3)) for way in ways]
            ratios = times[0] / min(times[1:]), theirs / times[0]
            rows.append([shape, *(f"{number:.2f}" for number in (*times, theirs, *ratios))])
    print_table(["capped", *ways, "Bcast", "auto over the better", "Bcast over auto"], rows)


if __name__ == "__main__":
    broadcasts() if sys.argv[1:] else main()
