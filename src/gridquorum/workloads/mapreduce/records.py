"""TeraSort's input: files of 100-byte records, taken as one run of records."""

import mmap
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gridquorum.coding.forms import Bytes

__all__ = ["KEY", "RECORD", "Records", "ranks"]

RECORD, KEY = 100, 10
# A smaller piece is read sooner than mapped.
_MAPPED_BYTES = 1 << 20


class Records:
    """Records are numbered through all files, in order. `counts` are those of each file."""

    def __init__(self, paths: Sequence[Path], counts: Sequence[int]) -> None:
        self._paths, self._starts = paths, [0, *accumulate(counts)]
        self.count = self._starts[-1]

    def read(self, start: int, stop: int) -> Bytes:
        """These records, a row each. Raises an `OSError` that names a file if one has shrunk."""
        pieces, file = [], bisect_right(self._starts, start) - 1
        while start < stop:
            end = min(stop, self._starts[file + 1])
            pieces.append(self._piece(file, start - self._starts[file], end - start))
            start, file = end, file + 1
        joined = pieces[0] if len(pieces) == 1 else np.concatenate([np.empty(0, "u1"), *pieces])
        return joined.reshape(-1, RECORD)

    def sample(self, numbers: NDArray[np.int64]) -> Bytes:
        """The records with these ascending numbers. Each file is opened once."""
        rows, borders = [np.empty((0, RECORD), np.uint8)], numbers.searchsorted(self._starts)
        for file in np.flatnonzero(np.diff(borders)).tolist():
            own = numbers[borders[file] : borders[file + 1]] - self._starts[file]
            count = self._starts[file + 1] - self._starts[file]
            rows.append(self._piece(file, 0, count, mmap.MADV_RANDOM).reshape(-1, RECORD)[own])
        return np.concatenate(rows)

    def _piece(self, file: int, first: int, count: int, advice: int = mmap.MADV_WILLNEED) -> Bytes:
        path, start, size = self._paths[file], first * RECORD, count * RECORD
        if path.stat().st_size != (self._starts[file + 1] - self._starts[file]) * RECORD:
            raise OSError(f"{path} has changed its size during the run")
        if size < _MAPPED_BYTES:
            return np.fromfile(path, np.uint8, size, offset=start)
        skipped = start % mmap.ALLOCATIONGRANULARITY
        with path.open("rb") as opened:
            pages = mmap.mmap(
                opened.fileno(), skipped + size, access=mmap.ACCESS_READ, offset=start - skipped
            )
        pages.madvise(advice)
        return np.frombuffer(pages, np.uint8, size, skipped)


def ranks(records: Bytes, numbers: NDArray[np.int64]) -> NDArray[np.bytes_]:
    """Each key followed by its record's number: strings that sort as the output does."""
    strings = np.empty((len(records), 16), np.uint8)
    strings.view(">u8")[:, 1] = numbers
    strings[:, :KEY] = records[:, :KEY]
    return strings.view("S16")[:, 0]
