"""Ring NbedDyn at its defaults on Lorenz-96: the benchmark, and other rings it was not tuned to.

"hidden" is the RMSE of the hidden sites over the last 200 of 2,000 samples of history, and
"spread" is what the model itself expects it to be.
"""

import time

import numpy as np
import pandas as pd

import evalkit as ek

rows = {}


def measure(name: str, data: ek.Dataset, dim: int, seed: int = 0, score: bool = False) -> None:
    model, n = (
        ek.NbedDyn(dim, structure="ring", seed=seed).fit(data.train, dt=data.dt),
        data.train.shape[1],
    )
    states, spreads = model.estimate(data.train[-2000:], -200)
    truth = data.states[len(data.train) - 200 : len(data.train), n:]
    row = {"hidden": ek.rmse(truth, states[:, n:]), "spread": np.sqrt(np.mean(spreads[:, n:] ** 2))}
    row["fit_seconds"] = model.fit_seconds
    if score:
        began = time.perf_counter()
        summary = ek.evaluate(model, data).summary()
        row["score_seconds"] = time.perf_counter() - began
        keys = ["rmse_1", "rmse_4", "rmse_50", "rmse_100", "lyapunov", "bounded_far"]
        row |= {key: summary[key] for key in keys}
    rows[name] = row


measure("benchmark", ek.benchmark("lorenz96"), 40, score=True)
for seed in range(3):
    measure(f"1% noise, seed {seed}", ek.benchmark("lorenz96", 0.01, seed), 40, seed, score=True)
for sites, forcing, seen in [
    (20, 8, 10),
    (36, 10, 18),
    (40, 5, 20),
    (60, 8, 40),
    (40, 8, 10),
    (40, 16, 20),
]:
    data = ek.observe(ek.Lorenz96(sites, forcing), range(seen), train=3000, test=1)
    measure(f"{seen} of {sites}, forcing {forcing}", data, sites)
print(pd.DataFrame(rows).T.to_string(float_format="{:.3g}".format, na_rep=""))
