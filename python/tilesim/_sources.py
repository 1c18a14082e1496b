"""Codelet files as they were when they were first compiled, and what is built from them."""

from __future__ import annotations

import functools
import os
from dataclasses import dataclass, field

from _tilesim import native


@dataclass(frozen=True)
class Sources:
    """Files with their settings. Paths are absolute."""

    paths: tuple[str, ...]
    include: tuple[str, ...]
    define: tuple[str, ...]
    ipu: bool
    # Their text and that of their headers, which does for them where they are missing or edited.
    pack: bytes = field(repr=False)

    def entries(self, folder: str) -> list[dict[str, object]]:
        """What a program file in `folder` lists under `codelets`."""
        include = [os.path.relpath(os.path.realpath(path), folder) for path in self.include]
        settings: dict[str, object] = {"include": include, "define": self.define}
        settings = {key: value for key, value in settings.items() if value}
        if not self.ipu:
            settings["ipu"] = False
        files = [os.path.relpath(os.path.realpath(path), folder) for path in self.paths]
        return [{"file": file, **settings} for file in files]


@functools.lru_cache(maxsize=128)
def compiled(sources: tuple[Sources, ...], chip: str, check: bool) -> native.Codelets:
    """The files compiled together. Every task of a sweep brings its own copy of the same ones."""
    return native.Codelets.unpack([(each.pack, each.ipu) for each in sources], chip, check)
