"""Real small solvers, right and wrong, in any dimension. Nothing here comes from the package.

A solver takes the number of points of each axis, as a program does, and puts them where its own
convention says, whatever the job declares.
"""

from functools import cache, reduce

import numpy as np
import scipy.linalg

CONVENTIONS = ("periodic", "cell", "vertex", "interior")


def mesh(points, count):
    """The points and their spacing."""
    first, cells = {
        "periodic": (0, count),
        "cell": (0.5, count),
        "vertex": (0, count - 1),
        "interior": (1, count + 1),
    }[points]
    return (np.arange(count) + first) / cells, 1 / cells


def coordinates(points, shape):
    return np.meshgrid(*(mesh(points, n)[0] for n in shape), indexing="ij", sparse=True)


def product(function):
    return lambda x: reduce(np.multiply, [function(own, axis) for axis, own in enumerate(x)])


def radius(x, centre=0.43):
    return np.sqrt(sum((own - centre - 0.03 * axis) ** 2 for axis, own in enumerate(x)))


DATA = {
    "sines": product(lambda x, i: np.sin(2 * np.pi * x)),
    "bump": product(lambda x, i: np.exp(np.cos(2 * np.pi * x + i)) - np.exp(np.cos(i))),
    "plane wave": lambda x: 2 + np.cos(2 * np.pi * sum(x)),
    "gaussian": lambda x: np.exp(-((radius(x) / 0.15) ** 2)),
    "two waves": product(lambda x, i: np.sin(2 * np.pi * x) + 0.1 * np.sin(2 * np.pi * 8 * x)),
    "short wave": product(lambda x, i: np.sin(2 * np.pi * (8, 1, 2, 1)[i] * x)),
    "narrow peak": lambda x: np.exp(-((radius(x) / 0.02) ** 2)),
    "peak on a plain": lambda x: 1 + 30 * np.exp(-((radius(x) / 0.02) ** 2)),
    "cone": lambda x: np.maximum(0, 1 - radius(x) / 0.3),
    "ball": lambda x: 1.0 * (radius(x) < 0.27),
    "box": product(lambda x, i: 1.0 * ((x > 0.21 + 0.1 * i) & (x < 0.67))),
    "slanted step": lambda x: 1.0 * (sum(x) > 0.41 * len(x)),
    "square wave": product(lambda x, i: np.sign(np.sin(2 * np.pi * x + 0.4 + i))),
    "only x": lambda x: np.sin(2 * np.pi * x[0]) + 0 * sum(x),
    "only the last": lambda x: np.sin(2 * np.pi * x[-1]) + 0 * sum(x),
    "constant": lambda x: 0.3 + 0 * sum(x),
    "zero": lambda x: 0 * sum(x),
}
SMOOTH = ("sines", "bump", "plane wave", "gaussian")


def sampled(points, data, shape):
    return DATA[data](coordinates(points, shape))


@cache
def _laplacian(points, count):
    """Eigenvalues and vectors of second differences: no flux at cells' and vertices' ends."""
    h = mesh(points, count)[1]
    matrix = np.eye(count, k=1) + np.eye(count, k=-1) - 2 * np.eye(count)
    ghosts = {"periodic": (-1, 0), "cell": (0, -1), "vertex": (1, -2), "interior": ()}[points]
    for row, column in zip((0, -1), ghosts, strict=False):
        matrix[row, column] += 1
    weights = np.ones(count)
    weights[[0, -1]] = 0.5 if points == "vertex" else 1
    values, vectors = scipy.linalg.eigh(weights[:, None] * matrix / h**2, np.diag(weights))
    return values, vectors, vectors.T * weights


def _of_laplacian(function, points, values):
    parts = [_laplacian(points, count) for count in values.shape]
    for which in (2, 1):
        for axis, part in enumerate(parts):
            values = np.moveaxis(np.tensordot(part[which], values, (1, axis)), 0, axis)
        if which == 2:
            values = values * function(reduce(np.add.outer, [part[0] for part in parts]))
    return values


