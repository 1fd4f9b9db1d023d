"""One variable of a NetCDF file, classic or version 4."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
from numpy.typing import NDArray

from gridquorum.solvers.command.formats import Encoding, Stored, pick_name

__all__ = ["read", "write"]


@contextmanager
def read(path: Path, encoding: Encoding) -> Iterator[Stored]:
    try:
        with _open(path) as file:
            variables = dict(_variables(file))
            likely = [name for name, v in variables.items() if v.dimensions != (v.name,)]
            variable = variables[pick_name(encoding.dataset, variables, likely)]
            yield Stored(variable, names=variable.dimensions)
    except RuntimeError as error:
        raise ValueError(f"it is cut short or damaged ({error})") from None


def write(path: Path, values: NDArray[Any], encoding: Encoding) -> None:
    with netCDF4.Dataset(path, "w") as file:
        axes = [file.createDimension(f"axis{i}", n) for i, n in enumerate(values.shape)]
        file.createVariable(str(encoding.dataset or "values"), values.dtype, axes)[...] = values


def _variables(group: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    yield from ((prefix + name, variable) for name, variable in group.variables.items())
    for name, inner in group.groups.items():
        yield from _variables(inner, f"{prefix}{name}/")


def _open(path: Path) -> Any:
    """Past the end of a classic file the library reads zeros, but past that of memory it fails."""
    memory = np.memmap(path, np.uint8, "r")
    if bytes(memory[:3]) != b"CDF":
        return netCDF4.Dataset(path)
    try:
        return netCDF4.Dataset(path, memory=memory.data)
    except PermissionError:
        # It reads ahead of the header, even where few values follow. These bytes are NaNs.
        return netCDF4.Dataset(path, memory=bytes(memory) + b"\xff" * (len(memory) + 4096))
