"""Recombination can blow up on all grids alike, which only their drift from each other shows."""

from math import inf

from gridquorum.workloads.combination.diagnosis import Remark

__all__ = ["Drift"]

_SAMPLING = 16
# Drifts are an interval's estimated error over the solution's size.
_UNSTABLE, _HARMLESS = 0.2, 1e-9
# Over the first interval's: a drift that is suspect, and a size that has grown.
_SUSPECT, _GROWN = 30, 2
_ADVICE = (
    "recombination amplifies whatever the grids move differently within an interval, "
    "so use many more solver.intervals or far fewer, and make sure that the solver is stable and "
    "ends each interval at exactly its time"
)


class Drift:
    """It compares with the first interval, if this manager has seen that."""

    def __init__(self, intervals: int) -> None:
        self._intervals = intervals
        self._first_drift = self._first_size = inf

    def is_due(self, interval: int) -> bool:
        """Whether an interval is measured."""
        return interval % _SAMPLING == 0 or interval == self._intervals - 1

    def assess(self, interval: int, estimate: float | None, size: float) -> Remark | None:
        """What is wrong with an interval, whose grids have at most this mean magnitude."""
        drift = (estimate or 0) / size
        if interval == 0:
            self._first_drift, self._first_size = drift, size
            return None
        text = f"in interval {interval} alone the grids drift apart by {drift:.2%} of their size"
        # Only part of each interval's drift adds up, so the sum alone proves nothing.
        adds_up = interval == self._intervals - 1 and drift * self._intervals > 1
        if drift > _UNSTABLE or (adds_up and size > _GROWN * self._first_size):
            return Remark("stable", f"{text}; {_ADVICE} (faults.compare_grids = false accepts it)")
        if adds_up or drift > max(_SUSPECT * self._first_drift, _HARMLESS):
            return Remark("stable", f"{text}; {_ADVICE}", is_fault=False)
        return None
