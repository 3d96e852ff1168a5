"""A recurrent network that is fed its own forecasts."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np

from evalkit.models.layers import (
    Layout,
    Weights,
    dense,
    gru,
    inputs,
    new_dense,
    new_gru,
    pace,
    read,
)
from evalkit.models.neural import Neural
from evalkit.models.training import Network


def _encode(layout: Layout, weights: Weights, past: jax.Array) -> jax.Array:
    hidden = read(weights, inputs(layout, weights, past)[1:])
    return jnp.concatenate([past[: layout.span].ravel(), hidden])


def _step(layout: Layout, weights: Weights, state: jax.Array) -> jax.Array:
    recent, hidden = jnp.split(state, [layout.span * layout.variables])
    past = recent.reshape(layout.span, layout.variables)
    given = inputs(layout, weights, past)[0]
    hidden = gru(weights, hidden, given)
    change = pace(weights) * dense(weights, "change", hidden)
    change += jnp.tanh(weights["momentum"]) * (past[0] - past[1])
    return jnp.concatenate([past[0] + change, recent[: -layout.variables], hidden])


def _observe(layout: Layout, weights: Weights, state: jax.Array) -> jax.Array:
    return state[: layout.variables]


@dataclass(eq=False, kw_only=True)
class RNN(Neural):
    """A gated recurrent unit that reads delay vectors and forecasts the next change.

    The change is a read-out of the hidden units plus a learned share of the last change. The state
    is the samples that one delay vector spans, newest first, and then the hidden units.
    See `Neural` for the settings.
    """

    network = Network(_encode, _step, _observe)

    def _new_weights(self, layout: Layout, rng: np.random.Generator) -> Weights:
        change = new_dense("change", self.hidden, layout.variables, rng, 0)
        return (
            new_gru(layout.inputs, self.hidden, rng)
            | change
            | {"momentum": np.ones(layout.variables)}
        )
