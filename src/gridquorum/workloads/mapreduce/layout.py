"""Chooses a round's decoding set: which copies count, and who gets which outputs."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby, pairwise

from xxhash import xxh3_64

from gridquorum.coding.designs import members
from gridquorum.coding.placement import Batch
from gridquorum.workloads.mapreduce.setup import Layout, Mapped

__all__ = ["choose_copies", "deal"]

Copies = Mapping[int, Mapping[int, Mapped]]
"""What each node holds, by node and file."""


def choose_copies(
    batches: Iterable[Batch], active: Sequence[int], receivers: Copies, helpers: Copies
) -> Layout:
    """A layout with no ranges yet. A helper takes part only for files that no receiver has.

    Copies that differ cannot be coded together, and an output must not mix them. So only those
    count that agree with the most others.
    """
    exceptions, version, total, differing, regular = {}, xxh3_64(), 0, 0, set(active)
    for holders, _, files in batches:
        usual = [node for node in members(holders) if node in regular]
        for file in files:
            found = {node: receivers[node][file] for node in usual}
            found = found or _holders(file, receivers) or _holders(file, helpers)
            nodes, votes = list(found), Counter(found.values())
            turn = file % len(nodes)
            chosen = max(
                (found[node] for node in nodes[turn:] + nodes[:turn]), key=votes.__getitem__
            )
            if not usual or len(votes) > 1:
                exceptions[file] = [node for node in nodes if found[node] == chosen]
            version.update(chosen.digest.to_bytes(8))
            total, differing = total + chosen.size, differing + (len(votes) > 1)
    return Layout(list(active), exceptions, {}, version.intdigest(), total, differing)


def deal(outputs: Iterable[int], receivers: Sequence[int]) -> dict[int, tuple[int, int]]:
    """One range of the outputs for each receiver. Those that fit in none wait for a later round."""
    steps = groupby(enumerate(sorted(outputs)), key=lambda pair: pair[1] - pair[0])
    runs = [[output for _, output in run] for _, run in steps]
    runs = sorted(runs, key=len, reverse=True)[: len(receivers)]
    cuts = [1] * len(runs)
    for _ in range(min(len(receivers), sum(map(len, runs))) - len(runs)):
        cuts[max(range(len(runs)), key=lambda index: len(runs[index]) / cuts[index])] += 1
    ranges = [
        ends
        for run, count in zip(runs, cuts, strict=True)
        for ends in pairwise(run[0] + len(run) * cut // count for cut in range(count + 1))
    ]
    return dict(zip(sorted(receivers), sorted(ranges), strict=False))


def _holders(file: int, copies: Copies) -> dict[int, Mapped]:
    return {node: held[file] for node, held in copies.items() if file in held}
