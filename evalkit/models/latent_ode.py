"""The latent ODE of Chen et al. (2018), Neural Ordinary Differential Equations."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike

from evalkit._checks import Array
from evalkit.dynamics.compiler import compiled
from evalkit.dynamics.integrate import rk4
from evalkit.models.base import integer
from evalkit.models.network import TINY, Network, Weights, misfit, new_dense, new_gru
from evalkit.models.neural import Neural

CONSISTENCY = 0.25  # the weight of a latent state's drift: half that of the forecasts' errors


@jax.tree_util.register_dataclass
class Latent(Network):
    def encode(self, past: jax.Array) -> jax.Array:
        given, n = self.inputs(past), len(self.typical_change)
        level, change, free = jnp.split(self.dense("mean", self.read(given)), [n, 2 * n])
        level = past[0] + self.typical_change * level
        return jnp.concatenate([level, given[0, -n:] + change, free])

    def field(self, state: jax.Array) -> jax.Array:
        """The rate of change, per sample."""
        n, leak = len(self.typical_change), jnp.exp(self.weights["log_leak"])
        learned = self.dense("outer", jnp.tanh(self.dense("inner", state)))
        carried = jnp.pad(self.typical_change * state[n : 2 * n], (0, len(state) - n))
        return carried + self.typical_change.mean() * (learned - leak * state)

    def step(self, state: jax.Array) -> jax.Array:
        return rk4(self.field, state, 1.0)

    def observe(self, state: jax.Array) -> jax.Array:
        return super().observe(state) + self.typical_change * self.dense("decoder", state)

    def loss(self, batch: tuple, noise: jax.Array) -> jax.Array:
        """The negative evidence lower bound, and a penalty on the drift of the latent state.

        A state must arrive where the encoder would put it. Otherwise it is free to drift to where
        the field was never trained, and a forecast goes wrong soon after the horizon.
        """
        pasts, futures, later = batch
        means, aims = jax.vmap(self.encode)(pasts), jax.vmap(self.encode)(later)
        spread = jnp.exp(self.weights["log_spread"])
        divergence = ((means**2 + spread**2 - 1) / 2 - jnp.log(spread)).sum(axis=1).mean()
        states, errors = self.forecast(means + spread * noise, futures)
        drift = (jnp.mean((states - aims) ** 2, axis=0) + TINY) / (aims.var(axis=0) + TINY)
        return misfit(errors) + divergence + CONSISTENCY * futures[0].size * jnp.log(drift).mean()


_compiled_field = compiled(Latent.field)


@dataclass(eq=False, kw_only=True)
class LatentODE(Neural):
    """A recurrent encoder, a neural vector field on `latent` variables, and a linear decoder.

    The encoder gives a Gaussian posterior of the latent state from the past alone, and training
    maximises the evidence lower bound of the samples that follow. It also penalises the gap
    between where the field takes a state and where the encoder puts it, which keeps long runs on
    the attractor. Forecasts start from the posterior's mean.

    The first latents are learned corrections to the observed variables and to their rates of
    change, and by default two more are free. The field is one tanh layer and a leak, so it pulls
    far states back.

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
    latent : int, optional
        The size of the state: at least 2n for n variables. Default: 2n + 2.

    Attributes
    ----------
    learning_curve : pandas.Series
        The validation RMSE by the number of updates. The weights with the lowest are kept.

    Examples
    --------
    >>> x = np.sin(np.arange(300) / 5)
    >>> model = ek.LatentODE(hidden=4, updates=20).fit(x)
    >>> model.forecast(x, 10).shape
    (10, 1)
    """

    latent: int | None = integer(most=1000)

    network = Latent

    def _new_weights(self, variables: int, inputs: int, rng: np.random.Generator) -> Weights:
        n, latent = variables, self.latent or 2 * variables + 2
        if latent < 2 * n:
            raise ValueError(
                f"latent must be at least {2 * n}, twice the number of variables, but is {latent}."
            )
        weights = new_gru(inputs, self.hidden, rng)
        weights |= new_dense("mean", self.hidden, latent, rng, 0.3)
        weights |= new_dense("inner", latent, self.hidden, rng, 1)
        weights |= new_dense("outer", self.hidden, latent, rng, 0)
        weights |= new_dense("decoder", latent, n, rng, 0)
        return weights | {"log_leak": np.full(latent, -2.0), "log_spread": np.full(latent, -5.0)}

    def vector_field(self, state: ArrayLike) -> Array:
        """Return the rate of change of the latent variables, per unit time.

        Parameters
        ----------
        state : array-like of shape (latent,)
            A state, such as `encode(history)` gives.

        Returns
        -------
        ndarray of shape (latent,)
        """
        return _compiled_field(self._network, self.as_state(state)) / self.dt