def heat(points, data, shape, time=0.01):
    return _of_laplacian(lambda z: np.exp(z * time), points, sampled(points, data, shape))


def implicit_heat(points, data, shape, time=0.02):
    """Backward Euler with a step that follows the finest axis: first order."""
    steps = max(shape) // 4 + 1
    start = sampled(points, data, shape)
    return _of_laplacian(lambda z: (1 - z * time / steps) ** -steps, points, start)


def explicit_heat(points, data, shape, steps, time=0.01):
    start = sampled(points, data, shape) + 1e-16 * np.random.default_rng(0).normal(size=shape)
    return _of_laplacian(lambda z: (1 + z * time / steps) ** steps, points, start)


def poisson(points, data, shape):
    """u - Laplace u = f, which has a solution under every boundary condition."""
    return _of_laplacian(lambda z: 1 / (1 - z), points, sampled(points, data, shape))


SYMBOLS = {
    "centred": lambda angle: 1j * np.sin(angle),
    "upwind": lambda angle: 1 - np.exp(-1j * angle),
    "fourth": lambda angle: 1j * (8 * np.sin(angle) - np.sin(2 * angle)) / 6,
    "spectral": lambda angle: 1j * angle,
}


def _of_transport(function, method, values):
    speeds = zip((1, 0.6, 0.8, 0.5), values.shape, strict=False)
    rates = [-v * n * SYMBOLS[method](2 * np.pi * np.fft.fftfreq(n)) for v, n in speeds]
    return np.fft.ifftn(np.fft.fftn(values) * function(reduce(np.add.outer, rates))).real


def advection(points, data, shape, method="centred", time=0.3):
    return _of_transport(lambda z: np.exp(z * time), method, sampled(points, data, shape))


def euler_upwind(points, data, shape, time=0.3):
    steps = int(np.ceil(time * sum(shape) / 0.9))
    start = sampled(points, data, shape)
    return _of_transport(lambda z: (1 + z * time / steps) ** steps, "upwind", start)


def split_steps(points, data, shape, order, speeds, courant, time):
    """Upwinding or Lax-Wendroff along each axis in turn, with the step of the limiting one."""
    rates = np.array(speeds[: len(shape)]) * shape
    steps, gains = int(np.ceil(time * rates.max() / courant)), []
    for c, n in zip(rates * time / steps, shape, strict=True):
        angle = 2 * np.pi * np.fft.fftfreq(n)
        gains.append(1 - 1j * c * np.sin(angle) - c**order * (1 - np.cos(angle)))
    waves = np.fft.fftn(sampled(points, data, shape))
    return np.fft.ifftn(waves * reduce(np.multiply.outer, gains) ** steps).real


def steady_upwind(points, data, shape, decay=1.0):
    """decay u + v . grad u = f, periodic. With little decay its error is nearly a shift."""
    return _of_transport(lambda z: 1 / (decay - z), "upwind", sampled(points, data, shape))


def inflow(points, data, shape, side=1):
    """u_x = f' by upwinding from an inflow at one end. Its error is a shift by half a cell."""
    x, h = coordinates(points, shape), mesh(points, shape[0])[1]
    ahead, behind = (DATA[data]([x[0] + step, *x[1:]]) for step in (1e-6, -1e-6))
    slope = ((ahead - behind) / 2e-6)[::side]
    if points in ("periodic", "vertex"):
        slope[0] = 0
    return (side * h * np.cumsum(slope, axis=0))[::side]


def overshot(time, step):
    """Where `while t < time: t += step` ends."""
    return np.ceil(time / step) * step


def erratic(time, shape):
    """Where a solver with long adaptive steps ends if it steps over the end time."""
    return time * (1 + 0.4 * np.random.default_rng([*shape, round(1000 * time)]).random())


def column_major(values):
    """Stored as Fortran does, and read as C does."""
    return values.ravel(order="F").reshape(values.shape)


def fixed_spacing(data, shape):
    return DATA[data](np.meshgrid(*(np.arange(n) / 20 for n in shape), indexing="ij"))
