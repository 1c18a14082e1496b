"""`Codelets`: compiled Poplar C++."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping

from _tilesim import native

from ._arguments import FilePath, file_path, several
from ._errors import ArgumentError, InvalidError, UnknownNameError
from ._sources import Sources, compiled
from ._vertex import Field, Vertex


class Codelets:
    """The vertices of Poplar C++ files, by name: `codelets["Scale<half>"]`.

    The files are compiled at once, or found in the cache, and later edits have no effect. A pickled
    copy has their text, so it works wherever there is a compiler. A codelet is native code that
    runs with your rights, in a child process.

    files: One or more paths. The files may call each other's functions.
    include: Folders to search for headers.
    define: Macros, as a list of "NAME" or "NAME=VALUE", or as a dict.
    ipu: Whether `__IPU__` is defined. Without it, many files take a portable branch.
    target: The model of IPU that `Vertex.run` runs on. A graph uses its own.
    """

    def __init__(
        self,
        *files: FilePath | Iterable[FilePath],
        include: FilePath | Iterable[FilePath] = (),
        define: str | Iterable[str] | Mapping[str, object] = (),
        ipu: bool = True,
        target: str = "gc200",
    ) -> None:
        paths = _absolute([path for each in files for path in several(each)], "files")
        folders, macros = _absolute(several(include), "include"), _macros(define)
        if not paths:
            raise ArgumentError("name at least one file")
        built = native.Codelets(paths, folders, macros, bool(ipu), str(target), True)
        self._sources = Sources(paths, folders, macros, bool(ipu), built.pack())
        self._target, self._names = str(target), tuple(built.names())

    def __getitem__(self, name: str) -> Vertex:
        """The vertex of this name. Spacing and the spelling of integer types do not matter."""
        built = compiled((self._sources,), self._target, True)
        try:
            built.find(str(name))
        except InvalidError as error:
            raise UnknownNameError(str(error)) from None
        name, base, fields = built.describe(str(name))
        by_name = {field[0]: Field(*field) for field in fields}
        return Vertex(self._sources, self._target, name, base, by_name)

    def __contains__(self, name: object) -> bool:
        try:
            compiled((self._sources,), self._target, True).find(str(name))
        except InvalidError:
            return False
        return True

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        files = ", ".join(os.path.basename(path) for path in self._sources.paths)
        more = f" and {len(self) - 8} more" if len(self) > 8 else ""
        return f"<Codelets of {files}: {', '.join(self._names[:8]) or 'no vertex'}{more}>"


def _absolute(paths: list[object], name: str) -> tuple[str, ...]:
    """Paths with no `..`, as a pack has them. A file that is a link keeps its own name."""
    parts = [os.path.split(file_path(path, name)) for path in paths]
    return tuple(os.path.normpath(os.path.join(os.path.realpath(at), last)) for at, last in parts)


def _macros(define: str | Iterable[str] | Mapping[str, object]) -> tuple[str, ...]:
    if not isinstance(define, Mapping):
        return tuple(map(str, several(define)))
    macros = []
    for name, value in define.items():
        text = str(value).lower() if isinstance(value, bool) else value
        macros.append(name if value is None else f"{name}={text}")
    return tuple(macros)
