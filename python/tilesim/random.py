"""The generators of `tilesim dump`, as NumPy arrays. Their flags are keywords.

    tilesim.random.normal((4096, 4096), std_dev=0.02, seed=(1, 2))

Unlike NumPy's, they keep no state: equal arguments always give equal bits. Without a seed the
workers are as at program load, and their first draws are far from random, on a chip too.
"""

from __future__ import annotations

from typing import Any

from numpy.typing import NDArray

from ._arguments import Shape, dimensions, integers
from ._arrays import as_bytes, as_numpy, check_out, fill, is_literal, to_native, to_native_filled
from ._dtypes import numpy_dtype
from ._errors import InvalidError, about
from ._generators import GENERATORS, Request, functions, input_type, take_shape

_DOC = """
out: An array to fill and give back, which also gives the shape and the type.
tile: Computes only this tile, or this `range` of tiles, and gives their elements flat.
progress: Whether long work shows its progress; by default at a terminal or in a notebook."""


def _generate(
    generator: str,
    shape: Shape | None,
    *,
    size: Shape | None = None,
    dtype: Any = None,
    input: Any = None,
    out: NDArray[Any] | None = None,
    tile: int | range | None = None,
    progress: bool | None = None,
    **keys: Any,
) -> NDArray[Any]:
    shape = take_shape(shape, size)
    if out is not None:
        check_out(out)
        dtype = out.dtype if dtype is None else dtype
        shape = out.shape if shape is None and tile is None else shape
    values = None
    if input is not None:
        with about("input"):
            dtype = input_type(dtype, None if is_literal(input) else as_numpy(input).dtype)
            if shape is None:
                values = to_native(input, dtype)
            else:
                values = to_native_filled(input, dtype, dimensions(shape))
        shape = values.shape
    request = Request.of(generator, shape, dtype, keys)
    tensor = request.tensor()
    tiles = range(tensor.tiles) if tile is None else _tile_range(tile, tensor.tiles)
    start, end = tensor.elements(tiles.start, tiles.stop)

    def write(array: NDArray[Any]) -> None:
        if values is not None:
            values.copy_to(as_bytes(array), start * array.itemsize)
        elif GENERATORS[generator]["reads_input"]:
            array[...] = 1
        request.fill(tiles, array, progress)

    result_shape = tensor.shape if tile is None else [end - start]
    return fill(numpy_dtype(tensor.dtype), result_shape, out, write)


def _tile_range(tile: int | range, count: int) -> range:
    if not isinstance(tile, range):
        (first,) = integers([tile], "tile")
        tile = range(first, first + 1)
    if tile.step != 1 or not 0 <= tile.start < tile.stop <= count:
        raise InvalidError(f"tile: choose one or more consecutive tiles among range({count})")
    return tile


_functions = functions(__name__, _generate, _DOC)
globals().update(_functions)
__all__ = list(_functions)
