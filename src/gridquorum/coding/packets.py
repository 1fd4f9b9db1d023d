"""The XOR of byte streams: equations 5 and 7 of Yan et al."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

import numpy as np

from gridquorum.coding.forms import Bytes
from gridquorum.coding.store import Blob

__all__ = ["Span", "Stream", "decode", "encode"]

Span = tuple[Blob, int, int]


class Stream:
    """Ranges of blobs, taken as one run of bytes."""

    __slots__ = ("_ends", "size", "spans")

    def __init__(self, spans: Iterable[Span]) -> None:
        self.spans = [span for span in spans if span[2] > span[1]]
        self._ends = list(accumulate([stop - start for _, start, stop in self.spans]))
        self.size = self._ends[-1] if self._ends else 0

    def part(self, index: int, count: int) -> "Stream":
        """One of `count` even parts (equation 4)."""
        return Stream(self.cut(self.size * index // count, self.size * (index + 1) // count))

    def cut(self, low: int, high: int) -> Iterator[Span]:
        """The spans of the bytes from `low` to before `high`, as far as there are any."""
        high, index = min(high, self.size), bisect_right(self._ends, low)
        while low < high:
            (blob, _, stop), end = self.spans[index], self._ends[index]
            yield blob, stop - end + low, stop - end + min(end, high)
            low, index = end, index + 1


def encode(streams: Sequence[Stream], low: int, high: int) -> Bytes:
    """These bytes of the streams' XOR, where short ones count as zeros. It must not be changed."""
    longest, *others = sorted((s for s in streams if s.size > low), key=lambda s: -s.size)
    pieces = [blob.read(start, stop) for blob, start, stop in longest.cut(low, high)]
    if len(pieces) == 1 and not others:
        return pieces[0]
    packet = np.concatenate(pieces)
    _add(packet, others, low)
    return packet


def decode(packet: Bytes, low: int, known: Iterable[Stream], wanted: Stream) -> None:
    """Write to `wanted` what is left of a packet without the `known` streams. This spoils it."""
    _add(packet, known, low)
    at = 0
    for blob, start, stop in wanted.cut(low, low + packet.size):
        blob.write(start, packet[at : at + stop - start])
        at += stop - start


def _add(packet: Bytes, streams: Iterable[Stream], low: int) -> None:
    for stream in streams:
        at = 0
        for blob, start, stop in stream.cut(low, low + packet.size):
            part = packet[at : at + stop - start]
            np.bitwise_xor(part, blob.read(start, stop), out=part)
            at += stop - start
