"""A worker's side: call the solver, check what it gave, and cut that up for the reducers."""

import copy
import os
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from gridquorum.errors import InputError
from gridquorum.grids.axes import Level
from gridquorum.job.code import load_function
from gridquorum.job.identity import changes, identify
from gridquorum.job.solver import Block, Task
from gridquorum.runtime.messages import Piece
from gridquorum.runtime.workload import Malformed
from gridquorum.workloads.combination.notes import Note, inspect_block, merge, read_note
from gridquorum.workloads.combination.problem import Problem
from gridquorum.workloads.combination.setup import Setup

__all__ = ["GridMapper"]


class GridMapper:
    """A piece is a block of a grid, and its label the index of its first point."""

    def __init__(self, problem: Problem, setup: Setup, reducers: int) -> None:
        self._problem, self._shares = problem, problem.shares(reducers)
        self._setup = setup

    @cached_property
    def _solve(self) -> Callable[..., Any]:
        setup, module = self._setup, self._problem.built_in
        # A cohort that starts late must not solve with other code than the first ones did.
        present = identify(setup.grid, setup.solver, Path(setup.folder))
        if changed := changes(setup.identity, present):
            raise Malformed(f"{changed} changed during the run: undo that, and resume")
        return module.solve if module else load_function(self._problem.solver.use)

    def compute(self, task: Level, comm: Any, progress: Callable[[float], None]) -> list[Piece]:
        shape = self._problem.shape(task)
        context = Task(comm, copy.deepcopy(self._problem.solver.options), progress)
        rank = comm.rank
        os.chdir(self._setup.folder)  # The last solve may have left it.
        try:
            whole = self._solve(self._problem.grid(task), context)
        except InputError as error:
            if self._problem.built_in:
                raise Malformed(str(error)) from None
            raise
        if whole is not None:
            if (found := _shape_of(whole))[: len(shape)] != shape:
                raise Malformed(
                    f"the solver returned an array of the shape {found}, but the grid has {shape} "
                    "points: return the whole grid, or give parts to task.emit"
                )
            if rank == 0:
                context.emit(whole, (0,) * len(shape))
        return [_checked(block, shape) for block in context.blocks if block.values.size]

    def inspect(self, task: Level, pieces: Sequence[Piece]) -> list[Note]:
        return [inspect_block(piece, self._problem.common(task, piece.label)) for piece in pieces]

    def merge(self, task: Level, notes: Sequence[Any]) -> Note:
        return merge(self._problem.shape(task), [read_note(n) for rank in notes for n in rank])

    def route(self, task: Level, pieces: Sequence[Piece]) -> Iterator[tuple[int, Piece]]:
        for slot, share in enumerate(self._shares):
            for piece in pieces:
                if cut := share.cut(task, piece.values, piece.label):
                    yield slot, Piece(cut[1], cut[0])


def _shape_of(whole: Any) -> tuple[int, ...]:
    try:
        return tuple(np.shape(whole))
    except ValueError:
        raise Malformed("the solver returned something that is not one array") from None


def _checked(block: Block, shape: tuple[int, ...]) -> Piece:
    values, offset = block.values, block.offset
    if values.dtype.kind not in "biufc":
        raise Malformed(f"the solver gave values of the type {values.dtype}, which are no numbers")
    extents = zip(offset, values.shape, shape, strict=False)
    fits = all(0 <= start <= points - size for start, size, points in extents)
    if not (fits and len(offset) == len(shape) <= values.ndim):
        raise Malformed(
            f"a block of the shape {values.shape} at the offset {offset} does not fit the grid, "
            f"which has {shape} points"
        )
    dtype = np.complex128 if values.dtype.kind == "c" else np.float64
    return Piece(offset, values.astype(dtype, copy=False))
