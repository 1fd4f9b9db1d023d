"""Random combination problems, and answers to them that share no code with the transforms."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st

from gridquorum.grids.axes import Axis
from gridquorum.grids.sparse import combine

CONVENTIONS = ["periodic", "vertex", "interior"]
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
        )

    def exact(self, coordinates):
        """The formula's sum of interpolants, on the product of the coordinates."""
        return sum(
            coefficient * interpolate(self.axes, level, self.array(level), coordinates)
            for level, coefficient in self.formula.items()
        )


def levels_between(low, high):
    return st.tuples(*map(st.integers, low, high))


@st.composite
def cases(draw):
    dimension = draw(st.integers(1, 4))
    axis = st.builds(
        Axis,
        st.sampled_from(CONVENTIONS),
        st.sampled_from([1, 1, 2, 3]),
        st.sampled_from([(0.0, 1.0), (-1.0, 2.5)]),
    )
    axes = draw(st.tuples(*[axis] * dimension))
    low = draw(levels_between([0] * dimension, [2 if dimension < 4 else 1] * dimension))
    high = draw(levels_between(low, [own + {1: 9, 2: 5, 3: 2, 4: 2}[dimension] for own in low]))
    coefficients = st.sampled_from([-2, -1, 1, 3])
    formula = draw(st.dictionaries(levels_between(low, high), coefficients, min_size=1, max_size=4))
    fields = draw(st.sampled_from([(), (), (1,), (3,), (2, 5)]))
    return Case(axes, low, high, formula, fields, draw(st.booleans()))


def hats(axis, level, x):
    """The matrix of every nodal hat function of a level, at the coordinates x."""
    length = axis.box[1] - axis.box[0]
    offsets = np.subtract.outer(x, axis.coordinates(level))
    images = [-length, 0, length] if axis.points == "periodic" else [0]
    spacing = length / (axis.base * 2**level)
    return sum(np.maximum(1 - abs(offsets + image) / spacing, 0) for image in images)


def interpolate(axes, level, array, coordinates):
    for index, (axis, own, x) in enumerate(zip(axes, level, coordinates, strict=True)):
        array = np.moveaxis(np.tensordot(hats(axis, own, x), array, (1, index)), 0, index)
    return array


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
