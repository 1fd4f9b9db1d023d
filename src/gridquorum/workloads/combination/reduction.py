"""A reducer's side: combine its share of the grids, and write its part of the result."""

import threading
from collections.abc import Mapping
from math import prod
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from gridquorum.grids.axes import Level
from gridquorum.results.file import Header, write_header, write_part
from gridquorum.runtime.messages import Piece
from gridquorum.workloads.combination.notes import read_note
from gridquorum.workloads.combination.problem import Problem
from gridquorum.workloads.combination.recipe import Recipe, Report, Sample
from gridquorum.workloads.combination.setup import Setup

__all__ = ["GridReduction"]


class GridReduction:
    """Holds each grid as one local array: its share of the points, and the halo."""

    def __init__(self, problem: Problem, setup: Setup, slot: int, reducers: int) -> None:
        self._problem, self._setup, self._slot, self._reducers = problem, setup, slot, reducers
        self._shares = problem.shares(reducers)
        self._share = self._shares[slot]
        self._scale = 0.0
        # Loading the kernels takes a second, in which the first grids can already arrive.
        self._loader = threading.Thread(target=_load_kernels)
        self._loader.start()

    def gather(self, task: Level, pieces: list[Piece], note: Any) -> Piece:
        whole = read_note(note)
        self._scale = max(self._scale, whole.runner_up)
        shape = self._share.shape(task) + whole.shape[len(task) :]
        dtype = np.dtype(complex if whole.is_complex else float)
        if len(pieces) == 1 and (pieces[0].values.shape, pieces[0].values.dtype) == (shape, dtype):
            return pieces[0]
        local = np.empty(shape, dtype)
        while pieces:
            piece = pieces.pop()
            extents = zip(piece.label, piece.values.shape, strict=False)
            local[tuple(slice(start, start + size) for start, size in extents)] = piece.values
        return Piece((0,) * len(task), local)

    def reduce(self, answers: Mapping[Level, Piece], recipe: Any) -> Report:
        self._loader.join()
        from gridquorum.grids.parts import combine_part, difference_norm

        self._recipe = order = msgspec.convert(recipe, Recipe)
        share, arrays = self._share, {level: piece.values for level, piece in answers.items()}
        norms = {m: difference_norm(share, arrays, m) for m in set(order.sources.values())}
        errors = [abs(order.formula[s.level]) * self._error_of(s, arrays) for s in order.samples]
        sampled = {s.level: share.sample(arrays[s.donor], s.donor, s.level) for s in order.samples}
        self._part = combine_part(share, arrays | sampled, order.formula)
        return Report(norms, errors, self._scale)

    def write(self, draft: Path, summary: dict[str, Any]) -> None:
        write_part(draft, self._slot, self._part.tiles, self._part.surpluses)
        if self._slot == self._reducers - 1:
            write_header(draft, self._header(dict(summary)))

    def _header(self, summary: dict[str, Any]) -> Header:
        setup = self._setup
        timings = {tuple(level): seconds for level, seconds in summary.pop("task_seconds")}
        summary = setup.final_summary(summary)
        job = {name: getattr(setup, name) for name in ("grid", "solver", "pool", "faults")}
        return Header(setup.run, msgspec.to_builtins(job), summary, self._recipe.formula, timings)

    def _error_of(self, sample: Sample, arrays: Mapping[Level, NDArray[Any]]) -> float:
        """This share's term of the mean change that sampling makes to a grid."""
        if not sample.twin:
            return 0.0
        coarse, fine = sample.twin
        change = np.abs(self._share.sample(arrays[fine], fine, coarse) - arrays[coarse])
        values = sum(prod(share.shape(coarse)) for share in self._shares)
        values *= prod(change.shape[len(coarse) :])
        axes = zip(coarse, sample.level, sample.donor, strict=True)
        coarser = sum(own - twin for twin, own, donor in axes if donor > own)
        return float(change.sum() / values * 4.0**-coarser)


def _load_kernels() -> None:
    from gridquorum.grids.parts import warm_up

    warm_up()
