"""Numbers as programs print them. Lines of one length give a table, and others one long row."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gridquorum.solvers.command.formats import Encoding, Stored

__all__ = ["read", "write"]

# Fortran writes 1.5D-03, and drops the letter before an exponent of three digits.
_FORTRAN_EXPONENT = re.compile(r"(?<=[\d.])(?:[dD]|(?=[+-]\d{3}\b))(?=[+-]?\d)")
_LEADING_NUMBERS = re.compile(r"(?i)[\s=:]*((?:[+-]?(?:\.?\d[\d.ed+-]*|nan|inf\w*)[\s,;]*)*)")


@contextmanager
def read(path: Path, encoding: Encoding) -> Iterator[Stored]:
    lines = path.read_text("utf-8-sig", "replace").splitlines()[encoding.skip :]
    if encoding.dataset is not None:
        lines = [_after(str(encoding.dataset), lines)]
    rows = [row for line in lines if (row := _spaced(line))]
    top = min(encoding.header, 1)
    header = _table(rows[:top]).flat[: encoding.header].astype(int)
    yield Stored(_table(rows[top:], encoding.unread_columns), tuple(header.tolist()))


def write(path: Path, values: NDArray[Any], encoding: Encoding) -> None:
    table = values.reshape(-1, values.shape[-1] if values.ndim > 1 else 1)
    np.savetxt(path, table, "%.17g", header=" ".join(map(str, encoding.numbers)), comments="")


def _after(label: str, lines: list[str]) -> str:
    """The numbers that follow the label, where it was printed last."""
    for line in reversed(lines):
        _, found, rest = line.rpartition(label)
        if found and (numbers := _LEADING_NUMBERS.match(rest)) and numbers[1]:
            return numbers[1].rstrip(" .")
    raise ValueError(f'no line has a number after "{label}", which solver.dataset names')


def _spaced(line: str) -> str:
    """A line without its comment, and with spaces between its numbers."""
    line = line.partition("#")[0].replace('"', " ")
    # Where semicolons or tabs part the columns, a comma may be a decimal mark, and is refused.
    line = line.replace(";" if ";" in line or "\t" in line else ",", " ").strip()
    return "" if line.startswith(("%", "!")) else line


def _table(rows: list[str], unread: tuple[int, ...] = ()) -> NDArray[np.float64]:
    if not rows:
        return np.empty((0, 0))
    blanks: Any = dict.fromkeys(unread, len)
    # Most files need none of the slow work below.
    with suppress(ValueError):
        return np.loadtxt(rows, ndmin=2, converters=blanks)
    rows = [_FORTRAN_EXPONENT.sub("e", row) for row in rows]
    is_table = len({len(row.split()) for row in rows}) == 1
    try:
        return np.loadtxt(rows if is_table else [" ".join(rows)], ndmin=2, converters=blanks)
    except ValueError as error:
        raise ValueError(f"{error} If that is a title, solver.skip leaves out lines") from None
