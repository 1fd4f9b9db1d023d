"""The one loop that every transform ends in: a weighted sum of strided vectors.

It is written in LLVM's terms, since the loops are mostly short. Vectorized by the compiler, each
would first test its arrays for overlap, which takes longer than its sums do.
"""

from collections.abc import Callable
from typing import Any, cast

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

__all__ = ["weighted_sums"]


def _typed(context: Any, lanes: Any, count: Any, at: Any, steps: Any, rule: Any) -> Any:
    if not isinstance(lanes, types.IntegerLiteral):
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        at, steps, rule = (cgutils.unpack_tuple(builder, packed) for packed in arguments[2:])
        loop = _Loop(builder, lanes.literal_value, at, steps)
        weights, factor, add = rule
        with builder.if_else(add) as (adding, setting):
            with adding:
                loop.emit(arguments[1], weights, factor)
            with setting:
                loop.emit(arguments[1], weights, None)

    return types.void(lanes, count, at, steps, rule), generate


class _Loop:
    def __init__(self, builder: Any, lanes: int, at: list[Any], steps: list[Any]) -> None:
        self._builder, self._lanes, self._steps = builder, lanes, steps
        self._vector = cgutils.ir.VectorType(cgutils.ir.DoubleType(), lanes)
        self._starts = [builder.inttoptr(address, cgutils.voidptr_t) for address in at]

    def emit(self, count: Any, weights: Any, factor: Any) -> None:
        builder = self._builder
        spread = map(self._spread, cgutils.unpack_tuple(builder, weights))
        with cgutils.for_range(builder, count) as loop:
            target, *sources = self._pointers(loop.index)
            total, *terms = map(builder.fmul, map(self._load, sources), spread)
            for term in terms:
                total = builder.fadd(total, term)
            if factor is not None:
                total = builder.fadd(self._load(target), builder.fmul(self._spread(factor), total))
            builder.store(total, target, align=8)

    def _pointers(self, index: Any) -> list[Any]:
        builder, pointer = self._builder, self._vector.as_pointer()
        return [
            builder.bitcast(builder.gep(start, [builder.mul(index, step)]), pointer)
            for start, step in zip(self._starts, self._steps, strict=False)
        ]

    def _load(self, pointer: Any) -> Any:
        return self._builder.load(pointer, align=8)

    def _spread(self, value: Any) -> Any:
        vector = self._vector(None)
        for lane in range(self._lanes):
            vector = self._builder.insert_element(vector, value, cgutils.int32_t(lane))
        return vector


weighted_sums = cast(Callable[..., None], intrinsic(prefer_literal=True)(_typed))
"""`weighted_sums(lanes, count, at, steps, (weights, factor, add))`, within a kernel.

`at` has the addresses of a target and of its terms, and `steps` the bytes by which each moves on,
`count` times. Each time `lanes` adjacent floats of the target become the weighted sum of the
terms, or with `add` gain `factor` times that. `lanes` must be a literal.
"""
