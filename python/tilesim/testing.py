"""Assertions for tests of codelets."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from ._arguments import keywords
from ._arrays import as_numpy, is_literal, is_scalar, to_native, to_native_filled
from ._errors import ArgumentError, about

__all__ = ["assert_same_bits"]


def assert_same_bits(
    got: ArrayLike,
    expected: ArrayLike,
    ulp: int = 0,
    *,
    atol: float | None = None,
    rtol: float | None = None,
    target: str = "gc200",
    ipus: int | None = None,
    tiles: int | None = None,
    profile: str = "hardware",
) -> None:
    """Fails with the text of `tilesim diff` unless two arrays have one type, shape and content.

    Any NaN equals any NaN, and -0.0 differs from 0.0 unless there is a tolerance. `expected` may
    also be lists, or one number for all, which are taken in the type of `got`.

    ulp: Allows this many units in the last place.
    atol, rtol: Allows a difference of `atol + rtol * abs(expected)`, as `numpy.isclose` does.
    target, ipus, tiles, profile: The text names each element's tile and worker, as they are for
        a tensor that is mapped linearly on this machine. One vertex has `tiles=1`.
    """
    __tracebackhide__ = True  # pytest then shows the caller's line.
    with about("got"):
        _check_type(got)
        values = to_native(got)
    with about("expected"):
        _check_type(expected)
        if is_literal(expected) and is_scalar(expected):
            reference = to_native_filled(expected, values.dtype, values.shape)
        else:
            reference = to_native(expected, values.dtype if is_literal(expected) else None)
    if (values.dtype, values.shape) != (reference.dtype, reference.shape):
        raise AssertionError(
            f"got is {values.dtype} {values.shape}, "
            f"but expected is {reference.dtype} {reference.shape}"
        )
    machine = {"target": target, "ipus": ipus, "tiles": tiles}
    settings = keywords(machine=machine, profile=profile, ulp=ulp, atol=atol, rtol=rtol)
    difference = values.difference(reference, settings)
    if difference is not None:
        raise AssertionError(difference)


def _check_type(values: object) -> None:
    """Elsewhere a bfloat16 is taken as the float32 that it equals, which has other bits."""
    if isinstance(values, np.ndarray | np.generic) and as_numpy(values).dtype != values.dtype:
        raise ArgumentError(f"tilesim has no type {values.dtype}; convert it with `astype`")
