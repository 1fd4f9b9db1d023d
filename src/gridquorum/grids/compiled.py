"""How the kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

__all__ = ["Floats", "Ints", "helper", "kernel", "readonly", "unsigned"]

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
_Function = TypeVar("_Function", bound=Callable[..., Any])

# numba tests every signed index for wrap-around, which keeps loops from being vectorized.
unsigned = np.uint64


def kernel(function: _Function) -> _Function:
    """Compile on first use and keep on disk. No fastmath: the bits must not depend on shapes."""
    return cast(_Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def helper(function: _Function) -> _Function:
    """Compile into each calling kernel, where constant arguments simplify its loops."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(_Function, numba.njit(error_model="numpy", _nrt=False, **options)(function))


def readonly(array: NDArray[Any]) -> Floats:
    """A contiguous array as flat, read-only floats, so that one signature serves every input."""
    flat = array.reshape(-1).view(np.float64)
    flat.flags.writeable = False
    return flat
