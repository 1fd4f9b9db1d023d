"""The time by which one process judges the silence of others."""

import time

__all__ = ["Clock"]

_LONGEST_STEP = 1.0


class Clock:
    """Seconds since the start, without the pauses in which this process was not listening.

    A scheduler may suspend a whole job. When it goes on, nobody has been silent for too long.
    """

    def __init__(self) -> None:
        self._now, self._read_at = 0.0, time.monotonic()

    def read(self) -> float:
        """The time. Read it at least once a second."""
        last, self._read_at = self._read_at, time.monotonic()
        self._now += min(self._read_at - last, _LONGEST_STEP)
        return self._now
