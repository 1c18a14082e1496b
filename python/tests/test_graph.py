import copy
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import basic_indices

import tilesim
from tilesim.testing import assert_same_bits

CUBE = np.arange(60, dtype=np.int32).reshape(3, 4, 5)


def cube():
    graph = tilesim.Graph(tiles=2)
    return graph, graph.tensor("x", values=CUBE)


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(st.data())
def test_indexing_is_numpys(data):
    graph, x = cube()
    engine, expected = tilesim.Engine(graph), CUBE
    for _ in range(2):
        index = data.draw(basic_indices(expected.shape, allow_newaxis=True))
        x, expected = x[index], np.asarray(expected[index])
    assert_same_bits(engine.read(x), expected)


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x[1:99, -99:2],
        lambda x: x[:, [3, 0, -1]],
        lambda x: x[1, np.array([2, 2]), ::-1],
        lambda x: x[[True, False, True]],
        lambda x: x[[]],
        lambda x: x[np.int64(1)],
        lambda x: x.T,
        lambda x: x.view(np.float32)[1],
        lambda x: x.transpose(1, -1, 0),
        lambda x: x.transpose((1, 0, 2)).reshape(-1, 6).flatten(),
        lambda x: x[0, 0, :1].reshape(()),
    ],
)
def test_views_are_numpys(view):
    graph, x = cube()
    assert_same_bits(tilesim.run(graph)[view(x)], view(CUBE))


def test_joined_repeated_and_long_chains_of_views():
    graph, x = cube()
    chain = x.flatten()
    for _ in range(50):
        chain = chain[1:]
    joined = tilesim.concat([x[..., 3:], x[..., :1]], axis=-1)
    result = tilesim.run(graph)
    assert_same_bits(result[chain], CUBE.ravel()[50:])
    assert_same_bits(result[joined], np.concatenate([CUBE[..., 3:], CUBE[..., :1]], -1))
    assert_same_bits(result[x[0, 0].broadcast_to((2, 5))], np.stack([CUBE[0, 0]] * 2))


@pytest.mark.parametrize(
    "index", [3, -4, (0, 0, 0, 0), (..., ...), 1.5, "x", True, [9], ([0], [0]), (0, ..., [0])]
)
def test_bad_indices(index):
    with pytest.raises(IndexError) as caught:
        cube()[1][index]
    assert isinstance(caught.value, tilesim.Error)


def test_mappings():
    graph = tilesim.Graph(tiles=4)
    blocks = graph.tensor("blocks", np.float32, (2, 4), blocks=(2, 2))
    assert blocks.regions == [(0, 0, 2), (1, 2, 4), (2, 4, 6), (3, 6, 8)]
    like = graph.tensor("like", like=blocks[::-1, 0])
    assert (like.dtype, like.shape, like.regions) == (np.float32, (2,), [(2, 0, 1), (0, 1, 2)])
    assert graph.tensor("one", "i8", 3, tile=3).regions == [(3, 0, 3)]
    assert graph.tensor("own", bool, 3, regions=[(1, 1, 3), (2, 0, 1)]).regions[0] == (2, 0, 1)
    assert graph.tensor("late", float, 3, linear={"offset": 2}).regions == [(2, 0, 3)]
    assert pickle.loads(pickle.dumps(like)).regions == like.regions


def counter(graph, name, start=0):
    return graph.tensor(name, np.int32, (), values=start)


def test_control_flow(command):
    graph = tilesim.Graph(tiles=1)
    i, evens, odds, threes, rest = (counter(graph, name) for name in "i e o t r".split())
    one, two, three, ten = (graph.constant(f"c{n}", n, np.int32) for n in (1, 2, 3, 10))
    goes_on = graph.less(i, ten)
    with graph.while_(goes_on):
        with graph.if_(graph.equal(graph.mul(graph.div(i, two), two), i)):
            graph.add(evens, i, out=evens)
        with graph.else_(), graph.repeat(2):
            graph.add(odds, i, out=odds)
        with graph.switch(i) as switch, switch.case(3):
            graph.copy(from_=three, to=threes)
        with graph.else_():
            graph.add(rest, one, out=rest)
        graph.add(i, one, out=i)
        graph.less(i, ten, out=goes_on)
    result = tilesim.run(graph, check=True)
    assert [result[name] for name in "eotr"] == [20, 50, 3, 9]
    graph.save("loop.json")
    command("run", "loop.json", "--check", "--output", "o=o.npy")
    assert np.load("o.npy") == 50


def test_streams_feed_a_loop():
    graph = tilesim.Graph(tiles=2)
    source, sink = (graph.tensor(name, np.int32, CUBE.shape, stream=True) for name in "ab")
    item = graph.tensor("item", np.int32, CUBE.shape[1:])
    with graph.repeat(3):
        graph.receive(source, item)
        graph.send(graph.add_n(item, x1=item, x2=item), sink)
    assert_same_bits(tilesim.run(graph, {source: CUBE}, check=True)[sink], 3 * CUBE)


def test_a_refusal_leaves_the_graph_as_it_was():
    graph, x = cube()
    before = pickle.dumps(graph)
    with pytest.raises(tilesim.InvalidError):
        graph.add(x, x[0, 0, :2])
    with pytest.raises(tilesim.CheckError, match="tile-memory"):
        graph.tensor("big", np.float32, 10**6)
    with pytest.raises(KeyError), graph.repeat(2):
        graph.negate(x, out=x)
        raise KeyError
    assert pickle.dumps(graph) == before
    graph.tensor("big", np.float32, 10**5)


