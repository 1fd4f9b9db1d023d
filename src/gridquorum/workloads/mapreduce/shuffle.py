"""One node's side of a shuffle.

It sends each receiver the tables of the values that this one lacks, then the packets. It checks
what it has decoded, fetches what is wrong, and stays until every partner has said that it is done.
"""

import random
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice

import numpy as np

from gridquorum.coding.designs import mask_of, members
from gridquorum.coding.forms import Bytes
from gridquorum.coding.packets import Span, Stream, decode, encode
from gridquorum.coding.placement import Batch
from gridquorum.coding.plan import CodedPlan, UncodedPlan
from gridquorum.coding.store import Store
from gridquorum.coding.values import SIZE, Values, pack, unpack
from gridquorum.runtime.codec import Corrupt
from gridquorum.runtime.keeping import Packet
from gridquorum.runtime.messages import Piece
from gridquorum.workloads.mapreduce.setup import Layout, Shuffled

__all__ = ["Shuffle", "in_effect"]

_TABLES, _PACKET, _FETCH, _VALUE, _DONE = range(5)
_NOTHING = np.empty(0, np.uint8)
_LEAST_SEGMENT, _MOST_SEGMENT, _SEGMENTS_A_WINDOW = 1 << 15, 1 << 20, 3


def in_effect(batches: Iterable[Batch], layout: Layout) -> list[Batch]:
    """The batches, with the holders that count in a round."""
    active, others = mask_of(layout.active), defaultdict(list)
    for file, holders in sorted(layout.exceptions.items()):
        others[mask_of(holders)].append(file)
    regular = (
        Batch(holders & active, width, [f for f in files if f not in layout.exceptions])
        for holders, width, files in batches
    )
    extra = (Batch(holders, 1, files) for holders, files in others.items())
    return [batch for batch in (*regular, *extra) if batch.files]


