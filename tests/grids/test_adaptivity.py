import pytest

from gridquorum.grids.adaptivity import Growth


def estimate(value, top):
    growth = Growth([(top,)], (3,), (30,))
    growth.learn({(n,): abs(value(2.0**-n) - value(2.0 ** (1 - n))) for n in range(4, top + 1)})
    return growth.error()


@pytest.mark.parametrize("order", [1, 2])
def test_the_estimate_is_the_error_of_a_pure_power(order):
    assert estimate(lambda h: h**order, 7) == pytest.approx(2.0 ** (-7 * order))


def test_two_levels_that_agree_by_chance_do_not_end_the_growth():
    def error(h):
        return h**2 * (1 - 204.8 * h**2)

    assert error(1 / 16) == pytest.approx(error(1 / 32))
    assert estimate(error, 5) > error(1 / 32)
