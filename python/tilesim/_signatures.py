"""Functions that are made from the library's descriptions of its ops and generators."""

from __future__ import annotations

import inspect
import keyword
import textwrap
from collections.abc import Iterable, Mapping
from typing import Any


def python_name(name: str) -> str:
    """A name that Python allows: `from` becomes `from_`, and a hyphen an underscore."""
    return name + "_" if keyword.iskeyword(name) else name.replace("-", "_")


def library_keys(keywords: Mapping[str, object]) -> dict[str, object]:
    """The reverse, for keywords. Those that are None are left out."""
    return {
        name[:-1] if name.endswith("_") and keyword.iskeyword(name[:-1]) else name: value
        for name, value in keywords.items()
        if value is not None
    }


def docstring(summary: str, keys: Iterable[Mapping[str, Any]]) -> str:
    described = [f"{python_name(key['name'])}: {key['doc']}" for key in keys if key["doc"]]
    lines = [textwrap.fill(text, 88, subsequent_indent="    ") for text in described]
    return "\n".join([textwrap.fill(summary, 84), "", *lines]).strip()


def publish(
    function: Any, module: str, name: str, doc: str, parameters: list[inspect.Parameter]
) -> Any:
    """Makes a closure look to `help` and `pickle` as if it had been written out."""
    function.__module__, function.__qualname__, function.__doc__ = module, name, doc
    function.__name__ = name.rpartition(".")[2]
    function.__signature__ = inspect.Signature(parameters)
    return function