class Shuffle:
    """A `Trade`."""

    def __init__(
        self,
        node: int,
        partners: Iterable[int],
        batches: Sequence[Batch],
        ranges: Mapping[int, range],
        held: Mapping[int, Values],
        store: Store,
        is_coded: bool,
        step: Callable[[], None] = lambda: None,
    ) -> None:
        self._node, self._others = node, sorted(set(partners) - {node})
        self._ranges, self._held, self._store, self._step = ranges, held, store, step
        self.outputs = ranges.get(node, range(0))
        self._plan = (CodedPlan if is_coded else UncodedPlan)(node, batches, [*ranges], self._strip)
        share = store.budget // (8 * _SEGMENTS_A_WINDOW * max(len(self._others), 1))
        self._segment = min(max(share, _LEAST_SEGMENT), _MOST_SEGMENT)
        self.window = _SEGMENTS_A_WINDOW * self._segment
        self._inputs: dict[int, Values] = {}
        self._vouchers: dict[int, int] = {}
        """For each file that this node lacks, the holder whose checksums count."""
        self._tables: dict[int, Bytes] = {}
        self._early: list[tuple[int, Piece]] | None = []
        self._queue: deque[Iterator[Packet]] = deque([self._announce(self._divide(batches))])
        self._awaited = self._payload = self._fetched = 0
        self._unfinished = {node, *self._others}
        self._begin_if_ready()

    def next_packet(self) -> Packet | None:
        while self._queue:
            if packet := next(self._queue[0], None):
                return packet
            self._queue.popleft()
        return None

    def take(self, sender: int, piece: Piece) -> None:
        kind, *label = piece.label
        if kind == _TABLES:
            self._tables[sender] = piece.values
            self._begin_if_ready()
        elif kind == _DONE:
            self._unfinished.discard(sender)
        elif self._early is not None:
            self._early.append((sender, piece))
        elif kind == _FETCH:
            self._queue.append(self._serve(sender, *label))
        else:
            self._fill(sender, kind, label, piece.values)

    def is_under_way(self) -> bool:
        return self._early is None

    def is_done(self) -> bool:
        return not self._unfinished and not self._queue

    def note(self, wire_bytes: int) -> Shuffled:
        sizes = np.zeros(len(self.outputs), np.uint64)
        for values in self._inputs.values():
            sizes += values.table[:, SIZE]
        spilled = self._store.spilled
        return Shuffled(self._payload, wire_bytes, self._fetched, spilled, sizes.tolist())

    def close(self) -> list[Values]:
        """Each file's values for this node's outputs, which are whole if the shuffle is done."""
        inputs, self._inputs = self._inputs, {}
        self._plan.forget()
        self._queue.clear()
        return [values for _, values in sorted(inputs.items())]

    def _divide(self, batches: Sequence[Batch]) -> dict[int, list[int]]:
        """Note where this node's inputs are, and return the files it vouches for, by receiver."""
        vouched: dict[int, list[int]] = defaultdict(list)
        for index, (holders, _, files) in enumerate(batches):
            voucher = members(holders)[index % holders.bit_count()]
            if voucher == self._node:
                for receiver in self._ranges:
                    vouched[receiver] += [] if holders >> receiver & 1 else files
            if self.outputs and holders >> self._node & 1:
                self._inputs |= {file: self._held[file].part(self.outputs) for file in files}
            elif self.outputs:
                self._vouchers |= dict.fromkeys(files, voucher)
        return vouched

    def _announce(self, vouched: Mapping[int, list[int]]) -> Iterator[Packet]:
        for other in self._others:
            parts = [self._held[file].part(self._ranges[other]) for file in vouched.get(other, ())]
            yield _plain((_TABLES,), pack(parts), [other])

    def _begin_if_ready(self) -> None:
        """Once all partners' tables are here, they have all begun, and packets may go."""
        if len(self._tables) < len(self._others):
            return
        count, rows, forms = len(self.outputs), {}, {}
        for sender, packed in self._tables.items():
            table, forms[sender] = unpack(packed)
            rows[sender] = iter(table.reshape(-1, count or 1, 3))
            self._awaited += int(table[:, SIZE].sum())
        blob, start = self._store.allocate(self._awaited), 0
        for file, voucher in self._vouchers.items():
            self._inputs[file] = Values(blob, next(rows[voucher]), forms[voucher], start)
            start += self._inputs[file].size
        groups = self._plan.groups()
        random.Random(self._node).shuffle(groups)  # In one order, all would send to the same few.
        self._queue.append(_by_turns(map(self._packets, groups), 2 * len(self._others)))
        early, self._early = self._early or [], None
        if not self._awaited:
            self._check()
        for sender, piece in early:
            self.take(sender, piece)

    def _strip(self, file: int, receiver: int) -> Span:
        if receiver == self._node:
            values = self._inputs[file]
            return values.blob, *values.extent(0, len(self.outputs))
        values, outputs = self._held[file], self._ranges[receiver]
        return values.blob, *values.extent(outputs.start, outputs.stop)

    def _packets(self, group: int) -> Iterator[Packet]:
        return self._segments(_PACKET, members(group), self._plan.parts(group, self._node))

    def _segments(self, kind: int, name: list[int], parts: dict[int, Stream]) -> Iterator[Packet]:
        streams = list(parts.values())
        for low in range(0, max((stream.size for stream in streams), default=0), self._segment):
            data = encode(streams, low, low + self._segment)
            self._payload += data.size
            lengths = {to: min(s.size - low, data.size) for to, s in parts.items() if s.size > low}
            yield Packet(Piece((kind, low, *name), data), lengths)

    def _serve(self, receiver: int, file: int, output: int) -> Iterator[Packet]:
        value = self._held[file].part(range(output, output + 1))
        if value.spoilt():
            raise Corrupt
        stream = Stream([(value.blob, *value.extent(0, 1))])
        yield from self._segments(_VALUE, [file, output], {receiver: stream})

    def _fill(self, sender: int, kind: int, label: list[int], data: Bytes) -> None:
        low, *name = label
        if kind == _PACKET:
            parts = self._plan.parts(mask_of(name), sender)
            known = (part for receiver, part in parts.items() if receiver != self._node)
            decode(data, low, known, parts[self._node])
        else:
            values = self._inputs[name[0]]
            values.blob.write(values.offsets.item(name[1] - self.outputs.start) + low, data)
        self._awaited -= data.size
        if not self._awaited:
            self._check()

    def _check(self) -> None:
        """Ask for each wrong value as it is. One that is wrong then, was spoilt here."""
        requests, is_second_check = [], bool(self._fetched)
        for file, values in self._inputs.items():
            self._step()
            for index in values.spoilt():
                if is_second_check or file not in self._vouchers:
                    raise Corrupt
                label = (_FETCH, file, self.outputs[index])
                requests.append(_plain(label, _NOTHING, [self._vouchers[file]]))
                self._awaited += values.table.item(index, SIZE)
        self._fetched += len(requests)
        if not requests:
            self._unfinished.discard(self._node)
        self._queue.append(iter(requests or [_plain((_DONE,), _NOTHING, self._others)]))


def _plain(label: tuple[int, ...], data: Bytes, receivers: Iterable[int]) -> Packet:
    return Packet(Piece(label, data), dict.fromkeys(receivers, data.size))


def _by_turns(sources: Iterator[Iterator[Packet]], width: int) -> Iterator[Packet]:
    """One packet from each of a few sources in turn, which keeps all links busy."""
    turns = deque(islice(sources, width))
    while turns:
        if packet := next(turns[0], None):
            turns.rotate(-1)
            yield packet
        else:
            turns.popleft()
            turns.extend(islice(sources, 1))
