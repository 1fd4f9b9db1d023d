"""A world: units that start together and share one `COMM_WORLD`."""

import os
import sys
from pathlib import Path

import msgspec

from gridquorum.runtime.folder import Folder
from gridquorum.runtime.messages import Peer, Unit

__all__ = ["SHARED", "World", "has_ulfm", "launcher_rank", "member_command"]

SHARED = "shared:"
"""Begins the argument of a rank that learns its world through MPI."""

_ULFM_VARIABLE = "OMPI_MCA_mpi_ft_enable"
_RANK_VARIABLES = ("OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID")
# A launcher must never see a rank die by a signal or with a status, or it may end the others.
# MPICH's tells of a death by SIGUSR1 to all, which would kill a process that is still starting.
_SHIM = ("/bin/sh", "-c", 'trap "" USR1; "$@"; exit 0', "gridquorum-rank")


class World(msgspec.Struct, frozen=True):
    """The ranks go to `units` in order. Without `managers`, those are among the units."""

    path: str
    units: tuple[Unit, ...]
    managers: tuple[Peer, ...] = ()
    has_mpi: bool = True

    @property
    def folder(self) -> Folder:
        return Folder(Path(self.path))

    @property
    def size(self) -> int:
        return sum(unit.size for unit in self.units)

    def place(self, rank: int) -> tuple[Unit, int]:
        """The unit of a rank of the world, and its rank there."""
        for unit in self.units:
            if rank < unit.size:
                return unit, rank
            rank -= unit.size
        raise IndexError("the world has no such rank")

    def command(self) -> list[str]:
        """What a launcher starts for each rank."""
        return [*_SHIM, *member_command(self.text())]

    def text(self) -> str:
        """The world as a rank's argument."""
        return msgspec.json.encode(self).decode()


def member_command(argument: str) -> list[str]:
    """The command of one rank. With -P, no file in the working folder hides a module."""
    return [sys.executable, "-P", "-m", "gridquorum.fabric.member", argument]


def has_ulfm() -> bool:
    """Whether Open MPI's launcher was started with `--with-ft ulfm`."""
    return os.environ.get(_ULFM_VARIABLE, "").lower() in ("1", "true")


def launcher_rank() -> int:
    """This process's rank in its world, known before MPI starts."""
    return next((int(os.environ[name]) for name in _RANK_VARIABLES if name in os.environ), 0)
