"""Where a program's logs lie, and their last lines."""

import os
from itertools import count, takewhile
from pathlib import Path

__all__ = ["LOG", "STDOUT", "last_lines", "tries", "try_folder"]

LOG, STDOUT = "program.log", "program.out"

_LINES, _BYTES = 15, 4096


def try_folder(grid_folder: Path, number: int) -> Path:
    """Where a grid's program runs for the first time, the second, and so on."""
    return grid_folder / f"try-{number}"


def tries(grid_folder: Path) -> list[Path]:
    """The folders of a grid's tries so far, in order."""
    return list(takewhile(Path.is_dir, (try_folder(grid_folder, n) for n in count(1))))


def last_lines(folder: Path) -> str:
    """The ends of the logs in a folder where a program has run, each under its path."""
    return "\n".join(_end_of(folder / name) for name in (LOG, STDOUT) if (folder / name).exists())


def _end_of(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - _BYTES, 0))
        lines = file.read().decode(errors="replace").splitlines()[-_LINES:]
    return "\n  ".join([f"The last lines of {log}:", *lines])
