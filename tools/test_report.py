#!/usr/bin/env python3
"""Tests the page that `--report` writes, in headless Chromium.

Usage: test_report.py TILESIM [--screenshot FILE.png]

Needs the `playwright` package, and `chromium` on PATH.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from playwright.sync_api import Page, expect, sync_playwright

SEED = {"op": "poprand.set_seed", "seed": [1, 2]}
LARGEST_PAGE = 6_000_000


@dataclass
class Bench:
    """The command, a folder to run it in, and a browser tab."""

    tilesim: Path
    folder: Path
    page: Page

    def run(self, *arguments: str, status: int = 0) -> str:
        ran = subprocess.run(
            [self.tilesim, *arguments], cwd=self.folder, capture_output=True, text=True, check=False
        )
        assert ran.returncode == status, f"exit {ran.returncode}: {ran.stderr}"
        return ran.stdout

    def open(self, *arguments: str, status: int = 0) -> None:
        report = self.folder / "report.html"
        report.unlink(missing_ok=True)
        self.run(*arguments, "--report", report.name, status=status)
        assert report.stat().st_size < LARGEST_PAGE, report.stat().st_size
        self.page.goto("about:blank")
        self.page.goto(report.as_uri())

    def write(self, name: str, content: Any) -> str:
        (self.folder / name).write_text(json.dumps(content))
        return name

    def colour(self, tile: int) -> str:
        """The tile's own colour; empty if it is grey."""
        return str(self.page.locator(f"#cell-{tile}").evaluate("cell => cell.style.background"))


def uniform_program(name: str, size: int, **target: int) -> dict[str, Any]:
    return {
        "target": target,
        "tensors": {name: {"dtype": "f32", "shape": [size]}},
        "steps": [SEED, {"op": "poprand.uniform", "min": 0, "max": 1, "out": name}],
    }


