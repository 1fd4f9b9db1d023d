"""Puts the ranks' blocks in their places, and checks that they make the grid."""

from collections.abc import Mapping, Sequence
from math import prod

import numpy as np

from gridquorum.job.solver import SolveError

__all__ = ["Box", "place"]

Box = tuple[tuple[int, ...], tuple[int, ...]]
"""A block's offset and its shape."""


def place(
    boxes: Mapping[int, Box], split: Sequence[int], grid: tuple[int, ...]
) -> dict[int, tuple[int, ...]]:
    """The offset of each block that is not empty, by its number. Raises a `SolveError`.

    Blocks follow each other along the `split` axes, and along the last of those first.
    """
    full = {number: box for number, box in sorted(boxes.items()) if prod(box[1])}
    shapes = [shape for _, shape in full.values()]
    offsets = _in_turn(shapes, split, grid) if split else [offset for offset, _ in full.values()]
    if len({shape[len(grid) :] for shape in shapes}) != 1:
        raise SolveError("the output is empty, or its files differ in their fields")
    if grid and not _tile(offsets, [shape[: len(grid)] for shape in shapes], grid):
        found = ", ".join(f"{s} at {o}" for o, s in zip(offsets[:8], shapes, strict=False))
        raise SolveError(
            f"the output does not cover the {grid} points of the grid once each: its "
            f"{len(shapes)} blocks are {found}{', ...' * (len(shapes) > 8)}"
        )
    return dict(zip(full, offsets, strict=True))


def _in_turn(
    shapes: list[tuple[int, ...]], split: Sequence[int], grid: tuple[int, ...]
) -> list[tuple[int, ...]]:
    corner, offsets = [0] * len(grid), []
    for shape in shapes:
        offsets.append(tuple(corner))
        for axis in reversed(split):
            corner[axis] += shape[axis]
            if corner[axis] < grid[axis] or axis == split[0]:
                break
            corner[axis] = 0
    return offsets


def _tile(
    offsets: list[tuple[int, ...]], shapes: list[tuple[int, ...]], grid: tuple[int, ...]
) -> bool:
    starts = np.array(offsets)
    stops = starts + shapes
    if (starts < 0).any() or (stops > grid).any() or sum(map(prod, shapes)) != prod(grid):
        return False
    meetings = (
        ((starts < b) & (a < stops)).all(axis=1) for a, b in zip(starts, stops, strict=True)
    )
    return all(met.sum() == 1 for met in meetings)
