"""The exact integral of a sparse grid's square, in a time linear in its points.

Blocks of different levels are made orthogonal, an axis at a time: each hands its L2 projection
on the level below down to that level. Nothing moves up, so the downset has room for it all. The
integral is then a sum over the blocks alone.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.linalg import splu

from gridquorum.grids.axes import Level
from gridquorum.grids.axiswise import Pieces, apply, columns
from gridquorum.grids.compiled import Floats
from gridquorum.grids.ladder import Ladder, Matrix

__all__ = ["mean_square"]

_GAUSS = [(1 - 3**-0.5) / 2, (1 + 3**-0.5) / 2]


def mean_square(ladders: Sequence[Ladder], pieces: Pieces) -> Floats:
    """The mean of |u|^2 over the box, for each field."""
    if np.iscomplexobj(next(iter(pieces.values()))):
        real = {level: np.stack([block.real, block.imag], -1) for level, block in pieces.items()}
        return np.asarray(mean_square(ladders, real).sum(axis=-1))
    pieces, grams = dict(pieces), list(map(_Gram, ladders))
    for index, gram in enumerate(grams):
        for column in columns(pieces, index):
            gram.orthogonalize(pieces, column, index)
    return np.asarray(sum(_square(grams, level, block) for level, block in pieces.items()))


def _square(grams: list["_Gram"], level: Level, block: Floats) -> Any:
    weighted = block
    for index, (gram, own) in enumerate(zip(grams, level, strict=True)):
        weighted = apply(partial(gram.weigh, own), weighted, index)
    return (block * weighted).sum(axis=tuple(range(len(level))))


class _Gram:
    """The inner products of one axis's basis functions."""

    def __init__(self, ladder: Ladder) -> None:
        points = ladder.quadrature(_GAUSS)
        gram = points.T @ points / points.shape[0]
        self._own: dict[int, Matrix] = {}
        self._across: dict[int, Matrix] = {}
        self._below: dict[int, Any] = {}
        for level, (prolongation, refinement) in reversed(ladder.rungs.items()):
            self._own[level] = refinement.T @ gram @ refinement
            self._across[level] = prolongation.T @ gram @ refinement
            gram = prolongation.T @ gram @ prolongation
            self._below[level] = splu(gram.tocsc()).solve if gram.shape[0] else np.asarray
        self._own[ladder.low] = gram
        self._descents = {level: ladder.descent(level) for level in ladder.rungs}

    def orthogonalize(self, pieces: Pieces, column: list[Level], index: int) -> None:
        """Replace a column's blocks by the coefficients of functions orthogonal to lower levels."""
        handed: NDArray[Any] | float = 0.0
        for level in column[:0:-1]:
            if isinstance(handed, np.ndarray):
                coarse, detail = self._descents[level[index]]
                pieces[level] = pieces[level] + apply(detail.dot, handed, index)
                handed = apply(coarse.dot, handed, index)
            handed = handed + apply(partial(self._project, level[index]), pieces[level], index)
        pieces[column[0]] = pieces[column[0]] + handed

    def weigh(self, level: int, lines: Floats) -> Any:
        """The Gram matrix of a level's orthogonalized functions, times `lines`."""
        if level not in self._across:
            return self._own[level] @ lines
        return self._own[level] @ lines - self._across[level].T @ self._project(level, lines)

    def _project(self, level: int, surpluses: Floats) -> Any:
        return self._below[level](self._across[level] @ surpluses)
