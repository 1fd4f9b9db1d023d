"""Results without a grid, through the plan and the reducers' own code."""

import numpy as np
import pytest
from in_process import conclude

import gridquorum as gq

SCHEME = (2, 2), (8, 8)
VALUE = {"solver": {"returns": "value"}}


def integral(shape, offset=0.5):
    """Of exp(x y) over the unit square: by the midpoint rule, or with no offset at first order."""
    x, y = ((np.arange(count) + offset) / count for count in shape)
    return np.exp(np.outer(x, y)).mean()


EXACT = sum(1 / (k * np.prod(np.arange(1.0, k + 1))) for k in range(1, 20))


@pytest.mark.parametrize(("offset", "order"), [(0.5, 2), (0, 1)])
@pytest.mark.parametrize("lost", [[], [(5, 5)], [(8, 2), (4, 5)]])
def test_a_value_is_its_formula_with_an_order_and_a_true_estimate(offset, order, lost):
    summary = conclude(lambda n: integral(n, offset), *SCHEME, job=VALUE, lost=lost, reducers=2)
    formula = gq.Scheme(*SCHEME).coefficients(lost)
    expected = sum(c * integral(2 ** np.array(level), offset) for level, c in formula.items())
    assert summary["value"] == pytest.approx(expected, rel=1e-14)
    assert summary["order"] == pytest.approx([order] * 2, abs=0.05)
    assert 0.7 < summary["error_estimate"] / abs(expected - EXACT) < 1.5


def test_a_lost_value_is_taken_from_a_finer_grid_if_the_user_chooses():
    summary = conclude(integral, *SCHEME, job=VALUE | {"recovery": "sample"}, lost=[(3, 6)])
    assert summary["sampled"] == [((3, 6), (3, 7))]
    assert 0.5 < summary["error_estimate"] / abs(summary["value"] - EXACT) < 4


def test_the_summary_shows_a_complex_value_but_no_long_one():
    summary = conclude(lambda n: [integral(n), 1j], *SCHEME, job=VALUE)
    assert summary["value"] == {"real": [pytest.approx(EXACT, rel=1e-5), 0], "imag": [0, 1]}
    summary = conclude(lambda n: integral(n) * np.arange(1000), *SCHEME, job=VALUE)
    assert "value" not in summary
    assert summary["order"] == pytest.approx([2, 2], abs=0.05)


@pytest.mark.parametrize(
    "solve",
    [
        lambda n: 0.0,
        lambda n: 0.25,
        lambda n: np.random.default_rng(n).normal() * 1e-17,
        lambda n: n[0] ** -4.0 + n[1] ** -4.0,
        lambda n: (np.hypot(*np.ix_(*((np.arange(k) + 0.5) / k for k in n))) < 0.9).mean(),
    ],
    ids=["zero", "exact", "rounding", "tends to zero", "the area of a disc"],
)
def test_a_correct_value_is_not_refused(solve):
    assert "error" not in conclude(solve, (2, 2), (10, 10), job=VALUE)


@pytest.mark.parametrize(
    ("solve", "told"),
    [
        (lambda n: integral((20, 20)), "ignores the level"),
        (lambda n: integral(n) * n[0], "does not converge along x"),
        (lambda n: integral(n) * (1e9 if n == (32, 16) else 1), "grid (5, 4) reaches"),
        (lambda n: integral(n) * (1e71 if n[0] > 8 else 1), "unstable"),
        (lambda n: np.ones(n[0]), "may depend on the level"),
        (lambda n: np.nan, "the solver gave nan"),
    ],
)
def test_a_wrong_value_is_refused(solve, told):
    assert told in conclude(solve, *SCHEME, job=VALUE)["error"]
