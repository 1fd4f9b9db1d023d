"""Makes injected faults happen, by real signals, in the process that they are meant for."""

import os
import signal
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gridquorum.runtime.fabric import Post
from gridquorum.runtime.gauge import Gauge
from gridquorum.runtime.inject import Fault, Moment
from gridquorum.runtime.messages import TaskId, Unit

__all__ = ["Saboteur"]


class Saboteur:
    """Each fault strikes once in a run: the process that creates its file in `marks` has it."""

    def __init__(
        self, faults: Sequence[Fault], unit: Unit, rank: int, marks: Path, gauge: Gauge
    ) -> None:
        self._faults = {
            marks / str(index): fault
            for index, fault in enumerate(faults)
            if (fault.role, fault.rank) == (unit.role, rank) and fault.slot in (None, unit.slot)
        }
        self._gauge, self._is_manager = gauge, unit.role == "manager"
        self._post: Post | None = None

    def arm(self, post: Post) -> None:
        """The process is ready: start the clocks of the timed faults."""
        self._post = post
        self.reach("start")  # Under the user's launcher, faults are known only once MPI runs.
        for mark, fault in self._faults.items():
            if not isinstance(fault.at, str):
                timer = threading.Timer(fault.at, self._strike, (mark, fault, None))
                timer.daemon = True
                timer.start()

    def reach(
        self, moment: Moment, task: TaskId | None = None, values: NDArray[Any] | None = None
    ) -> None:
        """Strike with the faults of this moment. `values` are what a corruption would spoil."""
        for mark, fault in self._faults.items():
            if fault.at != moment or fault.task not in (None, task):
                continue
            if fault.action != "corrupt" and self._post:
                self._post.flush()
            if fault.action != "corrupt" or values is not None or moment != "solve":
                self._strike(mark, fault, values)

    def _strike(self, mark: Path, fault: Fault, values: NDArray[Any] | None) -> None:
        is_standby = self._is_manager and not self._gauge.pulse.attempt
        if is_standby and fault.slot is None and fault.at != "start":
            return
        try:
            mark.touch(exist_ok=False)
        except FileExistsError:
            return
        print(f"injected: {fault}", flush=True)
        if fault.action == "slow":
            self._gauge.slowdown = fault.factor
        elif fault.action != "corrupt":
            os.kill(os.getpid(), signal.SIGKILL if fault.action == "kill" else signal.SIGSTOP)
        elif values is not None and values.size and values.dtype == np.uint8:
            values.flat[values.size // 3] ^= 1
        elif values is not None and values.size:
            values.flat[values.size // 3] += 1000 * max(np.abs(values).max(), 1)
        elif self._post:
            self._post.garble()
