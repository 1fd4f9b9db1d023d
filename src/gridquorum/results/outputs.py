"""The outputs of a MapReduce job in its result file."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, overload

import numpy as np

from gridquorum.coding.forms import Bytes, Form, Value
from gridquorum.results.file import Header, reopened, writing

__all__ = ["Outputs", "write_outputs"]


def write_outputs(path: Path, is_first: bool, outputs: Iterable[tuple[int, Form, Bytes]]) -> None:
    """Add one node's outputs, by number. Writers must take turns, and the first makes the file."""
    with writing(path, "w" if is_first else "r+") as file:
        group = file.require_group("outputs")
        for index, form, data in outputs:
            value = form.restore(data) if form.text else None
            if isinstance(value, np.ndarray) and value.dtype.kind in "biufc" and value.ndim <= 32:
                group[str(index)] = value
            else:
                group.create_dataset(str(index), data=data).attrs["form"] = form.text


class Outputs(Sequence[Value]):
    """Each output is read when it is asked for."""

    def __init__(self, path: Path, header: Header) -> None:
        self._path, self._header = path, header
        self._indices = range(header.job["mapreduce"]["outputs"])

    def __repr__(self) -> str:
        return f"<{len(self)} outputs in {self._path}>"

    def __len__(self) -> int:
        return len(self._indices)

    def __iter__(self) -> Iterator[Value]:
        return self._read(self._indices)

    @overload
    def __getitem__(self, index: int) -> Value: ...

    @overload
    def __getitem__(self, index: slice) -> list[Value]: ...

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return list(self._read(self._indices[index]))
        if not -len(self) <= index < len(self):
            raise IndexError(f"there is no output {index}: the job has {len(self)}, from 0")
        (value,) = self._read([self._indices[index]])
        return value

    def _read(self, indices: Iterable[int]) -> Iterator[Value]:
        with reopened(self._path, self._header) as file:
            for index in indices:
                dataset = file[f"outputs/{index}"]
                form = dataset.attrs.get("form")
                yield dataset[...] if form is None else Form(form).restore(dataset[...])
