"""Cuts the domain into one box for each reducer, so that reducers never need each other."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from operator import gt
from typing import Any

from numpy.typing import NDArray

from gridquorum.errors import InputError
from gridquorum.grids.axes import Axes, Level
from gridquorum.grids.coarsening import coarsen, gather
from gridquorum.grids.spans import Span

__all__ = ["Share", "shares"]

# Finer cuts than this many halvings of a box gain under 1% of balance, and lengthen the halo.
_CUT_LEVELS = 7


@dataclass(frozen=True)
class Share:
    """A box of the domain, with the halo that its transforms and interpolation read."""

    spans: tuple[Span, ...]

    @classmethod
    def whole(cls, axes: Axes, min_level: Level, max_level: Level) -> "Share":
        """The whole domain, whose local arrays are the grids themselves."""
        return cls(tuple(map(Span.whole, axes, map(int, min_level), map(int, max_level))))

    @property
    def axes(self) -> Axes:
        """The axes of the domain."""
        return tuple(span.axis for span in self.spans)

    def shape(self, level: Level) -> tuple[int, ...]:
        """The shape of the local array of a grid, with its halo and without field axes."""
        try:
            return tuple([span.sizes[own] for span, own in zip(self.spans, level, strict=True)])
        except (KeyError, ValueError):
            low = tuple(span.min_level for span in self.spans)
            high = tuple(span.max_level for span in self.spans)
            raise InputError(f"grid {level} is not between the levels {low} and {high}") from None

    def cut(
        self, level: Level, block: NDArray[Any], offset: Sequence[int]
    ) -> tuple[NDArray[Any], tuple[int, ...]] | None:
        """What this share needs of the block at `offset` in a grid, and its local offset.

        The pieces of blocks that tile the grid tile the local array. None stands for no piece.
        Whatever lies outside the grid is ignored, so check a block's extent before cutting it.
        """
        if not len(self.shape(level)) == len(offset) <= block.ndim:
            raise InputError(
                f"a block of the shape {block.shape} at {tuple(offset)} does not have the "
                f"{len(level)} axes of grid {level}"
            )
        picks, local_offset = [], []
        for span, own, start, length in zip(self.spans, level, offset, block.shape, strict=False):
            first = span.axis.nodes(own).start + int(start)
            overlaps = [
                range(max(run.start - first, 0), min(run.stop - first, length))
                for run in span.held[own].runs
            ]
            if not any(overlaps):
                return None
            picks.append(overlaps)
            local_offset.append(span.held[own].before(first))
        return gather(block, picks), tuple(local_offset)

    def sample(self, local: NDArray[Any], fine_level: Level, coarse_level: Level) -> NDArray[Any]:
        """The local array of a coarser grid, restricted from a finer one. It may be a view."""
        if local.shape[: len(self.shape(coarse_level))] != self.shape(fine_level):
            raise InputError(f"an array of the shape {local.shape} is not of grid {fine_level}")
        if any(coarse > fine for fine, coarse in zip(fine_level, coarse_level, strict=True)):
            raise InputError(f"grid {fine_level} lacks points of grid {coarse_level}")
        return coarsen(local, self.spans, fine_level, coarse_level)


def shares(
    axes: Axes, min_level: Level, max_level: Level, count: int, *, restricts: bool = False
) -> list[Share]:
    """Cut the domain into `count` boxes that hold about as much of the scheme's grids each.

    With `restricts` the halos are wide enough for `parts.CombinedShare`.
    """
    if count < 1:
        raise InputError(f"the domain cannot be cut into {count} shares: use at least 1")
    if not len(axes) == len(min_level) == len(max_level) or any(map(gt, min_level, max_level)):
        raise InputError(f"{min_level} to {max_level} is no range of levels on {len(axes)} axes")
    spans = Share.whole(axes, min_level, max_level).spans
    return list(_bisect(Share(tuple(replace(span, restricts=restricts) for span in spans)), count))


def _bisect(share: Share, count: int) -> Iterator[Share]:
    """Split a box where the heavier side, halo included, is lightest for its number of shares."""
    counts = count // 2, count - count // 2
    cuts = list(_cuts(share, counts)) if count > 1 else []
    if not cuts:
        yield share
        yield from [Share(tuple(replace(s, stop=s.start) for s in share.spans))] * (count - 1)
        return
    # A tie goes to the first axis, whose pieces are contiguous in memory.
    _, index, halves = min(cuts, key=lambda cut: cut[0])
    for half, its_count in zip(halves, counts, strict=True):
        spans = (*share.spans[:index], half, *share.spans[index + 1 :])
        yield from _bisect(Share(spans), its_count)


def _cuts(
    share: Share, counts: tuple[int, int]
) -> Iterator[tuple[Fraction, int, tuple[Span, Span]]]:
    """Each cut worth trying: the points per share on its heavier side, its axis, its halves."""
    for index, span in enumerate(share.spans):
        weights = _weights(share, index)
        for node in _nodes_near(span, Fraction(counts[0], sum(counts))):
            halves = replace(span, stop=node), replace(span, start=node)
            loads = [sum(half.sizes[level] * w for level, w in weights.items()) for half in halves]
            yield max(map(Fraction, loads, counts)), index, halves


def _nodes_near(span: Span, part: Fraction) -> list[int]:
    """The nodes next to that part of the span, on each level. Coarse ones have few ancestors."""
    length = span.stop - span.start
    target = span.start + int(length * part)
    coarsest = min(length.bit_length(), span.max_level - span.min_level)
    shifts = range(coarsest, max(coarsest - _CUT_LEVELS, -1), -1)
    nodes = dict.fromkeys(((target >> shift) + up) << shift for shift in shifts for up in (0, 1))
    return [node for node in nodes if span.start < node < span.stop]


def _weights(share: Share, index: int) -> dict[int, int]:
    """For each level of one axis, the points across it in all grids that have that level.

    The scheme is counted, never listed: each axis spends a part of one budget on its level.
    The arithmetic is exact, since every process must find the same boxes.
    """
    budget = max(span.max_level - span.min_level for span in share.spans)
    within = [1] * (budget + 1)
    for span in share.spans[:index] + share.spans[index + 1 :]:
        sizes = [(cost, span.sizes[level]) for level, cost in _costs(span, budget).items()]
        within = [
            sum(size * within[left - cost] for cost, size in sizes if cost <= left)
            for left in range(budget + 1)
        ]
    costs = _costs(share.spans[index], budget)
    return {level: within[budget - cost] for level, cost in costs.items()}


def _costs(span: Span, budget: int) -> dict[int, int]:
    height = span.max_level - span.min_level
    return {span.min_level + r: -(-r * budget // max(height, 1)) for r in range(height + 1)}
