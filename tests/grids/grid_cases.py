"""Random combination problems, and answers to them that share no code with the transforms."""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from scipy.interpolate import make_interp_spline

from gridquorum.grids.axes import Axis
from gridquorum.grids.sparse import combine

CONVENTIONS = ["periodic", "vertex", "interior"]
CONSERVING = ["biorthogonal", "full_weighting"]
KINDS = [
    *product([*CONVENTIONS, "cell"], ["hat"]),
    *product(["periodic", "vertex", "cell"], CONSERVING),
]
seeded = settings(derandomize=True, deadline=None, max_examples=150)


@dataclass
class Case:
    axes: tuple
    min_level: tuple
    max_level: tuple
    formula: dict
    fields: tuple = ()
    is_complex: bool = False

    def array(self, level):
        """Values of the grid's own, so that no two grids agree by accident."""
        random = np.random.default_rng(level)
        shape = (*map(Axis.size, self.axes, level), *self.fields)
        real = random.normal(size=shape)
        return real + 1j * random.normal(size=shape) if self.is_complex else real

    def arrays(self):
        return {level: self.array(level) for level in self.formula}

    def combine(self):
        return combine(
            self.arrays(),
            self.formula,
            [axis.points for axis in self.axes],
            box=[axis.box for axis in self.axes],
            base=[axis.base for axis in self.axes],
            basis=[axis.basis for axis in self.axes],
        )

    @property
    def top(self):
        return tuple(np.max(list(self.formula), axis=0).tolist())

    def mapped(self, matrix):
        """The formula's sum of the grids, each times matrix(axis's index, its level)."""
        return sum(
            coefficient * times([matrix(*each) for each in enumerate(level)], self.array(level))
            for level, coefficient in self.formula.items()
        )

    def sampling(self, index, own, x):
        axis, top = self.axes[index], self.top[index]
        if is_plain(axis):
            return hats(axis, own, x)
        return hats(axis, top, x) @ transfer(axis, own, top)

    def exact(self, coordinates):
        """The formula's sum of interpolants, on the product of the coordinates."""
        return self.mapped(lambda index, own: self.sampling(index, own, coordinates[index]))

    def restricted(self, level):
        return self.mapped(lambda index, own: transfer(self.axes[index], own, level[index]))

    def grid(self, level):
        """What `to_grid` promises: values in the hat basis, and restrictions in the others."""

        def matrix(index, own):
            axis = self.axes[index]
            if axis.basis == "hat":
                return self.sampling(index, own, axis.coordinates(level[index]))
            return transfer(axis, own, level[index])

        return self.mapped(matrix)


def is_plain(axis):
    return axis.basis == "hat" and axis.points != "cell"


def levels_between(low, high):
    return st.tuples(*map(st.integers, low, high))


@st.composite
def cases(draw, kinds=KINDS):
    dimension = draw(st.integers(1, 4))
    axis = st.builds(
        lambda kind, base, box: Axis(kind[0], base, box, kind[1]),
        st.sampled_from(kinds),
        st.sampled_from([1, 1, 2, 3]),
        st.sampled_from([(0.0, 1.0), (-1.0, 2.5)]),
    )
    axes = draw(st.tuples(*[axis] * dimension))
    low = draw(levels_between([0] * dimension, [2 if dimension < 4 else 1] * dimension))
    height = {1: 9 if is_plain(axes[0]) else 5, 2: 5, 3: 2, 4: 2}[dimension]
    high = draw(levels_between(low, [own + height for own in low]))
    coefficients = st.sampled_from([-2, -1, 1, 3])
    formula = draw(st.dictionaries(levels_between(low, high), coefficients, min_size=1, max_size=4))
    fields = draw(st.sampled_from([(), (), (1,), (3,), (2, 5)]))
    return Case(axes, low, high, formula, fields, draw(st.booleans()))


def hats(axis, level, x):
    """The matrix of every nodal hat function of a level, at the coordinates x."""
    if axis.points == "cell":
        centres, unit = axis.coordinates(level), np.eye(axis.size(level))
        return make_interp_spline(centres, unit, 1)(x) if len(unit) > 1 else np.ones((len(x), 1))
    length = axis.box[1] - axis.box[0]
    offsets = np.subtract.outer(x, axis.coordinates(level))
    images = [-length, 0, length] if axis.points == "periodic" else [0]
    spacing = length / (axis.base * 2**level)
    return sum(np.maximum(1 - abs(offsets + image) / spacing, 0) for image in images)


def lift(axis, values):
    """A line's coarse values and surpluses, by the lifting steps of its basis."""
    if axis.points == "cell":
        means = (values[::2] + values[1::2]) / 2
        slopes = np.gradient(means, axis=0) if len(means) > 1 else 0
        return means, (values[1::2] - values[::2]) / 2 - slopes / 4
    mode = {"periodic": "wrap", "vertex": "edge", "interior": "constant"}[axis.points]
    ends = int(axis.points == "interior"), int(axis.points != "vertex")
    values = np.pad(values, [ends, (0, 0)], mode)
    even, odd = values[::2], values[1::2]

    def between(line):
        return (line[1:] + line[:-1]) / 2

    if axis.basis == "full_weighting":
        even = (even + between(np.pad(odd, [(1, 1), (0, 0)], mode))) / 2
    odd = odd - between(even)
    if axis.basis == "biorthogonal":
        even = even + between(np.pad(odd, [(1, 1), (0, 0)], mode)) / 2
    return even[ends[0] : len(even) - ends[1]], odd


@cache
def _transfer(axis, level, to):
    if level == to:
        return np.eye(axis.size(level))
    coarse, surpluses = lift(axis, np.eye(axis.size(max(level, to))))
    if to < level:
        return _transfer(axis, level - 1, to) @ coarse
    prolongation = np.linalg.inv(np.vstack([coarse, surpluses]))[:, : len(coarse)]
    return prolongation @ _transfer(axis, level, to - 1)


def transfer(axis, level, to):
    """The matrix that takes a line to another level: it drops surpluses, or adds zero ones."""
    return hats(axis, level, axis.coordinates(to)) if is_plain(axis) else _transfer(axis, level, to)


def times(matrices, array):
    for index, matrix in enumerate(matrices):
        array = np.moveaxis(np.tensordot(matrix, array, (1, index)), 0, index)
    return array


def weights(axis, level):
    """The trapezoidal rule for the mean, or the midpoint rule on cells, as one row."""
    row = np.full((1, axis.size(level)), 1 / (axis.base * 2**level))
    if axis.points == "vertex":
        row[0, [0, -1]] /= 2
    return row


def mass(axes, level, array):
    return times(list(map(weights, axes, level)), array).reshape(array.shape[len(level) :])


def coordinates(axes, level):
    return list(map(Axis.coordinates, axes, level))


def regular_formula(min_level, height):
    """The classical formula, from its binomial coefficients."""
    signs = np.poly([1] * (len(min_level) - 1)) * np.ones(1)
    return {
        tuple(low + rise for low, rise in zip(min_level, rises, strict=True)): int(signs[layer])
        for rises in product(range(height + 1), repeat=len(min_level))
        if 0 <= (layer := height - sum(rises)) < len(signs)
    }


def local_array(share, level, array):
    cut = share.cut(level, array, (0,) * len(level))
    return cut[0] if cut else np.zeros(share.shape(level) + array.shape[len(level) :], array.dtype)
