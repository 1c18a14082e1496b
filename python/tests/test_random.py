import tracemalloc

import numpy as np
import pytest

import tilesim
from tilesim import random
from tilesim.testing import assert_same_bits


@pytest.mark.parametrize("name", random.__all__)
def test_each_generator_has_the_commands_bits(name, command):
    command("dump", name, "--shape", "30,70", "--seed", 5, "--tiles", 7, "-o", "x.npy")
    assert_same_bits(getattr(random, name)((30, 70), seed=5, tiles=7), np.load("x.npy"))


def test_flags_are_keywords(command):
    flags = "--std-dev 0.5 --dtype f16 --seed 1,2 --modifier 3 --warmup 10 --target gc2 --ipus 2"
    command("dump", "normal", "--size", 200_000, *flags.split(), "-o", "x.npy")
    seeding = {"seed": np.array([1, 2], np.uint32), "modifier": 3, "warmup": 10}
    got = random.normal(size=200_000, std_dev=0.5, dtype="f16", target="gc2", ipus=2, **seeding)
    assert_same_bits(got, np.load("x.npy"))
    assert_same_bits(random.table(9, seed=1, maxval=3), random.table(9, seed=1, high=3))
    assert random.uniform().shape == (128,)


def unaligned(shape):
    return np.zeros(4 * np.prod(shape) + 1, np.uint8)[1:].view(np.float32).reshape(shape)


@pytest.mark.parametrize(
    "make",
    [
        lambda shape: np.zeros(shape, np.float32),
        lambda shape: np.zeros(shape, np.float32, order="F"),
        lambda shape: np.zeros(shape, ">f4"),
        lambda shape: np.zeros((2 * shape[0], shape[1]), np.float32)[::-2],
        lambda shape: np.zeros(np.prod(shape) + 1, np.float32)[1:].reshape(shape),
        lambda shape: np.memmap("out.bin", np.float32, "w+", shape=shape),
        unaligned,
    ],
)
def test_any_array_can_be_filled(make):
    out = make((33, 51))
    assert random.normal(out=out, seed=3) is out
    assert_same_bits(out, random.normal((33, 51), seed=3))


def test_a_batch_after_the_first_lands_in_its_place():
    # Each tile costs 4 KiB of a batch of 256 MiB.
    keys = {"shape": 32 * 66_000, "dtype": "i32", "high": 999, "tiles": 66_000, "seed32": 5}
    assert_same_bits(random.hash(**keys)[-64:], random.hash(**keys, tile=range(65_998, 66_000)))


def test_out_is_filled_where_it_is():
    out = np.empty(4_000_000, np.float32)
    tracemalloc.start()
    random.uniform(out=out, seed=1)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < out.nbytes / 100 and 0.499 < out.mean() < 0.501


def test_some_tiles_are_those_of_the_whole():
    x = np.arange(1000, dtype=np.float32)
    whole = random.dropout(input=x, tiles=4, seed=1)
    assert_same_bits(random.dropout(input=x, tiles=4, seed=1, tile=range(1, 3)), whole[250:750])
    assert random.uniform(64, tile=1000).size == 0


def test_dropout_reads_its_input_and_can_work_in_place():
    x = np.arange(1.0, 601.0).reshape(20, 30).T
    mask = random.dropout(x.shape, seed=2)
    assert set(mask.ravel()) == {0, 2}
    assert_same_bits(random.dropout(input=x, seed=2), (mask * x).astype(np.float32))
    assert_same_bits(random.dropout(input=x.tolist(), seed=2), (mask * x).astype(np.float32))
    own = np.array(x, np.float32, order="C")
    assert_same_bits(random.dropout(input=own, out=own, seed=2), (mask * x).astype(np.float32))
    with pytest.raises(TypeError, match="`input=`"):
        random.dropout(x)
    assert random.dropout(input=x.astype(np.float16), seed=2).dtype == np.float16


@pytest.mark.parametrize("keys", [{"threads": 1}, {"threads": 3}, {"backend": "reference"}])
def test_the_back_end_changes_nothing(keys):
    assert_same_bits(random.normal(99_999, seed=1, **keys), random.normal(99_999, seed=1))


def test_warnings_point_at_the_caller():
    with pytest.warns(tilesim.FindingWarning, match=r"warning\[seed-ignored\]") as caught:
        random.uniform(seed=1, profile="model")
    assert (caught[0].filename, caught[0].message.finding.code) == (__file__, "seed-ignored")


@pytest.mark.parametrize(
    ("keys", "kind", "words"),
    [
        ({"min": 2, "max": 1}, ValueError, "min"),
        ({"max": float("inf")}, ValueError, "max"),
        ({"mean": 1}, TypeError, "belongs to normal"),
        ({"seed": (1, 2, 3)}, ValueError, r"seed: a seed is \[A, B\]"),
        ({"seed": object()}, TypeError, "object"),
        ({"shape": -1}, ValueError, "negative"),
        ({"shape": 2.5}, TypeError, "whole numbers"),
        ({"shape": 3, "size": 3}, TypeError, "one of them"),
        ({"shape": (2**40, 2**40)}, ValueError, "elements"),
        ({"shape": 10**9}, tilesim.CheckError, "tile-memory"),
        ({"dtype": complex}, TypeError, "complex128"),
        ({"dtype": np.float64}, ValueError, "f64"),
        ({"tiles": -1}, ValueError, "tiles"),
        ({"target": "mk9"}, ValueError, "gc200"),
        ({"threads": 0}, ValueError, "threads"),
        ({"backend": "cuda"}, ValueError, "opencl"),
        ({"tile": 1472}, ValueError, "1472"),
        ({"input": [1]}, TypeError, "reads no input"),
        ({"out": [0.0]}, TypeError, "NumPy array"),
        ({"out": np.broadcast_to(np.float32(0), 3)}, ValueError, "read-only"),
        ({"shape": 4, "out": np.zeros(3, np.float32)}, ValueError, r"\(4,\)"),
    ],
)
def test_refusals(keys, kind, words):
    with pytest.raises(kind, match=words) as caught:
        random.uniform(**keys)
    assert isinstance(caught.value, tilesim.Error)
