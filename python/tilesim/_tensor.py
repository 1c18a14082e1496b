"""Tensors and their views. Each is a name with slices and reshapes, as a program file writes it."""

from __future__ import annotations

import json
import math
import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike

from ._arguments import Shape, dimensions, integers
from ._dtypes import dtype_name, numpy_dtype
from ._errors import ArgumentError, BadIndexError, InvalidError

if TYPE_CHECKING:
    from ._graph import Graph

# The library allows 32 slices and reshapes after a name. From this many, a view gets its own name.
_MOST_SUFFIXES = 16


class Tensor:
    """Elements on a graph's tiles, or a view of some. An engine reads and writes their values.

    Indexing, `reshape`, `transpose`, `broadcast_to` and `tilesim.concat` work as in NumPy, but
    never copy.
    """

    def __init__(
        self, graph: Graph, name: str, views: dict[str, Any] | None = None, suffixes: int = 0
    ) -> None:
        self._graph, self._name, self._suffixes = graph, name, suffixes
        # The keys of the named views that it is made of, each after those that it uses.
        self._views = views or {}
        self._dtype, shape = graph._checked(self._views).describe(name)
        self._shape = tuple(shape)

    @property
    def graph(self) -> Graph:
        """The graph that it belongs to."""
        return self._graph

    @property
    def name(self) -> str:
        """What a program file calls it, such as `x` or `x[0, 0:4]`."""
        return self._name

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the arrays that it is read as, which is float32 for FP8 with a scale."""
        return numpy_dtype(self._dtype)

    @property
    def shape(self) -> tuple[int, ...]:
        """The dimensions."""
        return self._shape

    @property
    def ndim(self) -> int:
        """The number of dimensions."""
        return len(self._shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self._shape)

    @property
    def regions(self) -> list[tuple[int, int, int]]:
        """Which tile holds which flat indices, each as `(tile, begin, end)`."""
        return self._graph._checked(self._views).regions(self._name)

    @property
    def T(self) -> Tensor:
        """The view with the dimensions reversed."""
        return self.transpose()

    def reshape(self, *shape: Shape) -> Tensor:
        """The same elements in another shape. One length may be -1, for what the others leave."""
        lengths = integers(shape[0] if len(shape) == 1 else shape, "shape")
        return self._followed_by(f".reshape({_listed(lengths)})")

    def flatten(self) -> Tensor:
        """The same elements in one dimension."""
        return self._followed_by(".flatten()")

    def transpose(self, *axes: Shape) -> Tensor:
        """The view with the dimensions in this order, or else reversed."""
        order = integers(axes[0] if len(axes) == 1 else axes, "axes")
        return self._followed_by(f".transpose({_listed(self._axis(axis) for axis in order)})")

    def broadcast_to(self, shape: Shape) -> Tensor:
        """The elements repeated to fill a shape. The view cannot be written."""
        return _view({"of": self._name, "broadcast": dimensions(shape)}, [self])

    def view(self, dtype: DTypeLike) -> Tensor:
        """The same bits as another type of the same size."""
        return _view({"of": self._name, "reinterpret": dtype_name(dtype)}, [self])

    def __getitem__(self, index: Any) -> Tensor:
        items = self._spelt_out(index if isinstance(index, tuple) else (index,))
        # A program file has only integers and rising slices. The other kinds are applied after.
        texts, shape, picked = [], [], {}
        lengths = iter(self._shape)
        for item in items:
            if item is None:
                shape.append(1)
                continue
            length = next(lengths)
            chosen = _chosen(item, length)
            if isinstance(chosen, int):
                texts.append(str(chosen))
            elif isinstance(chosen, range) and chosen.step > 0:
                texts.append(_slice_text(chosen, length))
                shape.append(len(chosen))
            else:
                texts.append(":")
                picked[len(shape)] = chosen
                shape.append(length)
        is_whole = all(text == ":" for text in texts)
        view = self if is_whole else self._followed_by(f"[{', '.join(texts)}]")
        if view.shape != tuple(shape):
            view = view.reshape(shape)
        for axis, positions in picked.items():
            before = (slice(None),) * axis
            parts = [view[(*before, slice(at, at + 1))] for at in positions]
            view = concat(parts or [view[(*before, slice(0))]], axis)
        return view

    def _spelt_out(self, items: tuple[Any, ...]) -> list[Any]:
        """An index with an item for each dimension, and no ellipsis."""
        ellipses = [at for at, item in enumerate(items) if item is Ellipsis]
        missing = self.ndim - sum(item is not None and item is not Ellipsis for item in items)
        if missing < 0 or len(ellipses) > 1:
            raise BadIndexError(f"there are too many indices for shape {self._shape}")
        # NumPy pairs up lists, and moves their dimension if an integer stands apart from them.
        lists = [at for at, item in enumerate(items) if _is_list(item)]
        fancy = [
            at for at, item in enumerate(items) if _is_list(item) or hasattr(item, "__index__")
        ]
        if len(lists) > 1 or (lists and fancy[-1] - fancy[0] >= len(fancy)):
            raise BadIndexError("use one list in an index, with any integers next to it")
        at = ellipses[0] if ellipses else len(items)
        return [*items[:at], *[slice(None)] * missing, *items[at + 1 :]]

    def _axis(self, axis: int) -> int:
        if not -self.ndim <= axis < self.ndim:
            raise BadIndexError(f"shape {self._shape} has no dimension {axis}")
        return axis % self.ndim

    def _followed_by(self, suffix: str) -> Tensor:
        start = self if self._suffixes < _MOST_SUFFIXES else _view({"of": self._name}, [self])
        return Tensor(self._graph, start._name + suffix, start._views, start._suffixes + 1)

    def __len__(self) -> int:
        if not self._shape:
            raise ArgumentError("a scalar tensor has no length")
        return self._shape[0]

    def __iter__(self) -> Iterator[Tensor]:
        return (self[row] for row in range(len(self)))

    def __bool__(self) -> NoReturn:
        raise ArgumentError("a tensor has no value until it runs; branch with `graph.if_`")

    def __array__(self, *arguments: object, **keywords: object) -> NoReturn:
        raise ArgumentError("a tensor holds no values; get them with `engine.read`")

    def __repr__(self) -> str:
        return f"<Tensor {self._name}: {self._dtype} {self._shape}>"


def concat(tensors: Iterable[Tensor], axis: int = 0) -> Tensor:
    """A view that joins tensors of one graph along a dimension."""
    parts = list(tensors) if isinstance(tensors, Iterable) else [tensors]
    if not all(isinstance(part, Tensor) for part in parts):
        raise ArgumentError("only tensors can be joined; make one with `graph.constant`")
    if not parts:
        raise InvalidError("there are no tensors to join")
    (axis,) = integers([axis], "axis")
    return _view({"concat": [part._name for part in parts], "axis": parts[0]._axis(axis)}, parts)


def _view(keys: dict[str, Any], parts: Sequence[Tensor]) -> Tensor:
    """A view that needs a name. Its keys give the name, so copies of a graph agree on it."""
    import hashlib  # It takes a while, and few programs need it.

    graph = parts[0]._graph
    views: dict[str, Any] = {}
    for part in parts:
        graph._check_own(part)
        views |= part._views
    name = "view " + hashlib.sha256(json.dumps(keys).encode()).hexdigest()[:16]
    return Tensor(graph, name, views | {name: keys})


def _listed(numbers: Iterable[int]) -> str:
    return ", ".join(map(str, numbers))


def _is_list(item: object) -> bool:
    return isinstance(item, list | tuple | range) or (
        isinstance(item, np.ndarray) and item.ndim > 0
    )


def _chosen(item: Any, length: int) -> int | range | list[int]:
    """The positions that one item of an index takes from a dimension."""
    try:
        if isinstance(item, slice):
            return range(length)[item]
        if _is_list(item) and np.ndim(item) == 1:
            return [int(at) for at in np.arange(length)[np.asarray(item) if len(item) else []]]
        if not isinstance(item, bool):
            return range(length)[operator.index(item)]
    except (IndexError, TypeError, ValueError):
        pass
    raise BadIndexError(f"{item!r:.60} is not an index into a dimension of {length}")


def _slice_text(positions: range, length: int) -> str:
    if positions == range(length):
        return ":"
    if not positions:
        return "0:0"
    step = f":{positions.step}" if positions.step > 1 and len(positions) > 1 else ""
    return f"{positions[0]}:{positions[-1] + 1}{step}"
