"""One node's part in a shuffle: the packets that it sends, and those that it is sent.

A group is a receiver and the active nodes that send it a batch. Batches that differ only in their
inactive holders fall in one group, which gives the load of equation 5 in fewer packets.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

from gridquorum.coding.designs import members
from gridquorum.coding.packets import Span, Stream
from gridquorum.coding.placement import Batch, senders

__all__ = ["CodedPlan", "Strip", "UncodedPlan"]

Strip = Callable[[int, int], Span]
"""Where a file's values for a receiver lie on this node, or will."""


class CodedPlan:
    """Each member of a group sends the others one packet, with a part for each."""

    def __init__(self, node: int, batches: Sequence[Batch], receivers: Sequence[int], strip: Strip):
        self._node, self._strip = node, strip
        self._groups: dict[int, dict[int, list[int]]] = defaultdict(dict)
        for holders, width, files in batches:
            lacking = receivers if holders >> node & 1 else [node] * (node in receivers)
            for receiver in lacking:
                if not holders >> receiver & 1:
                    group = senders(holders, width, receiver) | 1 << receiver
                    if group >> node & 1:
                        self._groups[group].setdefault(receiver, []).extend(files)
        self._whole = lru_cache(maxsize=1 << 14)(self._join)
        self.parts = lru_cache(maxsize=1 << 10)(self._parts)
        """What a sender's packet in a group has for each receiver."""

    def groups(self) -> list[int]:
        """The groups in which this node may have something to send."""
        return list(self._groups)

    def forget(self) -> None:
        """Hold on to no blob."""
        self._whole.cache_clear()
        self.parts.cache_clear()

    def _parts(self, group: int, sender: int) -> dict[int, Stream]:
        receivers = (receiver for receiver in self._groups[group] if receiver != sender)
        return {receiver: self._part(group, sender, receiver) for receiver in receivers}

    def _part(self, group: int, sender: int, receiver: int) -> Stream:
        others = group ^ 1 << receiver
        place = (others & (1 << sender) - 1).bit_count()
        return self._whole(group, receiver).part(place, others.bit_count())

    def _join(self, group: int, receiver: int) -> Stream:
        return Stream([self._strip(file, receiver) for file in self._groups[group][receiver]])


class UncodedPlan(CodedPlan):
    """The same parts, but all that one node has for another make one plain packet."""

    def groups(self) -> list[int]:
        receivers = {receiver for terms in self._groups.values() for receiver in terms}
        return [1 << self._node | 1 << receiver for receiver in receivers - {self._node}]

    def _parts(self, group: int, sender: int) -> dict[int, Stream]:
        (receiver,) = members(group ^ 1 << sender)
        return {receiver: Stream(self._spans(sender, receiver))}

    def _spans(self, sender: int, receiver: int) -> Iterator[Span]:
        for group in sorted(g for g, terms in self._groups.items() if receiver in terms):
            if group >> sender & 1:
                yield from self._part(group, sender, receiver).spans
