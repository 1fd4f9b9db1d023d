"""What the solvers' tests share."""

import numpy as np
import pytest

from gridquorum.job.solver import Grid


@pytest.fixture
def periodic_grid():
    """Make a periodic grid of any shape."""

    def make(shape, box=None):
        box = box or ((0.0, 1.0),) * len(shape)
        axes = [np.linspace(*ends, n, endpoint=False) for ends, n in zip(box, shape, strict=True)]
        return Grid(tuple(n.bit_length() - 1 for n in shape), tuple(axes), box)

    return make
