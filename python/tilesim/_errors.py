"""Exceptions, findings and warnings. The extension makes these too, by their names."""

from __future__ import annotations

import contextlib
import inspect
import os
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass


@dataclass(frozen=True, repr=False)
class Finding:
    """Something that a run or a check has found. It prints as the command would print it.

    The parts of its place that do not apply are None. `count` says how many like findings this
    one stands for, of which it has the place of the first.
    """

    code: str
    is_error: bool
    message: str
    step: str | None
    vertex: str | None
    tile: int | None
    workers: tuple[int, ...]
    element: str | None
    file: str | None
    line: int | None
    count: int
    text: str

    @property
    def worker(self) -> int | None:
        """The first of the `workers` involved."""
        return self.workers[0] if self.workers else None

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<Finding {self.text.splitlines()[0]}>"


class Error(Exception):
    """The base of all of tilesim's exceptions."""


class CheckError(Error):
    """The program is faulty, and would go wrong on a chip. `findings` has each error."""

    def __init__(self, findings: Iterable[Finding]) -> None:
        self.findings = list(findings)
        super().__init__(self.findings)

    def __str__(self) -> str:
        return "\n".join(map(str, self.findings))


class CompileError(Error):
    """A codelet file does not compile."""


class UnsupportedError(Error):
    """The program may be right for a chip, but tilesim cannot run it."""


class InvalidError(Error, ValueError):
    """An argument is understood, but what it asks for is not allowed."""


class ArgumentError(InvalidError, TypeError):
    """An argument is unknown, missing or of the wrong type."""


class UnavailableError(Error):
    """This computer lacks something that the job needs: a compiler, a device or memory."""


class FileError(Error, OSError):
    """A file could not be read or written."""


class CancelledError(Error):
    """The run was stopped by `Engine.cancel`."""


class InternalError(Error):
    """A bug in tilesim."""


class MissingFileError(FileError, FileNotFoundError):
    """A file does not exist."""


class BadIndexError(InvalidError, IndexError):
    """An index is outside its tensor."""


class UnknownNameError(InvalidError, KeyError):
    """There is no vertex or result of this name."""

    # That of KeyError would put the message in quotes.
    __str__ = Exception.__str__


class FindingWarning(UserWarning):
    """The run is valid, but may not be what was meant. `finding` has the details."""

    def __init__(self, finding: Finding) -> None:
        self.finding = finding
        super().__init__(finding)


def warn(findings: Iterable[Finding]) -> None:
    """Gives each as a warning, at the line of the user's that called into the package."""
    for finding in findings:
        frame, level = inspect.currentframe(), 1
        while frame and os.path.dirname(frame.f_code.co_filename) == os.path.dirname(__file__):
            frame, level = frame.f_back, level + 1
        warnings.warn(FindingWarning(finding), stacklevel=level)


@contextlib.contextmanager
def about(name: str) -> Iterator[None]:
    """Names the argument that a refusal is about."""
    try:
        yield
    except InvalidError as error:
        raise type(error)(f"{name}: {error}") from None
