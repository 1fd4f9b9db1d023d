"""For each level of a grid and of a block, the sums that split or merge one axis."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gridquorum.grids.axes import Axis
from gridquorum.grids.bases import COARSE, DETAIL, FINE, Tap
from gridquorum.grids.compiled import Floats, Ints
from gridquorum.grids.nodes import Nodes
from gridquorum.grids.spans import Span
from gridquorum.grids.stencils import Layout, Step, Sum
from gridquorum.grids.sweeps import ARRAY, LINE, SLAB, SUM, TAPS, WORK

__all__ = ["Line", "Program", "block_items", "for_blocks", "for_one_array", "tabulate"]

_COPY = (Tap(COARSE, 0, 1.0),)


class Line(NamedTuple):
    """The lengths of the array, the work and the slab along an axis, and one sweep's sums."""

    lengths: tuple[int, int, int]
    sums: list[Sum]


class Program(NamedTuple):
    """Lines as the tables that `sweeps` describes."""

    lines: Ints
    sums: Ints
    weights: Floats


def block_items(span: Span, low: int, level: int) -> Nodes:
    """What a block has on one axis: values on the lowest level, and surpluses above it."""
    return span.rebuilt[low] if level == low else span.surpluses(level)


@lru_cache(maxsize=32)
def for_blocks(
    spans: tuple[Span, ...], kept: tuple[Span, ...], min_level: tuple[int, ...], merging: bool
) -> Program:
    """The line of every axis, grid level and block level, with levels counted from the lowest.

    The local arrays are those of `spans`, and the blocks those of `kept`.
    """
    axes = [_lines(*own, merging) for own in zip(spans, kept, min_level, strict=True)]
    places = [(axis, *rises) for axis, lines in enumerate(axes) for rises in lines]
    flat = tabulate([line for lines in axes for line in lines.values()])
    lines = np.zeros((*(np.max(places, axis=0) + 1), LINE), np.int64)
    lines[tuple(np.transpose(places))] = flat.lines
    return flat._replace(lines=lines)


@lru_cache(maxsize=128)
def for_one_array(axis: Axis, level: int, merging: bool) -> Program:
    """The lines, in order, between a grid and a slab with each surplus in its node's place."""
    span = Span.whole(axis, 0, level)

    def slab(block: int) -> Layout:
        nodes = Layout(SLAB, span.held[level], 1 << (level - block))
        return nodes.every_other(1) if block else nodes

    pyramid = _Pyramid(span, span.held, 0, level, merging, slab)
    blocks = range(level + 1) if merging else range(level, -1, -1)
    return tabulate([pyramid.line(block) for block in blocks])


def tabulate(lines: Sequence[Line]) -> Program:
    """The tables of some lines."""
    rows, sums = [], []
    weights: list[list[float]] = []
    for lengths, its_sums in lines:
        rows.append((*lengths, len(weights), len(weights) + len(its_sums)))
        for count, target, terms in its_sums:
            spare = TAPS - len(terms)
            places = [target, *(place for place, _ in terms), *[target] * spare]
            sums.append((count, len(terms), *(number for place in places for number in place)))
            weights.append([weight for _, weight in terms] + [0.0] * spare)
    return Program(
        np.array(rows, np.int64),
        np.array(sums, np.int64).reshape(-1, SUM),
        np.array(weights, np.float64).reshape(-1, TAPS),
    )


@lru_cache(maxsize=128)
def _lines(span: Span, kept: Span, low: int, merging: bool) -> dict[tuple[int, int], Line]:
    def slab(block: int) -> Layout:
        return Layout(SLAB, block_items(kept, low, block))

    nodes = kept.rebuilt if merging else span.held
    return {
        (grid - low, block - low): _Pyramid(kept, nodes, low, grid, merging, slab).line(block)
        for grid in range(low, span.max_level + 1)
        for block in range(low, grid + 1)
    }


@dataclass(frozen=True)
class _Pyramid:
    """One axis of a grid, with its values on each level down to `low`."""

    span: Span
    nodes: dict[int, Nodes]
    low: int
    grid: int
    merging: bool
    slab: Callable[[int], Layout]

    def line(self, block: int) -> Line:
        work = self._room(self.grid - 1) + self._room(self.grid - 2)
        lengths = self.nodes[self.grid].size, work, self.slab(block).nodes.size
        return Line(lengths, list(self._lowest() if block == self.low else self._sums(block)))

    def _lowest(self) -> Iterator[Sum]:
        values, slab = self._values(self.low), self.slab(self.low)
        target, source = (values, slab) if self.merging else (slab, values)
        step = Step(self.span.axis, self.low + 1)
        return step.sums(_COPY, self.span.rebuilt[self.low], target, {COARSE: source})

    def _sums(self, level: int) -> Iterator[Sum]:
        step, filters = Step(self.span.axis, level), self.span.axis.filters
        fine, coarse, detail = self._values(level), self._values(level - 1), self.slab(level)
        if self.merging:
            nodes = self.nodes[level]
            moved = filters.even, nodes.halves(0), fine.every_other(0)
            added = filters.odd, nodes.halves(1), fine.every_other(1)
        else:
            moved = filters.coarse, self.nodes[level - 1], coarse
            added = filters.detail, self.span.surpluses(level), detail
        for stencil, rows, target in [added] if filters.injects else [moved, added]:
            yield from step.sums(
                stencil, rows, target, {FINE: fine, COARSE: coarse, DETAIL: detail}
            )

    def _values(self, level: int) -> Layout:
        """Coarser levels lie in the grid itself, or take turns in the two parts of the work."""
        if level == self.grid or self.span.axis.filters.injects:
            return Layout(ARRAY, self.nodes[self.grid], 1 << (self.grid - level))
        origin = 0 if (self.grid - level) % 2 else self._room(self.grid - 1)
        return Layout(WORK, self.nodes[level], origin=origin)

    def _room(self, level: int) -> int:
        """The length of the part of the work that holds `level` and every other one below."""
        levels = () if self.span.axis.filters.injects else range(level, self.low - 1, -2)
        return max((self.nodes[own].size for own in levels), default=0)
