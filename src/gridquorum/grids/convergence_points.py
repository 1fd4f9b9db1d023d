"""Finds the point convention under which a first-order error is gone.

Points that lie a part of a cell from where they are declared look like a first-order method. So
does upwinding, but its error is a shift only in rare cases, which are told apart if they can be.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from gridquorum.grids.convergence_steps import (
    PLACEMENTS,
    Placement,
    Profiles,
    mean,
    order_of,
    with_order,
)

__all__ = ["better_points", "has_its_boundary", "is_first_order", "may_be_inflow"]


def better_points(chains: Sequence[Profiles]) -> str | None:
    """The convention that fits, if the declared one does not. The finest chain is first."""
    chain = chains[0]
    before, last = map(mean, chain.changes(chain.placement))
    if last < 1e-8 * chain.sizes[-1] or order_of(before, last) > 1.7:
        return None
    # Second differences shrink fourfold, but only twofold at a jump, whose place no grid tells.
    if chain.steps[-2].own_bend < 2.7 * chain.steps[-1].own_bend:
        return None
    rests = {name: _first_order_part(chain, own) for name, own in PLACEMENTS.items()}
    fit = min(rests, key=rests.__getitem__)
    # Upwinding a steady flow shifts the values by half a cell, which no setting may describe.
    shifted = [_first_order_part(chain, own) for own in _shifts(chain)]
    is_best = rests[fit] < rests[chain.axis.points] / 4 and rests[fit] <= min(shifted)
    its_before, its_last = map(mean, chain.changes(PLACEMENTS[fit]))
    is_second_order = order_of(its_before, its_last) > 1.75 or its_last < 1e-3 * last
    if is_best and is_second_order and has_its_boundary(chain, fit):
        return None if _turns_back(chains, PLACEMENTS[fit]) else fit
    return None


def is_first_order(chains: Sequence[Profiles]) -> bool:
    """Whether an axis that no convention fits shows that the solver or its data is first order."""
    if not (long := with_order(chains)) or not 1e-6 < (chain := long[0]).steps[-1].part < 0.3:
        return False
    if all(order_of(*map(mean, chain.changes(own))) < 1.4 for own in PLACEMENTS.values()):
        return True
    # A sampled jump shifts the values by half a cell too, but in either direction.
    own = _first_order_part(chain, chain.placement)
    shifts = [other for other in _shifts(chain) if _first_order_part(chain, other) < own / 4]
    is_unlike = (other not in PLACEMENTS.values() or _turns_back(long, other) for other in shifts)
    return not chain.placement[1] and any(is_unlike)


def has_its_boundary(chain: Profiles, points: str) -> bool:
    """Whether the values wrap around, or vanish at the ends, if that convention says so."""
    ends = chain.ends(PLACEMENTS[points])
    gaps = {"periodic": np.diff(ends), "interior": ends}
    return points not in gaps or mean(gaps[points]) < 0.05 * chain.steps[-1].spread


def may_be_inflow(chain: Profiles, fit: str) -> bool:
    """Whether upwinding a steady flow from one end would give these very values.

    It shifts them by half a cell, and beyond that has the error of a quadrature: none at the
    inflow, and elsewhere a known part of the second difference.
    """
    inflow = {("periodic", "cell"): 0, ("cell", "periodic"): 1}.get((chain.axis.points, fit))
    if inflow is None or not has_its_boundary(chain, "periodic"):
        return False
    placement, step = PLACEMENTS[fit], chain.steps[-1]
    rest = chain.changes(placement)[-1]
    # At a node, the inflow's own value is not shifted.
    at_inflow = mean(chain.change_at_ends(placement if inflow else chain.placement)[:, inflow])
    varying, bend = mean(rest - rest.mean(axis=1, keepdims=True)), step.own_bend * step.spread / 4
    return 0.06 * bend < varying < 0.3 * bend and at_inflow < 0.25 * mean(rest)


def _shifts(chain: Profiles) -> list[Placement]:
    offset, extra = chain.placement
    return [(offset - 0.5, extra), (offset + 0.5, extra)]


def _first_order_part(chain: Profiles, placement: Placement) -> float:
    """What is left of two changes when Richardson's extrapolation removes the second order."""
    before, last = chain.changes(placement)
    return mean(4 * last - before)


def _turns_back(chains: Sequence[Profiles], fit: Placement) -> bool:
    """Whether a coarser refinement shifts by as much the other way, as sampled jumps do."""
    ratios = {}
    for chain in chains[::-1]:
        changes = zip(chain.changes(fit), chain.changes(chain.placement), strict=True)
        for cells, (its, own) in zip(chain.cells[-2:], changes, strict=True):
            ratios[cells] = mean(its) / max(mean(own), 1e-300)
    rising = pairwise(ratios[cells] for cells in sorted(ratios))
    return any(1.6 < coarse < 2.4 and fine < 0.2 for coarse, fine in rising)
