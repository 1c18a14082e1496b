import ctypes
import html
import multiprocessing
import os
import pickle
import platform
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import tilesim
from _tilesim import native
from tilesim import _progress
from tilesim.testing import assert_same_bits


def endless():
    graph = tilesim.Graph(tiles=1)
    with graph.while_(graph.tensor("goes_on", bool, (), values=True)):
        graph.set_mode()
    return tilesim.Engine(graph)


def moody(codelets):
    graph = tilesim.Graph(tiles=1)
    fields = {name: graph.tensor(name, np.int32, (), values=0) for name in ("what", "out")}
    with graph.compute_set() as step:
        step.add(codelets["Moody"], fields, tile=0)
    return graph


def interrupted(work):
    # The timer's thread can send the signal only if the work has released the GIL.
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        work()


def test_state_lasts_from_run_to_run_and_paths_are_counted():
    graph = tilesim.Graph(tiles=2)
    x = graph.poprand.uniform(out=graph.tensor("x", np.float32, 64))
    for backend in ("reference", "simd"):
        with tilesim.Engine(graph, backend=backend) as engine:
            engine.run()
            assert_same_bits(engine.read(x), tilesim.random.uniform(64, tiles=2))
            engine.run()
            assert not np.array_equal(engine.read(x), tilesim.random.uniform(64, tiles=2))
            assert engine.paths == {"reference": 0, "simd": 0, "opencl": 0, backend: 4}
    with pytest.raises(ValueError, match="closed"):
        engine.run()


def test_unwritten_values_fail_only_when_they_are_read():
    graph = tilesim.Graph(tiles=1)
    x = graph.tensor("x", np.float32, 2)
    result = tilesim.run(graph, {x[0]: 5}, check=True)
    assert result["x[0]"] == 5 and "x" in result
    with pytest.raises(tilesim.CheckError, match="uninitialised"):
        result[x]
    assert tilesim.Engine(graph, check=True).peek(x).tolist() == [0, 0]


def test_a_warning_is_given_once():
    graph = tilesim.Graph(tiles=1, profile="model")
    graph.poprand.set_seed(1)
    with pytest.warns(tilesim.FindingWarning) as caught:
        engine = tilesim.Engine(graph)
        engine.run()
    assert [warning.message.finding for warning in caught] == engine.findings != []


def test_the_report_has_the_findings_of_a_failed_run():
    graph = tilesim.Graph(tiles=1)
    graph.negate(graph.tensor("unwritten", np.float32, 2))
    engine = tilesim.Engine(graph, check=True)
    with pytest.raises(tilesim.CheckError) as caught:
        engine.run()
    assert caught.value.findings == engine.findings
    report = engine.report("<title>")
    assert "uninitialised" in report.html and "&lt;title&gt;" in report.html
    assert html.unescape(report._repr_html_().split('srcdoc="')[1].split('"')[0]) == report.html
    with pytest.raises(tilesim.CheckError):
        tilesim.run(graph, check=True, report="page.html")
    assert Path("page.html").read_text() == engine.report().html


def test_a_program_file(repository, command):
    path = repository / "examples/dense.json"
    command("run", path, "--output", "y=y.npy")
    assert_same_bits(tilesim.run(path, check=True)["y"], np.load("y.npy"))


def test_ctrl_c_stops_a_loop_and_the_engine_runs_again():
    engine = endless()
    interrupted(engine.run)
    engine.write("goes_on", False)
    engine.run()


def test_ctrl_c_stops_a_codelet(codelets):
    engine = tilesim.Engine(moody(codelets), check=True)
    engine.write("what", 2)
    interrupted(engine.run)
    engine.write("what", 0)
    engine.run()


def test_an_idle_engine_outlives_a_ctrl_c_to_its_process_group(codelets):
    moody(codelets).save("moody.json")
    script = """
import os, signal, time, tilesim
engine = tilesim.Engine("moody.json", check=True)
engine.run()
try:
    os.killpg(os.getpid(), signal.SIGINT)
    time.sleep(60)
except KeyboardInterrupt:
    engine.run()
    print(engine.read("out"))
"""
    output = subprocess.check_output([sys.executable, "-c", script], start_new_session=True)
    assert output == b"2\n"


