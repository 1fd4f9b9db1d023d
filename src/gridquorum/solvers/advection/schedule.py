"""The order in which the kernel visits planes, and where it keeps the stages between.

For du/dt = A u, a step of classical RK4 is a polynomial in Z = dt A. In Horner's form,

    u + Z (u + Z/2 (u + Z/3 (u + Z/4 u))),

each stage needs only u and three planes of the stage before. So the four stages move through the
planes together, each a plane behind the last. The first three live in rings that stay in the cache,
and the fourth overwrites u: a step reads and writes the grid once.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

__all__ = ["STAGES", "Schedule", "rate_schedule", "rk4_schedule"]

STAGES = 4
# A stage does about this many points before the next takes over, so that all fit the L1 cache.
_CHUNK_POINTS = 512
# Planes are mostly a power of two long, so without a gap the rings would share their cache sets.
_GAP = 136

Indices = NDArray[np.int64]


@dataclass(frozen=True)
class Schedule:
    """Runs of `target = base + Z source / divisor`, in a memory of `size` that starts with u.

    A run is (target, base, below, source, above, points, divisor). The first five are addresses,
    `below` and `above` those of the planes beside the source. It covers up to `chunk` planes.
    """

    runs: Indices
    size: int
    chunk: int


# Most grids of a scheme are transposes of each other.
@lru_cache(maxsize=32)
def rk4_schedule(planes: int, plane_size: int, *, periodic: bool) -> Schedule:
    """One step in place. Unless `periodic`, it leaves out `STAGES` planes at each end."""
    chunk = _chunk(planes, plane_size)
    ring = max(2 * chunk, 3)
    ring_size = min(ring + 2, planes) * plane_size + _GAP

    def address(stage: int, plane: Indices) -> Indices:
        if stage in (0, STAGES):
            return plane % planes * plane_size
        # A stage's first two planes stay outside its ring: a periodic sweep ends by reading them.
        age = (plane - stage) % planes
        slot = np.where(age < 2, age, 2 + (age - 2) % ring)
        ring_start = planes * plane_size + _GAP + (stage - 1) * ring_size
        return np.asarray(ring_start + slot * plane_size)

    stages = []
    for stage in range(1, STAGES + 1):
        plane = np.arange(stage - 1, (planes + stage if periodic else planes - stage) + 1)
        inner, source = plane[1:-1], address(stage - 1, plane)
        addresses = [
            address(stage, inner),
            address(0, inner),
            source[:-2],
            source[1:-1],
            source[2:],
        ]
        turn = (inner + stage - 2) // chunk
        stages.append(_merge(addresses, turn, plane_size, divisor=STAGES + 1 - stage))
    runs, turns = map(np.concatenate, zip(*stages, strict=True))
    size = planes * plane_size + _GAP + (STAGES - 1) * ring_size
    return Schedule(runs[np.argsort(turns, kind="stable")], size, chunk)


def rate_schedule(planes: int, plane_size: int, *, periodic: bool) -> Schedule:
    """Write Z u to the memory's end. Unless `periodic`, it leaves out a plane at each end."""
    chunk = _chunk(planes, plane_size)
    inner = np.arange(planes) if periodic else np.arange(1, planes - 1)
    count = np.arange(len(inner))
    # The base is a chunk of zeros between u and the answer.
    slots = [planes + chunk + count, planes + count % chunk]
    slots += [(inner + shift) % planes for shift in (-1, 0, 1)]
    runs, _ = _merge([slot * plane_size for slot in slots], count // chunk, plane_size, divisor=1)
    return Schedule(runs, (planes + chunk + len(inner)) * plane_size, chunk)


def _chunk(planes: int, plane_size: int) -> int:
    return max(1, min(planes, _CHUNK_POINTS // plane_size))


def _merge(
    addresses: list[Indices], turn: Indices, plane_size: int, divisor: int
) -> tuple[Indices, Indices]:
    """Join the planes of a turn that follow each other in memory. Return the runs and turns."""
    table = np.array(addresses)
    breaks = (np.diff(table) != plane_size).any(axis=0) | (np.diff(turn) != 0)
    edges = np.flatnonzero(np.concatenate([[True], breaks, [True]]))
    first = edges[:-1]
    runs = np.empty((len(first), 7), np.int64)
    runs[:, :5], runs[:, 5], runs[:, 6] = table[:, first].T, np.diff(edges) * plane_size, divisor
    return runs, turn[first]
