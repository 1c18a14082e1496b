"""Running a graph or a program file."""

from __future__ import annotations

import math
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from numpy.typing import ArrayLike, NDArray

from _tilesim import native

from ._arguments import FilePath, file_path, keywords, mapping, several
from ._arrays import as_bytes, fill, to_native_filled, to_numpy
from ._document import Document, add_views
from ._dtypes import has_scale, numpy_dtype
from ._errors import (
    ArgumentError,
    CheckError,
    Finding,
    InvalidError,
    UnknownNameError,
    about,
    warn,
)
from ._ops import Ops
from ._progress import Progress
from ._report import Report
from ._result import Result
from ._tensor import Tensor

if TYPE_CHECKING:
    from ._graph import Graph

_T = TypeVar("_T")
_LONGEST_TIMEOUT = 1e9


class Engine:
    """A loaded graph or program file. Tensors and generators keep their state between runs.

    Later additions to the graph do not reach it. Nothing below changes a result.

    check: Tracks every access, and raises `CheckError` for what would go wrong on a chip.
    allow: Findings that are only warnings, each "CODE" or "CODE:VERTEX".
    timeout: Seconds after which a C++ vertex or a `while` loop is stopped; 60 for a vertex.
    backend: auto, reference, simd or opencl.
    device: An OpenCL device: its index in `tilesim devices`, gpu, cpu, or part of its name.
    threads: CPU threads; one a core by default.
    simd: The SIMD instructions, as `tilesim devices` lists them; the widest by default.
    """

    def __init__(
        self,
        program: Graph | FilePath | Document,
        *,
        check: bool = False,
        allow: str | Iterable[str] = (),
        timeout: float | None = None,
        backend: str = "auto",
        device: str | int | None = None,
        threads: int | None = None,
        simd: str | None = None,
    ) -> None:
        settings = keywords(
            check=bool(check),
            allow=several(allow),
            timeout=_LONGEST_TIMEOUT if timeout == math.inf else timeout,
            backend=backend,
            device=None if device is None else str(device),
            threads=threads,
            simd=simd,
        )
        self._graph: Graph | None = None
        self._title = "Graph"
        if isinstance(program, str | os.PathLike):
            self._title = file_path(program)
            built = native.Program.open(self._title, bool(check))
        elif isinstance(program, Document):
            built = program.build(bool(check))
        elif isinstance(program, Ops):
            self._graph = program
            built = program._finished().build(bool(check))
        else:
            raise ArgumentError(f"give a graph or a program file's path, not {program!r:.60}")
        self._engine: native.Engine | None = built.load(settings)
        self._cancel = self._engine.cancel_handle()
        self._lock = threading.RLock()
        # None once it will only be read, which a forked child may do too.
        self._process: int | None = os.getpid()
        self._findings: list[Finding] = []
        self._printed: list[str] = []
        self._printed_bytes = 0
        self._call(lambda engine: None)

    def run(self, *, progress: bool | None = None) -> None:
        """Runs all the steps once. Other threads go on meanwhile, and Ctrl-C stops it.

        A run that lasts shows its `progress` on stderr, by default at a terminal or in a notebook.
        """

        def run(engine: native.Engine) -> None:
            with Progress("steps", None, progress) as tick:
                engine.run(tick)

        self._call(run)

    def read(self, tensor: Tensor | str, out: NDArray[Any] | None = None) -> NDArray[Any]:
        """A copy of a tensor's values, in `out` if that is given. A name may have slices.

        In a checked run, an element that nothing wrote is an error.
        """

        def read(engine: native.Engine) -> NDArray[Any]:
            name = self._name_of(tensor)
            dtype, shape = engine.describe(name)

            def write(array: NDArray[Any]) -> None:
                if has_scale(dtype):
                    engine.read_into(name, as_bytes(array)[: array.size])
                    array[...] = to_numpy(native.Array(dtype, shape, as_bytes(array)[: array.size]))
                else:
                    engine.read_into(name, as_bytes(array))

            return fill(numpy_dtype(dtype), shape, out, write)

        return self._call(read)

    def peek(self, tensor: Tensor | str) -> NDArray[Any]:
        """As `read`, but for any values, written or not: those that an error left, for one."""
        return to_numpy(self._call(lambda engine: engine.peek(self._name_of(tensor))))

    def write(self, tensor: Tensor | str, values: ArrayLike) -> None:
        """Sets a tensor from a copy of any array, from lists, or from one number for all.

        Values are converted as a tensor file's are: rounding gives a warning, and a value out of
        range or another shape is refused.
        """
        with self._lock:
            name = self._name_of(tensor)
            dtype, shape = self._open().describe(name)
            with about(name):
                self._open().write(name, to_native_filled(values, dtype, shape))

    def cancel(self) -> None:
        """From another thread, ends the run in progress with `CancelledError`, or else the next."""
        self._cancel.cancel()

    @property
    def findings(self) -> list[Finding]:
        """The warnings and errors so far, with repeats folded together."""
        return list(self._findings)

    @property
    def printed(self) -> str:
        """What the program has printed so far. It also goes to `sys.stdout` after each run."""
        return "".join(self._printed)

    @property
    def paths(self) -> dict[str, int]:
        """How many vertices have run on each of the paths reference, simd and opencl."""
        with self._lock:
            return dict(zip(("reference", "simd", "opencl"), self._open().paths(), strict=True))

    def report(self, title: str | None = None) -> Report:
        """A page about the runs so far, with their findings and what the tensors now hold."""
        with self._lock:
            return Report(self._open().report(self._title if title is None else str(title)))

    def close(self) -> None:
        """Frees the tensors and ends the codelets' processes now, as leaving `with` does."""
        with self._lock:
            self._engine = None

    def __enter__(self) -> Engine:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _open(self) -> native.Engine:
        if self._engine is None:
            raise InvalidError("the engine is closed")
        if self._process not in (None, os.getpid()):
            raise InvalidError("the engine was made before a fork; load its graph in this process")
        return self._engine

    def _name_of(self, tensor: Tensor | str) -> str:
        if isinstance(tensor, str):
            return tensor
        if not isinstance(tensor, Tensor) or self._graph is None:
            raise ArgumentError(
                f"give a tensor of the engine's graph or a name, not {tensor!r:.60}"
            )
        self._graph._check_own(tensor)
        add_views(self._open(), tensor._views)
        return tensor.name

    def _call(self, work: Callable[[native.Engine], _T]) -> _T:
        """Does something that may print or make findings, and passes those on."""
        with self._lock:
            earlier, engine = self._findings, self._open()
            try:
                result = work(engine)
            except CheckError as first:
                # A warning may explain the error, but must not be raised in its place.
                for warning in self._collect():
                    first.add_note(str(warning))
                errors = [each for each in self._findings if each.is_error and each not in earlier]
                if errors:
                    first.findings[:] = errors
                raise
            except BaseException:
                if self._engine is not None:
                    self._collect()
                raise
            warn(self._collect())
            return result

    def _collect(self) -> list[Finding]:
        """Takes in what is new, and gives the new warnings."""
        text = self._open().printed(self._printed_bytes)
        if text:
            self._printed.append(text)
            self._printed_bytes += len(text.encode())
            print(text, end="", file=sys.stdout)
        known, self._findings = len(self._findings), self._open().findings()
        return [finding for finding in self._findings[known:] if not finding.is_error]

    def __reduce__(self) -> Any:
        raise ArgumentError("an engine cannot be pickled; send its graph, and load that there")

    def __repr__(self) -> str:
        state = "closed" if self._engine is None else f"findings={len(self._findings)}"
        return f"<Engine of {self._graph or self._title}: {state}>"


