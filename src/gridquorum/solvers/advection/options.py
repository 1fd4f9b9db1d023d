"""The solver's options, with their defaults, read from `[solver].options`."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from math import isfinite
from numbers import Real
from typing import Any

import numpy as np

from gridquorum.errors import InputError
from gridquorum.solvers.advection.methods import FUSED, RK_TYPES, TS_TYPES, Method

__all__ = ["Options", "option_error", "parse_options"]

_KEYS = ("velocity", "end_time", "dt", "initial", "ts_type", "rk_type")


@dataclass(frozen=True)
class Options:
    """Checked options. Without a `dt`, each grid takes a stable step of its own."""

    velocity: tuple[float, ...]
    end_time: float
    dt: float | None
    initial: str | None
    method: Method


def option_error(key: str, message: str) -> InputError:
    """An error that starts with the option's key in the job file."""
    return InputError(f"solver.options.{key}: {message}")


def parse_options(options: Mapping[str, Any], dimension: int) -> Options:
    """Check each option by itself and fill in the defaults."""
    for key in options:
        if key not in _KEYS:
            raise option_error(key, f"advection has no such option; {_suggest(key, _KEYS)}")
    return Options(
        velocity=_velocity(options.get("velocity", 1), dimension),
        end_time=_end_time(options.get("end_time", 0.5)),
        dt=_dt(options.get("dt")),
        initial=_initial(options.get("initial")),
        method=_method(options.get("ts_type", FUSED), options.get("rk_type")),
    )


def _suggest(found: object, known: Collection[str]) -> str:
    nearest = get_close_matches(str(found).lower(), known, n=1)
    choices = "choose from " + ", ".join(f'"{name}"' for name in known)
    return f'did you mean "{nearest[0]}"? Or {choices}' if nearest else choices


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and isfinite(value)


def _velocity(value: Any, dimension: int) -> tuple[float, ...]:
    value = value.tolist() if isinstance(value, np.ndarray) else value
    parts = value if isinstance(value, list | tuple) else [value] * dimension
    if len(parts) != dimension or not all(map(_is_number, parts)):
        mend = f"write one finite number, or a list of {dimension}, one for each axis"
        raise option_error("velocity", f"found {value!r}; {mend}")
    return tuple(map(float, parts))


def _end_time(value: Any) -> float:
    if not _is_number(value) or value < 0:
        raise option_error("end_time", f"found {value!r}; write a finite number, 0 or more")
    return float(value)


def _dt(value: Any) -> float | None:
    if value is None:
        return None
    if not _is_number(value) or value <= 0:
        raise option_error("dt", f"found {value!r}; write a finite number above 0, or leave it out")
    return float(value)


def _initial(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    mend = 'write "file.py:function" or "package.module:function"'
    raise option_error("initial", f"found {value!r}; {mend}")


def _method(ts_type: Any, rk_type: Any) -> Method:
    name = _choice("ts_type", ts_type, TS_TYPES, "an explicit one-step TS type")
    if name == "rk":
        tableau = 4 if rk_type is None else rk_type
        return Method(name, _choice("rk_type", tableau, RK_TYPES, "a Runge-Kutta type of PETSc"))
    if rk_type is not None:
        mend = 'write ts_type = "rk", or leave rk_type out'
        raise option_error("rk_type", f'found {rk_type!r}, which "{name}" does not use; {mend}')
    return Method(name)


def _choice(key: str, value: Any, known: Collection[str], kind: str) -> str:
    name = f"{value:g}" if _is_number(value) else str(value).lower()
    if name not in known:
        raise option_error(key, f"found {value!r}, which is not {kind}; {_suggest(name, known)}")
    return name
