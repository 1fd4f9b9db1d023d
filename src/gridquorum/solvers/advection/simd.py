"""SIMD vectors for numba, whose own vectorizer needs longer loops than a grid's short axes give.

LLVM maps them to whatever the processor has. An argument `lanes` is a tuple whose length, which
numba knows when it compiles, is the vector's. No address is checked.
"""

from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

__all__ = ["add_difference", "load", "rotate", "store"]


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Vector({width})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(ir.DoubleType(), vector.width))


def _pointer(context: Any, builder: Any, signature: Any, args: Any, vector: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), vector.as_pointer())


def _shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), lanes)
    return builder.shuffle_vector(vector, vector, mask)


def _load(_: Any, memory: Any, address: Any, lanes: Any) -> Any:
    """The vector that starts at `memory[address]`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        return builder.load(_pointer(context, builder, signature, args, vector), align=8)

    return _Vector(len(lanes))(memory, types.intp, lanes), generate


def _store(_: Any, memory: Any, address: Any, vector: Any) -> Any:
    """Write `vector` from `memory[address]` on."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _pointer(context, builder, signature, args, args[2].type), align=8)

    return types.void(memory, types.intp, vector), generate


def _rotate(_: Any, vector: Any, shift: Any) -> Any:
    """`np.roll(vector, shift)`, for a constant `shift`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = [(lane - shift.literal_value) % vector.width for lane in range(vector.width)]
        return _shuffle(builder, args[0], lanes)

    return vector(vector, shift), generate


def _add_difference(_: Any, total: Any, weight: Any, before: Any, after: Any) -> Any:
    """`total + weight * (after - before)`, for a scalar `weight`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = args[0].type
        first = builder.insert_element(vector(ir.Undefined), args[1], ir.IntType(32)(0))
        weights = _shuffle(builder, first, [0] * total.width)
        multiply_add = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{total.width}f64"
        )
        return builder.call(multiply_add, [weights, builder.fsub(args[3], args[2]), args[0]])

    return total(total, types.float64, before, after), generate


load = intrinsic(_load)
store = intrinsic(_store)
rotate = intrinsic(prefer_literal=True)(_rotate)
add_difference = intrinsic(_add_difference)