class _Tensors(Mapping[Any, Any]):
    """An engine's tensors. Each is read when it is asked for, as only then must it be written."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._names = engine, engine._open().names()
        # A sweep may keep thousands of results.
        engine._open().retire()
        engine._process = None

    def __getitem__(self, tensor: Tensor | str) -> NDArray[Any]:
        try:
            return self._engine.read(tensor)
        except ArgumentError as error:
            raise UnknownNameError(str(error)) from None

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def run(
    program: Graph | FilePath,
    inputs: Mapping[Any, ArrayLike] | None = None,
    *,
    check: bool = False,
    allow: str | Iterable[str] = (),
    timeout: float | None = None,
    backend: str = "auto",
    device: str | int | None = None,
    threads: int | None = None,
    simd: str | None = None,
    progress: bool | None = None,
    report: FilePath | None = None,
) -> Result:
    """Loads a graph or a program file, writes `inputs`, and runs it once.

    The result gives any tensor or slice by its name. `report` names a file for the run's page,
    which is written after a `CheckError` too. The other keywords are those of `Engine`.
    """
    engine = Engine(
        program,
        check=check,
        allow=allow,
        timeout=timeout,
        backend=backend,
        device=device,
        threads=threads,
        simd=simd,
    )
    for tensor, values in mapping(inputs, "inputs").items():
        engine.write(tensor, values)
    try:
        engine.run(progress=progress)
    except CheckError:
        if report is not None:
            engine.report().save(report)
        raise
    if report is not None:
        engine.report().save(report)
    return Result(_Tensors(engine), engine.findings, engine.printed)