def test_a_click_shows_each_workers_values(bench: Bench) -> None:
    program = bench.write("p.json", uniform_program("x", 100, tiles=4))
    words = json.loads(bench.run("run", program, "--dump", "x", "--format", "json"))
    words = words["tiles"][1]["hex"].split()
    bench.open("run", program)
    page = bench.page
    expect(page.locator("#map button")).to_have_count(4)
    assert bench.colour(0) != bench.colour(1) == bench.colour(2) and not bench.colour(3)
    page.click("#cell-1")
    expect(page.locator("#tile")).to_contain_text("34 × f32, elements 32..66")
    expect(page.locator("#tile")).to_contain_text("136 bytes")
    page.check("#hex")
    for worker in range(6):
        shown = page.locator(f"#tile td:nth-child({worker + 1})").all_inner_texts()
        own = [word for offset, word in enumerate(words) if offset // 2 % 6 == worker]
        assert [word for word in shown if word] == own
    page.focus("#cell-1")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#tile h3")).to_have_text("Tile 2")
    bars = page.locator("#tensors rect title").all_text_contents()
    assert sum(int(bar.split()[0]) for bar in bars) == 100


def test_steps_show_exchange_and_estimated_cycles(bench: Bench) -> None:
    def on(tile: int) -> dict[str, Any]:
        return {"dtype": "f32", "shape": [64], "regions": [[tile, 0, 64]], "values": 1}

    copy = {"op": "copy", "from": "a", "to": "b"}
    program = {
        "target": {"tiles": 3},
        "tensors": {"a": on(0), "b": on(2)},
        "steps": [{"op": "repeat", "count": 5, "steps": [copy]}],
    }
    bench.open("run", bench.write("p.json", program))
    page = bench.page
    row = page.locator("#steps tr", has_text="copy").locator("td").all_inner_texts()
    # 256 bytes at 4 a cycle, and a sync of 90.
    assert (row[2], row[4], row[5]) == ("5", "256 B", "154"), row
    expect(page.locator("#steps")).to_contain_text("not measurements")
    page.click("#metric-exchange")
    assert bench.colour(0) and bench.colour(2) and not bench.colour(1)
    expect(page.locator("#legend")).to_contain_text("1,280 bytes")


def test_mismatches_colour_their_tiles(bench: Bench) -> None:
    program = bench.write("p.json", uniform_program("x", 128, tiles=4))
    bench.run("run", program, "--output", "x=here.json")
    chip = json.loads((bench.folder / "here.json").read_text())
    chip["values"][70] = 2
    bench.write("chip.json", chip)
    for command in (
        ["run", program, "--expect", "x=chip.json"],
        ["diff", "here.json", "chip.json", "--tiles", "4"],
    ):
        bench.open(*command, status=1)
        expect(bench.page.locator("#verdict")).to_have_text("mismatch")
        assert [bool(bench.colour(tile)) for tile in range(4)] == [False, False, True, False]
        expect(bench.page.locator("#tile")).to_contain_text("differs: 1 on worker 3")
        expect(bench.page.locator("#comparisons")).to_contain_text("2.0 (0x40000000)")


def test_a_run_with_findings_still_gets_its_page(bench: Bench) -> None:
    tensor = {"dtype": "f32", "shape": [4], "regions": [[5, 0, 4]]}
    program: dict[str, Any] = {
        "tensors": {"x": tensor, "y": tensor},
        "steps": [{"op": "add", "a": "x", "b": "x", "out": "y"}],
    }
    bench.open("run", bench.write("p.json", program), "--check", status=1)
    page = bench.page
    expect(page.locator("#findings")).to_contain_text("error[uninitialised]")
    expect(page.locator("#map .marked")).to_have_id("cell-5")
    page.click("#cell-0")
    page.locator("#findings a").first.click()
    expect(page.locator("#tile h3")).to_have_text("Tile 5")

    bench.open("run", bench.write("p.json", uniform_program("x", 200_000, tiles=1)), status=1)
    expect(page.locator("#findings")).to_contain_text("error[tile-memory]")


def test_names_stay_text(bench: Bench) -> None:
    name = "</script><!--<img src=x onerror=\"document.title='run'\">&amp;'\u2028"
    program = bench.write("<b id=x>.json", uniform_program(name, 8, tiles=1))
    expected = bench.write("<img src=y>.json", [0] * 8)
    bench.open("run", program, "--expect", f"{name}={expected}", status=1)
    page = bench.page
    assert page.locator("img, b").count() == 0 and page.title() == f"{program} · tilesim"
    assert page.locator("#tensors h3 code").text_content() == name
    assert page.locator("#tile summary code").all_text_contents() == [name, name]


def test_a_pod_makes_a_small_page_that_keeps_its_mismatch(bench: Bench) -> None:
    program = uniform_program("x", 6_000_000, ipus=64)
    last = 64 * 1472 - 1
    program["tensors"]["far"] = {"dtype": "i32", "shape": [1], "tile": last, "values": 7}
    expected = bench.write("far.json", [8])
    bench.open("run", bench.write("p.json", program), "--expect", f"far={expected}", status=1)
    page = bench.page
    expect(page.locator("#ipus button")).to_have_count(64)
    expect(page.locator("#map button")).to_have_count(1472)
    expect(page.locator("#tile h3")).to_have_text(f"Tile {last} on IPU 63")
    expect(page.locator("#tile summary")).to_have_count(2)
    page.click("#ipu-10")
    expect(page.locator("#tile")).to_contain_text("--tile 14720..14721")


def screenshot(bench: Bench, path: Path) -> None:
    """The manual's picture: a dense layer on one GC200."""
    shapes = {"x": [96, 256], "weights": [256, 384], "bias": [384], "y": [96, 384]}
    program = {
        "tensors": {name: {"dtype": "f32", "shape": shape} for name, shape in shapes.items()},
        "steps": [
            SEED,
            {"op": "poprand.uniform", "min": -1, "max": 1, "out": "x"},
            {"op": "poprand.normal", "mean": 0, "std_dev": 0.06, "out": "weights"},
            {"op": "poprand.uniform", "min": 0, "max": 0.1, "out": "bias"},
            {"op": "mat_mul", "a": "x", "b": "weights", "out": "y"},
            {"op": "add", "a": "y", "b": "bias", "out": "y"},
            {"op": "tanh", "x": "y", "out": "y"},
        ],
    }
    bench.open("run", bench.write("layer.json", program))
    bench.page.click("#metric-exchange")
    bench.page.click("#cell-434")
    bench.page.screenshot(path=path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tilesim", type=Path)
    parser.add_argument("--screenshot", type=Path, help="take the manual's picture instead")
    arguments = parser.parse_args()
    chromium = shutil.which("chromium") or sys.exit("chromium is not on PATH")
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        page = browser.new_page(viewport={"width": 1200, "height": 902})
        problems: list[str] = []
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("request", lambda request: problems.append(request.url))
        bench = Bench(arguments.tilesim.resolve(), Path(folder), page)
        if arguments.screenshot:
            return screenshot(bench, arguments.screenshot)
        for name, test in list(globals().items()):
            if name.startswith("test_"):
                test(bench)
                assert all(url.endswith("/report.html") for url in problems), problems
                print("ok", name)


if __name__ == "__main__":
    main()
