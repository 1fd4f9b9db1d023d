"""What the manager tells every reducer to do, and what each reports."""

from typing import Any

import msgspec
import numpy as np

from gridquorum.grids.axes import Level
from gridquorum.grids.convergence_chains import Chain, Floats

__all__ = ["Recipe", "Report", "Sample", "Term"]


class Sample(msgspec.Struct, frozen=True, array_like=True):
    """A lost grid, and the finer one that is sampled in its place.

    The error of that is measured on the `twin`, a held grid with a neighbour the same steps finer.
    """

    level: Level
    donor: Level
    twin: tuple[Level, Level] | None


class Recipe(msgspec.Struct, frozen=True, array_like=True):
    """`sources` names, for each level whose difference is wanted, the one that is measured.

    The grids of the `chains` show whether the solver converges.
    """

    formula: dict[Level, int]
    samples: list[Sample]
    lost: list[Level]
    sources: dict[Level, Level]
    chains: list[Chain]


class Term(msgspec.Struct, frozen=True, array_like=True):
    """A reducer's summand of a small array."""

    shape: tuple[int, ...]
    content: bytes

    @classmethod
    def of(cls, values: Floats) -> "Term":
        return cls(values.shape, values.astype("<f8").tobytes())

    @staticmethod
    def total(*terms: "Term") -> Floats:
        """The array itself."""
        arrays = [np.frombuffer(term.content, "<f8").reshape(term.shape) for term in terms]
        return sum(arrays[1:], arrays[0])


class Report(msgspec.Struct, frozen=True, array_like=True):
    """A reducer's terms of the norms, and the largest value that it has seen.

    `profiles` has a term for each grid of each chain, and `layout` one of the values that tell
    the order of the axes. `tail` is the shape of an answer after the grid's axes, and `value`
    the result if that is a few numbers.
    """

    differences: dict[Level, float]
    sampling_errors: list[float]
    scale: float
    profiles: list[list[Term]] = []
    layout: Term | None = None
    tail: tuple[int, ...] = ()
    value: Any = None
