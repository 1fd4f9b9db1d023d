"""The file formats. Each is a module here with `read` and `write`, and a line in `FORMATS`.

`read(path, encoding)` is a context manager that gives a `Stored`, and raises `ValueError` or
`OSError` for a bad file. `write(path, values, encoding)` stores an array as `read` would find it.
"""

import importlib
from collections.abc import Collection
from contextlib import AbstractContextManager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

__all__ = ["FORMATS", "Encoding", "Format", "Stored", "pick_name", "pick_number"]


@dataclass(frozen=True)
class Encoding:
    """What the job says of a file's contents. `header` is a count of whole numbers.

    `numbers` are those of a file that is to be written.
    """

    dataset: str | int | None = None
    dtype: str = "float64"
    skip: int = 0
    header: int = 0
    unread_columns: tuple[int, ...] = ()
    numbers: tuple[int, ...] = ()

    @property
    def integer(self) -> np.dtype[Any]:
        """The type of the header's numbers, in the byte order of the values."""
        return np.dtype("i4").newbyteorder(np.dtype(self.dtype).str[0])  # type: ignore[arg-type]


@dataclass(frozen=True)
class Stored:
    """`values` has a shape, and reads only what it is indexed with where the format allows.

    `names` are the file's own names for the axes.
    """

    values: Any
    header: tuple[int, ...] = ()
    names: tuple[str, ...] = ()


@dataclass(frozen=True)
class Format:
    """`keys` are those of `[solver]` that it heeds, and `dataset` the type of that key."""

    module: str
    suffixes: tuple[str, ...]
    keys: tuple[str, ...] = ()
    dataset: type = str
    has_shape: bool = False
    has_slices: bool = True

    def read(self, path: Path, encoding: Encoding) -> AbstractContextManager[Stored]:
        """Open a file."""
        opened: AbstractContextManager[Stored] = self._code().read(path, encoding)
        return opened

    def write(self, path: Path, values: NDArray[Any], encoding: Encoding) -> None:
        """Store an array whose axes are in the file's order."""
        self._code().write(path, values, encoding)

    def _code(self) -> Any:
        # Each library takes a while to load, and a run needs only one.
        return importlib.import_module(f"{__name__}.{self.module}")


_BINARY = ("dtype", "skip", "header")
FORMATS = {
    "npy": Format("npy", (".npy",), has_shape=True),
    "hdf5": Format("hdf5", (".h5", ".hdf5"), ("dataset",), has_shape=True),
    "netcdf": Format("netcdf", (".nc", ".nc4"), ("dataset",), has_shape=True),
    "petsc": Format("petsc", (".petsc",), ("dataset", "dtype"), int),
    "raw": Format("raw", (".raw",), _BINARY),
    "fortran": Format("fortran", (".unf",), ("dataset", *_BINARY), int, has_slices=False),
    "text": Format(
        "text", (".txt", ".csv"), ("dataset", "skip", "header", "columns"), has_slices=False
    ),
}


def pick_name(wanted: str | int | None, names: Collection[str], likely: Collection[str]) -> str:
    """The one dataset that `wanted` names or matches, or else the only `likely` one."""
    pattern = str(wanted).lstrip("/")
    if pattern in names:
        return pattern
    found = [*likely] if wanted is None else [n for n in names if fnmatchcase(n, pattern)]
    if len(found) != 1:
        held = ", ".join(f'"{name}"' for name in names) or "no dataset"
        raise ValueError(f"it holds {held}: solver.dataset must pick exactly one")
    return found[0]


def pick_number(wanted: str | int | None, count: int) -> slice:
    """The record that `wanted` numbers, from 1 or back from -1; or else all of them."""
    if not isinstance(wanted, int):
        return slice(None)
    if not 0 < abs(wanted) <= count:
        raise ValueError(f"it has {count} records, but solver.dataset asks for number {wanted}")
    return slice(wanted - 1, wanted) if wanted > 0 else slice(wanted, wanted + 1 or None)
