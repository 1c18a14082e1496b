import os
import shutil
import signal
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
from distributed import Client, Event, wait

import tilesim
import tilesim.dask
from tilesim.testing import assert_same_bits

CHIP = 72_351_744


@pytest.fixture(scope="module")
def client():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with Client(n_workers=2, **settings) as client:
        yield client


@pytest.mark.filterwarnings("ignore:.*library-fault")
@pytest.mark.parametrize("name", tilesim.dask.__all__)
@pytest.mark.parametrize("shape", [5001, (7, 5, 143), (2, 3001)])
def test_chunks_join_to_the_whole(name, shape):
    keys = {"seed": 3, "tiles": 11} | ({"buffer_size": 99} if name == "buffer" else {})
    lazy = getattr(tilesim.dask, name)(shape, chunk_bytes=8000, **keys)
    assert lazy.npartitions > 2 and np.prod(lazy.chunksize) <= 2000
    assert_same_bits(
        lazy.compute(scheduler="threads"), getattr(tilesim.random, name)(shape, **keys)
    )


@pytest.mark.parametrize("shape", [(), 0, (3, 0), 5])
def test_small_shapes(shape):
    lazy = tilesim.dask.uniform(shape, seed=1)
    assert_same_bits(lazy.compute(scheduler="sync"), tilesim.random.uniform(shape, seed=1))


def test_dropout_of_a_lazy_array():
    x = da.arange(6000, chunks=700).reshape(60, 100)
    lazy = tilesim.dask.dropout(input=x, seed=1, tiles=7, chunk_bytes=9000)
    expected = tilesim.random.dropout(input=x.compute(scheduler="sync"), seed=1, tiles=7)
    assert_same_bits(lazy.compute(scheduler="sync"), expected)


def test_arrays_are_named_by_their_arguments_which_are_checked_at_once():
    assert len({tilesim.dask.normal(seed=seed).name for seed in (1, 1, 2)}) == 2
    with pytest.raises(ValueError, match="std_dev"):
        tilesim.dask.normal(std_dev=-1)
    with pytest.raises(ValueError, match="chunk_bytes"):
        tilesim.dask.normal(chunk_bytes=10**9)


def test_a_pods_chunk_has_the_commands_bits(client, command):
    pod = tilesim.dask.normal((256 * CHIP,), ipus=256, seed=(1, 2))
    tile = CHIP // 1472
    assert all(size % tile == 0 and 4 * size <= 256e6 for size in pod.chunks[0])
    flags = f"--size {256 * CHIP} --ipus 256 --seed 1,2 --tile 300000 --format hex"
    words = [int(word, 16) for word in command("dump", "normal", *flags.split()).stdout.split()]
    got = client.compute(pod[300_000 * tile :][:tile]).result()
    assert_same_bits(got.view(np.uint32), words)


def test_a_sweep_needs_no_source_files_and_brings_errors_back(client):
    shutil.copytree(Path(__file__).parent, "sources", ignore=shutil.ignore_patterns("*.py*"))
    codelets = tilesim.Codelets("sources/vertices.cpp", include="sources/include", define={"N": 2})
    graph = tilesim.Graph(tiles=1)
    seed, out = graph.tensor("seed", np.uint32, 2), graph.tensor("out", np.float32, 6)
    graph.poprand.set_seed(seed)
    with graph.compute_set() as step:
        step.add(codelets["Draw"], {"out": out}, tile=0)
    source = Path("sources/vertices.cpp").absolute()
    shutil.rmtree("sources")

    def run_with_seed(number):
        return tilesim.run(graph, {seed: [number, 0]}, check=True)[out]

    assert client.submit(lambda: codelets["Settings"].run()).result()["product"] == 14
    results = client.gather(client.map(run_with_seed, range(8)))
    for number, got in enumerate(results):
        assert_same_bits(got, codelets["Draw"].run(outputs={"out": 6}, seed=number)["out"])
    with pytest.raises(tilesim.CheckError) as caught:
        client.submit(lambda: codelets["Racy"].run()).result()
    assert (caught.value.findings[0].code, caught.value.findings[0].file) == ("race", str(source))


def test_a_worker_is_killed_part_way(client):
    keys = {"shape": 4_000_000, "seed": (1, 2)}
    lazy = tilesim.dask.uniform(**keys, chunk_bytes=1 << 20)
    blocks = lazy.to_delayed()
    gate = Event("gate", client)

    def after_gate(block):
        gate.wait()
        return block

    # The first chunks are in the workers' memory, and the others are still to come.
    early = client.compute(list(blocks[:6]))
    wait(early)
    late = [client.submit(after_gate, future) for future in client.compute(list(blocks[6:]))]
    holder = client.who_has(early[:1])[early[0].key][0]
    victim = client.run(os.getpid, workers=[holder])[holder]
    os.kill(victim, signal.SIGKILL)
    gate.set()
    assert_same_bits(np.concatenate(client.gather(early + late)), tilesim.random.uniform(**keys))
    assert holder not in client.who_has(early[:1])[early[0].key]
