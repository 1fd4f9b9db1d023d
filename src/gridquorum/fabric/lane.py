"""Moves large arrays by MPI between the processes of one world, never blocking."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from mpi4py import MPI

from gridquorum.runtime.codec import Bytes

__all__ = ["Lane"]

# Before MPI 4, one message holds less than 2 GiB.
_SEGMENT = 1 << 30


@dataclass(eq=False)
class _Transfer:
    rank: int
    requests: list[MPI.Request]
    arrival: Any = None


class Lane:
    """Each receive is posted on word that its send was, and in the same order."""

    def __init__(self, comm: MPI.Intracomm, world: str) -> None:
        self._comm, self.world, self.rank = comm, world, comm.rank
        self._transfers: list[_Transfer] = []
        self._abandoned: list[_Transfer] = []
        self._dead: set[int] = set()

    def send(self, rank: int, bodies: list[Bytes]) -> None:
        """Start sending."""
        self._start(self._comm.Isend, rank, bodies, None)

    def receive(self, rank: int, bodies: list[Bytes], arrival: Any) -> None:
        """Start receiving. `progress` returns `arrival` once the bodies are full."""
        self._start(self._comm.Irecv, rank, bodies, arrival)

    def progress(self) -> list[Any]:
        """Let MPI work, and return what has arrived."""
        arrivals = []
        for transfer in list(self._transfers):
            try:
                if MPI.Request.Testall(transfer.requests):
                    self._transfers.remove(transfer)
                    arrivals.append(transfer.arrival)
            except MPI.Exception:
                self._abandon(transfer)
        return [arrival for arrival in arrivals if arrival]

    def is_busy(self) -> bool:
        """Whether any transfer is under way."""
        return bool(self._transfers)

    def is_sending(self) -> bool:
        """Whether a send is under way."""
        return any(transfer.arrival is None for transfer in self._transfers)

    def forget(self, rank: int) -> None:
        """Stop waiting for a dead rank, which MPI may never report."""
        self._dead.add(rank)
        for transfer in [transfer for transfer in self._transfers if transfer.rank == rank]:
            self._abandon(transfer)

    def _start(self, post: Any, rank: int, bodies: list[Bytes], arrival: Any) -> None:
        if rank in self._dead:
            return
        transfer = _Transfer(rank, [], arrival)
        self._transfers.append(transfer)
        try:
            for body in bodies:
                for start in range(0, body.size, _SEGMENT):
                    transfer.requests.append(post([body[start : start + _SEGMENT], MPI.BYTE], rank))
        except MPI.Exception:
            self._abandon(transfer)

    def _abandon(self, transfer: _Transfer) -> None:
        # MPI may still touch the memory of a request that has begun, so it is never freed.
        self._transfers.remove(transfer)
        self._abandoned.append(transfer)
        if transfer.arrival:
            for request in filter(None, transfer.requests):
                with suppress(MPI.Exception):
                    request.Cancel()
