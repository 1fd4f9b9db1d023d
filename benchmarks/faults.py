"""What fault tolerance costs, with faults and without.

Usage: python benchmarks/faults.py [overhead] [kill] [noticing] [straggler] [waiting]
With no argument all run, which takes ten minutes.
"""

import json
import random
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from commands import finish, members, start, timed, under_mpiexec
from timing import best_seconds, print_table

MINUTE = {
    "grid": {"min_level": [6, 6], "max_level": [14, 14]},
    "solver": {"use": "advection", "options.end_time": 1.65},
}
BARE = {
    "pool": {"managers": 1},
    "faults": {"heartbeat_timeout": float("inf"), "journal": "off", "compare_grids": False},
}


def paced(low, high, cohorts, seconds, **faults):
    """A job that waits and does not compute, so that more cohorts than cores can run it."""
    return {
        "grid": {"min_level": low, "max_level": high, "points": "periodic"},
        "solver": {"use": "paced.py:solve", "options.seconds_per_point": seconds},
        "pool": {"cohorts": cohorts},
        "faults": faults,
    }


def overhead(folder):
    full, bare = best_seconds(
        lambda: timed(folder, MINUTE), lambda: timed(folder, MINUTE | BARE), repeats=2
    )
    yield "Heartbeats, checks, journal and standby", f"{full:.1f} s", f"{bare:.1f} s", full / bare


def kill(folder):
    whole, _ = timed(folder, MINUTE)
    for policy in ("drop", "retry"):
        at, slot = random.uniform(0, whole - 5), random.randrange(2)
        inject = f"kill:worker:slot={slot}:at={at:.1f}"
        seconds, _ = timed(folder, MINUTE | {"faults": {"on_loss": policy}}, "--inject", inject)
        name = f"`{policy}`, killed at {at:.0f} s"
        yield name, f"{seconds:.1f} s", f"{whole:.1f} s", seconds / whole


def noticing(folder):
    """From the signal to the user's notice, and to the replacement's first call of the solver."""
    tables, log = paced([2, 2], [9, 9], 1, 1e-4, on_loss="retry"), Path(folder, "calls")
    log.unlink(missing_ok=True)
    run, notices, returns = start(folder, tables), [], []
    run.stderr.readline()

    def calls():
        return (
            [json.loads(line) for line in log.read_text().split("\n")[:-1]] if log.exists() else []
        )

    for count in range(2, 17, 3):
        while len(calls()) < count:
            time.sleep(0.002)
        (worker,) = members(run, "cohort")
        worker.kill()
        killed = time.time()
        run.stderr.readline()
        notices.append(time.time() - killed)
        while calls()[-1][0] == worker.pid:
            time.sleep(0.002)
        returns.append(calls()[-1][1] - killed)
    finish(run)
    yield "A killed worker noticed, worst of 5", f"{max(notices):.3f} s", "", None
    spawn = float(bare_spawn())
    back = statistics.median(returns)
    yield (
        "Its replacement at work, beside a bare Spawn",
        f"{back:.2f} s",
        f"{spawn:.2f} s",
        back / spawn,
    )


def bare_spawn():
    child = "import numpy; from mpi4py import MPI; MPI.Comm.Get_parent().Disconnect()"
    parent = (
        "import sys, time; from mpi4py import MPI; began = time.time();"
        f"MPI.COMM_SELF.Spawn(sys.executable, ['-c', {child!r}]).Disconnect();"
        "print(time.time() - began)"
    )
    return under_mpiexec(1, "-c", parent, limit=60)


def straggler(folder):
    low, high, seconds = [2, 2, 2], [7, 7, 7], 1e-3
    three, _ = timed(folder, paced(low, high, 3, seconds))
    four, _ = timed(folder, paced(low, high, 4, seconds), "--inject", "slow:worker:slot=3:at=0")
    name = "One cohort of four ten times slower, beside three alone"
    yield name, f"{four:.1f} s", f"{three:.1f} s", four / three


def waiting(folder):
    run = start(folder, paced([4, 4], [4, 4], 2, 0.07))
    time.sleep(5)
    roles = {role: members(run, role)[0] for role in ("manager-0", "manager-1", "reducer")}

    def busy():
        return [sum(sum(p.cpu_times()[:2]) for p in (own, own.parent())) for own in roles.values()]

    before = busy()
    time.sleep(10)
    for role, first, last in zip(roles, before, busy(), strict=True):
        yield (
            f"A waiting {role} with its supervisor",
            f"{(last - first) * 10:.1f}% of a core",
            "",
            None,
        )
    finish(run)


def main(names):
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(Path(__file__).with_name("paced.py"), folder)
        timed(folder, MINUTE | {"solver": {"use": "advection", "options.end_time": 1e-4}})
        rows = [row for name in names for row in globals()[name](folder)]
    rows = [[*cells, f"{ratio:.3f}" if ratio else ""] for *cells, ratio in rows]
    print_table(["Case", "Measured", "Beside", "Ratio"], rows)


if __name__ == "__main__":
    main(sys.argv[1:] or ["overhead", "kill", "noticing", "straggler", "waiting"])
