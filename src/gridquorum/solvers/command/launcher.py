"""Starts the program as one job on the cohort's cores and hosts."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from gridquorum.errors import InputError
from gridquorum.job.command import Command, split_words
from gridquorum.job.logs import last_lines
from gridquorum.job.schema import CommandKeys
from gridquorum.job.solver import SolveError
from gridquorum.solvers.command.mismatch import advice, has_mpi_built_in, run_watched, world_sizes
from gridquorum.solvers.command.placeholders import fill
from gridquorum.solvers.command.process import Process

__all__ = ["Launcher"]

_LAUNCHERS = ("mpiexec", "mpirun", "srun", "aprun", "jsrun", "ibrun")


class Launcher:
    """It watches its first job, to learn whether the program is one that it can start."""

    def __init__(self, keys: CommandKeys, command: Command, folder: Path) -> None:
        self._text, self._command, self._folder = keys.launcher, command, folder
        self._is_proven = not keys.check_launcher

    def words(self, values: Mapping[str, Any]) -> list[str]:
        """What comes before the program's own words."""
        text = self._default(values["hosts"]) if self._text is None else self._text
        if not text.strip():
            return []
        if self._command.code[0].stem in _LAUNCHERS:
            raise InputError(
                f"solver.command: it begins with {self._command.words[0]}, which would be started "
                f'on each rank; move that to solver.launcher, as in "mpiexec -n {{ranks}}"'
            )
        words, program = split_words("launcher", text, self._folder)
        return [str(program), *(fill(word, values, "solver.launcher") for word in words[1:])]

    def run(self, prepare: Callable[[list[str]], Process], values: Mapping[str, Any]) -> int:
        """Run what `prepare` makes of the launcher's words, and return its status."""
        job = prepare(prefix := self.words(values))
        if self._is_proven or not prefix:
            return job.run()
        status, library = run_watched(job)
        if library:
            self._check_match(replace(job, words=prefix, stdin=""), library, status)
        elif not any(map(has_mpi_built_in, self._command.code.values())):
            return self._without_mpi(prepare, status, values["ranks"])
        self._is_proven = True
        return status

    def _check_match(self, launcher: Process, library: Path, status: int) -> None:
        sizes = world_sizes(launcher, library)
        if len(sizes) > 1 and max(sizes) == 1:
            raise InputError(
                f"solver.launcher: {launcher.words[0]} belongs to another MPI, and starts the "
                f"program as {len(sizes)} single ranks and not as one job; {advice(library)}"
            )
        # Some libraries abort under a foreign launcher, but so they do on a passing fault.
        if status and not sizes:
            raise SolveError(
                f"{launcher.words[0]} could not start the program's MPI; if it belongs to another, "
                f"{advice(library)}\n{last_lines(launcher.folder)}"
            )

    def _default(self, hosts: tuple[str, ...]) -> str:
        """Open MPI's launcher and MPICH's both understand this."""
        if len(hosts) == 1:
            return ""
        return "mpiexec -n {ranks}" + (" -host {hosts}" if len(set(hosts)) > 1 else "")

    def _without_mpi(self, prepare: Callable[[list[str]], Process], status: int, ranks: int) -> int:
        if self._text is None:
            # The copies have written over each other. From now on there is only one.
            status = prepare([]).run()
            self._text = None if status else ""
        elif status == 0 and ranks > 1:
            raise InputError(
                f"solver.launcher: the program loaded no MPI, so each of the {ranks} ranks solved "
                'the whole grid; write launcher = "", or check_launcher = false if that is not so'
            )
        return status
