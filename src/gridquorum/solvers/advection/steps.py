"""How many time steps a grid takes, and the refusal of a step that is unstable on it."""

from collections.abc import Sequence
from decimal import ROUND_DOWN, Context
from math import ceil, inf, pi, sin, sqrt

from gridquorum.solvers.advection.methods import MAX_GROWTH
from gridquorum.solvers.advection.options import Options, option_error

__all__ = ["Box", "count_steps", "difference_weights", "top_frequency"]

Box = Sequence[Sequence[float]]

# Half of RK4's limit. Longer steps, where a method allows them, would spoil the accuracy.
_DEFAULT_COURANT = sqrt(2)
# PETSc counts steps in 32 bits.
_MAX_STEPS = 2**31 - 1
# Keeps a quotient such as 0.07 / 0.01 = 7.000000000000001 from costing a further step.
_ROUNDING = 1 - 1e-13


def difference_weights(shape: Sequence[int], box: Box, velocity: Sequence[float]) -> list[float]:
    """Each axis's w in du/dt = sum of w (u[i + 1] - u[i - 1]).

    With one or two points both neighbours are the same point, so nothing moves along that axis.
    """
    return [
        -speed * points / (2 * (high - low)) if points > 2 else 0.0
        for points, (low, high), speed in zip(shape, box, velocity, strict=True)
    ]


def top_frequency(shape: Sequence[int], box: Box, velocity: Sequence[float]) -> float:
    """The spectral radius of the difference operator, whose eigenvalues are all imaginary."""
    weights = difference_weights(shape, box, velocity)
    return sum(
        2
        * abs(weight)
        * max(sin(2 * pi * wave / points) for wave in (points // 4, points // 4 + 1))
        for points, weight in zip(shape, weights, strict=True)
    )


def count_steps(shape: Sequence[int], box: Box, options: Options) -> int:
    """The fewest equal steps that end on `end_time` and are no longer than `dt`."""
    frequency = top_frequency(shape, box, options.velocity)
    limit = options.method.courant_limit(frequency * options.end_time)
    if options.dt is None:
        steps = options.end_time * frequency / min(limit / 2, _DEFAULT_COURANT) if limit else inf
    elif options.dt * frequency * _ROUNDING > limit:
        raise option_error("dt", _unstable(shape, options, limit / frequency))
    else:
        steps = options.end_time / options.dt
    if not steps <= _MAX_STEPS:
        raise _too_long(shape, options, steps)
    return ceil(steps * _ROUNDING)


def _name(shape: Sequence[int]) -> str:
    return f"the grid of {' x '.join(map(str, shape))} points"


def _unstable(shape: Sequence[int], options: Options, largest: float) -> str:
    # Rounded down, so that the number shown is itself accepted.
    shown = float(Context(prec=4, rounding=ROUND_DOWN).create_decimal(largest))
    message = (
        f"found {options.dt!r}, which is unstable on {_name(shape)}; "
        f"write {shown!r} or less, or leave dt out"
    )
    if options.method.always_grows:
        message += (
            f". This method amplifies waves at any step: that one keeps their growth "
            f"by end_time within a factor of {MAX_GROWTH}"
        )
    return message


def _too_long(shape: Sequence[int], options: Options, steps: float) -> Exception:
    found = f"which takes {steps:.3g} steps on {_name(shape)}, and the limit is {_MAX_STEPS}"
    if options.dt is None:
        return option_error("end_time", f"found {options.end_time!r}, {found}; write a shorter one")
    return option_error("dt", f"found {options.dt!r}, {found}; write a longer one")