def test_another_thread_can_run_and_cancel():
    engine = endless()

    def meanwhile():
        time.sleep(0.1)
        tilesim.random.uniform()
        engine.cancel()

    threading.Thread(target=meanwhile).start()
    with pytest.raises(tilesim.CancelledError):
        engine.run()


@pytest.mark.parametrize("progress", [True, None])
def test_progress_is_shown_if_asked_for_but_not_in_a_pipe(progress, capsys, monkeypatch):
    monkeypatch.setattr(_progress, "_PATIENCE_SECONDS", 0)
    engine = endless()
    threading.Timer(0.5, engine.cancel).start()
    with pytest.raises(tilesim.CancelledError):
        engine.run(progress=progress)
    shown = capsys.readouterr().err
    assert (" steps in " in shown and shown.endswith(" \r")) if progress else shown == ""


def test_a_panic_is_an_ordinary_exception():
    with pytest.raises(tilesim.InternalError, match="bug in tilesim"):
        native.Array("u8", [1], np.zeros(1, np.uint8)).copy_to(np.zeros(2, np.uint8), 0)


def test_the_callers_floating_point_mode_changes_nothing():
    libm, upward = ctypes.CDLL("libm.so.6"), {"x86_64": 0x800, "aarch64": 0x400000}
    keys = {"shape": 10**6, "min": 0.1, "max": 0.7, "seed": 1}
    expected = tilesim.random.uniform(**keys)
    libm.fesetround(upward[platform.machine()])
    try:
        # No other test has this many threads, so they start in the changed mode.
        got, mode = tilesim.random.uniform(**keys, threads=7), libm.fegetround()
    finally:
        libm.fesetround(0)
    assert mode == upward[platform.machine()]
    assert_same_bits(got, expected)


def large_mean(seed):
    return tilesim.random.uniform(3_000_000, seed=seed).mean()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_has_threads_of_its_own():
    expected = large_mean(1)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(large_mean, [1]).get(60) == expected


def scaling(codelets):
    graph = tilesim.Graph(tiles=1)
    x, y = (graph.tensor(name, np.float32, 2) for name in "xy")
    graph.tensor("unused", np.float32, 2)
    with graph.compute_set() as step:
        step.add(codelets["Scale<float>"], {"in": x, "out": y, "by": 2}, tile=0)
    return graph, x, y


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_an_engine_stays_with_the_process_that_made_it(codelets):
    graph, x, y = scaling(codelets)
    engine, result = tilesim.Engine(graph), tilesim.run(graph, {x: 1})
    engine.run()

    def in_child():
        with pytest.raises(tilesim.InvalidError, match="before a fork"):
            engine.write(x, 5)
        engine.close()
        assert_same_bits(result[y], 2)

    child = multiprocessing.get_context("fork").Process(target=in_child)
    child.start()
    child.join()
    assert child.exitcode == 0
    engine.write(x, 3)
    engine.run()
    assert_same_bits(engine.read(y), 6)


def test_results_hold_no_files_and_can_be_pickled(codelets):
    graph, x, y = scaling(codelets)
    files = len(os.listdir("/proc/self/fd"))
    results = [tilesim.run(graph, {x: n}, check=True, timeout=float("inf")) for n in range(20)]
    assert len(os.listdir("/proc/self/fd")) < files + 5
    for result in results[7], pickle.loads(pickle.dumps(results[7])):
        assert y in result
        assert_same_bits(result[y], 14)
        with pytest.raises(tilesim.CheckError, match="unused"):
            result["unused"]


def test_a_refused_vertex_leaves_no_files_in_the_graph(codelets):
    graph = tilesim.Graph(tiles=1)
    with pytest.raises(tilesim.InvalidError), graph.compute_set() as step:
        step.add(codelets["Settings"], tile=0)
    graph.save("program.json")
    assert "codelets" not in Path("program.json").read_text()
