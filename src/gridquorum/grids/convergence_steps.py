"""What each refinement along a chain changes, wherever the points are taken to lie."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf, log2

import numpy as np
from numpy.typing import NDArray

from gridquorum.grids.axes import Axes, Level
from gridquorum.grids.convergence_chains import DENSE, STENCIL, Chain, Floats, kept, probes

__all__ = ["PLACEMENTS", "Placement", "Profiles", "Step", "mean", "order_of", "with_order"]

Placement = tuple[float, float]
"""(a, b): of n points, point j lies at (j + a) / (n + b) of the axis."""

PLACEMENTS: dict[str, Placement] = {
    "periodic": (0, 0),
    "cell": (0.5, 0),
    "vertex": (0, -1),
    "interior": (1, 1),
}

_TINY = 1e-300
_ENDS = np.array([0.0, 1.0])


@dataclass(frozen=True)
class Step:
    """One refinement, up to `level`. Sizes are mean magnitudes over the probes."""

    level: Level
    cells: int
    values: Floats
    """The change at the probes."""
    change: float
    size: float
    """Of the finer profile."""
    spread: float
    """Of the finer profile about its mean."""
    mass: float
    """The part of the change that is one of the integral."""
    bend: float
    """The change's second difference on the coarser grid, over the change: (wave number * h)^2."""
    own_bend: float
    """The same for the finer profile itself."""
    shift: float
    """The change, in units of what a shift by one of the finer cells would change."""

    @property
    def part(self) -> float:
        """The change as a part of the solution's variation."""
        return self.change / max(self.spread, 0.05 * self.size, _TINY)


class Profiles:
    """One field's profiles along a chain, each in the shape (rows, kept points)."""

    def __init__(self, axes: Axes, chain: Chain, values: Sequence[Floats]) -> None:
        self.axis = axis = axes[chain.axis]
        self.chain, self.values, self._axes = chain, values, axes
        self.cells = [axis.cells(level[chain.axis]) for level in chain.levels]
        self.placement = PLACEMENTS[axis.points]
        self._places = probes(axis, chain)
        self._counts = [axis.size(level[chain.axis]) for level in chain.levels]
        self._kept = [kept(count, self._places) for count in self._counts]

    @cached_property
    def sizes(self) -> list[float]:
        """The mean magnitude of each profile."""
        return list(map(mean, self.values))

    @cached_property
    def steps(self) -> list[Step]:
        """The refinements, under the job's own point convention."""
        return [self._step(grid) for grid in range(1, len(self.values))]

    def lead(self, step: Step) -> float:
        """How many times finer than all others the chain's axis is, after one of its steps."""
        widths = [
            (a.box[1] - a.box[0]) / a.cells(n) for a, n in zip(self._axes, step.level, strict=True)
        ]
        own = widths.pop(self.chain.axis)
        return float(min(widths, default=inf) / own)

    def changes(self, placement: Placement) -> list[Floats]:
        """What the last two refinements change at the probes, if the points lie so."""
        return [self._change(grid, placement) for grid in range(1, len(self.values))[-2:]]

    def roughness(self, grid: int) -> float:
        """The median second difference over the median variation. A peak or a jump has none."""
        near = self.values[grid][:, self._near(grid, self._places * self._counts[grid] - 1, 3)]
        bends = np.abs(np.diff(near, 2)).sum(axis=(0, 2))
        heights = np.abs(near - near.mean(axis=(1, 2), keepdims=True)).mean(axis=2).sum(axis=0)
        floor = 0.05 * len(near) * self.sizes[grid]
        return float(np.median(bends) / max(np.median(heights), floor, _TINY))

    def ends(self, placement: Placement) -> Floats:
        """The finest profile at both ends of the axis, in the shape (rows, 2)."""
        return self._at(-1, placement, _ENDS)

    def change_at_ends(self, placement: Placement) -> Floats:
        """What the last refinement changes there."""
        return self._change(-1, placement, _ENDS)

    def _step(self, grid: int) -> Step:
        places = (np.array([[-1], [0], [1]]) / self.cells[grid - 1] + self._places).ravel()
        fine, coarse = (
            np.stack(np.split(self._at(own, self.placement, places), 3, axis=1))
            for own in (grid, grid - 1)
        )
        change = fine - coarse
        size = max(mean(change[1]), _TINY)
        spread = mean(fine[1] - fine[1].mean(axis=1, keepdims=True))
        # The even row tells the mass, unless the solution is odd about another axis.
        rows = slice(1 if mean(change[1, 0]) > 1e-6 * size else None)
        # The probes leave out the ends, so whole profiles give a better integral.
        is_whole = self.cells[grid] <= DENSE
        gain = self._mass(grid) - self._mass(grid - 1) if is_whole else change[1].mean(axis=1)
        return Step(
            level=self.chain.levels[grid],
            cells=self.cells[grid],
            values=change[1],
            change=mean(change[1]),
            size=mean(fine[1]),
            spread=spread,
            mass=mean(gain[rows]) / max(mean(change[1, rows]), _TINY),
            bend=mean(np.diff(change, 2, axis=0)) / size,
            own_bend=mean(np.diff(fine, 2, axis=0)) / max(spread, _TINY),
            shift=size / max(mean(fine[2] - fine[0]) / 4, _TINY),
        )

    def _mass(self, grid: int) -> Floats:
        values = self.values[grid]
        ends = values[:, [0, -1]].mean(axis=1) if self.axis.points == "vertex" else 0.0
        mass: Floats = (values.sum(axis=1) - ends) / self.cells[grid]
        return mass

    def _change(self, grid: int, placement: Placement, places: Floats | None = None) -> Floats:
        if self.cells[grid] > DENSE:
            return self._at(grid, placement, places) - self._at(grid - 1, placement, places)
        # Taken at the coarser grid's own points, it is free of that grid's interpolation error.
        count = self._counts[grid - 1]
        points = (np.arange(count) + placement[0]) / (count + placement[1])
        change = self._at(grid, placement, points) - self.values[grid - 1]
        return self._at(grid - 1, placement, places, change)

    def _at(
        self,
        grid: int,
        placement: Placement,
        places: Floats | None = None,
        values: Floats | None = None,
    ) -> Floats:
        """A grid's profile by Lagrange interpolation, with one-sided stencils at the ends."""
        values = self.values[grid] if values is None else values
        count, width = self._counts[grid], min(STENCIL, self._counts[grid])
        index = (self._places if places is None else places) * (count + placement[1]) - placement[0]
        start = np.clip(np.floor(index) - (width - 1) // 2, 0, count - width)
        nodes = np.arange(width)
        middle = (width - 1) / 2
        powers = np.vander(index - start - middle, width)
        weights = powers @ np.linalg.inv(np.vander(nodes - middle))
        found: Floats = (values[:, self._near(grid, start, width)] * weights).sum(axis=2)
        return found

    def _near(self, grid: int, start: Floats, width: int) -> NDArray[np.int64]:
        """Where a profile keeps `width` points from each start."""
        first = np.clip(start, 0, self._counts[grid] - width).astype(np.int64)
        points: NDArray[np.int64] = first[:, None] + np.arange(width)
        return self._kept[grid].searchsorted(points)


def with_order(chains: Sequence[Profiles]) -> list[Profiles]:
    """The chains that have the three grids which an order needs."""
    return [chain for chain in chains if len(chain.values) > 2]


def mean(values: Floats) -> float:
    """The mean magnitude."""
    return float(np.abs(values).mean())


def order_of(coarse: float, fine: float) -> float:
    """The order that two successive changes show."""
    return log2(max(coarse, _TINY)) - log2(max(fine, _TINY))
