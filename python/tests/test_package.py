"""The command, the stubs, and the examples of the manual."""

import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tilesim
from tilesim import _ops


def test_the_command(command):
    dumped = command("dump", "uniform", "--size", 2, "--seed", "1,2", "--format", "hex")
    assert dumped.stdout == "3f0bb5ae 3f13213a\n"
    assert command("--version").stdout == f"tilesim {tilesim.__version__}\n"
    assert "unknown generator" in command("dump", "nothing", status=2).stderr


def test_a_host_program_starts_the_packages_command(command, repository):
    command("sdk", "sdk")
    shutil.copytree(repository / "tests/sdk", "host")
    script = "source sdk/enable.sh && make -s -C host && cd host && TILESIM_CHECK=1 ./small"
    assert subprocess.check_output(["bash", "-c", script], text=True) == "1472 tiles\n"


@pytest.mark.parametrize(
    ("module", "absent"), [("_tilesim", {"numpy"}), ("tilesim", {"dask", "ml_dtypes"})]
)
def test_an_import_leaves_slow_modules_out(module, absent):
    script = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert module in loaded and not absent & set(loaded)


def test_no_method_of_a_graph_hides_an_op():
    assert {name for name in vars(tilesim.Graph) if name[0] != "_"}.isdisjoint(vars(_ops.Ops))
    holders = {
        name
        for name, op in _ops.OPS.items()
        if {"steps", "then", "cases", "vertices"} & {key["name"] for key in op["keys"]}
    }
    assert holders == _ops.BLOCKS


def test_the_generated_stubs_are_current(repository):
    stubs = runpy.run_path(str(repository / "tools/write_stubs.py"))["stubs"]()
    stale = [path.name for path, text in stubs.items() if path.read_text() != text]
    assert not stale, "run tools/write_stubs.py"


@pytest.mark.parametrize("page", ["python", "python-testing", "python-dask"])
def test_the_manuals_examples(page, repository):
    text = (repository / f"docs/{page}.md").read_text()
    script, tests = "", []
    for language, code in re.findall(r"^```(python|cpp)\n(.*?)^```", text, re.M | re.S):
        if named := re.match(r"(?://|#) (\w+\.(?:cpp|py))\n", code):
            Path(named[1]).write_text(code)
            tests += [named[1]] if language == "python" else []
        else:
            script += code
    assert script or tests
    # With no file of its own, the script needs no guard against being imported by Dask's workers.
    arguments = ["-m", "pytest", "-q", *tests] if tests else ["-c", script]
    subprocess.run([sys.executable, *arguments], check=True)


def test_the_example_of_rounding(repository, capsys):
    runpy.run_path(str(repository / "examples/f16_rounding.py"))["main"]("plot.png")
    exact, nearest, mean, deviation = map(float, re.findall(r"[\d.]+", capsys.readouterr().out))
    assert nearest == 32 and 0 < deviation < 3 and abs(mean - exact) < deviation
    assert Path("plot.png").read_bytes().startswith(b"\x89PNG")


def test_the_example_of_poparts_seeds(repository, capsys):
    example = runpy.run_path(str(repository / "examples/popart_seeds.py"))
    assert example["base_seed"](5 << 32 | 0xFFFFFFFF, 3, replica=1, replicas=2) == (6, 8)
    # One element alone on a tile is drawn as it is beside the other tiles' elements.
    graph = tilesim.Graph()
    word = graph.tensor("word", "i32", (), tile=900)
    graph.poprand.uniform(out=word, min=-(2**31), max=2**31 - 1, seed=(6, 10))
    assert example["op_seeds"]((6, 8), 2)[900] == (6, int(tilesim.run(graph)[word]) % 2**32)
    example["main"]()
    assert "on tile 17" in capsys.readouterr().out
