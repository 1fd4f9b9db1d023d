"""The explicit time-stepping methods, and how long a step each can take.

A step multiplies a wave of frequency f by R(i f dt), where R is the method's stability polynomial.
The Courant number here is f dt for the grid's highest frequency.
"""

from dataclasses import dataclass
from functools import cache
from math import factorial, log

import numpy as np
from numpy.polynomial import polynomial
from numpy.typing import NDArray

__all__ = ["FUSED", "MAX_GROWTH", "RK_TYPES", "TS_TYPES", "Method"]

FUSED = "fused"
TS_TYPES = (FUSED, "euler", "ssp", "rk")
MAX_GROWTH = 2

# R agrees with exp up to a method's order. Each entry is that order, and then the ratios of R's
# further coefficients to those of exp.
_Polynomial = tuple[int, tuple[float, ...]]
_RK: dict[str, _Polynomial] = {
    "1fe": (1, ()),
    "2a": (2, ()),
    "2b": (2, ()),
    "3": (3, ()),
    "3bs": (3, ()),
    "4": (4, ()),
    "5f": (5, (9 / 26,)),
    "5dp": (5, (6 / 5,)),
    "5bs": (5, (1.00249304267, 0.982548701299)),
    "6vr": (6, (0.897754723347, 0.804000224921)),
    "7vr": (7, (1.01532169281, 1.07697121048)),
    "8vr": (8, (0.920167416705, 0.784654961423, 0.0550546051744, -4.41750471482)),
}
_OTHERS = {FUSED: _RK["4"], "euler": _RK["1fe"], "ssp": (2, (3 / 4, 3 / 8, 3 / 32))}
RK_TYPES = tuple(_RK)

_COURANT_SAMPLES = np.geomspace(1e-9, 10, 4000)


@dataclass(frozen=True)
class Method:
    """A type of TS and, for "rk", its tableau."""

    ts_type: str
    rk_type: str | None = None

    @property
    def coefficients(self) -> NDArray[np.float64]:
        """Those of R, from the constant up."""
        order, further = _polynomial(self)
        return np.array(
            [ratio / factorial(k) for k, ratio in enumerate((1,) * (order + 1) + further)]
        )

    @property
    def always_grows(self) -> bool:
        """Whether even the shortest step amplifies waves, as forward Euler's does."""
        return bool(np.trim_zeros(_excess(self))[0] > 0)

    def courant_limit(self, radians: float) -> float:
        """The largest stable Courant number, in a run that turns the fastest wave by `radians`.

        Stable means that no wave grows or, if some always do, none by more than `MAX_GROWTH`.
        """
        if (limit := _strict_limit(self)) is not None:
            return limit
        within = np.logical_and.accumulate(_growth_rates(self) * radians <= log(MAX_GROWTH))
        return float(_COURANT_SAMPLES[within].max(initial=0))


def _polynomial(method: Method) -> _Polynomial:
    return _RK[method.rk_type] if method.rk_type else _OTHERS[method.ts_type]


def _excess(method: Method) -> NDArray[np.float64]:
    """|R(iy)|^2 - 1, as a polynomial in y^2."""
    rotated = method.coefficients * 1j ** np.arange(len(method.coefficients))
    square = np.convolve(rotated, rotated.conj()).real
    # Up to the order these terms cancel, and their rounding errors would decide the sign near 0.
    square[: _polynomial(method)[0] + 1] = 0
    return square[::2]


@cache
def _strict_limit(method: Method) -> float | None:
    if method.always_grows:
        return None
    roots = polynomial.polyroots(np.trim_zeros(_excess(method)))
    return float(np.sqrt(min(root.real for root in roots if root.imag == 0 and root.real > 0)))


@cache
def _growth_rates(method: Method) -> NDArray[np.float64]:
    """At each sample, the logarithm of the worst wave's growth, per radian of the fastest."""
    per_step = np.log1p(polynomial.polyval(_COURANT_SAMPLES**2, _excess(method))) / 2
    return np.asarray(np.maximum.accumulate(per_step) / _COURANT_SAMPLES)
