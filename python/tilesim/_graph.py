"""`Graph`, which writes a program file and has the library check each addition at once."""

from __future__ import annotations

import contextlib
import copy
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike, DTypeLike

from _tilesim import native

from ._arguments import FilePath, Shape, dimensions, file_path, integers, plain, several
from ._arrays import is_scalar, to_native, written
from ._compute_set import ComputeSet
from ._document import Document, add_step, add_views
from ._dtypes import dtype_name
from ._errors import ArgumentError, InvalidError, about
from ._ops import BLOCKS, OPS, Ops
from ._signatures import library_keys
from ._sources import Sources, compiled
from ._tensor import Tensor

# Any other name could be read as a number, a slice or a view.
_NAME = re.compile(r"[^\W\d][^\s\[\]()]*(?<!\.T)")

Steps = list[dict[str, Any]]


class Graph(Ops):
    """Tensors on a machine's tiles, and the steps to run over them.

    Each op of a program file is a method with the same keys, such as `graph.add(a=x, b=y, out=y)`
    and `graph.poprand.uniform(out=x)`. A mistake is refused at once, and leaves the graph as it
    was. A graph can be loaded into any number of engines, pickled, and saved as a program file.

    target: The model of IPU: gc2, gc200, bow or c600.
    ipus: The number of IPUs; one by default.
    tiles: Tiles in all, on as many IPUs as that takes; every tile by default.
    profile: Whose generator the poprand steps reproduce: hardware, model or model-aox.
    first_worker: The worker that takes a tile's first single-worker vertex.
    allow: Findings that are only warnings in every checked run, as for an `Engine`.
    esr, nanoo, inv, div0, oflo: The floating-point switches at the start, as for `set_mode`.
    """

    def __init__(
        self,
        target: str = "gc200",
        *,
        ipus: int | None = None,
        tiles: int | None = None,
        profile: str | None = None,
        first_worker: int | None = None,
        allow: str | Iterable[str] = (),
        esr: bool | None = None,
        nanoo: bool | None = None,
        inv: bool | None = None,
        div0: bool | None = None,
        oflo: bool | None = None,
    ) -> None:
        header = {
            "target": {"name": target, "ipus": ipus, "tiles": tiles},
            "profile": profile,
            "first_worker": first_worker,
            "allow": several(allow) or None,
            **{"esr": esr, "nanoo": nanoo, "inv": inv, "div0": div0, "oflo": oflo},
        }
        self._document = Document(plain(header))
        # Its tensors know it by this, which its pickled copies share.
        self._id = os.urandom(16)
        # The `with` blocks that are open, each as its steps. None stands for one that takes none.
        self._open: list[Steps | None] = []
        self._program: native.Program | None = None
        self._target, self._ipus, self._tiles = self._checked().target()

    @property
    def target(self) -> str:
        """The model of IPU."""
        return self._target

    @property
    def ipus(self) -> int:
        """The IPUs that the tiles lie on."""
        return self._ipus

    @property
    def tiles(self) -> int:
        """The number of tiles."""
        return self._tiles

    @property
    def tensors(self) -> dict[str, Tensor]:
        """Every tensor, by its name."""
        return {name: Tensor(self, name) for name in self._document.tensors}

    def tensor(
        self,
        name: str,
        dtype: DTypeLike | None = None,
        shape: Shape | None = None,
        *,
        values: ArrayLike | None = None,
        tile: int | None = None,
        regions: Iterable[Sequence[int]] | None = None,
        blocks: Shape | None = None,
        border: int | None = None,
        like: Tensor | None = None,
        linear: Mapping[str, int | bool] | None = None,
        constant: bool = False,
        stream: bool = False,
    ) -> Tensor:
        """Adds a tensor. Its type and shape may be left to `values` or to `like`.

        values: What it holds at the start: an array, lists, or one number for all.
        tile: Puts all of it on this tile.
        regions: Each `(tile, begin, end)` puts those flat indices on that tile.
        blocks: Cuts each dimension into that many near-equal parts, for tiles in row-major order.
        border: With `blocks`, the elements at each edge that are not counted in the cut.
        like: Takes the mapping of this tensor or view, which has as many elements.
        linear: Settings of the default mapping: grain, min_per_tile, offset and descending.
        constant: Refuses any step that writes it.
        stream: Keeps it on the host, as a list of items for `receive` and `send`.
        """
        if not isinstance(name, str) or not _NAME.fullmatch(name):
            raise ArgumentError(
                f"{name!r:.60} cannot name a tensor; start with a letter, use no spaces or "
                "brackets, and do not end with .T"
            )
        with about(name):
            element, lengths, start = _contents(dtype, shape, values, like)
        views: dict[str, Any] = {}
        placement = {
            "tile": tile,
            "regions": list(regions) if isinstance(regions, Iterable) else regions,
            "blocks": None if blocks is None else integers(blocks, "blocks"),
            "border": border,
            "like": like,
            "linear": linear,
            "constant": constant or None,
            "stream": stream or None,
        }
        keys = {"dtype": element, "shape": lengths, **self._plain(placement, views)}
        if start is not None and not start.shape and lengths:
            keys["values"], start = written(start)[0], None
        keys["dtype"], _ = self._checked(views).declare(name, json.dumps(keys), start)
        self._document.tensors[name] = keys
        self._document.views |= views
        if views:
            self._document.views_before[name] = views
        if start is not None:
            self._document.values[name] = start
        return Tensor(self, name)

    def constant(
        self, name: str, values: ArrayLike, dtype: DTypeLike | None = None, **mapping: Any
    ) -> Tensor:
        """Adds a tensor that always holds these values. It is mapped as `tensor` would map it."""
        return self.tensor(name, dtype, values=values, constant=True, **mapping)

    def op(self, name: str, /, **keys: object) -> Any:
        """Adds the op of this name, such as `poprand.uniform`, and gives its `out`, if it has one.

        An op that computes its result from other tensors makes its own `out` if none is given.
        """
        if not isinstance(name, str) or name in BLOCKS:
            raise ArgumentError(f"{name!r} is not an op's name, or that op needs a `with` block")
        keys, own_keys = library_keys(keys), OPS[name]["keys"] if name in OPS else []
        for key in own_keys:
            if key["is_tensor"] and not isinstance(keys.get(key["name"], ""), Tensor | str):
                raise ArgumentError(f"{key['name']}: give a tensor; `graph.constant` makes one")
        views: dict[str, Any] = {}
        step = {"op": name, **self._plain(keys, views)}
        needs_out = any(key["name"] == "out" and key["is_required"] for key in own_keys)
        new = self._new_name(name) if needs_out and "out" not in step else None
        steps = self._steps()
        made = self._check(step, views, new)
        if new and made:
            self._document.tensors[new] = {"dtype": made[0], "shape": made[1]}
            step["out"] = new
        steps.append(step)
        out = keys.get("out")
        return out if isinstance(out, Tensor) or "out" not in step else Tensor(self, step["out"])

    @contextlib.contextmanager
    def repeat(self, count: int) -> Iterator[None]:
        """Runs the steps of the `with` block this many times."""
        step = self._begin({"op": "repeat", "count": count, "steps": []})
        with self._collecting(step["steps"]):
            yield
        self._steps().append(step)

    @contextlib.contextmanager
    def if_(self, condition: Tensor) -> Iterator[None]:
        """Runs the steps of the `with` block if the one element of `condition` is not zero."""
        step = self._begin({"op": "if", "condition": condition, "then": []})
        with self._collecting(step["then"]):
            yield
        self._steps().append(step)

    @contextlib.contextmanager
    def else_(self) -> Iterator[None]:
        """Directly after an `if_` or a `switch`, runs its steps if none of theirs ran."""
        before = self._steps()[-1:]
        if not before or before[0]["op"] not in ("if", "switch") or "else" in before[0]:
            raise InvalidError("`else_` must directly follow an `if_` or a `switch`")
        steps: Steps = []
        with self._collecting(steps):
            yield
        before[0]["else"] = steps

    @contextlib.contextmanager
    def while_(self, condition: Tensor) -> Iterator[None]:
        """Runs the steps of the `with` block for as long as the one element is not zero."""
        step = self._begin({"op": "while", "condition": condition, "steps": []})
        with self._collecting(step["steps"]):
            yield
        self._steps().append(step)

    @contextlib.contextmanager
    def switch(self, value: Tensor) -> Iterator[Switch]:
        """Runs the one `case` of the `with` block that equals the one integer in `value`."""
        step = self._begin({"op": "switch", "value": value, "cases": []})
        with self._collecting(None):
            yield Switch(self, step)
        self._steps().append(step)

    @contextlib.contextmanager
    def compute_set(self) -> Iterator[ComputeSet]:
        """Adds one step that runs all the C++ vertices that the `with` block adds to it."""
        steps, vertices = self._steps(), ComputeSet(self)
        with self._collecting(None):
            try:
                yield vertices
            finally:
                step = vertices._close()
        self._check(step, {})
        steps.append(step)

    def save(self, path: FilePath) -> None:
        """Writes a program file, which `tilesim run` and `tilesim.run` run.

        It names its C++ files by their paths. Large starting values go beside it: those of `w`
        in `model.json` to `model.w.npy`.
        """
        self._finished().save(Path(file_path(path)))

    def _checked(self, views: dict[str, Any] | None = None) -> native.Program:
        """The library's graph that checks each addition. It never runs, since it has the steps of
        a `with` block apart from the step that holds them."""
        if self._program is None:
            self._program = self._document.build(check=True)
        add_views(self._program, views or {})
        return self._program

    def _check(
        self, step: dict[str, Any], views: dict[str, Any], new: str | None = None
    ) -> tuple[str, list[int]] | None:
        made = add_step(self._checked(views), step, new, apart=bool(self._open))
        self._document.views |= views
        return made

    def _check_own(self, tensor: Tensor) -> None:
        if tensor._graph._id != self._id:
            raise InvalidError(f"tensor `{tensor.name}` belongs to another graph")

    def _plain(self, keys: Mapping[str, object], views: dict[str, Any]) -> dict[str, Any]:
        """The keys as a program file has them. `views` gains those that their tensors need."""

        def name_tensor(value: object) -> object:
            if not isinstance(value, Tensor):
                return value
            self._check_own(value)
            views.update(value._views)
            return value.name

        return dict(plain(keys, name_tensor))

    @contextlib.contextmanager
    def _using(self, sources: Sources) -> Iterator[None]:
        """Lets steps run the vertices of these files: from now on, unless the block fails."""
        if sources in self._document.sources:
            yield
            return
        together = (*self._document.sources, sources)
        self._checked().set_codelets(compiled(together, self._target, True))
        yield
        self._document.sources = together

    def _new_name(self, op: str) -> str:
        number = len(self._document.tensors)
        while f"{op}_{number}" in self._document.tensors:
            number += 1
        return f"{op}_{number}"

    def _steps(self) -> Steps:
        """Where the next step goes."""
        steps = self._open[-1] if self._open else self._document.steps
        if steps is None:
            raise InvalidError("no step can go directly inside a `compute_set` or a `switch`")
        return steps

    def _begin(self, keys: dict[str, object]) -> dict[str, Any]:
        """Checks a step that has no steps of its own yet."""
        views: dict[str, Any] = {}
        step = self._plain(keys, views)
        self._steps()
        self._check(step, views)
        return step

    @contextlib.contextmanager
    def _collecting(self, steps: Steps | None) -> Iterator[None]:
        self._open.append(steps)
        try:
            yield
        finally:
            self._open.pop()

    def _finished(self) -> Document:
        if self._open:
            raise InvalidError("a `with` block of the graph is still open; leave it first")
        return self._document

    def __getstate__(self) -> dict[str, Any]:
        self._finished()
        return {**vars(self), "_program": None}

    def __copy__(self) -> Graph:
        return copy.deepcopy(self)

    def __repr__(self) -> str:
        tensors, steps = len(self._document.tensors), len(self._document.steps)
        return f"<Graph of {self._target}: tiles={self._tiles}, tensors={tensors}, steps={steps}>"


