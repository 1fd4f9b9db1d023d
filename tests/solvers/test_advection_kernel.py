"""The fused kernel by itself, without PETSc or MPI."""

import closed_form
import numpy as np
import pytest

from gridquorum.solvers.advection.layout import choose_layout
from gridquorum.solvers.advection.schedule import STAGES, rate_schedule, rk4_schedule
from gridquorum.solvers.advection.slab import Rk4Slab
from gridquorum.solvers.advection.steps import difference_weights

SHAPES = [
    *[(1,), (7,), (24,), (2, 2), (3, 8), (1000, 4), (70, 130), (40, 1024), (600, 600)],
    *[(5, 3, 7), (4, 2, 16), (64, 32, 512), (3, 4, 5, 8), (4, 1, 8, 2, 4, 4, 3, 4)],
]


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_every_layout_agrees_with_the_closed_form(shape, shared):
    random = np.random.default_rng(0)
    values, velocity = random.normal(size=shape), random.uniform(-1, 1, len(shape))
    dt, layout = 2 / sum(shape), choose_layout(shape, shared=shared)
    weights = difference_weights(shape, [(0, 1)] * len(shape), velocity * dt)
    slab = Rk4Slab(layout, weights, values.size // layout.plane_size, halo=0)
    layout.pack(values, slab.owned)
    slab.advance(3)
    expected = closed_form.discrete(values, 3 * dt, 3, velocity)
    assert abs(layout.unpack(slab.owned, len(shape)) - expected).max() < 1e-12


@pytest.mark.parametrize("plan", [rk4_schedule, rate_schedule])
@pytest.mark.parametrize("plane_size", [1, 4, 100, 256, 4096])
def test_no_run_leaves_the_memory_or_the_table_of_neighbours(plan, plane_size):
    for planes in [*range(1, 20), 257, 1100]:
        for periodic in {True, planes <= 2 * STAGES}:
            schedule = plan(planes, plane_size, periodic=periodic)
            addresses, points = schedule.runs[:, :5], schedule.runs[:, 5:6]
            assert addresses.min() >= 0
            assert (addresses + points).max() <= schedule.size
            assert points.max() <= schedule.chunk * plane_size
