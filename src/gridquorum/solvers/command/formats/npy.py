"""NumPy's own format."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.format import open_memmap
from numpy.typing import NDArray

from gridquorum.solvers.command.formats import Encoding, Stored

__all__ = ["read", "write"]


@contextmanager
def read(path: Path, encoding: Encoding) -> Iterator[Stored]:
    yield Stored(open_memmap(path, "r"))


def write(path: Path, values: NDArray[Any], encoding: Encoding) -> None:
    with path.open("wb") as file:
        np.save(file, np.ascontiguousarray(values))
