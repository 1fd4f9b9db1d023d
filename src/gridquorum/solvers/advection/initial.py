"""The initial condition: the product of sines, or a user's function."""

from collections.abc import Sequence
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gridquorum.errors import InputError
from gridquorum.job.code import check_reference, load_function
from gridquorum.solvers.advection.options import option_error
from gridquorum.solvers.advection.steps import Box

__all__ = ["check_initial", "initial_values"]


def check_initial(reference: str | None, folder: Path) -> None:
    """Raise an `InputError` unless `reference` can name a function."""
    if reference is None:
        return
    try:
        check_reference(reference, folder)
    except InputError as error:
        raise option_error("initial", f"found {reference!r}; {error}") from None


def initial_values(
    reference: str | None, axes: Sequence[NDArray[np.float64]], box: Box
) -> NDArray[Any]:
    """The values at time 0 on the block that `axes` span."""
    # Copies, so that a function that writes to its arguments cannot move the grid.
    coordinates = np.meshgrid(*axes, indexing="ij", sparse=True, copy=True)
    if reference is None:
        return _sines(coordinates, box)
    shape = tuple(map(len, axes))
    values = np.asarray(load_function(reference)(*coordinates))
    if fault := _fault(values, shape):
        raise option_error("initial", f"{reference} returned {fault}")
    return np.broadcast_to(values, shape)


def _sines(coordinates: Sequence[NDArray[np.float64]], box: Box) -> NDArray[np.float64]:
    factors = [
        np.sin(2 * np.pi * (x - low) / (high - low))
        for x, (low, high) in zip(coordinates, box, strict=True)
    ]
    # From the last axis to the first, which gives numpy long inner loops.
    return reduce(np.multiply, reversed(factors))


def _fault(values: NDArray[Any], shape: tuple[int, ...]) -> str | None:
    if values.dtype.kind == "c":
        return "complex values; advection is real, so solve the real and imaginary parts apart"
    if values.dtype.kind not in "biuf":
        found = repr(values.item()) if values.ndim == 0 else f"values of type {values.dtype}"
        return f"{found}; return an array of real numbers"
    # numpy would broadcast an array with too few axes along the last ones, whichever were meant.
    if values.ndim not in (0, len(shape)) or any(
        found not in (1, wanted) for found, wanted in zip(values.shape, shape, strict=False)
    ):
        return f"shape {values.shape} for a block of shape {shape}; keep the axes of the arguments"
    if not np.isfinite(values).all():
        return "NaN or infinity; return a finite value at every point"
    return None
