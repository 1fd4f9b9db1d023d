import pytest

from gridquorum.workloads.combination.drift import Drift


@pytest.mark.parametrize(
    ("first", "last", "growth", "is_fault"),
    [
        (1e-5, 1e-5, 1e6, None),  # an instability of the physics, which all grids follow
        (1e-5, 1e-3, 1, False),
        (1e-2, 1e-2, 1, False),
        (1e-2, 1e-2, 5, True),  # each grid overshoots each interval by a step of its own
        (1e-5, 0.3, 1, True),
    ],
)
def test_the_last_of_200_intervals_is_held_to_the_first(first, last, growth, is_fault):
    drift = Drift(200)
    assert drift.assess(0, first, 1) is None
    remark = drift.assess(199, last * growth, growth)
    assert (remark and remark.is_fault) == is_fault
