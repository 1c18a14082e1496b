"""Simulates Graphcore IPU tiles on an ordinary computer, bit for bit.

- `tilesim.random` has the chip's random tensors, and `tilesim.dask` those of a whole pod.
- `Codelets` compiles Poplar C++, and runs one vertex on NumPy arrays.
- `Graph` describes tensors on tiles and steps over them, which `Engine` or `run` runs.
- `tilesim.testing` compares arrays bit for bit.
"""

from _tilesim import native as _native

from . import random, testing
from ._codelets import Codelets
from ._compute_set import ComputeSet
from ._engine import Engine, run
from ._errors import (
    ArgumentError,
    CancelledError,
    CheckError,
    CompileError,
    Error,
    FileError,
    Finding,
    FindingWarning,
    InternalError,
    InvalidError,
    UnavailableError,
    UnsupportedError,
)
from ._graph import Graph, Switch
from ._report import Report
from ._result import Result
from ._tensor import Tensor, concat
from ._vertex import Field, Vertex

__version__: str = _native.VERSION

__all__ = [
    "ArgumentError",
    "CancelledError",
    "CheckError",
    "Codelets",
    "CompileError",
    "ComputeSet",
    "Engine",
    "Error",
    "Field",
    "FileError",
    "Finding",
    "FindingWarning",
    "Graph",
    "InternalError",
    "InvalidError",
    "Report",
    "Result",
    "Switch",
    "Tensor",
    "UnavailableError",
    "UnsupportedError",
    "Vertex",
    "concat",
    "random",
    "run",
    "testing",
]

# Tracebacks, help and pickles then use the public names, which stay as they are.
for _name in __all__:
    if callable(globals()[_name]):
        globals()[_name].__module__ = __name__
