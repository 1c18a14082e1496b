"""Python's arguments as the JSON that the library reads."""

from __future__ import annotations

import json
import math
import operator
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, SupportsIndex, TypeAlias

import numpy as np

from ._dtypes import dtype_name
from ._errors import ArgumentError, InvalidError

Shape: TypeAlias = SupportsIndex | Iterable[SupportsIndex]
FilePath: TypeAlias = str | os.PathLike[str]

# The most that the extension's integers hold. The library's own limits are far lower.
_LONGEST = 2**63 - 1


def plain(value: object, convert: Callable[[object], object] = lambda value: value) -> Any:
    """A value as a program file has it. `convert` has the first say on it and on all its parts.

    A key whose value is None is left out.
    """
    value = convert(value)
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return {str(key): plain(item, convert) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple | range):
        return [plain(item, convert) for item in value]
    if isinstance(value, type | np.dtype):
        return dtype_name(value)
    raise ArgumentError(f"tilesim has no use here for a value of type {type(value).__name__}")


def keywords(**values: object) -> str:
    """The JSON of the keywords that are not None."""
    return json.dumps(plain(values))


def integers(values: Any, name: str) -> tuple[int, ...]:
    """One whole number or several, as NumPy takes a shape."""
    is_several = isinstance(values, Iterable) and getattr(values, "ndim", 1) > 0
    try:
        return tuple(map(operator.index, values if is_several else [values]))
    except TypeError:
        raise ArgumentError(f"{name}: give whole numbers, not {values!r:.60}") from None


def dimensions(shape: Shape, name: str = "shape") -> tuple[int, ...]:
    lengths = integers(shape, name)
    if not all(0 <= length <= _LONGEST for length in lengths):
        raise InvalidError(f"{name}: {lengths} has a length that is negative or far too large")
    return lengths


def several(values: Any) -> list[Any]:
    """A list, for an argument that may also be a single string or path."""
    is_one = isinstance(values, str | os.PathLike) or not isinstance(values, Iterable)
    return [values] if is_one else list(values)


def file_path(path: object, name: str = "path") -> str:
    if not isinstance(path, str | os.PathLike):
        raise ArgumentError(f"{name}: give a path, not a value of type {type(path).__name__}")
    return os.fsdecode(path)


def mapping(values: object, name: str) -> Mapping[Any, Any]:
    if values is None:
        return {}
    if not isinstance(values, Mapping):
        raise ArgumentError(f"{name}: give a dict, not a value of type {type(values).__name__}")
    return values
