"""Arrays on their way to and from the library, which converts them as it does tensor files."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from _tilesim import native

from ._dtypes import OWN_NAMES, element_size, has_scale, numpy_dtype
from ._errors import ArgumentError, InvalidError, UnavailableError, warn


def as_bytes(array: NDArray[Any]) -> NDArray[np.uint8]:
    """The memory of a C-contiguous array."""
    return array.reshape(-1).view(np.uint8)


def _allocate(shape: Sequence[int], dtype: np.dtype[Any]) -> NDArray[Any]:
    try:
        return np.empty(shape, dtype)
    except MemoryError as error:
        raise UnavailableError(f"{error}; take a part at a time, as tilesim.dask does") from None


def is_literal(values: object) -> bool:
    """Whether these are Python's own numbers or lists, which have no type and are read as text."""
    return isinstance(values, int | float | list | tuple | range) and not isinstance(
        values, np.generic
    )


def is_scalar(values: object) -> bool:
    return isinstance(values, int | float) or getattr(values, "shape", None) == ()


def as_numpy(values: Any) -> NDArray[Any]:
    """An array of NumPy or of another framework, in one of tilesim's types."""
    if isinstance(values, np.ndarray) and np.any(getattr(values, "mask", False)):
        raise InvalidError("some elements are masked; give them values with `filled`")
    if getattr(values, "requires_grad", False):
        values = values.detach()
    try:
        has_only_dlpack = hasattr(values, "__dlpack__") and not hasattr(values, "__array__")
        array = np.from_dlpack(values) if has_only_dlpack else np.asarray(values)
    except (TypeError, ValueError, RuntimeError, BufferError) as error:
        raise ArgumentError(f"NumPy cannot read this {type(values).__name__}: {error}") from error
    if array.dtype.name in OWN_NAMES:
        return array
    # The other types of ml_dtypes, such as bfloat16, all fit float32 exactly.
    if array.dtype.type.__module__ == "ml_dtypes" and np.can_cast(array.dtype, np.float32):
        return array.astype(np.float32)
    what = f"an array of {array.dtype}" if array is values else f"a {type(values).__name__}"
    raise ArgumentError(f"give bools, integers or floats of up to 64 bits, not {what}")


def to_native(
    values: object, dtype: str | None = None, shape: Sequence[int] | None = None
) -> native.Array:
    """A copy of any array, list or number, converted to the type and shape if they are given."""
    if is_literal(values):
        text = json.dumps(values, default=_as_list)
        converted, warnings = native.Array.from_json(text, dtype, shape)
    else:
        array = as_numpy(values)
        if array.dtype == bool:
            array = array.view(np.uint8) != 0  # A view of other data may hold any byte.
        array = np.asarray(array, array.dtype.newbyteorder("="), order="C")
        own = native.Array(OWN_NAMES[array.dtype.name], array.shape, as_bytes(array))
        converted, warnings = own.convert(dtype, shape)
    warn(warnings)
    return converted


def _as_list(values: object) -> object:
    return list(values) if isinstance(values, range) else as_numpy(values).tolist()


def to_native_filled(values: object, dtype: str, shape: Sequence[int]) -> native.Array:
    """As `to_native`, except that one number fills the whole shape."""
    if is_scalar(values):
        one = _elements(to_native(values, dtype))
        filled = _allocate(shape, np.dtype(f"u{one.size}"))
        filled[...] = one.view(filled.dtype)[0]
        return native.Array(dtype, shape, as_bytes(filled))
    return to_native(values, dtype, shape)


def _elements(array: native.Array) -> NDArray[np.uint8]:
    """A copy of the bytes."""
    copy = np.empty(prod(array.shape) * element_size(array.dtype), np.uint8)
    array.copy_to(copy, 0)
    return copy


def to_numpy(array: native.Array) -> NDArray[Any]:
    if has_scale(array.dtype):
        array, _ = array.convert("f32", None)
    return _elements(array).view(numpy_dtype(array.dtype)).reshape(array.shape)


def hex_words(array: native.Array) -> list[str]:
    """The bit pattern of each element."""
    size = element_size(array.dtype)
    return [f"{word:0{2 * size}x}" for word in _elements(array).view(f"<u{size}").tolist()]


def written(array: native.Array) -> list[object]:
    """The elements as a program file has them. JSON has no numbers that are not finite."""
    values = to_numpy(array).reshape(-1)
    if np.isfinite(values).all():
        return list(values.tolist())
    return ["0x" + word for word in hex_words(array)]


def fill(
    dtype: np.dtype[Any],
    shape: Sequence[int],
    out: NDArray[Any] | None,
    write: Callable[[NDArray[Any]], None],
) -> NDArray[Any]:
    """Has `write` fill a contiguous, aligned array: `out` itself, if that is one."""
    if out is None:
        out = _allocate(shape, dtype)
    check_out(out)
    if (out.dtype.name, out.shape) != (dtype.name, tuple(shape)):
        raise InvalidError(
            f"out: the result is {dtype} {tuple(shape)}, but this is {out.dtype} {out.shape}"
        )
    if out.flags.c_contiguous and out.dtype.isnative and out.ctypes.data % 8 == 0:
        write(np.asarray(out))
    else:
        out[...] = fill(dtype, shape, None, write)
    return out


def check_out(out: object) -> None:
    if not isinstance(out, np.ndarray):
        raise ArgumentError(f"out: give a NumPy array, not a {type(out).__name__}")
    if not out.flags.writeable:
        raise InvalidError("out: the array is read-only")
