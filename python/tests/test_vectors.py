"""Every reference vector of a generator, through Python."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pytest

import tilesim
from tilesim.testing import assert_same_bits

pytestmark = pytest.mark.filterwarnings("ignore::tilesim.FindingWarning")

TESTS = Path(__file__).parents[2] / "tests"
SEEDING = ["seed", "modifier", "warmup"]
DRAW_TYPES = {"uint": "u64", "int": "i32", "t": "f32", "max_t": "f32", "unit": "f16"}


def cases(*files, keep=lambda case: True):
    lines = [line for name in files for line in (TESTS / f"vectors/{name}.jsonl").open()]
    kept = list(filter(keep, map(json.loads, lines)))
    assert kept
    return pytest.mark.parametrize("case", kept, ids=lambda case: case["id"])


def values(tensor):
    name = tensor["dtype"]
    dtype = np.dtype(name if name == "bool" else f"{name[0]}{int(name[1:]) // 8}")
    words = np.array([int(word, 16) for word in tensor["hex"].split()], f"u{dtype.itemsize}")
    return words.view(dtype).reshape(tensor["shape"])


def take(keys, names):
    return {name: keys.pop(name) for name in names if name in keys}


def verify(case, run, names=None):
    if "error" in case:
        with pytest.raises((tilesim.InvalidError, tilesim.CheckError)) as caught:
            run(case, dict(case["args"]))
        assert "unknown key" not in str(caught.value)
        return
    results = run(case, dict(case["args"]))
    for name in names or case["expect"]:
        got, expected = results[name], case["expect"][name]
        if "sha256" in expected:
            assert list(got.shape) == expected["shape"]
            assert hashlib.sha256(got.tobytes()).hexdigest() == expected["sha256"]
        else:
            assert_same_bits(got, values(expected), expected.get("ulp", 0))


@cases("poprand-hardware", "poprand-model")
def test_poprand_in_a_graph(case):
    def run(case, keys):
        graph = tilesim.Graph(**take(keys, ["profile", "tiles"]))
        if seeding := take(keys, SEEDING):
            graph.poprand.set_seed(**seeding)
        tensor = take(keys, ["dtype", "size", "regions", "calls"])
        if case["op"] != "poprand.set_seed":
            out = graph.tensor(
                "out", tensor["dtype"], tensor["size"], regions=tensor.get("regions")
            )
            for name, x in case.get("inputs", {}).items():
                keys[name] = graph.constant(name, values(x), like=out)
            with graph.repeat(tensor.get("calls", 1)):
                graph.op(case["op"], out=out, **keys)
        graph.poprand.get_state(out=graph.tensor("state", np.uint32, (graph.tiles, 6, 4)))
        return tilesim.run(graph)

    verify(case, run)


def is_one_linear_call(case):
    keys = case["args"]
    is_sampler = case["op"].startswith("poprand") and "size" in keys and "regions" not in keys
    return case["op"] == "hash.uniform" or (is_sampler and keys.get("calls", 1) == 1)


@cases("poprand-hardware", "poprand-model", "hash", keep=is_one_linear_call)
def test_as_a_random_tensor(case):
    def run(case, keys):
        keys.pop("calls", None)
        for x in case.get("inputs", {}).values():
            keys["input"] = values(x)
        name = case["op"].removeprefix("poprand.").replace("hash.uniform", "hash")
        return {"out": getattr(tilesim.random, name)(**keys)}

    verify(case, run, ["out"])


@cases("table", "hash", "buffer")
def test_portable_generators(case):
    def run(case, keys):
        graph, op = tilesim.Graph(), case["op"]

        def fill(name, call, usual="f32"):
            dtype, shape = call.pop("dtype", usual), call.pop("shape", call.pop("count", None))
            graph.op(op, out=graph.tensor(name, dtype, shape), **call)

        if op == "buffer.run":
            graph.buffer.run("refresh", seed=keys["seed"], size=keys["size"])
            for number, step in enumerate(keys["steps"]):
                if usual := DRAW_TYPES.get(step["call"].partition("_")[2]):
                    fill(f"out{number}", dict(step), usual)
                else:
                    graph.buffer.run(**step)
            fill("state", {"call": "get_state", "count": 2}, "i64")
        elif "calls" in keys:
            for number, call in enumerate(keys.pop("calls")):
                fill(f"out{number}", call | keys)
        elif "inputs" in case:
            out = graph.op(op, x=graph.constant("x", values(case["inputs"]["x"])))
            return {"out": tilesim.run(graph)[out]}
        else:
            fill("out", keys)
        return tilesim.run(graph)

    verify(case, run)


@cases("silicon")
def test_records_of_chips(case):
    silicon = tilesim.Codelets(TESTS / "cpp/silicon.cpp")

    def draw(case, keys):
        graph = tilesim.Graph(tiles=1)
        graph.poprand.set_state(graph.constant("state", [[keys["state"]] * 6], np.uint32))
        rows = graph.tensor("rows", np.float32, (6, keys["count"]))
        vertex = silicon["Draws<true>" if keys.get("convert") == "f32sufromui" else "Draws<false>"]
        with graph.compute_set() as step:
            step.add(vertex, {"rows": rows}, tile=0)
        out = tilesim.run(graph)[rows[0]]
        return {"out": out if "convert" in keys else out.astype(np.uint32)}

    def round_counts(case, keys):
        settings = {"esr": True, "first_worker": keys["worker"], **take(keys, SEEDING)}
        fields = [{"tenths": tenths, "repeats": keys["repeats"]} for tenths in range(10)]
        return {
            "up": np.stack([silicon["RoundUps"].run(each, **settings)["up"] for each in fields])
        }

    def round_sums(case, keys):
        fields, outputs = {"x": values(case["inputs"]["x"])}, {"sums": keys["repeats"]}
        settings = {"esr": True, "first_worker": keys["worker"], "check": False}
        sums = silicon["Sums"].run(fields, outputs, **settings)["sums"]
        counts = np.bincount(sums.view(np.uint16) - sums.min().view(np.uint16))
        return {"min": sums.min(), "max": sums.max(), "counts": counts.astype(np.uint32)}

    runs = {"ipu.draw": draw, "ipu.round_counts": round_counts, "ipu.round_sums": round_sums}
    verify(case, runs[case["op"]])
