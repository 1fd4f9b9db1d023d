"""A value as plain bytes, and the form from which it is restored."""

import ast
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr
from numpy.typing import NDArray

__all__ = ["BYTES", "Bytes", "Form", "Value", "flatten"]

Bytes = NDArray[np.uint8]
Value = bytes | NDArray[Any]

_X87_MANTISSA, _X87_BYTES = 63, 10


class Form(NamedTuple):
    """`text` is empty for bytes. An array's is its dtype, as in an npy file, and its shape.

    The first axis is -1 where the size tells it, so that arrays of any length share one form.
    """

    text: str

    def restore(self, data: Bytes) -> Value:
        """The value with these bytes. An array shares their memory."""
        if not self.text:
            return data.tobytes()
        dtype, shape = _parse(self.text)
        return (data.view(dtype).reshape(shape)) if data.size else np.zeros(_empty(shape), dtype)


BYTES = Form("")


def flatten(value: object) -> tuple[Form, Bytes]:
    """A value's form and bytes, which may share its memory. Raises a `TypeError` on others."""
    if isinstance(value, bytes | bytearray | memoryview):
        return BYTES, np.frombuffer(bytes(value) if isinstance(value, memoryview) else value, "u1")
    if isinstance(value, np.ma.MaskedArray):
        raise TypeError("a masked array, whose mask would be lost")
    if not isinstance(value, np.ndarray | np.generic):
        raise TypeError(f"of the type {type(value).__name__}")
    array = np.asarray(value, order="C")
    if array.dtype.hasobject:
        raise TypeError(f"an array of the dtype {array.dtype}, which holds only references")
    shape = array.shape
    if shape and array.itemsize and all(shape[1:]):
        shape = (-1, *shape[1:])
    data = array.reshape(-1).view(np.uint8) if array.nbytes else np.empty(0, np.uint8)
    if (used := _used_bytes(array.dtype)) is not None:
        data = (data.reshape(-1, used.size) & used).reshape(-1)
    return _form(array.dtype, shape), data


@lru_cache(maxsize=1024)
def _used_bytes(dtype: np.dtype[Any]) -> Bytes | None:
    """A mask for an item that has padding, whose chance contents would make two copies differ."""
    used = np.zeros(dtype.itemsize, np.uint8)
    if dtype.subdtype and (inner := _used_bytes(dtype.base)) is not None:
        return np.resize(inner, dtype.itemsize)
    if dtype.fields:
        for field, offset, *_ in dtype.fields.values():
            inner = _used_bytes(field)
            used[offset : offset + field.itemsize] |= 255 if inner is None else inner
    elif dtype.char in "gG" and dtype.isnative and np.finfo(dtype).nmant == _X87_MANTISSA:
        used.reshape(-1, np.longdouble().itemsize)[:, :_X87_BYTES] = 255
    return used if used.any() and not used.all() else None


@lru_cache(maxsize=1024)
def _form(dtype: np.dtype[Any], shape: tuple[int, ...]) -> Form:
    return Form(repr((dtype_to_descr(dtype), shape)))


@lru_cache(maxsize=1024)
def _parse(text: str) -> tuple[np.dtype[Any], tuple[int, ...]]:
    description, shape = ast.literal_eval(text)
    return descr_to_dtype(description), shape


def _empty(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(max(size, 0) for size in shape)
