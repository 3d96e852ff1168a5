"""Bounded NbedDyn at its defaults on x of Lorenz-63, over ten seeds with a fresh trajectory each.

Under noise it also prints the Cramér-Rao bound of each trajectory: the expected error of the best
unbiased forecast, by someone who knows the true equations.
"""

import jax
import numpy as np
import pandas as pd

import evalkit as ek
from evalkit.dynamics.compiler import compiled

LEADS = [1, 4, 50, 100]
jacobians = compiled(lambda step, states: jax.vmap(jax.jacfwd(step))(states))


def cramer_rao(data: ek.Dataset, noise: float) -> list[float]:
    """A Kalman filter's covariance along the true trajectory, carried forward to each lead."""
    slopes, variance = jacobians(data.system.step, data.states), (noise * data.train.std()) ** 2
    spread, spreads = np.eye(3), []
    for slope in slopes[:-1]:
        spread = spread - np.outer(spread[0], spread[0]) / (spread[0, 0] + variance)
        spreads.append(spread)
        spread = slope @ (spread + spread.T) @ slope.T / 2
    ahead, bounds = np.array(spreads[len(data.train) - 1 :]), []
    for k in range(max(LEADS)):
        slope = slopes[len(data.train) - 1 + k : -1]
        ahead = slope @ ahead[: len(slope)] @ slope.mT
        bounds.append(np.sqrt(ahead[:, 0, 0].mean()))
    return [bounds[lead - 1] for lead in LEADS]


for noise in (0.0, 0.01):
    rows = {}
    for seed in range(10):
        data = ek.observe(ek.Lorenz63(), noise=noise, seed=seed)
        card = ek.evaluate(ek.NbedDyn(seed=seed), data)
        columns = [*(f"rmse_{lead}" for lead in LEADS), "lyapunov", "bounded_far", "fit_seconds"]
        rows[seed] = {name: card.summary()[name] for name in columns}
        if noise:
            rows[seed] |= {
                f"bound_{k}": b for k, b in zip(LEADS, cramer_rao(data, noise), strict=True)
            }
    table = pd.DataFrame(rows).T
    table = pd.concat([table, table.agg(["min", "median", "max"])])
    print(f"noise {noise}\n{table.to_string(float_format='{:.3g}'.format)}", flush=True)
print("Bound on the stored split:", np.round(cramer_rao(ek.benchmark(), 0.01), 4))
