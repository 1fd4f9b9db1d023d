"""A stencil between two levels of an axis: what it reads, and the strided sums that apply it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from gridquorum.grids.axes import Axis
from gridquorum.grids.bases import COARSE, DETAIL, FINE, Source, Stencil
from gridquorum.grids.nodes import Nodes

__all__ = ["Layout", "Place", "Step", "Sum"]


class Place(NamedTuple):
    """Evenly spaced positions along the axis of one buffer."""

    buffer: int
    first: int
    stride: int

    def slice(self, rows: int) -> slice:
        """That many of the positions."""
        return slice(self.first, self.first + rows * self.stride, self.stride)


class Sum(NamedTuple):
    """Rows of a stencil that are all alike: each target is a weighted sum of the terms."""

    rows: int
    target: Place
    terms: list[tuple[Place, float]]


@dataclass(frozen=True)
class Layout:
    """Item i is the node i * `scale` + `shift` of `nodes`, which begin at `origin` in a buffer."""

    buffer: int
    nodes: Nodes
    scale: int = 1
    shift: int = 0
    origin: int = 0

    def every_other(self, parity: int) -> "Layout":
        """The layout whose item j is this one's 2j + `parity`."""
        shift = self.shift + parity * self.scale
        return Layout(self.buffer, self.nodes, 2 * self.scale, shift, self.origin)

    def locate(self, item: int, step: int) -> tuple[Place, int]:
        """The place of every `step`th item from this one, and how many are evenly spaced."""
        node, stride = item * self.scale + self.shift, step * self.scale
        place = Place(self.buffer, self.origin + self.nodes.before(node), stride)
        return place, -((node - self.nodes.run_of(node).stop) // stride)


@dataclass(frozen=True)
class Step:
    """The step between `level` and the level below."""

    axis: Axis
    level: int

    def items(self, source: Source) -> range:
        """The items of a source that whole grids store."""
        if source == DETAIL:
            return range(self.axis.cells(self.level - 1))
        return self.axis.nodes(self.level - (source == COARSE))

    def reads(self, stencil: Stencil, rows: Nodes, source: Source) -> list[range]:
        """The stored items of a source between the first and last that each run of rows reads."""
        offsets = [tap.offset for tap in stencil if tap.source == source]
        stored, step, found = self.items(source), _step(source), []
        for run in rows.runs if offsets else ():
            start, stop = step * run.start + min(offsets), step * run[-1] + max(offsets) + 1
            found.append(range(max(start, stored.start), min(stop, stored.stop)))
            for ghost in (*range(start, stored.start), *range(stored.stop, stop)):
                found += [range(item, item + 1) for item, _ in self._resolve(source, ghost)]
        return found

    def sums(
        self, stencil: Stencil, rows: Nodes, target: Layout, sources: Mapping[Source, Layout]
    ) -> Iterator[Sum]:
        """The sums that give those rows. A row's terms have one order, whatever the layouts."""
        for run in rows.runs:
            row = run.start
            while row < run.stop:
                terms, is_plain = self._terms(stencil, row)
                place, room = target.locate(row, 1)
                found = [sources[source].locate(item, _step(source)) for source, item in terms]
                alike = min(run.stop - row, room, *(n for _, n in found)) if is_plain else 1
                places = [place for place, _ in found]
                yield Sum(alike, place, list(zip(places, terms.values(), strict=True)))
                row += alike

    def _terms(self, stencil: Stencil, row: int) -> tuple[dict[tuple[Source, int], float], bool]:
        """A row's weight for each stored item, and whether it stays within the ends."""
        terms: dict[tuple[Source, int], float] = defaultdict(float)
        is_plain = True
        for source, offset, weight in stencil:
            item = _step(source) * row + offset
            is_plain &= item in self.items(source)
            for stored, factor in self._resolve(source, item):
                terms[source, stored] += weight * factor
        return terms, is_plain

    def _resolve(self, source: Source, item: int) -> list[tuple[int, float]]:
        if source == DETAIL:
            return [(node >> 1, w) for node, w in self.axis.resolve(self.level, 2 * item + 1)]
        return self.axis.resolve(self.level - (source == COARSE), item)


def _step(source: Source) -> int:
    return 2 if source == FINE else 1
