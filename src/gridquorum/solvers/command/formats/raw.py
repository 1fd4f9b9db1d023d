"""Bare values, as C's `fwrite`, Fortran's stream access and MPI-IO leave them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gridquorum.solvers.command.formats import Encoding, Stored

__all__ = ["read", "write"]


@contextmanager
def read(path: Path, encoding: Encoding) -> Iterator[Stored]:
    header = np.fromfile(path, encoding.integer, encoding.header, offset=encoding.skip)
    start = encoding.skip + header.nbytes
    # An empty block cannot be mapped.
    is_empty = path.stat().st_size <= start
    values = np.empty(0) if is_empty else np.memmap(path, encoding.dtype, "r", start)
    yield Stored(values, tuple(header.tolist()))


def write(path: Path, values: NDArray[Any], encoding: Encoding) -> None:
    with path.open("wb") as file:
        np.array(encoding.numbers, encoding.integer).tofile(file)
        np.ascontiguousarray(values, encoding.dtype).tofile(file)
