"""A line of progress on stderr, once work has proved long."""

from __future__ import annotations

import sys
import threading
import time

_PATIENCE_SECONDS = 1.0
_REDRAW_SECONDS = 0.25


class Progress:
    """Is called with the count so far. With `shown=None` it shows only where someone watches."""

    def __init__(self, unit: str, total: int | None, shown: bool | None) -> None:
        self._unit, self._total, self._shown = unit, total, shown
        self._start = time.monotonic()
        self._next = self._start + _PATIENCE_SECONDS
        self._width = 0

    def __call__(self, count: int) -> None:
        now = time.monotonic()
        if now < self._next or not (_is_watched() if self._shown is None else self._shown):
            return
        self._next = now + _REDRAW_SECONDS
        of_total = "" if self._total is None else f" of {self._total:,}"
        self._draw(f"tilesim: {count:,}{of_total} {self._unit} in {now - self._start:.0f} s")

    def _draw(self, line: str) -> None:
        print(f"\r{line:{self._width}}", end="" if line else "\r", file=sys.stderr, flush=True)
        self._width = len(line)

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._width:
            self._draw("")


def _is_watched() -> bool:
    # The lines of several threads, such as Dask's, would overwrite each other.
    is_main = threading.current_thread() is threading.main_thread()
    return (
        is_main and sys.stderr is not None and ("ipykernel" in sys.modules or sys.stderr.isatty())
    )
