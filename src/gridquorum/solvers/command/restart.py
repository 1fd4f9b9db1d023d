"""The file from which a program goes on after the grids have been recombined."""

from collections.abc import Iterable, Mapping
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

    def write(self, grid: Grid, task: Task, values: Mapping[str, Any]) -> None:
        """Write the last interval's combined solution, if there is one."""
        if not task.interval:
            return
        output, dataset = self._output, self._output.encoding.dataset
        name = fill(dataset, values, "solver.dataset") if isinstance(dataset, str) else ""
        encoding = replace(
            output.encoding,
            dataset=name if name and not has_magic(name) else None,
            numbers=output.header.of_whole(grid),
        )
        values["restart"].parent.mkdir(parents=True, exist_ok=True)
        output.format.write(values["restart"], output.layout.disarrange(task.restart()), encoding)