def inside(block, then):
    with block:
        then()


@pytest.mark.parametrize(
    ("mistake", "kind", "words"),
    [
        (lambda g, x: g.add(a=x, c=x), TypeError, "unknown key `c`"),
        (lambda g, x: g.add(x), TypeError, "missing key `b`"),
        (lambda g, x: g.add(x, x, x), TypeError, "once"),
        (lambda g, x: g.add(x, a=x), TypeError, "once"),
        (lambda g, x: g.add(x, 1), TypeError, "b: .*tensor"),
        (lambda g, x: g.add(x, cube()[1]), ValueError, "another graph"),
        (lambda g, x: g.op("ad", a=x), ValueError, "`add`"),
        (lambda g, x: g.op("repeat", count=1), ValueError, "`with` block"),
        (lambda g, x: g.poprand.uniform(), ValueError, "give one that exists"),
        (lambda g, x: g.copy(x, g.constant("c", CUBE)), ValueError, "constant"),
        (lambda g, x: g.tensor("x", "f32", 1), ValueError, "twice"),
        (lambda g, x: g.tensor("x[0]", "f32", 1), ValueError, "brackets"),
        (lambda g, x: g.tensor("y", "f32"), TypeError, "shape"),
        (lambda g, x: g.tensor("y", "f32", 1, tile=0, like=x), ValueError, "only one"),
        (lambda g, x: g.tensor("y", "f32", 1, tile=2), ValueError, "tile 2"),
        (lambda g, x: x.reshape(7), ValueError, "60"),
        (lambda g, x: tilesim.concat([x, x.T]), ValueError, "concatenate"),
        (lambda g, x: np.asarray(x), TypeError, "engine.read"),
        (lambda g, x: bool(x), TypeError, "if_"),
        (lambda g, x: inside(g.repeat(-1), list), ValueError, "count"),
        (lambda g, x: inside(g.if_(x), list), ValueError, "one element"),
        (lambda g, x: inside(g.else_(), list), ValueError, "follow"),
        (lambda g, x: inside(g.compute_set(), lambda: g.print(x)), ValueError, "inside"),
        (lambda g, x: inside(g.repeat(1), lambda: tilesim.Engine(g)), ValueError, "still open"),
        (lambda g, x: tilesim.Graph(tiles=0), ValueError, "tiles"),
        (lambda g, x: tilesim.Engine(g, allow="everything"), ValueError, "allow"),
        (lambda g, x: tilesim.Engine(g, timeout=-1), ValueError, "timeout"),
        (lambda g, x: tilesim.Engine(g).read(cube()[1]), ValueError, "another graph"),
        (lambda g, x: tilesim.run(g)["y"], KeyError, "no tensor is named `y`"),
        (lambda g, x: tilesim.run(g, {"y": 1}), ValueError, "no tensor is named `y`"),
        (lambda g, x: tilesim.run("missing.json"), FileNotFoundError, "missing.json"),
        (lambda g, x: g.save("no/folder.json"), OSError, "folder.json"),
    ],
)
def test_mistakes(mistake, kind, words):
    with pytest.raises(kind, match=words) as caught:
        mistake(*cube())
    assert isinstance(caught.value, tilesim.Error)
    again = pickle.loads(pickle.dumps(caught.value))
    assert (type(again), str(again)) == (type(caught.value), str(caught.value))


def test_a_saved_or_pickled_graph_gives_the_same_bits(command, codelets, tmp_path):
    graph = tilesim.Graph("bow", tiles=3, esr=True, first_worker=2)
    small = graph.tensor("small", values=np.float16([np.nan, -0.0, 0.1, np.inf]))
    large = graph.tensor("w/1", values=np.linspace(0, 1, 5000, dtype=np.float32))
    filled = graph.tensor("filled", like=large[::-1], values=-np.inf)
    graph.poprand.set_seed((1, 2))
    rounded = graph.cast(tilesim.concat([large, filled[:5]]), dtype="f16")
    with graph.compute_set() as step:
        step.add(codelets["Scale<half>"], {"in": small, "out": rounded[:4], "by": 3}, tile=0)
    expected = tilesim.run(graph, check=True)[rounded]

    (tmp_path / "saved").mkdir()
    graph.save("saved/model.json")
    command("run", "saved/model.json", "--check", "--output", f"{rounded.name}=out.npy")
    assert_same_bits(np.load("out.npy"), expected)
    assert sorted(path.suffix for path in (tmp_path / "saved").iterdir()) == [".json", ".npy"]
    result = tilesim.run(pickle.loads(pickle.dumps(graph)), check=True)
    assert_same_bits(result[rounded], expected)
    assert_same_bits(pickle.loads(pickle.dumps(result))[rounded.name], expected)


def test_copies_and_engines_are_apart_from_their_graph():
    graph, x = cube()
    engine, other = tilesim.Engine(graph), copy.copy(graph)
    graph.negate(x, out=x)
    other.add(x, x, out=x)
    engine.run()
    for got, factor in [
        (engine.read(x), 1),
        (tilesim.run(graph)[x], -1),
        (tilesim.run(other)[x], 2),
    ]:
        assert_same_bits(got, CUBE * factor)


def test_reprs():
    graph, x = cube()
    assert repr(graph) == "<Graph of gc200: tiles=2, tensors=1, steps=0>"
    assert repr(x[1, ::2]) == "<Tensor x[1, 0:3:2, :]: i32 (2, 5)>"
    assert repr(tilesim.run(graph)) == "<Result of x>"
