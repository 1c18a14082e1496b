"""Derives the seed that PopART gives a random op, and then that op's tensor.

docs/python-popart.md has the rules and their grades. No output of a chip was available, so the
"observed" tensor here is tilesim's own, made with a tile that the search is then not told.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import tilesim

WORD = 2**32
Seed = tuple[int, int]


def base_seed(session_seed: int, iteration: int, replica: int = 0, replicas: int = 1) -> Seed:
    """The main graph's seed in an iteration. The first after `setRandomSeed` is number 1."""
    high, low = divmod(session_seed, WORD)
    return (low + replica + iteration * replicas) % WORD, (high + iteration) % WORD


def op_seeds(base: Seed, position: int) -> list[Seed]:
    """The seed of the graph's random op at `position`, for each tile that may hold the base."""
    graph = tilesim.Graph()
    # A tile's draw does not depend on the others, so one run tries them all.
    regions = [(tile, tile, tile + 1) for tile in range(graph.tiles)]
    words = graph.tensor("words", np.int32, graph.tiles, regions=regions)
    seed = (base[0], (base[1] + position) % WORD)
    graph.poprand.uniform(out=words, min=-(2**31), max=2**31 - 1, seed=seed)
    return [(base[0], int(word)) for word in tilesim.run(graph)["words"].view(np.uint32)]


def random_normal(seed: Seed, shape: tuple[int, ...], tile: int | None = None) -> NDArray[Any]:
    """ONNX's RandomNormal, if its output is mapped linearly from tile 0."""
    return tilesim.random.normal(shape, seed=seed, tile=tile)


def main() -> None:
    shape = (64, 64)
    candidates = op_seeds(base_seed(session_seed=1234, iteration=1), position=0)
    observed = random_normal(candidates[17], shape)

    # The first tile's elements are enough to tell the candidates apart.
    for tile, seed in enumerate(candidates):
        first = random_normal(seed, shape, tile=0)
        if np.array_equal(first, observed.ravel()[: first.size]):
            print(f"the session's seed is on tile {tile}, and the op's seed is {seed}")
            break
    else:
        raise SystemExit("no tile fits: the position, the iteration or the mapping is another")

    following = op_seeds(base_seed(session_seed=1234, iteration=2), position=0)[tile]
    print("the next iteration starts with", random_normal(following, shape)[0, :4])


if __name__ == "__main__":
    main()
