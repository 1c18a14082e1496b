"""What `tilesim.run` and `Vertex.run` give."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ._errors import Finding, UnknownNameError


class Result(Mapping[str, Any]):
    """The arrays that a run gave, by name, with its `findings` and what it `printed`."""

    def __init__(self, arrays: Mapping[str, Any], findings: list[Finding], printed: str) -> None:
        self._arrays, self.findings, self.printed = arrays, findings, printed

    def __getitem__(self, name: Any) -> Any:
        try:
            return self._arrays[name]
        except UnknownNameError:
            raise
        except KeyError:
            known = ", ".join(self) or "none"
            raise UnknownNameError(f"there is no result `{name}`; there are {known}") from None

    def __contains__(self, name: object) -> bool:
        return name in list(self)

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)

    def __reduce__(self) -> Any:
        return Result, (dict(self), self.findings, self.printed)

    def __repr__(self) -> str:
        if isinstance(self._arrays, dict):
            return f"Result({self._arrays!r})"
        return f"<Result of {', '.join(self)}>"
