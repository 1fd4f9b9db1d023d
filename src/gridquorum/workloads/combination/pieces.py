"""Holds what a solver hands over to the rules of the interface, and makes pieces of it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gridquorum.job.solver import Block, Task
from gridquorum.runtime.messages import Piece
from gridquorum.runtime.workload import Malformed

__all__ = ["hand_over", "to_pieces"]


def hand_over(whole: Any, shape: tuple[int, ...], task: Task, rank: int) -> None:
    """Emit what a solver returned. `shape` is that of the grid axes, which a value lacks."""
    for array in whole.values() if isinstance(whole, Mapping) else [whole]:
        if (found := _shape_of(array))[: len(shape)] != shape:
            raise Malformed(
                f"the solver returned an array of the shape {found}, but the grid has {shape} "
                "points: return the whole grid, or give parts to task.emit"
            )
    if rank == 0:
        task.emit(whole, (0,) * len(shape))


def to_pieces(task: Task, shape: tuple[int, ...], rank: int) -> list[Piece]:
    """The blocks that a rank has emitted. Of a value, only the first rank's counts."""
    blocks = [block for block in task.blocks if block.values.size and (shape or rank == 0)]
    if not shape and (len(blocks) > 1 or any(block.offset for block in blocks)):
        raise Malformed('with returns = "value", return the value, or emit it once with no offset')
    for block in blocks:
        _check_place(block, shape)
        _check_named_axes(block.values.shape, len(shape), task)
    return list(map(_piece, blocks))


def _shape_of(whole: Any) -> tuple[int, ...]:
    try:
        return tuple(np.shape(whole))
    except ValueError:
        raise Malformed("the solver returned something that is not one array") from None


def _check_place(block: Block, shape: tuple[int, ...]) -> None:
    values, offset = block.values, block.offset
    extents = zip(offset, values.shape, shape, strict=False)
    fits = all(0 <= start <= points - size for start, size, points in extents)
    if not (fits and len(offset) == len(shape) <= values.ndim):
        raise Malformed(
            f"a block of the shape {values.shape} at the offset {offset} does not fit the grid, "
            f"which has {shape} points"
        )


def _check_named_axes(found: tuple[int, ...], dimension: int, task: Task) -> None:
    named = {key: len(v) for key, v in (("times", task.times), ("fields", task.fields)) if v}
    if found[dimension : dimension + len(named)] != tuple(named.values()):
        wanted = ", then ".join(f"one of {length} for solver.{k}" for k, length in named.items())
        raise Malformed(
            f"the solver gave values of the shape {found}, but after the {dimension} axes of the "
            f"grid must come {wanted}"
        )


def _piece(block: Block) -> Piece:
    values = block.values
    if values.dtype.kind not in "biufc":
        raise Malformed(f"the solver gave values of the type {values.dtype}, which are no numbers")
    dtype = np.complex128 if values.dtype.kind == "c" else np.float64
    return Piece(block.offset, values.astype(dtype, copy=False))
