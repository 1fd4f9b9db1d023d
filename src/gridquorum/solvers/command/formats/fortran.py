"""Fortran's unformatted sequential files: records, each between two copies of its length."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.io import FortranEOFError, FortranFile, FortranFormattingError

from gridquorum.solvers.command.formats import Encoding, Stored, pick_number

__all__ = ["read", "write"]


@contextmanager
def read(path: Path, encoding: Encoding) -> Iterator[Stored]:
    records = list(_records(path, encoding))[encoding.skip :]
    if not records:
        raise ValueError("it has no record of values")
    size = encoding.header * encoding.integer.itemsize
    header = records[0][:size].view(encoding.integer)
    if size:
        records = records[1:] or [records[0][size:]]
    chosen = records[pick_number(encoding.dataset, len(records))]
    values = chosen[0] if len(chosen) == 1 else np.concatenate(chosen)
    yield Stored(values.view(encoding.dtype), tuple(header.tolist()))


def write(path: Path, values: NDArray[Any], encoding: Encoding) -> None:
    with FortranFile(path, "w", _marker(encoding)) as file:
        if encoding.numbers:
            file.write_record(np.array(encoding.numbers, encoding.integer))
        file.write_record(np.ascontiguousarray(values, encoding.dtype))


def _marker(encoding: Encoding) -> str:
    return encoding.integer.str.replace("i", "u")


def _records(path: Path, encoding: Encoding) -> Iterator[NDArray[np.uint8]]:
    with FortranFile(path, "r", _marker(encoding)) as file:
        try:
            while True:
                yield file.read_record(np.uint8)
        except FortranEOFError:
            return
        except (FortranFormattingError, ValueError):
            raise ValueError(
                'a record is cut short or damaged; big-endian files need solver.dtype = ">f8", '
                'and those of stream or direct access solver.format = "raw"'
            ) from None
