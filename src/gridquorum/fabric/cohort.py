"""A cohort's communicator, which the libraries in its processes take for the whole world."""

import importlib.util
from contextlib import suppress
from functools import partial
from typing import Any

from mpi4py import MPI

from gridquorum.fabric.world import has_ulfm

__all__ = ["MpiCohort", "confine_to"]


class MpiCohort:
    """Tasks get a duplicate, so that one that fails can be left behind."""

    def __init__(self, base: MPI.Intracomm) -> None:
        self._base = base
        self._comm = base.Dup()

    @property
    def comm(self) -> MPI.Intracomm:
        if not self._comm:  # The solver has freed it.
            self._comm = self._base.Dup()
        return self._comm

    def interrupt(self) -> None:
        with suppress(MPI.Exception, NotImplementedError):
            if has_ulfm():
                self._comm.Revoke()

    def is_interrupted(self) -> bool:
        with suppress(MPI.Exception, NotImplementedError):
            if has_ulfm() and self._comm.size > 1:
                return self._comm.Is_revoked() or self._comm.Get_failed().size > 0
        return False

    def renew(self) -> None:
        # The old one is not freed: PETSc, or the user's code, may have kept it.
        if self._base.size > 1:
            self._comm = self._base.Dup()


def confine_to(comm: MPI.Intracomm) -> None:
    """Make `MPI.COMM_WORLD` and PETSc's world this communicator.

    Importing PETSc is collective over its world, which would deadlock in a world of many units.
    PETSc is slow to load, so this only sets the default for whoever loads it.
    """
    MPI.COMM_WORLD = comm  # type: ignore[misc]
    # A script that has become a solver may still do these, but the process outlives the solve.
    MPI.Init = MPI.Finalize = lambda: None
    if not importlib.util.find_spec("petsc4py"):
        return
    import petsc4py.lib

    load = petsc4py.lib.ImportPETSc

    def initialize(original: Any, args: Any = None, chosen: Any = None) -> None:
        original(args, comm if chosen is None else chosen)

    def load_confined(arch: str | None = None) -> Any:
        module = load(arch)
        if not isinstance(module._initialize, partial):
            module._initialize = partial(initialize, module._initialize)
        return module

    petsc4py.lib.ImportPETSc = load_confined
