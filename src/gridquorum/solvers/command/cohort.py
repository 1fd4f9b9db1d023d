"""What the adapter asks of the cohort's ranks together."""

import os
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from gridquorum.errors import GridquorumError

__all__ = ["Placement", "together"]

T = TypeVar("T")

_LONGEST_PAUSE = 0.01


@dataclass(frozen=True)
class Placement:
    """The host of each rank, and the cores that the ranks have on the first host."""

    hosts: tuple[str, ...]
    cores: frozenset[int]

    @classmethod
    def of(cls, comm: Any) -> "Placement":
        """It is collective."""
        seats = together(comm, lambda: (socket.gethostname(), os.sched_getaffinity(0)))
        cores = (core for host, own in seats if host == seats[0][0] for core in own)
        return cls(tuple(host for host, _ in seats), frozenset(cores))

    @property
    def spans_hosts(self) -> bool:
        return len(set(self.hosts)) > 1

    @property
    def values(self) -> dict[str, Any]:
        """Its placeholders."""
        return {"ranks": len(self.hosts), "hosts": self.hosts, "cores": sorted(self.cores)}


def together(comm: Any, step: Callable[[], T]) -> list[T]:
    """Every rank's result of a step. If one fails, all raise its error, so that none waits."""
    outcome: T | GridquorumError
    try:
        outcome = step()
    except GridquorumError as error:
        outcome = error
    # A blocking call would spin, on a core that the program needs.
    arrival, pause = comm.Ibarrier(), 1e-4
    while not arrival.Test():
        time.sleep(pause := min(pause * 1.2, _LONGEST_PAUSE))
    outcomes: list[T] = comm.allgather(outcome)
    for other in outcomes:
        if isinstance(other, GridquorumError):
            raise other
    return outcomes
