"""Adds a small step to an f16 total many times, rounding to nearest and stochastically.

    pip install matplotlib && python examples/f16_rounding.py rounding.png

Rounding to nearest stalls once the step is under half of the total's last place. Stochastic
rounding is right on average, and each of twenty seeds takes a path of its own.
"""

import sys

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

import tilesim

STEP = np.float16(0.01)
SAMPLES, STEPS_A_SAMPLE = 50, 200


def totals(seed: int | None) -> NDArray[np.float16]:
    """The total at each sample. With a seed, the additions round stochastically."""
    graph = tilesim.Graph(tiles=1, esr=seed is not None)
    total = graph.tensor("total", np.float16, (), values=0)
    step = graph.constant("step", STEP)
    history = graph.tensor("history", np.float16, SAMPLES)
    if seed is not None:
        graph.poprand.set_seed(seed)
    for sample in history:
        with graph.repeat(STEPS_A_SAMPLE):
            graph.add(total, step, out=total)
        graph.copy(total, sample)
    values: NDArray[np.float16] = tilesim.run(graph)["history"]
    return values


def main(picture: str = "rounding.png") -> None:
    steps = STEPS_A_SAMPLE * np.arange(1, SAMPLES + 1)
    exact, nearest = steps * float(STEP), totals(None)
    stochastic = np.array([totals(seed) for seed in range(20)], np.float64)
    print(f"exact:      {exact[-1]:.2f}")
    print(f"nearest:    {nearest[-1]:.2f}")
    print(f"stochastic: {stochastic[:, -1].mean():.2f} ± {stochastic[:, -1].std(ddof=1):.2f}")

    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    paths = axes.plot(steps, stochastic.T, color="tab:blue", linewidth=0.7, alpha=0.5)
    paths[0].set_label("stochastic, 20 seeds")
    axes.plot(steps, nearest, color="tab:red", label="to nearest")
    axes.plot(steps, exact, "k--", linewidth=1, label="exact")
    axes.set(xlabel="additions of 0.01", ylabel="f16 total")
    axes.legend()
    figure.savefig(picture)


if __name__ == "__main__":
    main(*sys.argv[1:])
