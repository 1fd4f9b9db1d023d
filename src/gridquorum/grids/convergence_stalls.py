"""Finds grids that solve different problems, as they do if each stops at another time.

Correct solvers are irregular too: where errors of two orders cancel, where the time step begins to
follow an axis, and where the data has a jump. These tests ask for more than those can give.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gridquorum.grids.convergence_points import has_its_boundary
from gridquorum.grids.convergence_steps import Profiles, Step, with_order

__all__ = ["find_stall"]

# A smaller change, as a part of the solution's variation, may be a solver's tolerance.
_NOTABLE = 2e-3
# A jump in the data changes a solution by at most so many cells' parts of its size.
_JUMP = 25


class _Pair(NamedTuple):
    """Two successive refinements of a chain."""

    chain: Profiles
    last: Step
    step: Step

    @property
    def axis(self) -> int:
        return self.chain.chain.axis

    @property
    def turns(self) -> bool:
        """Whether the second goes back on the first."""
        return float(np.vdot(self.last.values, self.step.values)) < 0

    @property
    def is_odd(self) -> bool:
        """Whether the second is notable, and turns or is no smaller."""
        last, step = self.last, self.step
        # A wave that is out of phase changes anyhow, but on a fine grid only after many periods.
        is_notable = step.part > _NOTABLE and (max(last.part, step.part) < 0.8 or step.bend < 0.05)
        return is_notable and (self.turns or step.change > 0.75 * last.change)

    def is_resolved(self, bend: float) -> bool:
        """Whether the solution and its change are long waves, and alike in length."""
        own, change = self.step.own_bend, self.step.bend
        return max(own, change) < bend and change < 6 * own


def find_stall(chains: Sequence[Profiles]) -> tuple[int, Step] | None:
    """An axis, and a refinement along it, that show that one field does not converge."""
    every = (_Pair(chain, *steps) for chain in chains for steps in pairwise(chain.steps))
    pairs = [pair for pair in every if pair.is_resolved(0.3)]
    found = _erratic(pairs, chains)
    # A slow axis begins to limit the time step on any level, but the fastest does from the start.
    odd_axes = {pair.axis for pair in pairs if pair.is_odd and pair.chain.lead(pair.step) >= 2}
    if not found and odd_axes == {chain.chain.axis for chain in with_order(chains)}:
        found = next(_excesses(pairs, chains), None)
    return (found.axis, found.step) if found else None


def _erratic(pairs: Sequence[_Pair], chains: Sequence[Profiles]) -> _Pair | None:
    """The worst refinement, if most of them go anywhere."""
    odd = [pair for pair in pairs if pair.is_odd]
    # Heavy damping lets go of a solution slowly too, but always in one direction.
    if len(odd) < max(4, 0.6 * len(pairs)) or not any(pair.turns for pair in pairs):
        return None
    calm = [pair.axis for pair in pairs if all(pair.axis != other.axis for other in odd)]
    if len(calm) > len(set(calm)):
        return None  # An axis that converges on several grids cannot have a changing end time.
    worst = max(odd, key=lambda pair: pair.step.part * pair.step.cells)
    step, steps = worst.step, [own for pair in pairs for own in (pair.last, pair.step)]
    # What a jump in the data does shrinks with the cells, though not from each grid to the next.
    coarse = [own.part * own.cells for own in steps if own.cells <= step.cells // 4]
    is_gross = step.change * step.cells > (8 if step.shift > 5 else _JUMP) * step.size
    is_gross &= step.part * step.cells > 2 * max(coarse, default=np.inf)
    return worst if is_gross or not _may_be_a_jump(worst, chains) else None


def _excesses(pairs: Sequence[_Pair], chains: Sequence[Profiles]) -> Iterator[_Pair]:
    """The fine refinements that change the solution more than the coarser ones allow."""
    for pair in pairs:
        last, step, parts = pair.last, pair.step, _parts(chains, pair.axis)
        coarser = [parts[n] for k in (2, 4, 8) if (n := step.cells // k) in parts]
        is_fine = step.cells >= max(32, max(parts) // 4) and len(coarser) > 1
        is_notable = _NOTABLE < step.part < 1 and step.change > 0.6 * last.change
        is_damped = min(last.part, step.part) > 0.25 and not pair.turns
        is_candidate = is_fine and is_notable and pair.is_resolved(0.1) and not is_damped
        if is_candidate and _exceeds(step.part, *coarser) and not _may_be_right(pair, chains):
            yield pair


def _parts(chains: Sequence[Profiles], axis: int) -> dict[int, float]:
    """The largest change along an axis, by the cells that it leads to."""
    steps = (step for chain in chains if chain.chain.axis == axis for step in chain.steps)
    return {step.cells: step.part for step in sorted(steps, key=lambda step: step.part)}


def _exceeds(part: float, before: float, *earlier: float) -> bool:
    """Whether a change is above what any error a h + b h^2 could give after those before it."""
    if min(before, earlier[0]) < 0.3 and part > 1.1 * (0.75 * before + 0.125 * earlier[0]):
        return True
    return len(earlier) > 1 and max(earlier) < min(0.6, part / 0.55)


def _may_be_right(pair: _Pair, chains: Sequence[Profiles]) -> bool:
    """Whether a correct solver could make this one irregular change."""
    step = pair.step
    is_small = step.change * step.cells < _JUMP * step.size
    if pair.chain.lead(step) >= 8:
        return is_small and _may_be_a_jump(pair, chains)
    # The time step begins to shrink when an axis becomes the finest, and then does regularly.
    finer = _parts(chains, pair.axis).get(2 * step.cells)
    return is_small or finer is None or 0.2 < finer / step.part < 0.7


def _may_be_a_jump(pair: _Pair, chains: Sequence[Profiles]) -> bool:
    """Whether the data may have a jump, which each grid puts at another place.

    That changes the mass on some grids, or moves the solution by just one cell, or towards a wall.
    """
    steps = (step for chain in chains for step in chain.steps if step.cells >= 32)
    keeps_mass = all(step.mass < 0.1 or step.part < 1e-4 for step in steps)
    is_wave = keeps_mass and has_its_boundary(pair.chain, "periodic")
    return not is_wave or 0.85 < pair.step.shift < 1.15
