"""From a job's `[grid]` to its scheme and grids."""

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
