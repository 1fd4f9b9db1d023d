"""Numbers as programs print them. Lines of one length give a table, and others one long row."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gridquorum.solvers.command.formats import Encoding, Stored

__all__ = ["read", "write"]

_COMMENT = re.compile(r"^\s*[%!].*|#.*")
# Fortran writes 1.5D-03, and drops the letter before an exponent of three digits.
_FORTRAN_EXPONENT = re.compile(r"(?<=[\d.])(?:[dD]|(?=[+-]\d{3}\b))(?=[+-]?\d)")
_LEADING_NUMBERS = re.compile(r"(?i)[\s=:]*((?:[+-]?(?:\.?\d[\d.ed+-]*|nan|inf\w*)[\s,;]*)*)")


@contextmanager
def read(path: Path, encoding: Encoding) -> Iterator[Stored]:
    lines = path.read_text("utf-8-sig", "replace").splitlines()[encoding.skip :]
    if encoding.dataset is not None:
        lines = [_after(str(encoding.dataset), lines)]
    rows = [row for line in lines if (row := _plain(line))]
    header = _numbers(rows.pop(0)).astype(int).tolist() if encoding.header and rows else []
    is_table = len({len(row.split()) for row in rows}) == 1
    values = _numbers(" ".join(rows)).reshape(len(rows) if is_table else 1, -1)
    yield Stored(values, tuple(header[: encoding.header]))


def write(path: Path, values: NDArray[Any], encoding: Encoding) -> None:
    np.savetxt(path, values.reshape(-1, values.shape[-1] if values.ndim > 1 else 1), "%.17g")


def _after(label: str, lines: list[str]) -> str:
    """The numbers that follow the label, where it was printed last."""
    for line in reversed(lines):
        _, found, rest = line.rpartition(label)
        if found and (numbers := _LEADING_NUMBERS.match(rest)) and numbers[1]:
            return numbers[1]
    raise ValueError(f'no line has a number after "{label}", which solver.dataset names')


def _plain(line: str) -> str:
    line = _COMMENT.sub("", line).replace('"', " ")
    # Where semicolons or tabs part the columns, a comma may be a decimal mark, and is refused.
    line = line.replace(";", " ") if ";" in line or "\t" in line else line.replace(",", " ")
    return _FORTRAN_EXPONENT.sub("e", line).strip()


def _numbers(text: str) -> NDArray[np.float64]:
    try:
        return np.array(text.split(), np.float64)
    except ValueError as error:
        raise ValueError(f"{error}; solver.skip leaves out lines at the top") from None
