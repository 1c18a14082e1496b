"""A program file in memory. Every engine is built from one, so a saved graph is what ran."""

from __future__ import annotations

import json
import math
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

from _tilesim import native

from ._arrays import hex_words
from ._errors import FileError
from ._sources import Sources, compiled

# Starting values of more elements are saved in a file of their own.
_MOST_INLINE = 4096


@dataclass
class Document:
    """The keys of a program file, and what it would name other files for."""

    header: dict[str, Any]
    tensors: dict[str, dict[str, Any]] = field(default_factory=dict)
    views: dict[str, dict[str, Any]] = field(default_factory=dict)
    steps: list[dict[str, Any]] = field(default_factory=list)
    values: dict[str, native.Array] = field(default_factory=dict)
    # The views that a tensor's `like` needs.
    views_before: dict[str, dict[str, Any]] = field(default_factory=dict)
    sources: tuple[Sources, ...] = ()

    def build(self, check: bool) -> native.Program:
        """The program, for a run that will or will not be checked."""
        program = native.Program(json.dumps(self.header))
        for name, keys in self.tensors.items():
            add_views(program, self.views_before.get(name, {}))
            program.declare(name, json.dumps(keys), self.values.get(name))
        add_views(program, self.views)
        if self.sources:
            program.set_codelets(compiled(self.sources, program.target()[0], check))
        for step in self.steps:
            add_step(program, step)
        return program

    def save(self, path: Path) -> None:
        folder = os.path.realpath(path.parent)
        tensors = {}
        for name, keys in self.tensors.items():
            tensors[name] = dict(keys)
            if name in self.values:
                beside = path.with_name(f"{path.stem}.{quote(name, safe='')}.npy")
                tensors[name] |= _saved_values(self.values[name], beside)
        parts = {
            "codelets": [entry for each in self.sources for entry in each.entries(folder)],
            "tensors": tensors,
            "views": self.views,
            "steps": self.steps,
        }
        file = {"format": 1, **self.header, **{key: part for key, part in parts.items() if part}}
        write_text(path, _laid_out(file))


def add_views(program: native.Program | native.Engine, views: dict[str, Any]) -> None:
    for name, keys in views.items():
        program.add_view(name, json.dumps(keys))


def add_step(
    program: native.Program, step: dict[str, Any], new: str | None = None, apart: bool = False
) -> tuple[str, list[int]] | None:
    """With `new`, the op makes its `out` under that name, and this gives its type and shape. A
    step that is added `apart` is checked, but does not run."""
    keys = {key: value for key, value in step.items() if key not in ("op", "note")}
    return program.add(step["op"], json.dumps(keys), new, apart)


def write_text(path: Path, text: str) -> None:
    try:
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise FileError(error.errno, error.strerror, str(path)) from None


def _saved_values(values: native.Array, beside: Path) -> dict[str, str]:
    if math.prod(values.shape) > _MOST_INLINE:
        values.save(beside)
        return {"file": beside.name}
    return {"hex": " ".join(hex_words(values))}


def _laid_out(file: dict[str, Any]) -> str:
    """JSON with a line for each tensor, view and step."""
    lines = []
    for key, value in file.items():
        if key in ("tensors", "views"):
            items = [f"{json.dumps(name)}: {json.dumps(keys)}" for name, keys in value.items()]
            text = "{\n  " + ",\n  ".join(items) + "}"
        elif key in ("codelets", "steps"):
            text = "[\n  " + ",\n  ".join(map(json.dumps, value)) + "]"
        else:
            text = json.dumps(value)
        lines.append(f'"{key}": {text}')
    return "{" + ",\n ".join(lines) + "}\n"
