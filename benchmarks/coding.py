"""XOR encoding and decoding against `np.copyto`, and the time to plan a large shuffle."""

from fractions import Fraction
from itertools import pairwise
from math import comb

import numpy as np
from timing import best_seconds, print_table

from gridquorum.coding.designs import members
from gridquorum.coding.packets import Stream, decode, encode
from gridquorum.coding.placement import Batch, choose_designs, place
from gridquorum.coding.plan import CodedPlan
from gridquorum.coding.store import Resident

SEGMENT, TERM = 1 << 20, 96 << 20


def xor_row(terms, value):
    """Rates are in bytes of the terms: a packet of three terms stands for three times its size."""
    draw = np.random.default_rng()
    arrays = [draw.integers(0, 256, TERM, np.uint8) for _ in range(terms)]
    streams = []
    for blob in map(Resident, arrays):
        ends = np.unique([0, TERM, *draw.integers(0, TERM, TERM // value)]).tolist()
        streams.append(Stream((blob, *pair) for pair in pairwise(ends)))
    lows, target = range(0, TERM, SEGMENT), np.ones(TERM, np.uint8)
    packet, wanted = np.ones(SEGMENT, np.uint8), Stream([(Resident(target), 0, TERM)])

    def copying():
        for array in arrays:
            np.copyto(target, array)

    def encoding():
        for low in lows:
            encode(streams, low, low + SEGMENT)

    def decoding():
        for low in lows:
            decode(packet, low, streams[1:], wanted)

    copy, *ours = best_seconds(copying, encoding, decoding)
    rates = [f"{copy / seconds:.2f}" for seconds in ours]
    return [terms, f"{value:,}", f"{terms * TERM / copy / 1e9:.1f}", *rates]


def planning_row(nodes, quorum, storage):
    files, blob = comb(nodes, storage), Resident(np.empty(0, np.uint8))

    def planning():
        names = choose_designs(nodes, quorum, Fraction(storage), files)
        batches = place(nodes, Fraction(storage), names, [1] * files)
        active = [Batch(b.holders & (1 << quorum) - 1, b.width, b.files) for b in batches]
        return CodedPlan(0, active, range(quorum), lambda file, receiver: (blob, 0, 600))

    def cutting():
        plan = planning()
        for group in plan.groups():
            for sender in members(group):
                plan.parts(group, sender)

    seconds = best_seconds(planning, cutting, repeats=3)
    return [f"{nodes}, {quorum}, {storage}", f"{files:,}", *(f"{each:.2f}" for each in seconds)]


if __name__ == "__main__":
    header = ["terms", "bytes a value", "copyto, GB/s", "encoding over it", "decoding over it"]
    print_table(header, [xor_row(n, value) for n in (2, 3, 5) for value in (1 << 22, 1 << 15)])
    header = ["K, Q, r", "files", "plan, s", "with every packet's parts, s"]
    print_table(header, [planning_row(20, 18, 5), planning_row(12, 10, 6)])
