"""What a reducer has of results without a grid: the first has all, and the others nothing."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gridquorum.grids.axes import Level
from gridquorum.grids.convergence_chains import Chain, Floats, by_field, real
from gridquorum.grids.estimate import corners
from gridquorum.grids.formula import Formula
from gridquorum.results.file import write_value
from gridquorum.runtime.messages import Piece
from gridquorum.workloads.combination.notes import Note
from gridquorum.workloads.combination.problem import Problem

__all__ = ["ValuePortion"]

Arrays = Mapping[Level, NDArray[Any]]

# The summary shows a value of up to this many numbers, and the tests look at about as many.
_FEW = 64


class ValuePortion:
    """The `Portion` of a solver that returns values."""

    def __init__(self, problem: Problem, slot: int, reducers: int) -> None:
        self._solver, self._min_level = problem.solver, problem.scheme.min_level
        self._is_first = slot == 0

    def gather(self, level: Level, pieces: list[Piece], note: Note) -> Piece:
        return pieces[0] if pieces else Piece((), np.empty(0))

    def difference(self, arrays: Arrays, level: Level) -> float:
        signs = {own: (-1) ** (sum(level) - sum(own)) for own in corners(level, self._min_level)}
        return self.mean(np.abs(_combination(arrays, signs)), level)

    def sample(self, values: NDArray[Any], fine: Level, coarse: Level) -> NDArray[Any]:
        return values

    def mean(self, values: NDArray[Any], level: Level) -> float:
        return float(values.mean()) if self._is_first else 0.0

    def profiles(self, arrays: Arrays, chain: Chain) -> list[Floats]:
        return [self._numbers(arrays[level]) for level in chain.levels] if self._is_first else []

    def layout(self, arrays: Arrays, chains: Sequence[Chain]) -> Floats:
        return np.empty(0)

    def combine(self, arrays: Arrays, formula: Formula) -> Any:
        self._value = value = _combination(arrays, formula)
        if not 0 < value.size <= _FEW:
            return None
        if value.dtype.kind == "c":
            return {"real": value.real.tolist(), "imag": value.imag.tolist()}
        return value.tolist()

    def write(self, draft: Path) -> None:
        if self._is_first:
            write_value(draft, self._value)

    def _numbers(self, value: NDArray[Any]) -> Floats:
        """Some of each field's numbers. Unnamed ones are parts of one thing, like a spectrum."""
        axis = bool(self._solver.times) if self._solver.fields else value.ndim
        numbers = by_field(np.asarray(real(value)), 0, axis)
        return numbers[:, :: -(-numbers.shape[1] // _FEW)]


def _combination(arrays: Arrays, formula: Formula) -> NDArray[Any]:
    """In sorted order, so that the bits do not depend on the order of arrival."""
    return np.asarray(sum(formula[level] * arrays[level] for level in sorted(formula)))
