"""What `tilesim.run` and `Vertex.run` give."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ._errors import CheckError, Finding, UnknownNameError
from ._tensor import Tensor


class Result(Mapping[str, Any]):
    """The arrays that a run gave, by name, with its `findings` and what it `printed`."""

    def __init__(self, arrays: Mapping[str, Any], findings: list[Finding], printed: str) -> None:
        self._arrays, self.findings, self.printed = arrays, findings, printed

    def __getitem__(self, name: Any) -> Any:
        # Only an engine can read a part of a tensor.
        key = _name_of(name) if isinstance(self._arrays, dict) else name
        try:
            array = self._arrays[key]
        except UnknownNameError:
            raise
        except KeyError:
            known = ", ".join(self) or "none"
            raise UnknownNameError(f"there is no result `{key}`; there are {known}") from None
        if isinstance(array, CheckError):
            raise array
        return array

    def __contains__(self, name: object) -> bool:
        return _name_of(name) in list(self)

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)

    def __reduce__(self) -> Any:
        arrays = {}
        for name in self:
            try:
                arrays[name] = self[name]
            except CheckError as unwritten:
                arrays[name] = unwritten
        return Result, (arrays, self.findings, self.printed)

    def __repr__(self) -> str:
        if isinstance(self._arrays, dict):
            return f"Result({self._arrays!r})"
        return f"<Result of {', '.join(self)}>"


def _name_of(key: Any) -> Any:
    return key.name if isinstance(key, Tensor) else key
