"""What a reducer has of each grid: its share of the points, and the halo, as one local array."""

import threading
from collections.abc import Mapping, Sequence
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gridquorum.grids.axes import Level
from gridquorum.grids.convergence_chains import Chain, Floats, profile_term
from gridquorum.grids.convergence_layout import layout_term
from gridquorum.grids.formula import Formula
from gridquorum.results.file import write_part
from gridquorum.runtime.messages import Piece
from gridquorum.workloads.combination.notes import Note
from gridquorum.workloads.combination.problem import Problem
from gridquorum.workloads.combination.storage import stored_order

__all__ = ["GridPortion"]

Arrays = Mapping[Level, NDArray[Any]]

_UNNAMED_FIELDS = 8


class GridPortion:
    """The `Portion` of a solver that returns grids."""

    def __init__(self, problem: Problem, slot: int, reducers: int) -> None:
        self._solver, self._slot = problem.solver, slot
        self._shares = problem.shares(reducers)
        self._share = self._shares[slot]
        # Loading the kernels takes a second, in which the first grids can already arrive.
        self._loader = threading.Thread(target=_load_kernels)
        self._loader.start()

    def gather(self, level: Level, pieces: list[Piece], note: Note) -> Piece:
        shape = self._share.shape(level) + note.shape[len(level) :]
        dtype = np.dtype(complex if note.is_complex else float)
        if len(pieces) == 1 and (pieces[0].values.shape, pieces[0].values.dtype) == (shape, dtype):
            return pieces[0]
        local = np.empty(shape, dtype)
        while pieces:
            piece = pieces.pop()
            extents = zip(piece.label, piece.values.shape, strict=False)
            local[tuple(slice(start, start + size) for start, size in extents)] = piece.values
        return Piece((0,) * len(level), local)

    def difference(self, arrays: Arrays, level: Level) -> float:
        self._loader.join()
        from gridquorum.grids.parts import difference_norm

        return difference_norm(self._share, arrays, level)

    def sample(self, values: NDArray[Any], fine: Level, coarse: Level) -> NDArray[Any]:
        self._loader.join()
        return self._share.sample(values, fine, coarse)

    def mean(self, values: NDArray[Any], level: Level) -> float:
        points = sum(prod(share.shape(level)) for share in self._shares)
        return float(values.sum() / points / prod(values.shape[len(level) :]))

    def profiles(self, arrays: Arrays, chain: Chain) -> list[Floats]:
        axis, first = int(bool(self._solver.times)), chain.levels[0]
        tail = arrays[first].shape[len(first) :]
        # A long axis without names is more likely a spectrum than so many fields.
        if not self._solver.fields and tail[axis:] and tail[axis] > _UNNAMED_FIELDS:
            axis = len(tail)
        return [profile_term(self._share, arrays[own], own, chain, axis) for own in chain.levels]

    def layout(self, arrays: Arrays, chains: Sequence[Chain]) -> Floats:
        ndim = next(iter(arrays.values())).ndim
        stored = stored_order(self._solver, len(self._share.spans), ndim)
        return layout_term(self._share, arrays, chains, stored)

    def combine(self, arrays: Arrays, formula: Formula) -> None:
        self._loader.join()
        from gridquorum.grids.parts import combine_part

        self._part = combine_part(self._share, arrays, formula)

    def write(self, draft: Path) -> None:
        write_part(draft, self._slot, self._part.tiles, self._part.surpluses)


def _load_kernels() -> None:
    from gridquorum.grids.parts import warm_up

    warm_up()
