"""py-pde, whose values lie at the centres of the cells."""

import numpy as np
import pytest
from whole_runs import CHECKOUT

import gridquorum as gq


def test_diffusion_by_py_pde_is_the_exact_solution_up_to_the_walls(tmp_path):
    result = gq.run(CHECKOUT / "apps/pypde/job.toml", tmp_path / "result.h5")
    x, y = (np.ravel(own) for own in np.meshgrid(np.linspace(0, 1, 37), np.linspace(0, 2, 41)))
    assert result.times == (0.05, 0.1)
    for time in result.times:
        decay = np.exp(-0.1 * time * np.pi**2)
        exact = decay**2 * np.cos(np.pi * x) * np.cos(np.pi * y) + decay**4 * np.cos(2 * np.pi * x)
        errors = np.abs(result(np.column_stack([x, y]), time=time) - exact)
        assert errors.max() < 0.007
        assert 0.5 < result.summary["error_estimate"] / errors.mean() < 2
    assert result.summary["order"] == pytest.approx([2, 2], abs=0.1)
