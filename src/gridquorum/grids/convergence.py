"""Judges chains of grids: the order of each axis, and the signs of a wrong combination.

A correct solution must never be refused. So each test looks for the positive signature of one
mistake, on grids that resolve the solution, and whatever is merely irregular is a doubt.
`docs/check.md` has the rates of both kinds of error.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import Literal

import numpy as np

from gridquorum.grids.axes import Level
from gridquorum.grids.convergence_chains import DENSE, Chain, Floats
from gridquorum.grids.convergence_points import better_points, is_first_order, may_be_inflow
from gridquorum.grids.convergence_stalls import find_stall
from gridquorum.grids.convergence_steps import Profiles, mean, order_of, with_order

__all__ = ["Finding", "Judgement", "Kind", "judge_profiles", "judge_values"]

Kind = Literal["unstable", "points", "shifted", "spacing", "stalls", "unsettled"]

# Changes below this part of the solution's size are rounding.
_ROUNDING = 1e-11
# A chain that sees less than this part of the solution lies on its zeros.
_BLIND = 1e-9
# Below the first order nothing converges; above the second, only our interpolation does.
_LOWEST, _HIGHEST = 0.4, 5.2
# Six points a wave have a roughness of 1, and twelve one of 0.27.
_ROUGH, _SMOOTH = 1.0, 0.3
# Noise below the first size may be the rounding of zero. Above the second it is no solution.
_NOTHING, _HUGE = 1e-10, 1e12


@dataclass(frozen=True)
class Finding:
    """A fault, or with the kinds `unsettled` and `shifted` a doubt, on the grid `level`.

    `size` is the change as a part of the solution, or for `unstable` the values' size.
    `fit` is the point convention that would fit. With `shifted`, a correct solver of first order
    may give the same values.
    """

    kind: Kind
    level: Level
    size: float
    fit: str = ""


Judgement = tuple[float | None, Finding | None]
"""An axis's order, if it can be told, and its gravest finding."""


def judge_profiles(chains: Sequence[Profiles], dimension: int) -> list[Judgement]:
    """Judge each axis for one field. The finest chain of an axis comes first."""
    largest = max((max(chain.sizes) for chain in chains), default=0.0)
    seeing = [chain for chain in chains if chain.sizes[-1] > _BLIND * largest]
    by_axis = [[own for own in seeing if own.chain.axis == axis] for axis in range(dimension)]
    judgements = [_judge_axis(own) if own else (None, None) for own in by_axis]
    judgements = _weigh_shifts(judgements, by_axis)
    is_open = all(not found or found.kind == "unsettled" for _, found in judgements)
    if is_open and (worst := find_stall(seeing)):
        axis, step = worst
        judgements[axis] = None, Finding("stalls", step.level, step.part)
    return judgements


def _weigh_shifts(
    judgements: list[Judgement], by_axis: Sequence[Sequence[Profiles]]
) -> list[Judgement]:
    """Decide from all axes whether points that seem misplaced are a fault or a doubt."""
    kinds = [found.kind for _, found in judgements if found and found.fit]
    if not kinds:
        return judgements
    pairs = zip(judgements, by_axis, strict=True)
    others = [chains for (_, found), chains in pairs if not (found and found.fit)]
    # A flow along two axes would smear the solution as well as shift it.
    is_doubt = kinds == ["shifted"] or any(map(is_first_order, others))
    kind: Kind = "shifted" if is_doubt else "points"
    return [(order, replace(f, kind=kind) if f and f.fit else f) for order, f in judgements]


def _judge_axis(chains: Sequence[Profiles]) -> Judgement:
    tests = _instability, _fixed_spacing, _misplacement, _unsettled
    return _order(chains), next((found for test in tests for found in test(chains)), None)


def judge_values(chains: Sequence[tuple[Chain, Floats]]) -> Judgement:
    """Judge one axis of results without a grid. A chain's values are (grids, numbers)."""
    orders, growing = [], []
    for chain, values in chains:
        if len(values) >= 3:
            before, last = np.diff(values[-3:], axis=0)
            if mean(last) > max(_ROUNDING * mean(values[-1]), 1e-15):
                orders.append(order_of(mean(before), mean(last)))
                is_steady = mean(np.sign(before) + np.sign(last)) > 1 and orders[-1] < 0.05
                part = mean(last) / max(mean(values[-1]), mean(last))
                growing.append((is_steady and mean(last) > 1e-9, chain.levels[-1], part))
    order = _agreed(orders[:3], 8.5)
    if order is not None or not growing or growing[0][2] < 1e-3:
        return order, None
    is_sure = len(growing) >= 3 and all(is_steady for is_steady, *_ in growing)
    return None, Finding("stalls" if is_sure else "unsettled", *growing[0][1:])


