"""A solver that only waits, in naps so short that stopping its process slows it down."""

import json
import math
import os
import time
from pathlib import Path

import numpy as np

NAP = 0.002


def solve(grid, task):
    with Path("calls").open("a") as log:
        print(json.dumps([os.getpid(), time.time()]), file=log)
    for _ in range(round(math.prod(grid.shape) * task.options["seconds_per_point"] / NAP)):
        time.sleep(NAP)
    return np.ones(grid.shape)
