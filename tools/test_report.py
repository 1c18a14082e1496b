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
# The browser makes no connections of its own.
BROWSER_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
# Late in `out`, each worker writes every sixth half, so neighbours share a word.
STRIPES = """
#include <poplar/HalfFloat.hpp>
#include <poplar/Vertex.hpp>
struct Stripes : poplar::MultiVertex {
  poplar::Output<poplar::Vector<half>> out;
  void compute(unsigned id) {
    for (unsigned i = 5000 + id; i < out.size(); i += numWorkers()) out[i] = id + 1;
  }
};
"""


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

    def values(self, selector: str) -> list[list[str]]:
        """The index, any worker, and the text of each value that is listed so."""
        parts = "all => all.map(one => [...one.querySelectorAll('span')].map(s => s.textContent))"
        return list(self.page.locator(f"#tile .value{selector}").evaluate_all(parts))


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
    listed = [[f"[{32 + n}]", f"w{n // 2 % 6}", word] for n, word in enumerate(words)]
    assert bench.values("") == listed
    bars = page.locator("#tensors rect title").all_text_contents()
    assert sum(int(bar.split()[0]) for bar in bars) == 100


def test_keys_and_the_number_box_choose_a_tile(bench: Bench) -> None:
    bench.open("run", bench.write("p.json", uniform_program("x", 10_000)))
    page, heading = bench.page, bench.page.locator("#tile h3")
    page.click("#fullest a")
    fullest = int(page.locator("#fullest a").inner_text().split()[1])
    expect(heading).to_have_text(f"Tile {fullest}")
    expect(page.locator("#tile dd").first).to_contain_text(
        page.locator("#fullest .figure").inner_text().split()[0]
    )
    page.goto("about:blank")
    page.goto((bench.folder / "report.html").as_uri())
    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowDown")
    expect(heading).to_have_text(f"Tile {fullest + 1 + 46}")
    page.fill("#number", "")
    page.keyboard.type("1471")
    expect(heading).to_have_text("Tile 1471")
    page.keyboard.type("0")
    expect(heading).to_have_text("Tile 1471")
    expect(page.locator("#number:invalid")).to_have_value("14710")


def test_hex_leaves_the_panel_as_it_is(bench: Bench) -> None:
    tensors = {name: {"dtype": "u8", "shape": [400], "tile": 0, "values": 16} for name in "abcd"}
    bench.open("run", bench.write("p.json", {"target": {"tiles": 1}, "tensors": tensors}))
    page = bench.page
    for position in 0, 3:
        page.locator("#tile summary").nth(position).click()
    page.locator("#tile").evaluate("panel => panel.scrollTop = 900")
    page.check("#hex")
    assert page.locator("#tile details[open] summary code").all_inner_texts() == ["b", "c", "d"]
    assert page.locator("#tile").evaluate("panel => panel.scrollTop") == 900
    assert bench.values("")[0] == ["[0]", "10"]


def test_only_a_checked_run_has_no_findings(bench: Bench) -> None:
    program = bench.write("p.json", uniform_program("x", 8, tiles=1))
    bench.open("run", program)
    expect(bench.page.locator("#verdict.neutral")).to_have_text("not checked")
    bench.open("run", program, "--check")
    expect(bench.page.locator("#verdict.good")).to_have_text("no findings")
    expect(bench.page.locator("#unchecked")).to_have_count(0)


def test_a_finding_leads_to_its_element(bench: Bench) -> None:
    (bench.folder / "stripes.cpp").write_text(STRIPES)
    tensors = {f"t{n}": {"dtype": "u8", "shape": [], "tile": 0} for n in range(120)}
    tensors["y"] = {"dtype": "f16", "shape": [3, 2000], "tile": 2}
    vertex = {"vertex": "Stripes", "tile": 2, "fields": {"out": "y"}}
    program = {
        "target": {"tiles": 3},
        "codelets": ["stripes.cpp"],
        "tensors": tensors,
        "steps": [{"op": "execute", "vertices": [vertex]}],
    }
    bench.open("run", bench.write("p.json", program), "--check", status=1)
    page = bench.page
    assert "`" not in page.locator("body").inner_text()
    page.click("#cell-0")
    expect(page.locator("#tile")).to_contain_text("leaves out 21 tensors")
    page.get_by_text("show the element").click()
    expect(page.locator("#tile .chosen")).to_be_in_viewport(ratio=1)
    # Worker 1 wrote it, but no value says so.
    assert bench.values(".chosen") == [["[2, 1001]", "2.0"]]
    assert bench.values(".named")[0] == ["[2, 1000]", "1.0"]
    assert bench.values(".unwritten")[-1] == ["[2, 999]", "unwritten"]
    expect(page.locator("#tile .values > p").first).to_have_text("3,460 elements left out")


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
    chip["values"][70:76] = [2] * 6
    bench.write("chip.json", chip)
    for command in (
        ["run", program, "--expect", "x=chip.json"],
        ["diff", "here.json", "chip.json", "--tiles", "4"],
    ):
        bench.open(*command, status=1)
        expect(bench.page.locator("#verdict")).to_have_text("mismatch")
        assert [bool(bench.colour(tile)) for tile in range(4)] == [False, False, True, False]
        expect(bench.page.locator("#tile")).to_contain_text("differ: 2 on worker 3")
        expect(bench.page.locator("#tile")).to_contain_text("of the 6 are listed")
        assert [value[0] for value in bench.values(".differs")[:6]] == [
            f"[{index}]" for index in range(70, 76)
        ]
        bench.page.locator("#comparisons a", has_text="[75]").click()
        expect(bench.page.locator("#tile .chosen.differs")).to_contain_text("[75]")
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
    expect(page.locator("#map .overfull")).to_have_id("cell-0")
    expect(page.locator("#tile")).to_contain_text("800,000 bytes (125.2%)")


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
    bench.open("run", bench.write("layer.json", program), "--check")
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
        browser = playwright.chromium.launch(executable_path=chromium, args=BROWSER_FLAGS)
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
                assert all(url.split("#")[0].endswith("/report.html") for url in problems), problems
                print("ok", name)


if __name__ == "__main__":
    main()
