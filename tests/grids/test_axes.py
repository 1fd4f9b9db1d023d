"""Where each convention puts its points."""

import pytest

from gridquorum.errors import InputError
from gridquorum.grids.axes import Axis, make_axes


@pytest.mark.parametrize(
    ("points", "expected"),
    [
        ("periodic", [-1, 0, 1, 2, 3, 4]),
        ("vertex", [-1, 0, 1, 2, 3, 4, 5]),
        ("interior", [0, 1, 2, 3, 4]),
        ("cell", [-0.5, 0.5, 1.5, 2.5, 3.5, 4.5]),
    ],
)
def test_level_has_base_times_two_to_the_level_cells(points, expected):
    axis = Axis(points, base=3, box=(-1, 5))
    assert axis.coordinates(1).tolist() == expected
    assert axis.size(1) == len(expected)


def test_one_setting_serves_every_axis():
    assert make_axes(2, "vertex", base=3) == (Axis("vertex", 3), Axis("vertex", 3))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"points": "nodes"}, "'nodes': use one of 'periodic'"),
        ({"points": ["vertex"]}, "each of the 2 axes"),
        ({"basis": "haar"}, "'haar': use one of 'hat', 'biorthogonal', 'full_weighting'"),
        ({"basis": ["hat"]}, "each of the 2 axes"),
        ({"points": "interior", "basis": "biorthogonal"}, "'interior' axis.*use 'hat'"),
        ({"base": 0}, "base is 0"),
        ({"base": [1, 1.5]}, "base is 1.5"),
        ({"box": [0, 1]}, "box of an axis is 0"),
        ({"box": [(0, 1), (1, 1)]}, "low < high"),
        ({"box": [(0, 1), (0, float("inf"))]}, "finite"),
    ],
)
def test_bad_setting_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        make_axes(2, **{"points": "vertex", **settings})
