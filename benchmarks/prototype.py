"""The prototype of Larson et al. (section 5): a Spawn per grid, assembled TS, a serial reduce.

`whole_run.py` starts it, with one scheduling rank per core. Arguments: MIN MAX END_TIME OUT.
"""

import json
import sys
import time

import numpy as np
from mpi4py import MPI

import gridquorum as gq


def solve_one():
    import assembled

    parent = MPI.Comm.Get_parent()
    level, options = parent.recv(source=0)
    axes = tuple(np.arange(2**own) / 2**own for own in level)
    task = gq.Task(MPI.COMM_SELF, options)
    start = time.perf_counter()
    whole = assembled.solve(gq.Grid(level, axes, ((0, 1), (0, 1))), task)
    seconds = time.perf_counter() - start
    parent.send((task.blocks[0].values if whole is None else whole, seconds), 0)
    parent.Disconnect()


def spawn(level, options):
    child = MPI.COMM_SELF.Spawn(sys.executable, [__file__], 1)
    child.send((level, options), 0)
    # A blocking receive would take a core from the solvers.
    while not child.iprobe(0):
        time.sleep(0.002)
    answer = child.recv(source=0)
    child.Disconnect()
    return answer


def schedule(low, high, end_time, out):
    world, scheme = MPI.COMM_WORLD, gq.Scheme((low, low), (high, high))
    loads, answers = [0] * world.size, {}
    for level in sorted(scheme.grids, key=cost, reverse=True):
        rank = loads.index(min(loads))
        loads[rank] += cost(level)
        if rank == world.rank:
            answers[level] = spawn(level, {"end_time": end_time})
    arrived = world.Ibarrier()
    while not arrived.Test():
        time.sleep(0.002)
    if parts := world.gather(answers):
        answers = {level: answer for part in parts for level, answer in part.items()}
        arrays = {level: values for level, (values, _) in answers.items()}
        np.save(out, gq.combine(arrays, scheme.coefficients(), "periodic").surpluses)
        print(json.dumps(sum(seconds for _, seconds in answers.values())))


def cost(level):
    return 2 ** sum(level) * sum(2**own for own in level)


if __name__ == "__main__":
    if len(sys.argv) == 1:
        solve_one()
    else:
        schedule(int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3]), sys.argv[4])
