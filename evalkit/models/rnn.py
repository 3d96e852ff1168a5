"""A recurrent network that is fed its own forecasts."""

import jax
import jax.numpy as jnp
import numpy as np

from evalkit.models.network import Network, Weights, new_dense, new_gru
from evalkit.models.neural import Neural


@jax.tree_util.register_dataclass
class Recurrent(Network):
    def encode(self, past: jax.Array) -> jax.Array:
        return jnp.concatenate([past[: self.span].ravel(), self.read(self.inputs(past)[1:])])

    def step(self, state: jax.Array) -> jax.Array:
        recent, hidden = jnp.split(state, [self.span * len(self.typical_change)])
        past = recent.reshape(self.span, -1)
        hidden = self.gru(hidden, self.inputs(past)[0])
        change = self.typical_change * self.dense("change", hidden)
        change += jnp.tanh(self.weights["momentum"]) * (past[0] - past[1])
        return jnp.concatenate([past[0] + change, past[:-1].ravel(), hidden])


class RNN(Neural):
    """A gated recurrent unit that reads delay vectors and forecasts the next change.

    The change is a read-out of the hidden units plus a learned share of the last change. The state
    is the samples that one delay vector spans, newest first, and then the hidden units.

    Parameters
    ----------
    dimension, delay : int, optional
        The number of samples in a delay vector, and their spacing. Default: from
        `choose_dimension` and `choose_delay`.
    hidden : int, default 32
        The number of hidden units.
    context : int, default 8
        The number of consecutive delay vectors from which the state is read.
    horizon : int, optional
        The length of the training forecasts. Default: 1.5 autocorrelation half-lives, from 8 to
        40 samples.
    updates : int, default 2500
        The number of AdamW steps.
    learning_rate : float, default 0.01
        Their size.
    decay : float, optional
        The weight decay. Default: 0.1 for each variable after the first, up to 2, since a network
        soon learns a wide series by heart.
    seed : int, default 0
        Draws the first weights and the batches.
    progress : bool, default True
        Show a progress bar.

    Attributes
    ----------
    learning_curve : pandas.Series
        The validation RMSE by the number of updates. The weights with the lowest are kept.

    Examples
    --------
    >>> x = np.sin(np.arange(300) / 5)
    >>> model = ek.RNN(hidden=4, updates=20).fit(x)
    >>> model.forecast(x, 10).shape
    (10, 1)
    """

    network = Recurrent

    def _new_weights(self, variables: int, inputs: int, rng: np.random.Generator) -> Weights:
        change = new_dense("change", self.hidden, variables, rng, 0)
        return change | new_gru(inputs, self.hidden, rng) | {"momentum": np.ones(variables)}
