"""Values that lie end to end in a blob, and the table that describes them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise

import msgspec
import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from gridquorum.coding.forms import Bytes, Form
from gridquorum.coding.store import Blob, Resident, digest

__all__ = ["DIGEST", "FORM", "SIZE", "Forms", "Table", "Values", "pack", "unpack"]

Table = NDArray[np.uint64]
"""A row for each value, with the columns below."""
SIZE, DIGEST, FORM = range(3)
Forms = Mapping[int, Form]
"""Forms by the number that stands for them in tables."""


@dataclass
class Values:
    """Some or all of one file's intermediate values, or one output."""

    blob: Blob
    table: Table
    forms: Forms
    start: int = 0

    @classmethod
    def of(cls, data: Bytes, sizes: Iterable[int], forms: Sequence[Form]) -> "Values":
        """Describe values that lie end to end in `data`."""
        view = data.data
        rows = [
            (stop - start, xxh3_64_intdigest(view[start:stop]), _number(form))
            for (start, stop), form in zip(pairwise([0, *accumulate(sizes)]), forms, strict=True)
        ]
        return cls(Resident(data), np.array(rows, np.uint64), {_number(f): f for f in set(forms)})

    @cached_property
    def offsets(self) -> NDArray[np.int64]:
        """Where each value begins in the blob, and where the last ends."""
        offsets = np.full(len(self.table) + 1, self.start, np.int64)
        offsets[1:] += self.table[:, SIZE].cumsum(dtype=np.int64)
        return offsets

    @property
    def size(self) -> int:
        return int(self.offsets[-1]) - self.start

    def extent(self, first: int, stop: int) -> tuple[int, int]:
        """Where the values from `first` to before `stop` lie in the blob."""
        return self.offsets.item(first), self.offsets.item(stop)

    def part(self, indices: range) -> "Values":
        """These of the values."""
        table = self.table[indices.start : indices.stop]
        return Values(self.blob, table, self.forms, self.offsets.item(indices.start))

    def read(self, index: int) -> tuple[Form, Bytes]:
        """One value, whose bytes must not be changed."""
        data = self.blob.read(*self.extent(index, index + 1))
        return self.forms[self.table.item(index, FORM)], data

    def spoilt(self) -> list[int]:
        """The values that do not match their checksums."""
        pairs = zip(pairwise(self.offsets.tolist()), self.table[:, DIGEST].tolist(), strict=True)
        return [i for i, (ends, due) in enumerate(pairs) if digest(self.blob, *ends) != due]


def pack(parts: Sequence[Values]) -> Bytes:
    """The tables of these values, joined, with the forms that they use."""
    tables = [part.table for part in parts] or [np.empty((0, 3), np.uint64)]
    used = {p.forms[number] for p in parts for number in set(p.table[:, FORM].tolist())}
    rows = np.concatenate(tables).astype("<u8").tobytes()
    return np.frombuffer(msgspec.msgpack.encode((rows, sorted(used))), np.uint8)


def unpack(packed: Bytes) -> tuple[Table, Forms]:
    """The inverse of `pack`."""
    rows, forms = msgspec.msgpack.decode(packed.data, type=tuple[bytes, list[Form]])
    return np.frombuffer(rows, "<u8").reshape(-1, 3), {_number(form): form for form in forms}


@lru_cache(maxsize=1024)
def _number(form: Form) -> int:
    return xxh3_64_intdigest(form.text.encode())
