"""The process that a supervisor watches: forking it, seeing it end or stop, and killing it."""

import ctypes
import os
import signal
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Pipe
from typing import Any, NoReturn

from gridquorum.runtime.gauge import Gauge

__all__ = ["Child"]

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36


class Child:
    """Runs `main(link, gauge)` in a fork. It dies with this process, and its children with it."""

    def __init__(self, main: Callable[[Any, Gauge], None]) -> None:
        self.gauge = Gauge()
        self.link, theirs = Pipe()
        self.ending = ""
        """How the child ended, once it has."""
        self.stopped_at: float | None = None
        prctl, parent = ctypes.CDLL(None).prctl, os.getpid()
        prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        self._pid = os.fork()
        if self._pid == 0:
            prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
            self.link.close()
            if os.getppid() != parent:
                os._exit(1)
            _run(main, theirs, self.gauge)
        theirs.close()

    def look(self, now: float) -> None:
        """Update `ending` and `stopped_at`."""
        while not self.ending:
            pid, status = os.waitpid(-1, os.WNOHANG | os.WUNTRACED | os.WCONTINUED)
            if not pid:
                return
            if pid != self._pid:
                continue
            if os.WIFSTOPPED(status) or os.WIFCONTINUED(status):
                self.stopped_at = now if os.WIFSTOPPED(status) else None
            else:
                self.ending = _ending(os.waitstatus_to_exitcode(status))

    def signal(self, number: int) -> None:
        """Send a signal, unless the child has ended."""
        if not self.ending:
            os.kill(self._pid, number)

    def end(self) -> None:
        """Kill the child and whatever it has started, and wait for them."""
        self.signal(signal.SIGKILL)
        if not self.ending:
            os.waitpid(self._pid, 0)
        with suppress(ChildProcessError):
            while True:
                if not os.waitpid(-1, os.WNOHANG)[0]:
                    _kill_orphans()
                    os.waitpid(-1, 0)


def _run(main: Callable[[Any, Gauge], None], link: Any, gauge: Gauge) -> NoReturn:
    os.dup(link.fileno())  # so that the link ends with the process, and not with the interpreter
    try:
        main(link, gauge)
    except BaseException:
        with suppress(OSError):
            traceback.print_exc()
        os._exit(1)
    # Only a proper exit flushes the solver's files, and MPICH takes any other for a crash.
    sys.exit()


def _ending(code: int) -> str:
    if code >= 0:
        return f"exited with status {code}"
    with suppress(ValueError):
        return f"was killed by {signal.Signals(-code).name}"
    return f"was killed by signal {-code}"


def _kill_orphans() -> None:
    import psutil

    for orphan in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            orphan.kill()
