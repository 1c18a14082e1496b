"""The generators of `tilesim.random` as lazy Dask arrays, for tensors as large as a pod's.

    pod = tilesim.dask.normal((256 * 72_351_744,), ipus=256, seed=(1, 2))

Each chunk is a range of tiles, costs only as much as they do, and has the bits that they have in
the whole tensor. It uses one thread unless `threads` says otherwise, since Dask runs many at once.
"""

from __future__ import annotations

import bisect
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from _tilesim import native

from ._arguments import Shape, integers
from ._arrays import as_bytes, to_native
from ._dtypes import numpy_dtype
from ._errors import InvalidError, about
from ._generators import GENERATORS, Request, functions, input_type, take_shape

try:
    import dask.array as da
    from dask.base import tokenize
except ImportError as error:
    raise ImportError("tilesim.dask needs Dask: install tilesim with its extra `dask`") from error

_LARGEST_CHUNK = 256_000_000
_DOC = """
chunk_bytes: The most bytes in a chunk, which still has at least one tile; 256 MB at most."""


def _generate(
    generator: str,
    shape: Shape | None,
    *,
    size: Shape | None = None,
    dtype: Any = None,
    input: Any = None,
    chunk_bytes: int = 128 << 20,
    **keys: Any,
) -> Any:
    shape = take_shape(shape, size)
    if input is not None:
        input = da.asarray(input)
        dtype, shape = input_type(dtype, input.dtype), input.shape if shape is None else shape
    (chunk_bytes,) = integers([chunk_bytes], "chunk_bytes")
    if not 0 < chunk_bytes <= _LARGEST_CHUNK:
        raise InvalidError(f"chunk_bytes: use 1 to {_LARGEST_CHUNK:,} bytes, not {chunk_bytes:,}")
    request = Request.of(generator, shape, dtype, {**keys, "threads": keys.get("threads") or 1})
    tensor = request.tensor()
    dtype = numpy_dtype(tensor.dtype)
    # The op judges its parameters only when it runs, and a mistake should not wait for a cluster.
    request.fill(range(1), np.ones(tensor.elements(0, 1)[1], dtype))

    chunks = _chunks(tensor, chunk_bytes // dtype.itemsize)
    inputs = []
    if input is not None:
        if input.shape != tuple(tensor.shape):
            raise InvalidError(f"input: it has shape {input.shape}, not {tuple(tensor.shape)}")
        inputs.append(input.rechunk(chunks))
    return da.map_blocks(
        _chunk,
        *inputs,
        name=f"tilesim-{generator}-{tokenize(request, chunks, inputs)}",
        chunks=chunks,
        dtype=dtype,
        meta=np.empty((0,) * len(chunks), dtype),
        request=request,
        reads_input=GENERATORS[generator]["reads_input"],
    )


def _chunks(tensor: native.RandomTensor, most: int) -> tuple[tuple[int, ...], ...]:
    """The lengths of the chunks along each dimension. Each chunk's elements are consecutive."""
    shape = tensor.shape
    if 0 in shape or math.prod(shape) <= most:
        return tuple((length,) for length in shape)
    # The first tile is as small as any but the last, and another has at most 8 bytes more.
    tile = tensor.elements(0, 1)[1] + 8
    if len(shape) == 1:
        step = max(most // tile, 1)
        edges = [
            tensor.elements(first, first + step) for first in range(0, tensor.tiles_used, step)
        ]
        return (tuple(end - start for start, end in edges),)
    # Dask's chunks are boxes, so these take whole rows, and compute the tiles that those reach.
    most = max(most - 2 * tile, tile)
    chunks = []
    for axis, length in enumerate(shape):
        rows = max(most // math.prod(shape[axis + 1 :]), 1)
        chunks.append(tuple(min(rows, length - start) for start in range(0, length, rows)))
    return tuple(chunks)


def _chunk(
    input: Any = None, *, request: Request, reads_input: bool, block_info: Any = None
) -> NDArray[Any]:
    tensor, block = request.tensor(), block_info[None]
    start, shape = 0, block["chunk-shape"]
    for (first, _), length in zip(block["array-location"], tensor.shape, strict=True):
        start = start * length + int(first)
    end = start + math.prod(shape)

    used = range(tensor.tiles_used)
    tiles = range(
        bisect.bisect_right(used, start, key=lambda tile: tensor.elements(tile, tile + 1)[1]),
        bisect.bisect_left(used, end, key=lambda tile: tensor.elements(tile, tile + 1)[0]),
    )
    computed_start, computed_end = tensor.elements(tiles.start, tiles.stop)
    computed = np.empty(computed_end - computed_start, block["dtype"])
    wanted = computed[start - computed_start : end - computed_start]
    if reads_input:
        computed[...] = 1
    if input is not None:
        with about("input"):
            to_native(input, tensor.dtype).copy_to(as_bytes(wanted), 0)
    request.fill(tiles, computed)
    return wanted.reshape(shape)


_functions = functions(__name__, _generate, _DOC)
globals().update(_functions)
__all__ = list(_functions)
