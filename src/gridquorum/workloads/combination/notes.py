"""What a few numbers can say about a grid's values, so that no manager needs to see them."""

from collections.abc import Iterable, Mapping, Sequence
from math import inf, isclose, isfinite
from statistics import median_low
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from gridquorum.grids.axes import Level
from gridquorum.runtime.messages import Piece
from gridquorum.runtime.workload import Malformed, TaskError

__all__ = ["Note", "agree", "blown_up", "inspect_block", "merge", "outliers", "read_note"]

# Clean cones and steps reach twice the typical size; a value that is wrong by 1000 times, 300.
_ODD = 30
# Fewer large grids than this are odd even if they are smooth.
_FAMILY = 3
_BLOWN_UP, _ROUNDING = 1000, 1e-10
_TOLERANCE = 1e-6


class Note(msgspec.Struct, frozen=True, array_like=True):
    """Of a block or of a whole grid. `mark` is a sum whose weights depend on the position.

    `common_peak` is the largest magnitude at the points that all grids have.
    """

    offset: tuple[int, ...]
    shape: tuple[int, ...]
    is_complex: bool
    peak: float
    runner_up: float
    mass: float
    mark: float
    common_peak: float = 0.0


def read_note(note: Any) -> Note:
    """A note that has been through a message."""
    return note if isinstance(note, Note) else msgspec.convert(note, Note)


def inspect_block(block: Piece, common: tuple[slice, ...] = ()) -> Note:
    """The note on a block that is not empty. NaN and infinity are refused.

    `common` picks from the block the points that all grids have.
    """
    values = block.values
    sizes = np.abs(values).reshape(-1)
    at = int(sizes.argmax())
    peak, mass = float(sizes[at]), float(sizes.sum())
    if not isfinite(peak):
        index = np.add(np.unravel_index(at, values.shape)[: len(block.label)], block.label)
        raise TaskError(f"the solver gave {values.flat[at]} at the point {index.tolist()}")
    sizes[at] = 0
    is_complex = values.dtype.kind == "c"
    second, mark = float(sizes.max()), _mark(block)
    common_peak = float(np.abs(values[common]).max(initial=0))
    return Note(block.label, values.shape, is_complex, peak, second, mass, mark, common_peak)


def _mark(block: Piece) -> float:
    total: NDArray[Any] = block.values
    for axis, (start, size) in enumerate(zip(block.label, total.shape, strict=False)):
        weights = np.cos(np.arange(start, start + size) * 2.4 + axis)
        total = weights @ total.reshape(size, -1)
    whole = total.sum()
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
    *_, runner_up, peak = sorted(size for b in blocks for size in (b.peak, b.runner_up))
    return Note(
        offset=(0,) * len(shape),
        shape=shape + fields.pop(),
        is_complex=any(block.is_complex for block in blocks),
        peak=peak,
        runner_up=runner_up,
        mass=sum(block.mass for block in blocks),
        mark=sum(block.mark for block in blocks),
        common_peak=max(block.common_peak for block in blocks),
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


def outliers(notes: Mapping[Level, Note]) -> Iterable[Level]:
    """The grids whose largest value is far above the solution's size.

    That size is the median of the second largest values, which one wrong value a grid cannot
    move. Most grids may be too coarse to see the solution, so several large smooth ones pass.
    """
    seconds = {level: note.runner_up or note.peak for level, note in notes.items()}
    size = median_low(seconds.values()) if notes else 0.0
    largest = sorted(seconds.values())[-_FAMILY:]
    family = largest[0] if len(largest) == _FAMILY else 0.0
    return [level for level, note in notes.items() if note.peak > _ODD * max(size, family)]


def blown_up(notes: Mapping[Level, Note]) -> dict[Level, str]:
    """The grids that contradict the others at the points that all have, and by how much.

    No second solve can clear them: either they have blown up, or most grids are far too coarse.
    """
    # Grids whose points all lie on the solution's zeros hold only rounding, and tell no size.
    size = median_low([note.peak for note in notes.values() if note.peak > _ROUNDING] or [inf])
    return {
        level: f"reaches {note.common_peak:.1e} where most grids stay below {size:.1e}, "
        "so the solver is probably unstable on it; if that value is right, raise grid.min_level "
        "or set faults.compare_grids = false"
        for level, note in notes.items()
        if note.common_peak > max(_BLOWN_UP * size, _TOLERANCE * note.peak)
    }


def agree(note: Note, other: Note) -> bool:
    """Whether two solves gave the same values, but for the order of parallel sums."""
    return (
        isclose(note.peak, other.peak, rel_tol=_TOLERANCE)
        and isclose(note.mass, other.mass, rel_tol=_TOLERANCE)
        and abs(note.mark - other.mark) <= _TOLERANCE * note.mass
    )
