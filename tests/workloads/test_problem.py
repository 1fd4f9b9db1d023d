"""From a job's `[grid]` to its scheme and grids."""

import numpy as np
import pytest

import gridquorum as gq
from gridquorum.workloads.combination.problem import Problem


def problem_of(**grid):
    job = gq.Job(grid=grid, solver={"use": "advection"})
    return Problem(job.grid, job.solver)


def test_listed_levels_less_the_excluded_ones_give_the_formula():
    problem = problem_of(levels=[[1, 3], [2, 2], [4, 1]], exclude=[[4, 1]])
    expected = {(1, 3): 1, (2, 2): 1, (3, 1): 1, (1, 2): -1, (2, 1): -1}
    assert problem.scheme.coefficients() == expected
    assert (4, 1) not in problem.scheme.grids


def test_each_axis_has_its_own_points_and_basis():
    settings = {"points": ["cell", "vertex"], "basis": ["hat", "Biorthogonal"], "base": [3, 1]}
    problem = problem_of(min_level=1, max_level=3, **settings)
    assert [axis.basis for axis in problem.axes] == ["hat", "biorthogonal"]
    grid = problem.grid((1, 2))
    assert (grid.shape, grid.cells, grid.spacing) == ((6, 5), (6, 4), (1 / 6, 1 / 4))


@pytest.mark.parametrize("points", ["periodic", "vertex", "interior", "cell"])
@pytest.mark.parametrize("start", [0, 3, 8])
def test_a_block_s_common_points_are_the_coarsest_grid_s_to_half_a_cell(points, start):
    problem = problem_of(min_level=[2], max_level=[5], points=points)
    coarse, block = problem.grid((2,)).axes[0], problem.grid((5,)).axes[0][start:]
    beside = 1 / 64 if points == "cell" else 0
    expected = [x + beside for x in coarse if x + beside >= block[0]]
    np.testing.assert_allclose(block[problem.common((5,), (start,))], expected)
