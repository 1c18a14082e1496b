"""A method of `Graph` for each op in the library's registry. `_ops.pyi` is generated from this."""

from __future__ import annotations

import json
from inspect import Parameter
from typing import TYPE_CHECKING, Any

from _tilesim import native

from ._errors import ArgumentError
from ._signatures import docstring, library_keys, publish, python_name

if TYPE_CHECKING:
    from ._graph import Graph

# These hold steps or vertices, so `Graph` has a `with` block for each.
BLOCKS = {"repeat", "if", "while", "switch", "execute"}
OPS = {op["name"]: op for op in json.loads(native.ops())}


class Ops:
    """The ops of a graph."""


class Family:
    """The ops of a graph whose names start with one word, such as `graph.poprand`."""

    def __init__(self, graph: Graph) -> None:
        self.op = graph.op

    def __repr__(self) -> str:
        names = [name for name in vars(type(self)) if not name.startswith("_")]
        return f"<ops {', '.join(names)}>"


def _parameters(op: dict[str, Any]) -> list[Parameter]:
    """The keys that an op needs may also come in order. Its `out` may be left for it to make."""
    needed, others = [Parameter("self", Parameter.POSITIONAL_OR_KEYWORD)], []
    for key in op["keys"]:
        name = python_name(key["name"])
        if key["is_required"] and name != "out":
            needed.append(Parameter(name, Parameter.POSITIONAL_OR_KEYWORD))
        else:
            others.append(Parameter(name, Parameter.KEYWORD_ONLY, default=key["default"]))
    # An op that has `x0` takes `x1`, `x2` and so on as well.
    if any(key["name"] == "x0" for key in op["keys"]):
        others.append(Parameter("more", Parameter.VAR_KEYWORD))
    return needed + others


def _method(op: dict[str, Any], owner: type, name: str) -> Any:
    parameters = _parameters(op)
    positional = [each.name for each in parameters[1:] if each.kind < Parameter.KEYWORD_ONLY]

    def method(self: Any, *values: object, **keys: object) -> Any:
        in_order = library_keys(dict(zip(positional, values, strict=False)))
        if len(values) > len(positional) or in_order.keys() & library_keys(keys).keys():
            allowed = ", ".join(positional) or "none"
            raise ArgumentError(
                f"give each key of {op['name']} once, by name (in order: {allowed})"
            )
        return self.op(op["name"], **in_order, **keys)

    doc = docstring(f"Adds the step `{op['name']}`: {op['summary']}.", op["keys"])
    return publish(method, __name__, f"{owner.__name__}.{name}", doc, parameters)


def _family(name: str) -> type:
    """The class of `graph.NAME`, which is made when its first op comes."""
    class_name = name.title().replace("_", "")
    if class_name not in globals():
        doc = f"The `{name}` ops."
        family = globals()[class_name] = type(class_name, (Family,), {"__doc__": doc})
        setattr(Ops, name, property(family, doc=doc))
    made: type = globals()[class_name]
    return made


def _add_methods() -> None:
    for op in OPS.values():
        if op["name"] not in BLOCKS:
            family, _, name = op["name"].rpartition(".")
            owner, name = _family(family) if family else Ops, python_name(name)
            setattr(owner, name, _method(op, owner, name))


_add_methods()
