"""How the kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

__all__ = ["Floats", "Ints", "helper", "kernel", "outlined", "readonly", "unsigned"]

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
_Function = TypeVar("_Function", bound=Callable[..., Any])

# numba tests every signed index for wrap-around, which keeps loops from being vectorized.
unsigned = np.uint64
_FLOAT = np.dtype(np.float64)
_INNER = {
    "error_model": "numpy",
    "_nrt": False,
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}


def kernel(function: _Function) -> _Function:
    """Compile on first use and keep on disk. No fastmath: the bits must not depend on shapes."""
    options = {"nogil": True, "error_model": "numpy"}
    try:
        return cast(_Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:
        # numba refuses to cache when both the package and the home folder are read-only.
        return cast(_Function, numba.njit(**options)(function))


def helper(function: _Function) -> _Function:
    """Compile into each calling kernel, where constant arguments simplify its loops."""
    return cast(_Function, numba.njit(forceinline=True, **_INNER)(function))


def outlined(function: _Function) -> _Function:
    """Compile for kernels to call, without a copy in each."""
    return cast(_Function, numba.njit(**_INNER)(function))


def readonly(array: NDArray[Any]) -> Floats:
    """An array's values as flat, read-only floats, so that one signature serves every input.

    A contiguous array of floats is not copied, so the sweeps can write to it by its address.
    """
    flat = np.ascontiguousarray(array).ravel()
    flat = (flat if flat.flags.aligned else flat.copy()).view(_FLOAT)
    flat.setflags(write=False)
    return flat
