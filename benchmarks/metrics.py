"""Time `scores` against the same four formulas in plain NumPy: python benchmarks/metrics.py"""

import timeit
import tracemalloc
from functools import partial

import numpy as np
from numpy.typing import NDArray

from evalkit.measures.errors import scores

FIELD = (64, 20, 128, 128, 2)
CASES = [(FIELD, 0, 15), (FIELD, 1000, 15), ((1000, 1), 0, 2000)]  # shape, offset, repeats


def plain(truth: NDArray[np.float32], forecast: NDArray[np.float32]) -> dict[str, float]:
    """The formulas in float32, sharing the error and its sum of squares."""
    y = truth.reshape(len(truth), -1)
    error = forecast.reshape(y.shape) - y
    squares = (error**2).sum(axis=1)
    return {
        "rmse": np.sqrt(squares.sum() / y.size),
        "mae": np.abs(error).mean(),
        "relative_l2": np.sqrt(squares / (y**2).sum(axis=1)).mean(),
        "r2": 1 - squares.sum() / ((y - y.mean(axis=0)) ** 2).sum(),
    }


def main() -> None:
    rng = np.random.default_rng(0)
    for shape, offset, repeats in CASES:
        truth = offset + rng.standard_normal(shape, dtype=np.float32)
        forecast = truth + 0.1 * rng.standard_normal(shape, dtype=np.float32)
        calls = {"NumPy": partial(plain, truth, forecast)}
        calls["evalkit"] = partial(scores, truth, forecast)
        # The two take turns, so that other load on the machine falls on both alike.
        turns = [[timeit.timeit(call, number=1) for call in calls.values()] for _ in range(repeats)]
        best = np.min(turns, axis=0)
        print(f"float32 {shape}, offset {offset}: NumPy / evalkit = {best[0] / best[1]:.2f}")
        for (name, call), seconds in zip(calls.items(), best, strict=True):
            tracemalloc.start()
            values = " ".join(f"{value:.6f}" for value in call().values())
            extra = tracemalloc.get_traced_memory()[1] / 2**20
            tracemalloc.stop()
            print(f"  {name:8}{seconds * 1e3:9.3f} ms {extra:7.1f} MiB extra   {values}")


if __name__ == "__main__":
    main()
