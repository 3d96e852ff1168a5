"""A network's weights with its pure functions, and the layers from which those are built."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.random import Generator

from evalkit.series.embedding import delay_vectors

Weights = dict[str, Any]
TINY = 1e-12  # a squared error that float32 cannot tell from zero


@dataclass(frozen=True)
class Network(ABC):
    """A network that reads delay vectors. Each subclass is registered as a JAX tree of weights."""

    weights: Weights
    dimension: int = field(metadata={"static": True})
    delay: int = field(metadata={"static": True})

    @abstractmethod
    def encode(self, past: jax.Array) -> jax.Array:
        """The state at the end of `past` (time, variables), which is stored newest first."""

    @abstractmethod
    def step(self, state: jax.Array) -> jax.Array:
        """The state one sample later."""

    def observe(self, state: jax.Array) -> jax.Array:
        return state[: len(self.typical_change)]

    def loss(self, batch: tuple, noise: jax.Array) -> jax.Array:
        """What training lowers, given pasts, the futures that follow, and the pasts after those."""
        return misfit(self.forecast(jax.vmap(self.encode)(batch[0]), batch[1])[1])

    def forecast(self, starts: jax.Array, futures: jax.Array) -> tuple[jax.Array, jax.Array]:
        """The last states, and the errors (leads, starts, variables), which are 0 in a gap."""

        def lead(states: jax.Array, truth: jax.Array) -> tuple[jax.Array, jax.Array]:
            states = jax.vmap(self.step)(states)
            return states, jnp.where(jnp.isnan(truth), 0, jax.vmap(self.observe)(states) - truth)

        return jax.lax.scan(lead, starts, futures.swapaxes(0, 1))

    @property
    def span(self) -> int:
        """The samples behind one input."""
        return max(2, (self.dimension - 1) * self.delay + 1)

    @property
    def typical_change(self) -> jax.Array:
        """The typical change of each variable in one sample. It is measured, and never trained."""
        return jax.lax.stop_gradient(self.weights["typical_change"])

    def inputs(self, past: Any) -> jax.Array:
        """Each delay vector of `past` (newest first), and its last change over the typical one."""
        count = len(past) - self.span + 1
        vectors = delay_vectors(past, np.arange(count), self.dimension, -self.delay)
        return jnp.hstack([vectors, (past[:count] - past[1 : count + 1]) / self.typical_change])

    def dense(self, name: str, inputs: jax.Array) -> jax.Array:
        return inputs @ self.weights[name] + self.weights[f"{name}_bias"]

    def gru(self, hidden: jax.Array, given: jax.Array) -> jax.Array:
        """One step of a gated recurrent unit (Cho et al., 2014), reset after the product."""
        drive = jnp.split(self.dense("drive", given), 3)
        loop = jnp.split(self.dense("loop", hidden), 3)
        reset, keep = jax.nn.sigmoid(drive[0] + loop[0]), jax.nn.sigmoid(drive[1] + loop[1])
        return keep * hidden + (1 - keep) * jnp.tanh(drive[2] + reset * loop[2])

    def read(self, sequence: jax.Array) -> jax.Array:
        """The hidden state of the GRU after it has read `sequence`, which is newest first."""
        blank = jnp.zeros(len(self.weights["loop"]), sequence.dtype)
        return jax.lax.scan(lambda h, x: (self.gru(h, x), None), blank, sequence, reverse=True)[0]


def misfit(errors: jax.Array) -> jax.Array:
    """The negative log-likelihood of one forecast's errors, averaged over a batch.

    They are Gaussian, with the variance that is best for each lead and variable. So a short lead
    counts as much as a long one, although its errors are far smaller.
    """
    return jnp.log(jnp.mean(errors**2, axis=1) + TINY).sum() / 2


def new_gru(inputs: int, hidden: int, rng: Generator) -> Weights:
    drive = new_dense("drive", inputs, 3 * hidden, rng, 1)
    return drive | new_dense("loop", hidden, 3 * hidden, rng, 1)


def new_dense(name: str, inputs: int, outputs: int, rng: Generator, gain: float) -> Weights:
    matrix = gain * rng.standard_normal((inputs, outputs)) / np.sqrt(inputs)
    return {name: matrix, f"{name}_bias": np.zeros(outputs)}