def _order(chains: Sequence[Profiles]) -> float | None:
    long = with_order(chains)
    # Few probes miss a jump, so whole profiles tell better.
    whole = [chain for chain in long if chain.cells[-1] <= DENSE] or long
    pairs = [chain.steps[-2:] for chain in whole[:3]]
    orders = [order_of(a.change, b.change) for a, b in pairs if b.change > _ROUNDING * b.size]
    return _agreed(orders, _HIGHEST) if pairs and pairs[0][1].part < 0.5 else None


def _agreed(orders: Sequence[float], highest: float) -> float | None:
    """The finest chain's order. A jump's place in its cell scatters it, and then their median."""
    if not orders:
        return None
    is_regular = abs(orders[0] - round(orders[0])) < 0.2 and orders[0] > _LOWEST
    order = orders[0] if is_regular or orders[0] > highest else median(orders)
    return order if _LOWEST < order < highest else None


def _instability(chains: Sequence[Profiles]) -> Iterator[Finding]:
    """Oscillations from point to point, all along the axis, that the coarser grid lacks."""
    finest = chains[0]
    # Where all grids are unstable alike, the finest are large noise.
    if finest.cells[-1] >= 64 and finest.sizes[-1] > 100 and finest.roughness(-1) > 1.5 * _ROUGH:
        yield Finding("unstable", finest.chain.levels[-1], finest.sizes[-1])
    for chain in chains:
        for grid in range(1, len(chain.sizes)):
            if chain.cells[grid] >= 16 and _erupts(chain, grid, finest):
                yield Finding("unstable", chain.chain.levels[grid], chain.sizes[grid])


def _erupts(chain: Profiles, grid: int, finest: Profiles) -> bool:
    """Whether a grid is rough, and vast or at least well above a smooth one before it."""
    before, size = chain.sizes[grid - 1 : grid + 1]
    is_vast = size > _HUGE or size > max(30 * before, 1e3)
    if not (is_vast or size > 3 * before > 0) or chain.roughness(grid) <= _ROUGH:
        return False
    # A short wave that the coarser grid misses is smooth on the finest, and of a like size there.
    if finest.roughness(-1) < _ROUGH:
        return is_vast and size > 30 * finest.sizes[-1]
    persists = finest.cells[-1] >= 64 and _NOTHING < size < 3 * finest.sizes[-1]
    return is_vast or (persists and chain.roughness(grid - 1) < _SMOOTH)


def _fixed_spacing(chains: Sequence[Profiles]) -> Iterator[Finding]:
    """The finer grid begins with the coarser one's values, and so its points are as far apart."""
    for chain in chains:
        if 16 <= chain.cells[-1] <= DENSE and (step := chain.steps[-1]).part > 0.1:
            coarse, fine = chain.values[-2:]
            head = fine[:, : coarse.shape[1]]
            variation = mean(coarse - coarse.mean(axis=1, keepdims=True))
            if variation > 0.05 * step.size and mean(head - coarse) < 1e-6 * variation:
                yield Finding("spacing", step.level, step.part)
            return


def _misplacement(chains: Sequence[Profiles]) -> Iterator[Finding]:
    """First order as the points are declared, and at least second if they lie otherwise."""
    long = with_order(chains)
    if long and (fit := better_points(long)):
        step = long[0].steps[-1]
        yield Finding("shifted" if may_be_inflow(long[0], fit) else "points", step.level, 0, fit)


def _unsettled(chains: Sequence[Profiles]) -> Iterator[Finding]:
    """The finest grids differ notably, and by about as much as the ones before them."""
    *earlier, step = chains[0].steps
    is_notable = step.part > 2e-3 and step.size > _NOTHING
    is_slow = earlier and order_of(earlier[-1].change, step.change) < _LOWEST
    if is_notable and (is_slow or step.part > 0.5):
        yield Finding("unsettled", step.level, step.part)
