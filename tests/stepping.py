"""A heat equation that is stepped from interval to interval, as a function and as a program.

`kill` lists `[level, interval]`, each of which strikes once. The one at `pause` waits for a file.
"""

import json
import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

STEPS = 3


def initial(axes):
    x, y = np.meshgrid(*axes, indexing="ij")
    return np.exp(np.sin(2 * np.pi * x) * np.cos(2 * np.pi * y)) + np.cos(4 * np.pi * y)


def advance(u):
    """Periodic, and with steps that are stable on up to 64 points an axis."""
    for _ in range(STEPS):
        curves = (np.roll(u, 1, a) - 2 * u + np.roll(u, -1, a) for a in (0, 1))
        u = u + 5e-5 * sum(
            curve * points**2 for curve, points in zip(curves, u.shape, strict=False)
        )
    return u


def solve(grid, task):
    comm = task.comm
    call = {"level": grid.level, "interval": task.interval, "rank": comm.rank}
    with Path("calls.log").open("a") as log:
        log.write(json.dumps(call) + "\n")
    if [list(grid.level), task.interval] in task.options.get("kill", []):
        with suppress(FileExistsError):
            Path(f"killed {call['level']} {task.interval}").touch(exist_ok=False)
            os.kill(os.getpid(), signal.SIGKILL)
    while [list(grid.level), task.interval] == task.options.get("pause") and not Path(
        "go on"
    ).exists():
        time.sleep(0.02)
    if not task.interval or task.options.get("forgets"):
        return advance(initial(grid.axes))
    low, high = (grid.shape[1] * rank // comm.size for rank in (comm.rank, comm.rank + 1))
    block = task.restart((0, low), (grid.shape[0], high - low))
    u = advance(np.concatenate(comm.allgather(block), axis=1))
    u[3, 3] += 1000 * ([list(grid.level), task.interval] == task.options.get("spike"))
    return u


def main(nx, ny, restart, out):
    """Its files have the two sizes, and then the values with x running fastest."""
    sizes = np.array([nx, ny], "i4")
    if Path(restart).exists():
        assert (np.fromfile(restart, "i4", 2) == sizes).all()
        u = np.fromfile(restart, offset=8).reshape(sizes[::-1]).T
    else:
        u = initial([np.arange(size) / size for size in sizes])
    Path(out).write_bytes(sizes.tobytes() + advance(u).T.tobytes())


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), *sys.argv[3:])
