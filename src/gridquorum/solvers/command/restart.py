"""The file from which a program goes on after the grids have been recombined."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from glob import has_magic
from pathlib import Path
from typing import Any

from gridquorum.errors import InputError
from gridquorum.job.schema import SolverTable
from gridquorum.job.solver import Grid, Task
from gridquorum.solvers.command.output import Output
from gridquorum.solvers.command.placeholders import fill, names_in

__all__ = ["Restart"]

_LONG_AGO = 1e9


class Restart:
    """It holds the whole grid, laid out as the program's own output is."""

    def __init__(self, keys: SolverTable, output: Output) -> None:
        self._keys, self._output = keys, output
        self.name = keys.restart or f"restart{output.format.suffixes[0]}"

    def check(self, texts: Iterable[str]) -> None:
        """Raise an `InputError` unless the file can be written, and the `texts` point to it."""
        keys = self._keys
        if keys.intervals == 1:
            return
        if not keys.restart and not any("restart" in names_in(text) for text in texts):
            raise InputError(
                "solver.intervals: the program would begin each interval anew; pass it {restart}, "
                "or name the file that it reads as solver.restart"
            )
        if self._output.apart or keys.columns or keys.skip:
            raise InputError(
                "solver.intervals: a restart file has all fields in one array, with no columns "
                "and nothing to skip; have the program write its output so"
            )
        format, dataset = self._output.format, str(keys.dataset or "*")
        if format.has_shape and "dataset" in format.keys and has_magic(dataset):
            raise InputError("solver.dataset: the restart file needs it; write its exact name")
        if Path(self.name).is_absolute() or ".." in Path(self.name).parts or names_in(self.name):
            mend = "write a plain path within the folder in which the program runs"
            raise InputError(f'solver.restart: found "{self.name}"; {mend}')

    def values(self, interval: int) -> dict[str, Any]:
        """The placeholders of an interval, but for the file's path."""
        count, end = self._keys.intervals, self._keys.options.get("end_time")
        values: dict[str, Any] = {"interval": interval, "intervals": count}
        values["is_restart"] = int(interval > 0)
        if isinstance(end, int | float):
            values |= {"start_time": end * interval / count, "duration": end / count}
            values["stop_time"] = end * (interval + 1) / count
        return values

    def write(self, grid: Grid, task: Task, values: Mapping[str, Any]) -> bool:
        """Write the last interval's solution, if any, and say whether a reading will show."""
        if not task.interval:
            return False
        output, dataset = self._output, self._output.encoding.dataset
        name = fill(dataset, values, "solver.dataset") if isinstance(dataset, str) else ""
        encoding = replace(
            output.encoding,
            dataset=name or None,
            numbers=output.header.of_whole(grid),
        )
        values["restart"].parent.mkdir(parents=True, exist_ok=True)
        output.format.write(values["restart"], output.layout.disarrange(task.restart()), encoding)
        return _notes_readings(values["restart"])

    def confirm(self, folder: Path) -> None:
        """Raise an `InputError` if the program has not read the file, and so has begun anew."""
        with suppress(OSError):
            if (folder / self.name).stat().st_atime == _LONG_AGO:
                raise InputError(
                    f"the program did not read {self.name}, so it began anew: "
                    "pass it {restart}, or name the file that it reads as solver.restart"
                )


def _notes_readings(path: Path) -> bool:
    """Date the last access long ago, and find out whether the file system keeps that date."""
    times = _LONG_AGO, path.stat().st_mtime
    with suppress(OSError):
        os.utime(path, times)
        with path.open("rb") as file:
            file.read(1)
        is_noted = path.stat().st_atime != _LONG_AGO
        os.utime(path, times)
        return is_noted
    return False
