"""One dataset of an HDF5 file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
from numpy.typing import NDArray

from gridquorum.solvers.command.formats import Encoding, Stored, pick_name

__all__ = ["read", "write"]


@contextmanager
def read(path: Path, encoding: Encoding) -> Iterator[Stored]:
    # The writer has ended, and many shared file systems have no locks.
    with h5py.File(path, "r", locking=False) as file:
        paths: list[str] = []
        file.visit(paths.append)
        names = [name for name in paths if isinstance(file[name], h5py.Dataset)]
        likely = [name for name in names if not file[name].is_scale]
        dataset = file[pick_name(encoding.dataset, names, likely)]
        if dataset.size and not dataset.is_virtual and not dataset.id.get_storage_size():
            raise ValueError(f'its dataset "{dataset.name}" was never written')
        yield Stored(dataset, names=tuple(axis.label for axis in dataset.dims))


def write(path: Path, values: NDArray[Any], encoding: Encoding) -> None:
    with h5py.File(path, "w", locking=False) as file:
        file.create_dataset(encoding.dataset or "values", data=values)
