import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import tilesim

HERE = Path(__file__).parent


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory):
    os.environ.setdefault("TILESIM_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(scope="session", autouse=True)
def ctrl_c():
    """A shell's background job starts with SIGINT ignored, and an endless loop would stay so."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def repository():
    return HERE.parent.parent


@pytest.fixture(scope="session")
def codelets():
    return tilesim.Codelets(HERE / "vertices.cpp", include=[HERE / "include"], define=["N=4"])


@pytest.fixture(scope="session")
def command(tmp_path_factory):
    """Runs `tilesim`, through a script like the one that pip writes."""
    script = tmp_path_factory.mktemp("bin") / "tilesim"
    script.write_text(f"#!{sys.executable}\nimport sys, _tilesim\nsys.exit(_tilesim.main())\n")
    script.chmod(0o755)

    def run(*arguments, status=0):
        done = subprocess.run([script, *map(str, arguments)], capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done

    return run
