"""The page about a run."""

from __future__ import annotations

import html
from pathlib import Path

from ._arguments import FilePath, file_path
from ._document import write_text


class Report:
    """One HTML page that loads nothing else. A notebook shows it."""

    def __init__(self, html: str) -> None:
        self.html = html

    def save(self, path: FilePath) -> None:
        """Writes the page to a file."""
        write_text(Path(file_path(path)), self.html)

    def _repr_html_(self) -> str:
        # In a frame of its own, its styles and script cannot touch the notebook's.
        frame = '<iframe sandbox="allow-scripts" style="width: 100%; height: 48em; border: 0"'
        return f'{frame} srcdoc="{html.escape(self.html)}"></iframe>'

    def __repr__(self) -> str:
        return f"<Report of {len(self.html):,} characters; save it, or show it in a notebook>"