class Switch:
    """The cases of `with graph.switch(value) as switch`."""

    def __init__(self, graph: Graph, step: dict[str, Any]) -> None:
        self._graph, self._step, self._depth = graph, step, len(graph._open)

    @contextlib.contextmanager
    def case(self, value: int) -> Iterator[None]:
        """Runs the steps of the `with` block if the switch's value is this one."""
        if self._graph._open[self._depth - 1 :] != [None]:
            raise InvalidError("a `case` must be directly inside its `switch`")
        case = {"case": plain(value), "steps": []}
        cases = [{**each, "steps": []} for each in [*self._step["cases"], case]]
        self._graph._check({**self._step, "cases": cases}, {})
        with self._graph._collecting(case["steps"]):
            yield
        self._step["cases"].append(case)


def _contents(
    dtype: DTypeLike | None, shape: Shape | None, values: object, like: object
) -> tuple[str, Sequence[int], native.Array | None]:
    """A new tensor's type and shape, and its starting values, which may be one for all."""
    element = None if dtype is None else dtype_name(dtype)
    lengths: Sequence[int] | None = None if shape is None else dimensions(shape)
    if isinstance(like, Tensor) and (values is None or is_scalar(values)):
        element, lengths = element or like._dtype, like.shape if lengths is None else lengths
    if values is not None:
        start = to_native(values, element, None if is_scalar(values) else lengths)
        return start.dtype, start.shape if lengths is None else lengths, start
    if element is None or lengths is None:
        raise ArgumentError("give a dtype and a shape, or `values` or `like` to take them from")
    return element, lengths, None
