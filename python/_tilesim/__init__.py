"""The extension module, and the `tilesim` command.

They are outside the package `tilesim` so that the command starts without importing NumPy.
"""

import signal
import sys

from . import native


def main() -> int:
    """Runs the command, in a process that is its alone."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return native.command(sys.argv, sys.argv[0])
