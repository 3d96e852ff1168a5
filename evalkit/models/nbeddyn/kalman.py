"""An extended Kalman filter: the ODE's state at each sample, from the past alone."""

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial

from evalkit.checks import Array
from evalkit.dynamics.engine import compiled, pad

CHUNK = 1024
SURPRISE = 36.0  # a squared innovation this many variances large means that the filter is lost


def run_filter(
    step: Partial, rough: Partial, series: Array, ode_noise: Array, data_noise: Array
) -> tuple[Array, ...]:
    """Return the states and their standard deviations, and the innovations and their variances.

    States are standardised, so the filter begins at zero with unit variance. `ode_noise` is a
    covariance (dim, dim) and `data_noise` holds variances (n,). Gaps are stepped over.
    `rough` is a cheaper version of `step`, good enough for the Jacobian.
    """
    dim = len(ode_noise)
    belief, parts = (np.zeros(dim), np.eye(dim)), []
    for first in range(0, len(series), CHUNK):
        rows = series[first : first + CHUNK]
        belief, part = _filter_chunk(step, rough, belief, pad(rows, CHUNK), ode_noise, data_noise)
        parts.append(part)
    return tuple(np.concatenate(p)[: len(series)] for p in zip(*parts, strict=True))


@compiled
def _filter_chunk(
    step: Partial,
    rough: Partial,
    belief: tuple,
    rows: jax.Array,
    ode_noise: jax.Array,
    data_noise: jax.Array,
) -> tuple:
    """The filter in JAX, from a `belief` (state, covariance). A gap's innovation is zero."""
    dim, n = len(ode_noise), len(data_noise)
    eye = jnp.eye(dim)

    def assimilate(belief: tuple, row: jax.Array) -> tuple:
        (state, spread), known, row = belief, ~jnp.isnan(row), jnp.nan_to_num(row)
        innovation, variance = known * (row - state[:n]), jnp.diag(spread)[:n] + data_noise
        lost = jnp.max(innovation**2 / variance) > SURPRISE
        spread += jnp.where(lost, jnp.minimum(jnp.sum(innovation**2), 1.0), 0) * eye
        for j in range(n):
            gain = known[j] * spread[j] / (spread[j, j] + data_noise[j])
            state += gain * (row[j] - state[j])
            spread -= gain[:, None] * spread[j]

        slope, ahead = jax.jacfwd(rough)(state), step(state)
        size, unsure = jnp.trace(spread), jnp.sqrt(jnp.abs(jnp.diag(spread)))
        # Linearising errs by about size², which keeps an unsure filter from growing sure too soon.
        spread = slope @ spread @ slope.T + ode_noise + 1e-3 * jnp.minimum(size, 1) ** 2 * eye
        spread = (spread + spread.T) / 2 * jnp.minimum(1, 10 * dim / jnp.trace(spread))
        sane = (jnp.abs(ahead).max() < 30 * (1 + jnp.abs(row).sum())) & jnp.isfinite(spread).all()
        belief = jnp.where(sane, ahead, 0), jnp.where(sane, spread, eye)  # or begin again
        return belief, (state, unsure, innovation, variance)

    return jax.lax.scan(assimilate, belief, rows)
