"""tilesim's types of elements, and NumPy's."""

from __future__ import annotations

from typing import Any

import numpy as np

from ._errors import ArgumentError

_NUMPY_NAMES = {
    "bool": "bool",
    "i8": "int8",
    "u8": "uint8",
    "i16": "int16",
    "u16": "uint16",
    "i32": "int32",
    "u32": "uint32",
    "i64": "int64",
    "u64": "uint64",
    "f16": "float16",
    "f32": "float32",
    "f64": "float64",
    "f143": "float8_e4m3fnuz",
    "f152": "float8_e5m2fnuz",
}
OWN_NAMES = {numpy: own for own, numpy in _NUMPY_NAMES.items()}


def is_fp8(name: str) -> bool:
    return name.startswith(("f143", "f152"))


def has_scale(name: str) -> bool:
    """Whether this is FP8 with a scale, such as `f143:-2`, which NumPy cannot hold."""
    return ":" in name


def dtype_name(dtype: Any) -> str:
    """tilesim's name for a type. Its own names come first, so `i8` has eight bits, not bytes."""
    if isinstance(dtype, str) and (dtype in _NUMPY_NAMES or is_fp8(dtype)):
        return dtype
    try:
        name = dtype if isinstance(dtype, str) and dtype in OWN_NAMES else np.dtype(dtype).name
    except (TypeError, ValueError):
        name = repr(dtype)
    # NumPy takes None for float64.
    if dtype is None or name not in OWN_NAMES:
        known = ", ".join(_NUMPY_NAMES)
        raise ArgumentError(f"dtype: tiles have no type {dtype and name}; use one of {known}")
    return OWN_NAMES[name]


def numpy_dtype(name: str) -> np.dtype[Any]:
    """The type of the arrays that hold such elements."""
    if has_scale(name):
        return np.dtype(np.float32)
    if is_fp8(name):
        import ml_dtypes  # It takes a while, and few programs need it.

        scalar: type[np.generic] = getattr(ml_dtypes, _NUMPY_NAMES[name])
        return np.dtype(scalar)
    return np.dtype(_NUMPY_NAMES[name])


def element_size(name: str) -> int:
    return 1 if is_fp8(name) else numpy_dtype(name).itemsize
