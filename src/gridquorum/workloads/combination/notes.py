"""What a few numbers can say about a grid's values, so that no manager needs to see them."""

from collections.abc import Mapping, Sequence
from itertools import chain
from math import isclose, isfinite, prod
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from gridquorum.grids.axes import Level
from gridquorum.runtime.messages import Piece
from gridquorum.runtime.workload import Malformed, TaskError

__all__ = ["TOLERANCE", "Note", "agree", "inspect_block", "merge", "misshapen", "read_note"]

TOLERANCE = 1e-6
_MOST_PARTS = 64


class Part(NamedTuple):
    """A note's sizes, of one index of an axis after the grid's."""

    peak: float
    runner_up: float
    mass: float
    common_peak: float


class Note(msgspec.Struct, frozen=True, array_like=True):
    """Of a block or of a whole grid. `mark` is a sum whose weights depend on the position.

    `common_peak` is the largest magnitude at the points that all grids have. `parts` is for the
    first two axes after the grid's, one of which may be that of the fields.
    """

    offset: tuple[int, ...]
    shape: tuple[int, ...]
    is_complex: bool
    peak: float
    runner_up: float
    mass: float
    mark: float
    common_peak: float = 0.0
    parts: tuple[tuple[Part, ...], ...] = ()

    def field(self, axis: int, index: int) -> "Note":
        """The sizes of one field. Of very many fields, those of them all."""
        if axis >= len(self.parts) or not (parts := self.parts[axis]):
            return self
        sizes, count = parts[index]._asdict(), prod(self.shape) // len(parts)
        return msgspec.structs.replace(self, shape=(count,), **sizes)


def read_note(note: Any) -> Note:
    """A note that has been through a message."""
    return note if isinstance(note, Note) else msgspec.convert(note, Note)


def inspect_block(block: Piece, common: tuple[slice, ...] = ()) -> Note:
    """The note on a block that is not empty. NaN and infinity are refused.

    `common` picks from the block the points that all grids have.
    """
    values, dimension = block.values, len(block.label)
    sizes = np.array(np.abs(values), copy=None, order="C")
    if not isfinite((whole := _part(sizes, common)).peak):
        at = int(sizes.argmax())
        index = np.add(np.unravel_index(at, values.shape or 1)[:dimension], block.label)
        place = f" at the point {index.tolist()}" if dimension else ""
        raise TaskError(f"the solver gave {values.flat[at]}{place}")
    axes = range(dimension, values.ndim)[:2]
    return Note(
        offset=block.label,
        shape=values.shape,
        is_complex=values.dtype.kind == "c",
        mark=_mark(block),
        parts=tuple(_parts(np.moveaxis(sizes, axis, 0), common) for axis in axes),
        **whole._asdict(),
    )


def _parts(sizes: NDArray[Any], common: tuple[slice, ...]) -> tuple[Part, ...]:
    indices = range(len(sizes) if len(sizes) <= _MOST_PARTS else 0)
    return tuple(_part(sizes[index, ...].copy(), common) for index in indices)


def _part(sizes: NDArray[Any], common: tuple[slice, ...]) -> Part:
    flat = sizes.reshape(-1)
    at = int(flat.argmax())
    peak, mass, common_peak = float(flat[at]), float(flat.sum()), sizes[common].max(initial=0)
    flat[at] = 0
    runner_up, flat[at] = float(flat.max()), peak
    return Part(peak, runner_up, mass, float(common_peak))


def _joined(parts: Sequence[Part | Note]) -> Part:
    *_, runner_up, peak = sorted(size for part in parts for size in (part.peak, part.runner_up))
    return Part(peak, runner_up, sum(p.mass for p in parts), max(p.common_peak for p in parts))


def _mark(block: Piece) -> float:
    total: NDArray[Any] = block.values
    for axis, (start, size) in enumerate(zip(block.label, total.shape, strict=False)):
        weights = np.cos(np.arange(start, start + size) * 2.4 + axis)
        total = weights @ total.reshape(size, -1)
    whole = np.cos(np.arange(total.size) * 0.7) @ total.reshape(-1)
    return float(whole.real + whole.imag)


def merge(shape: tuple[int, ...], blocks: Sequence[Note]) -> Note:
    """The note on a grid, whose blocks must cover each point once."""
    if not blocks:
        raise Malformed("the solver gave no values: emit blocks, or return the array on rank 0")
    fields = {block.shape[len(shape) :] for block in blocks}
    if len(fields) > 1:
        raise Malformed(f"the blocks differ in their field axes: {sorted(fields)}")
    if len(blocks) == 1 and blocks[0].shape[: len(shape)] == shape:
        return blocks[0]
    _check_cover(shape, blocks)
    axes = zip(*(block.parts for block in blocks), strict=True)
    return Note(
        offset=(0,) * len(shape),
        shape=shape + fields.pop(),
        is_complex=any(block.is_complex for block in blocks),
        mark=sum(block.mark for block in blocks),
        parts=tuple(tuple(map(_joined, zip(*axis, strict=True))) for axis in axes),
        **_joined(blocks)._asdict(),
    )


def _check_cover(shape: tuple[int, ...], blocks: Sequence[Note]) -> None:
    """Count the cover of the boxes into which the blocks' edges cut the grid."""
    starts = np.array([block.offset for block in blocks])
    stops = starts + [block.shape[: len(shape)] for block in blocks]
    edges = [np.unique([0, n, *starts[:, i], *stops[:, i]]) for i, n in enumerate(shape)]
    cover = np.zeros([len(cuts) - 1 for cuts in edges], np.int32)
    for start, stop in zip(starts, stops, strict=True):
        ends = zip(edges, start, stop, strict=True)
        cover[tuple(slice(*cuts.searchsorted([low, high])) for cuts, low, high in ends)] += 1
    if len(wrong := np.argwhere(cover != 1)):
        point = [int(cuts[index]) for cuts, index in zip(edges, wrong[0], strict=True)]
        fault = "overlap" if cover[tuple(wrong[0])] else "leave a gap"
        raise Malformed(f"the blocks {fault} at the point {point}: emit each point exactly once")


def misshapen(notes: Mapping[Level, Note]) -> dict[Level, str]:
    """The grids whose answers have other axes after the grid's than the first one's."""
    tails = {level: note.shape[len(note.offset) :] for level, note in sorted(notes.items())}
    first = next(iter(tails), ())
    return {
        level: f"gave values of the shape {tail} where grid {first} gave {tails[first]}: "
        "only the grid's own axes may depend on the level"
        for level, tail in tails.items()
        if tail != tails[first]
    }


def agree(note: Note, other: Note) -> bool:
    """Whether two solves gave the same values, but for the order of parallel sums."""
    parts = zip(chain(*note.parts), chain(*other.parts), strict=False)
    return (
        isclose(note.peak, other.peak, rel_tol=TOLERANCE)
        and isclose(note.mass, other.mass, rel_tol=TOLERANCE)
        and abs(note.mark - other.mark) <= TOLERANCE * note.mass
        and all(_parts_agree(own.peak, its.peak, note.peak) for own, its in parts)
    )


def _parts_agree(peak: float, other: float, whole: float) -> bool:
    """A field far below the others may be their rounding, of which only the size repeats."""
    return isclose(peak, other, rel_tol=0.9 if max(peak, other) < 1e-8 * whole else 1e-4)
