"""Finds grids that solve different problems, as they do if each stops at another time.

Correct solvers are irregular too: where errors of two orders cancel, where the time step begins to
follow an axis, and where the data has a jump. These tests ask for more than those can give.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from gridquorum.grids.convergence_points import has_its_boundary
from gridquorum.grids.convergence_steps import Profiles, Step

__all__ = ["erratic", "excesses"]


def erratic(chains: Sequence[Profiles]) -> tuple[int, Step] | None:
    """The axis and the step that show it best, if most refinements of all axes go anywhere."""
    pairs = [
        (chain, last, step)
        for chain in chains
        for last, step in pairwise(chain.steps)
        if max(step.bend, step.own_bend) < 0.3 and step.bend < 6 * step.own_bend
    ]
    odd = [(chain, step) for chain, last, step in pairs if _is_odd(last, step)]
    # Heavy damping lets go of a solution slowly too, but always in one direction.
    if len(odd) < max(4, 0.6 * len(pairs)) or not any(_turns(*pair[1:]) for pair in pairs):
        return None
    chain, worst = max(odd, key=lambda pair: pair[1].part * pair[1].cells)
    steps = [step for _, *both in pairs for step in both]
    # What a jump in the data does shrinks with the cells, though not from each grid to the next.
    coarse = [step.part * step.cells for step in steps if step.cells <= worst.cells // 4]
    is_gross = worst.change * worst.cells > 8 * worst.size
    is_gross &= worst.part * worst.cells > 2 * max(coarse, default=np.inf)
    is_wave = _is_conserved(chain, chains) and not 0.9 < worst.shift < 1.1
    return (chain.chain.axis, worst) if is_gross or is_wave else None


def _is_odd(last: Step, step: Step) -> bool:
    """Whether a notable change goes back on the last one, or is no smaller."""
    # A wave that is out of phase changes anyhow, but on a fine grid only after very many periods.
    is_notable = step.part > 2e-3 and (max(last.part, step.part) < 0.8 or step.bend < 0.05)
    return is_notable and (_turns(last, step) or step.change > 0.75 * last.change)


def _turns(last: Step, step: Step) -> bool:
    return float(np.vdot(last.values, step.values)) < 0


def excesses(chains: Sequence[Profiles], everywhere: Sequence[Profiles]) -> Iterator[Step]:
    """The refinements of one axis that change a resolved solution more than coarser ones allow.

    `everywhere` has the chains of all axes.
    """
    steps = sorted((step for chain in chains for step in chain.steps), key=lambda step: step.part)
    parts = {step.cells: step.part for step in steps}
    for chain in chains:
        for last, step in pairwise(chain.steps):
            coarser = [parts[n] for k in (2, 4, 8) if (n := step.cells // k) in parts]
            is_fine = step.cells >= max(32, max(parts) // 4) and len(coarser) > 1
            is_resolved = step.bend < min(0.1, 6 * step.own_bend) and step.own_bend < 0.1
            is_notable = 2e-3 < step.part < 1 and step.change > 0.6 * last.change
            is_odd = is_fine and is_resolved and is_notable and _exceeds(step.part, *coarser)
            is_damped = min(last.part, step.part) > 0.25 and not _turns(last, step)
            if is_odd and not is_damped and not _may_be_right(chain, step, steps, everywhere):
                yield step


def _exceeds(part: float, before: float, *earlier: float) -> bool:
    """Whether a change is above what any error a h + b h^2 could give after those before it."""
    if min(before, earlier[0]) < 0.3 and part > 1.1 * (0.75 * before + 0.125 * earlier[0]):
        return True
    return len(earlier) > 1 and max(earlier) < min(0.6, part / 0.55)


def _may_be_right(
    chain: Profiles, step: Step, steps: Sequence[Step], everywhere: Sequence[Profiles]
) -> bool:
    """Whether a correct solver could make this irregular change, of all `steps` along an axis."""
    is_small = step.change * step.cells < 25 * step.size
    if chain.lead(step.level) < 8:
        # The time step begins to shrink when an axis becomes the finest, and then does regularly.
        finer = [other.part / step.part for other in steps if other.cells == 2 * step.cells]
        return is_small or not finer or 0.2 < finer[-1] < 0.7
    # Each grid puts a jump in the data at another place. That changes the mass on some of them, or
    # moves the solution by just one cell, or towards a wall.
    return is_small and (0.8 < step.shift < 1.2 or not _is_conserved(chain, everywhere))


def _is_conserved(chain: Profiles, everywhere: Sequence[Profiles]) -> bool:
    """Whether the solution wraps around, and has the same mass on every grid."""
    steps = (step for own in everywhere for step in own.steps if step.cells >= 32)
    keeps_mass = all(step.mass < 0.1 or step.part < 1e-4 for step in steps)
    return keeps_mass and has_its_boundary(chain, "periodic")
