"""One C++ vertex, and running it alone on arrays."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ._arguments import Shape, dimensions, mapping, plain
from ._arrays import as_numpy, is_literal, to_native, written
from ._document import Document
from ._dtypes import OWN_NAMES, dtype_name, is_fp8, numpy_dtype
from ._engine import Engine
from ._errors import ArgumentError, about
from ._result import Result
from ._sources import Sources


@dataclass(frozen=True, repr=False)
class Field:
    """A field of a vertex.

    cpp_type: Its type, such as `Input<Vector<half>>`.
    direction: "input", "output", "inout" or "state".
    element: tilesim's name for the type of its elements, such as "f16".
    is_single: Whether it is one element, or each of its rows is.
    has_rows: Whether it is a list whose items are connected separately.
    """

    name: str
    cpp_type: str
    direction: str
    element: str
    is_single: bool
    has_rows: bool

    @property
    def dtype(self) -> np.dtype[Any]:
        """NumPy's type for its elements."""
        return numpy_dtype(self.element)

    def __repr__(self) -> str:
        return f"{self.cpp_type} {self.name}"


class Vertex:
    """A vertex class of some `Codelets`, to `run` alone or to add to a compute set."""

    def __init__(
        self, sources: Sources, target: str, name: str, base: str, fields: dict[str, Field]
    ) -> None:
        self._sources, self._target, self._base = sources, target, base
        self.name, self.fields = name, fields

    def run(
        self,
        fields: Mapping[str, ArrayLike] | None = None,
        outputs: Mapping[str, Shape | Iterable[Shape]] | None = None,
        *,
        dtypes: Mapping[str, DTypeLike] | None = None,
        seed: int | Iterable[int] | None = None,
        modifier: int | None = None,
        warmup: int | None = None,
        hashed: bool | None = None,
        check: bool = True,
        allow: str | Iterable[str] = (),
        timeout: float | None = None,
        first_worker: int | None = None,
        esr: bool | None = None,
        nanoo: bool | None = None,
        inv: bool | None = None,
        div0: bool | None = None,
        oflo: bool | None = None,
    ) -> Result:
        """Runs the vertex on tile 0 of a new machine, and gives each `Output` and `InOut`.

        fields: An array, a list or a number for each `Input`, `InOut` and piece of state. They are
            converted to the field's type, and never changed. A list of rows takes a list of
            arrays, or one array whose first dimension counts the rows.
        outputs: The shape of each `Output` of more than one element. A list of rows also takes a
            list with a shape for each row, such as `[(2,), (5,)]`, and then gives a list.
        dtypes: Types in place of the fields' own, such as "f152:-2" for a `quarter`.
        seed, modifier, warmup, hashed: Seeds the workers first, as `poprand.set_seed` does. With no
            seed they are as at program load, and their first draws are far from random.
        check, allow, timeout: As for an `Engine`.
        first_worker, esr, nanoo, inv, div0, oflo: As for a `Graph`.
        """
        header = {
            "target": {"name": self._target, "tiles": 1},
            "first_worker": first_worker,
            **{"esr": esr, "nanoo": nanoo, "inv": inv, "div0": div0, "oflo": oflo},
        }
        document = Document(plain(header), sources=(self._sources,))
        seeding = plain({"seed": seed, "modifier": modifier, "warmup": warmup, "hashed": hashed})
        if seeding:
            document.steps.append({"op": "poprand.set_seed", **seeding})
        connections = self._connect(
            document,
            mapping(fields, "fields"),
            mapping(outputs, "outputs"),
            mapping(dtypes, "dtypes"),
        )
        vertex = {"vertex": self.name, "tile": 0, "fields": connections}
        document.steps.append({"op": "execute", "vertices": [vertex]})

        with Engine(document, check=check, allow=allow, timeout=timeout, threads=1) as engine:
            engine.run()
            results: dict[str, Any] = {}
            for name, tensors in connections.items():
                if self.fields[name].direction in ("output", "inout"):
                    is_one = isinstance(tensors, str)
                    results[name] = engine.read(tensors) if is_one else [*map(engine.read, tensors)]
            return Result(results, engine.findings, engine.printed)

    def _connect(
        self,
        document: Document,
        given: Mapping[str, Any],
        shapes: Mapping[str, Any],
        dtypes: Mapping[str, Any],
    ) -> dict[str, Any]:
        """Declares a tensor for each field that takes one, and gives the step's `fields`."""
        for name in [*given, *shapes, *dtypes]:
            if name not in self.fields:
                known = ", ".join(self.fields) or "none"
                raise ArgumentError(f"vertex `{self.name}` has no field `{name}`; it has {known}")
        connections: dict[str, Any] = {}
        for name, field in self.fields.items():
            with about(name):
                dtype = dtype_name(dtypes[name]) if name in dtypes else None
                if name in shapes and (name in given or field.direction != "output"):
                    raise ArgumentError("`outputs` is only for an `Output` that is given no values")
                elif name in given and field.direction == "state":
                    connections[name] = written(to_native(given[name], field.element))
                elif name in given:
                    connections[name] = _declare_values(document, field, given[name], dtype)
                elif field.direction == "output":
                    connections[name] = _declare_output(document, field, shapes.get(name), dtype)
                elif field.direction != "state":
                    raise ArgumentError(f"this `{field.cpp_type}` has no values; give it some")
        return connections

    def __repr__(self) -> str:
        return f"<{self._base} {self.name}: {'; '.join(map(repr, self.fields.values()))}>"


def _declare(document: Document, name: str, dtype: str, shape: Iterable[int]) -> str:
    document.tensors[name] = {"dtype": dtype, "shape": list(shape), "tile": 0}
    return name


def _declare_values(
    document: Document, field: Field, values: Any, dtype: str | None
) -> str | list[str]:
    def declare(name: str, values: object) -> str:
        start = document.values[name] = to_native(values, dtype or _type_for(field, values))
        return _declare(document, name, start.dtype, start.shape)

    if field.has_rows and not field.is_single and isinstance(values, list | tuple):
        return [declare(f"{field.name}.{number}", row) for number, row in enumerate(values)]
    return declare(field.name, values)


def _type_for(field: Field, values: object) -> str:
    """A `quarter` takes either FP8 format, so an array that has one keeps it."""
    if is_fp8(field.element) and not is_literal(values):
        own = OWN_NAMES[as_numpy(values).dtype.name]
        return own if is_fp8(own) else field.element
    return field.element


def _declare_output(
    document: Document, field: Field, shape: Any, dtype: str | None
) -> str | list[str]:
    if shape is None and (field.has_rows or not field.is_single):
        raise ArgumentError(f"this `{field.cpp_type}` has no size; give its shape in `outputs`")
    dtype = dtype or field.element
    is_list = isinstance(shape, list | tuple) and any(isinstance(row, Iterable) for row in shape)
    if field.has_rows and (is_list or isinstance(shape, list) and not shape):
        rows = enumerate(map(dimensions, shape))
        return [_declare(document, f"{field.name}.{number}", dtype, row) for number, row in rows]
    return _declare(document, field.name, dtype, () if shape is None else dimensions(shape))
