"""Catches a launcher of one MPI that starts a program of another as so many single ranks."""

import mmap
import re
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from gridquorum.solvers.command.process import Process

__all__ = ["advice", "has_mpi_built_in", "run_watched", "world_sizes"]

_LOADED = re.compile(
    rb"calling init: (/.*/libmpi(?:ch|_abi|_cray|_gnu\w*|_intel)?\.so[\d.]*)$", re.M
)
_PROBE = Path(__file__).with_name("probe.py")
_PROBE_SECONDS = 60


def run_watched(job: Process) -> tuple[int, Path | None]:
    """Run a job, and return its status and the MPI library that it loaded.

    The dynamic loader says which, even if the program is a script or stands behind one.
    """
    with TemporaryDirectory(dir=job.folder, prefix=".", ignore_cleanup_errors=True) as traces:
        watch = {"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": f"{traces}/loaded"}
        status = replace(job, environment={**job.environment, **watch}).run()
        found = (_LOADED.search(path.read_bytes()) for path in Path(traces).iterdir())
        return status, next((Path(match[1].decode()) for match in found if match), None)


def has_mpi_built_in(program: Path) -> bool:
    """Whether a program that loads no MPI may have one linked statically."""
    if not program.stat().st_size:
        return False
    with program.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as code:
        return code.find(b"MPI_Init") >= 0


def world_sizes(launcher: Process, library: Path) -> list[int]:
    """Have the launcher start that library alone, and ask each rank how many there are."""
    with TemporaryDirectory(dir=launcher.folder, prefix=".", ignore_cleanup_errors=True) as folder:
        words = [*launcher.words, sys.executable, "-I", "-S", str(_PROBE), str(library), folder]
        replace(launcher, words=words, folder=Path(folder), seconds=_PROBE_SECONDS).run()
        return [int(path.suffix[1:]) for path in Path(folder).glob("size-*")]


def advice(library: Path) -> str:
    """How to start a program that uses this library."""
    own = library.resolve().parent.parent / "bin" / "mpiexec"
    example = f"{own if own.exists() else 'mpiexec'} -n {{ranks}}"
    return f'name the launcher of {library.resolve()}, as in launcher = "{example}"'
