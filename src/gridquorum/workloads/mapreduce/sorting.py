"""The built-in `sort`. It is stable: records with equal keys keep their order."""

import os
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from gridquorum.coding.forms import BYTES, Bytes
from gridquorum.coding.values import Values
from gridquorum.runtime.workload import Malformed
from gridquorum.workloads.mapreduce.functions import Progress
from gridquorum.workloads.mapreduce.records import RECORD, Records, ranks
from gridquorum.workloads.mapreduce.setup import Setup

__all__ = ["Sort", "describe"]

_ROW = np.dtype((np.void, RECORD))
_KEY = np.dtype({"names": ["high", "low"], "formats": [">u8", ">u2"], "itemsize": RECORD})
# With this many samples for each output, its size is within about 5% of the mean.
_SAMPLES, _MOST_SAMPLES = 1000, 1 << 20
_TABLE_BITS = 16


def describe(paths: Sequence[Path], counts: list[int], outputs: int) -> bytes:
    """What `Sort` needs to know: the files' records, and the borders between the outputs.

    A border may fall between equal keys, so that no key is too common to balance.
    """
    records = Records(paths, counts)
    wanted = min(records.count, max(min(_SAMPLES * outputs, _MOST_SAMPLES), 8 * outputs))
    drawn = np.random.default_rng(0).choice(records.count, wanted, replace=False, shuffle=False)
    numbers = np.sort(drawn)
    sample = np.sort(ranks(records.sample(numbers), numbers)) if wanted else np.zeros(1, "S16")
    borders = sample[np.arange(1, outputs) * len(sample) // outputs]
    return msgspec.msgpack.encode((counts, borders.tobytes()))


class Sort:
    """The `Functions` that part each cut of the input by ranges of keys, and sort each range."""

    def __init__(self, setup: Setup) -> None:
        counts, borders = msgspec.msgpack.decode(setup.sorting)
        self._records = Records([Path(os.fsdecode(path)) for path in setup.paths], counts)
        self._starts = [0, *accumulate(size // RECORD for size in setup.sizes)]
        self._borders = np.frombuffer(borders, "S16")
        self._highs = np.frombuffer(borders, ">u8")[::2].astype(np.uint64)
        self._outputs = setup.outputs
        # The output of each value of the keys' first bits, or `outputs` if a border lies there.
        tops = self._highs >> np.uint64(64 - _TABLE_BITS)
        table = tops.searchsorted(np.arange(1 << _TABLE_BITS, dtype=np.uint64))
        table[tops] = self._outputs
        self._table = table.astype(np.min_scalar_type(self._outputs))

    def map(self, file: int, comm: Any, progress: Progress) -> Values | None:
        if comm.rank:
            return None
        try:
            records = self._records.read(self._starts[file], self._starts[file + 1])
        except OSError as error:
            raise Malformed(str(error)) from None
        outputs = self._outputs_of(records, self._starts[file])
        parted = _rows(records).take(outputs.argsort(kind="stable"), mode="clip")
        sizes = np.bincount(outputs, minlength=self._outputs) * RECORD
        return Values.of(parted.view(np.uint8), sizes.tolist(), [BYTES] * self._outputs)

    def reduce(self, output: int, inputs: Sequence[Values], at: int, progress: Progress) -> Values:
        rows = np.concatenate([values.read(at)[1] for values in inputs]).view(_ROW)
        ordered = rows.take(_order(rows.view(_KEY)), mode="clip").view(np.uint8)
        return Values.of(ordered, [ordered.size], [BYTES])

    def _outputs_of(self, records: Bytes, first: int) -> NDArray[Any]:
        """By the first two bytes; where they do not tell, by eight; and then by all."""
        highs = _rows(records).view(_KEY)["high"].astype(np.uint64)
        outputs: NDArray[Any] = self._table.take((highs >> np.uint64(64 - _TABLE_BITS)).view("i8"))
        unsure = np.flatnonzero(outputs == self._outputs)
        outputs[unsure] = below = self._highs.searchsorted(highs[unsure])
        tied = (
            unsure[self._highs.take(below, mode="clip") == highs[unsure]] if unsure.size else unsure
        )
        outputs[tied] = self._borders.searchsorted(ranks(records[tied, :10], first + tied), "right")
        return outputs


def _rows(records: Bytes) -> NDArray[Any]:
    return records.reshape(-1).view(_ROW)


def _order(keys: NDArray[Any]) -> NDArray[np.int64]:
    """The stable order of the keys.

    NumPy sorts numbers several times faster than it finds their order. So each key's leading bits
    are sorted with its index behind them, and only those that are then tied need all of the key.
    """
    if not keys.size:
        return np.empty(0, np.int64)
    highs = keys["high"].astype(np.uint64)
    highs -= highs.min()
    index_bits, span_bits = keys.size.bit_length(), int(highs.max()).bit_length()
    packed = highs >> np.uint64(max(span_bits + index_bits - 64, 0)) << np.uint64(index_bits)
    packed |= np.arange(keys.size, dtype=np.uint64)
    packed.sort()
    order = (packed & np.uint64((1 << index_bits) - 1)).view(np.int64)
    packed >>= np.uint64(index_bits)
    same = np.concatenate([[False], packed[1:] == packed[:-1], [False]])
    places = np.flatnonzero(same[1:] | same[:-1])
    tied = order[places]
    order[places] = tied[np.lexsort((keys["low"][tied], highs[tied]))]
    return order
