"""A node's bytes: in memory within a budget, and past it in a file."""

import os
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, Protocol

import numpy as np
from xxhash import xxh3_64, xxh3_64_intdigest

from gridquorum.coding.forms import Bytes

__all__ = ["Blob", "Resident", "Store", "digest"]

_CHUNK = 1 << 22


class Blob(Protocol):
    """A fixed number of bytes."""

    def read(self, start: int, stop: int) -> Bytes:
        """These bytes, which must not be changed."""

    def write(self, start: int, data: Bytes) -> None: ...


def digest(blob: Blob, start: int, stop: int) -> int:
    """The checksum of these bytes."""
    if stop - start <= _CHUNK:
        return xxh3_64_intdigest(blob.read(start, stop).data)
    state = xxh3_64()
    for low in range(start, stop, _CHUNK):
        state.update(blob.read(low, min(low + _CHUNK, stop)).data)
    return state.intdigest()


class Resident:
    """A blob in memory."""

    def __init__(self, data: Bytes) -> None:
        self._data = data

    def read(self, start: int, stop: int) -> Bytes:
        return self._data[start:stop]

    def write(self, start: int, data: Bytes) -> None:
        self._data[start : start + data.size] = data


class _Spilled:
    """Read and written by system calls: a mapping would count as the process's memory."""

    def __init__(self, file: BinaryIO, offset: int, folder: Path) -> None:
        self._file, self._offset, self._folder = file, offset, folder

    def read(self, start: int, stop: int) -> Bytes:
        data, done = np.empty(stop - start, np.uint8), 0
        while done < data.size:
            count = os.preadv(self._file.fileno(), [data[done:].data], self._offset + start + done)
            if not count:
                raise OSError(f"the spill file in {self._folder} has lost its end")
            done += count
        return data

    def write(self, start: int, data: Bytes) -> None:
        done = 0
        with _spilling(self._folder):
            while done < data.size:
                done += os.pwrite(
                    self._file.fileno(), data[done:].data, self._offset + start + done
                )


class Store:
    """A blob's memory returns to the budget when the blob is dropped. The file has no name."""

    def __init__(self, budget: int, folder: Path) -> None:
        self.budget, self._free, self._folder = budget, budget, folder
        self.spilled = 0
        """The bytes that have gone to the file."""

    def allocate(self, size: int) -> Blob:
        """A blob that is yet to be written."""
        return self._hold(np.empty(size, np.uint8)) if size <= self._free else self._spill(size)

    def adopt(self, data: Bytes) -> Blob:
        """A blob of these bytes, which nobody may change afterwards."""
        if data.size <= self._free:
            return self._hold(data)
        blob = self._spill(data.size)
        blob.write(0, data)
        return blob

    @cached_property
    def _file(self) -> BinaryIO:
        with _spilling(self._folder):
            return tempfile.TemporaryFile(dir=self._folder, buffering=0)

    def _hold(self, data: Bytes) -> Blob:
        blob = Resident(data)
        self._free -= data.size
        weakref.finalize(blob, self._release, data.size).atexit = False
        return blob

    def _release(self, size: int) -> None:
        self._free += size

    def _spill(self, size: int) -> Blob:
        blob = _Spilled(self._file, self.spilled, self._folder)
        self.spilled += size
        return blob


@contextmanager
def _spilling(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        mend = "raise mapreduce.memory, or name another spill_folder"
        raise OSError(f"values cannot be spilled to {folder}: {error.strerror}; {mend}") from None
