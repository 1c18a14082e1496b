import array
import tracemalloc

import ml_dtypes
import numpy as np
import pytest

import tilesim
from tilesim.testing import assert_same_bits

X = np.arange(12, dtype=np.float32).reshape(3, 4)


def engine_with(dtype, shape):
    graph = tilesim.Graph("c600", tiles=2)
    graph.tensor("x", dtype, shape)
    return tilesim.Engine(graph)


def written(values, dtype=np.float32, shape=X.shape):
    engine = engine_with(dtype, shape)
    engine.write("x", values)
    return engine.read("x")


class OnlyDlpack:
    def __dlpack__(self, **keywords):
        return X.__dlpack__(**keywords)

    def __dlpack_device__(self):
        return X.__dlpack_device__()


class OnlyArray:
    def __array__(self, dtype=None, copy=None):
        return X


@pytest.mark.parametrize(
    "values",
    [
        np.asfortranarray(X),
        X[::-1, ::-1].copy()[::-1, ::-1],
        np.repeat(X, 2, axis=1)[:, ::2],
        np.frombuffer(X.tobytes(), np.float32),
        X.astype(">f8"),
        X.astype(np.int64),
        X.astype(ml_dtypes.bfloat16),
        X.astype(ml_dtypes.float8_e4m3fnuz),
        X.reshape(1, 3, 4),
        np.ma.array(X),
        X.tolist(),
        list(X),
        range(12),
        array.array("i", range(12)),
        OnlyDlpack(),
        OnlyArray(),
    ],
)
def test_any_array_is_input(values):
    assert_same_bits(written(values), X)


@pytest.mark.parametrize("dtype", "? i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8".split())
def test_bits_survive(dtype):
    dtype = np.dtype(dtype)
    bits = np.random.default_rng(1).integers(0, 2 if dtype.kind == "b" else 256, 4096, np.uint8)
    got = written(bits.view(dtype), dtype, 4096 // dtype.itemsize)
    assert (got.dtype, got.tobytes()) == (dtype, bits.tobytes())


def test_conversions_are_those_of_tensor_files():
    assert_same_bits(written(0.1), np.full(X.shape, 0.1, np.float32))
    assert written([2**64 - 1, 1], "u64", 2).tolist() == [2**64 - 1, 1]
    assert np.isnan(written([float("nan")], "f16", 1)).all()
    assert written([], "f16", (0, 3)).shape == (0, 3)
    with pytest.warns(tilesim.FindingWarning, match="rounded 1 of 1 values to f16"):
        # Through float32, this would round twice, to 1.
        assert written(np.array([1 + 2**-11 + 2**-40]), "f16", 1).view(np.uint16) == 0x3C01


@pytest.mark.parametrize(
    ("values", "dtype", "words"),
    [
        (X.T, "f32", "transpose"),
        (X[0], "f32", "4 values"),
        (X + 0.5, "i32", "does not fit i32"),
        (X - 1, "u8", "does not fit u8"),
        (X * 1e6, "f16", "beyond the range"),
        (X.astype(complex), "f32", "complex64|complex128"),
        (np.ma.masked_equal(X, 3), "f32", "masked"),
        ([[1, 2], [3]], "f32", "x: "),
        ([None] * 12, "f32", "x: "),
        ("text", "f32", "str"),
        (None, "f32", "NoneType"),
    ],
)
def test_what_would_lose_something_is_refused(values, dtype, words):
    with pytest.raises(tilesim.InvalidError, match=words):
        written(values, dtype)


@pytest.mark.parametrize(
    ("name", "own"), [("f143", ml_dtypes.float8_e4m3fnuz), ("f152", ml_dtypes.float8_e5m2fnuz)]
)
def test_fp8_means_what_ml_dtypes_says(name, own):
    every = np.arange(256, dtype=np.uint8).view(own)
    graph = tilesim.Graph("c600", tiles=1)
    x = graph.tensor("x", own, values=every)
    wide = graph.cast(x, dtype=np.float32)
    scaled = graph.tensor("scaled", f"{name}:-2", values=every.astype(np.float32) / 4)
    result = tilesim.run(graph)
    assert (x.dtype, result[x].dtype, result[x].tobytes()) == (own, own, every.tobytes())
    assert_same_bits(result[wide], every.astype(np.float32))
    assert_same_bits(result[scaled], every.astype(np.float32) / 4)


def test_arrays_and_tensors_share_nothing():
    x, engine = X.copy(), engine_with(np.float32, X.shape)
    engine.write("x", x)
    x[...] = 0
    engine.read("x")[...] = 0
    assert_same_bits(engine.read("x"), X)


def test_reading_makes_only_the_result():
    engine = engine_with(np.float32, (500, 500))
    out = np.ones((500, 500), np.float32)
    tracemalloc.start()
    assert engine.read("x.T", out=out) is out and not out.any()
    _, with_out = tracemalloc.get_traced_memory()
    engine.read("x")
    _, without = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert with_out < 0.1 * out.nbytes and without < 1.1 * out.nbytes


def test_a_difference_reads_as_the_commands(command):
    got = np.arange(300, dtype=np.float32)
    expected = got.copy()
    expected[200] = np.nextafter(expected[200], 999)
    for name, values in [("got", got), ("expected", expected)]:
        np.save(name, values)
    with pytest.raises(AssertionError) as caught:
        assert_same_bits(got, expected)
    text = command("diff", "got.npy", "expected.npy", status=1).stdout
    assert str(caught.value).split() == text.replace(".npy", "").split()
    assert_same_bits(got, expected, ulp=1)
    assert_same_bits(got, expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("got", "expected"),
    [(X, X.astype(np.float64)), (X, X.ravel()), (X, 0), (np.float32(0), np.float32(-0.0))],
)
def test_types_shapes_and_zeros_must_agree(got, expected):
    with pytest.raises(AssertionError):
        assert_same_bits(got, expected)


def test_a_bool_is_true_whatever_its_byte():
    graph = tilesim.Graph(tiles=1)
    x = graph.tensor("x", np.int32, values=np.uint8([0, 2, 255]).view(bool))
    assert tilesim.run(graph)[x].tolist() == [0, 1, 1]


def test_one_number_is_all_of_a_generators_input():
    assert tilesim.random.dropout(4, input=2, keep=1).tolist() == [2] * 4


def test_a_type_that_tilesim_lacks_is_not_compared_as_another():
    with pytest.raises(TypeError, match="no type bfloat16"):
        assert_same_bits(np.ones(2, ml_dtypes.bfloat16), np.ones(2, np.float32))
