"""PETSc's binary viewer: big-endian vectors, each after its class number and its length.

PETSc itself loads only the precision and the index size of its own build, which need not be the
program's. So the file is mapped as an array of records, which also lets a rank read just a slice.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gridquorum.solvers.command.formats import Encoding, Stored, pick_number

__all__ = ["read", "write"]

_VEC_CLASS = 1211214


@contextmanager
def read(path: Path, encoding: Encoding) -> Iterator[Stored]:
    record = _record(*_first_header(path), encoding)
    if (size := path.stat().st_size) % record.itemsize:
        raise ValueError(
            f"it has {size} bytes, but each vector takes {record.itemsize}: "
            f"it is cut short, or solver.dtype is not {encoding.dtype}"
        )
    vectors = np.memmap(path, record, "r")
    if np.any(vectors["header"] != vectors["header"][0]):
        raise ValueError("it holds something other than vectors of one length")
    yield Stored(vectors["values"][pick_number(encoding.dataset, len(vectors))].reshape(-1))


def write(path: Path, values: NDArray[Any], encoding: Encoding) -> None:
    record = _record(">i4", values.size, encoding)
    np.array(((_VEC_CLASS, values.size), values.reshape(-1)), record).tofile(path)


def _first_header(path: Path) -> tuple[str, int]:
    for index in (">i4", ">i8"):
        header = np.fromfile(path, index, 2)
        if len(header) == 2 and header[0] == _VEC_CLASS:
            return index, int(header[1])
    raise ValueError("it does not begin with a PETSc vector")


def _record(index: str, length: int, encoding: Encoding) -> np.dtype[Any]:
    scalar = np.dtype(encoding.dtype).newbyteorder(">")
    return np.dtype([("header", index, (2,)), ("values", scalar, (length,))])
