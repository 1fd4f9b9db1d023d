"""What the job says of the program's output, checked before anything runs."""

from collections import Counter
from pathlib import Path
from typing import NoReturn

import numpy as np

from gridquorum.errors import InputError
from gridquorum.job.command import command_keys_set
from gridquorum.job.logs import STDOUT
from gridquorum.job.schema import SolverTable
from gridquorum.job.tables import show
from gridquorum.solvers.command.columns import Columns
from gridquorum.solvers.command.formats import FORMATS, Encoding, Format
from gridquorum.solvers.command.header import Header
from gridquorum.solvers.command.layout import Axis, Layout, axis_name, parse_axis
from gridquorum.solvers.command.placeholders import names_in

__all__ = ["Output"]

_FORMAT_KEYS = {key for format in FORMATS.values() for key in format.keys}


class Output:
    """`name` and the encoding's dataset still have their placeholders.

    `dimension` counts an answer's grid axes. `apart` holds "time" and "field" if each of them has
    a file, a dataset or lines of its own.
    """

    def __init__(self, keys: SolverTable, dimension: int) -> None:
        self._keys = keys
        self.dimension = 0 if keys.returns == "value" else dimension
        self.format = self._format()
        self.name = STDOUT if keys.output == "-" else keys.output or f"out{self.format.suffixes[0]}"
        self.header = Header.parse(keys.header, self.dimension)
        self.columns = Columns.parse(keys.columns, self.dimension, keys.fields)
        self.encoding = Encoding(
            self._dataset(), self._dtype(), keys.skip, len(self.header.entries), self.columns.unread
        )
        self.has_shape = self.format.has_shape or self.columns.has_coordinates
        self.is_per_rank = "rank" in names_in(self.name)
        self.apart = self._apart()
        self.layout = Layout(self._axes())
        self.split = self._split()
        if Path(self.name).is_absolute() or ".." in Path(self.name).parts:
            self._refuse("output", "write a path within the folder in which the program runs")

    def _refuse(self, key: str, mend: str) -> NoReturn:
        value = getattr(self._keys, key)
        found = "it is missing" if value in (None, "", ()) else f"found {show(value)}"
        raise InputError(f"solver.{key}: {found}; {mend}")

    def _format(self) -> Format:
        suffix = {"": ".npy", "-": ".txt"}.get(self._keys.output) or Path(self._keys.output).suffix
        likely = next((name for name, f in FORMATS.items() if suffix.lower() in f.suffixes), "")
        if (name := self._keys.format.strip().lower() or likely) not in FORMATS:
            self._refuse("format", f"write one of {', '.join(FORMATS)}")
        for key in command_keys_set(self._keys):
            if key in _FORMAT_KEYS and key not in FORMATS[name].keys:
                self._refuse(key, f"the format {name} has no use for it")
        return FORMATS[name]

    def _dataset(self) -> str | int | None:
        dataset = self._keys.dataset
        if dataset is not None and not (dataset and isinstance(dataset, self.format.dataset)):
            is_name = self.format.dataset is str
            self._refuse("dataset", "write a name" if is_name else "write 1, 2, ... or -1, -2, ...")
        return dataset

    def _dtype(self) -> str:
        try:
            dtype = np.dtype(self._keys.dtype)
        except (TypeError, ValueError, SyntaxError):
            dtype = np.dtype(object)
        # To NumPy a "float" has eight bytes, and to C four.
        if dtype.kind not in "iufc" or not self._keys.dtype[-1].isdigit():
            self._refuse("dtype", 'write a type with its size, such as "float32" or ">f8"')
        return self._keys.dtype

    def _apart(self) -> set[str]:
        names = names_in(f"{self.name} {self.encoding.dataset}") | self.columns.apart
        apart = {name.removesuffix("_index") for name in names} & {"time", "field"}
        for name in apart:
            if not getattr(self._keys, f"{name}s"):
                self._refuse(f"{name}s", f"list them, since the output is told apart by {name}")
        return apart

    def _axes(self) -> tuple[Axis, ...]:
        keys = self._keys
        listed = [n for n, each in (("time", keys.times), ("field", keys.fields)) if each]
        needed = (*range(self.dimension), *(name for name in listed if name not in self.apart))
        if self.columns.has_coordinates and "time" in needed:
            self._refuse("columns", 'name the column of the "time"')
        is_plain = keys.axes is None and (self.has_shape or len(needed) < 2)
        if is_plain or self.columns.has_coordinates:
            return needed
        axes = tuple(parse_axis(name, self.dimension) for name in keys.axes or ())
        # A length that is left open would hide a wrong size, where the file states no shape.
        extra = Counter(axes) - Counter(needed)
        spare = len(axes) if self.has_shape else not self.dimension
        allowed = Counter(component=spare, field=self.has_shape and not keys.fields)
        if not Counter(needed) <= Counter(axes) or not extra <= allowed:
            self._refuse("axes", _axes_mend(needed, bool({"time", "field"} & extra.keys())))
        return axes

    def _split(self) -> tuple[int, ...]:
        split = [parse_axis(name, self.dimension) for name in self._keys.split]
        axes = tuple(axis for axis in split if isinstance(axis, int))
        is_placed = self.header.started or self.columns.has_coordinates
        if len(set(axes)) < len(split) or (split and (is_placed or not self.is_per_rank)):
            mend = "name grid axes once each, for files per rank that do not say where they lie"
            self._refuse("split", mend)
        if self.is_per_rank and not (split or is_placed):
            mend = "name the axes along which the ranks' files follow each other, or set header"
            self._refuse("split", mend if self.dimension else "a value must be in one file")
        if not self.has_shape and len({*axes, *self.header.started} - self.header.counted) > 1:
            self._refuse("header", "a block that is cut on several axes needs its count or last")
        return axes


def _axes_mend(needed: tuple[Axis, ...], has_unlisted: bool) -> str:
    names = ", ".join(show(axis_name(axis)) for axis in needed) or "nothing"
    hint = "; list solver.times or solver.fields for such an axis" if has_unlisted else ""
    return (
        f"name {names} once each, from the slowest in the file to the fastest, so that C's "
        f'u[ny][nx] and Fortran\'s u(nx, ny) are both ["y", "x"]{hint}'
    )
