"""The vertices of one `execute` step."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ._arguments import mapping
from ._arrays import as_numpy, to_native, written
from ._errors import ArgumentError, InvalidError, about
from ._tensor import Tensor
from ._vertex import Field, Vertex

if TYPE_CHECKING:
    from ._graph import Graph


class ComputeSet:
    """What `with graph.compute_set() as step` gives: vertices that run together, as one step."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._vertices: list[dict[str, Any]] = []
        self._is_open = True

    def add(
        self,
        vertex: Vertex,
        fields: Mapping[str, object] | None = None,
        *,
        tile: int | None = None,
        on: Tensor | None = None,
    ) -> None:
        """Adds a vertex on one `tile`, or one on each tile that holds part of `on`.

        A field takes a tensor, a list of tensors, or values if it is state or an `Input`. Under
        `on`, tensors of its size are cut as it is, and a field may also be `{"whole": x}`,
        `{"halo": 1, "of": x}` or `{"extent": 0}`.
        """
        if not isinstance(vertex, Vertex):
            raise ArgumentError(f'give a vertex, such as codelets["Name"], not {vertex!r:.60}')
        if not self._is_open:
            raise InvalidError("the compute set is complete; add vertices inside its `with` block")
        given = {}
        for name, value in mapping(fields, "fields").items():
            with about(name):
                given[name] = _spelt(value, vertex.fields[name]) if name in vertex.fields else 0
        views: dict[str, Any] = {}
        keys = {"vertex": vertex.name, "tile": tile, "on": on, "fields": given}
        entry = self._graph._plain(keys, views)
        with self._graph._using(vertex._sources):
            try:
                self._graph._check({"op": "execute", "vertices": [entry]}, views)
            except InvalidError as error:
                raise type(error)(str(error).removeprefix("vertices[0]").lstrip(".: ")) from None
        self._vertices.append(entry)

    def _close(self) -> dict[str, Any]:
        self._is_open = False
        return {"op": "execute", "vertices": self._vertices}

    def __repr__(self) -> str:
        return f"<ComputeSet: entries={len(self._vertices)}>"


def _spelt(value: Any, field: Field, is_row: bool = False) -> object:
    """A field's value with its arrays converted and written out, and its tensors as they are."""
    if isinstance(value, Mapping) and "whole" in value:
        return {**value, "whole": _spelt(value["whole"], field, is_row=True)}
    if isinstance(value, Tensor | str | Mapping):
        return value
    is_list = isinstance(value, list | tuple)
    if field.has_rows and not is_row:
        as_rows = np.ravel if field.is_single else np.atleast_2d
        rows = value if is_list else as_rows(as_numpy(value))
        return [_spelt(row, field, is_row=True) for row in rows]
    if is_list and any(isinstance(item, Tensor | str) for item in value):
        return value
    values = written(to_native(value, field.element))
    # A flat list of bit patterns would be read as the names of tensors.
    if values and isinstance(values[0], str):
        return [values]
    return values[0] if field.is_single and len(values) == 1 else values
