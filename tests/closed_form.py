"""Periodic advection by centred differences, solved by the Fourier transform that diagonalizes it.

Nothing here comes from the package. `box` defaults to the unit cube, and `velocity` is one number
or one for each axis.
"""

import numpy as np

__all__ = ["RK4", "discrete", "eigenvalues", "exact_in_time", "sines"]

RK4 = (1, 1, 1 / 2, 1 / 6, 1 / 24)


def sines(shape):
    """The product of one period of a sine along each axis."""
    values = np.ones(shape)
    for index, points in zip(np.indices(shape, sparse=True), shape, strict=True):
        values *= np.sin(2 * np.pi * index / points)
    return values


def eigenvalues(shape, velocity=1, box=None):
    """The difference operator's eigenvalue for each coefficient of `np.fft.fftn`."""
    lengths = np.ones(len(shape)) if box is None else np.diff(box).ravel()
    rates = np.asarray(velocity) * shape / lengths
    waves = zip(rates, np.indices(shape, sparse=True), shape, strict=True)
    return sum(-1j * rate * np.sin(2 * np.pi * wave / points) for rate, wave, points in waves)


def discrete(initial, end_time, steps, velocity=1, box=None, polynomial=RK4):
    """The values after `steps` equal steps of RK4, or of the method with another `polynomial`."""
    z = eigenvalues(initial.shape, velocity, box) * end_time / max(steps, 1)
    return _multiply_waves(initial, np.polynomial.polynomial.polyval(z, polynomial) ** steps)


def exact_in_time(initial, end_time, velocity=1, box=None):
    """The limit of `discrete` for ever shorter steps."""
    return _multiply_waves(initial, np.exp(eigenvalues(initial.shape, velocity, box) * end_time))


def _multiply_waves(values, factors):
    return np.fft.ifftn(np.fft.fftn(values) * factors).real
