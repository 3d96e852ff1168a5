"""The compiled loop that steps every system and every model.

A step is a `jax.tree_util.Partial`: its function decides what is compiled, and its bound arrays
are ordinary arguments. Loops run in chunks of a fixed size with a variable trip count. So new
parameters, a new start or a new number of steps all reuse the same compiled code.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial

from evalkit.checks import Array

MOST_VALUES = 500_000_000  # 4 GB of results


def compiled(function: Callable[..., Any], *, static: tuple[str, ...] = ()) -> Callable[..., Any]:
    """Compile `function` to run in float64 and return NumPy arrays. No global setting changes."""
    jitted = jax.jit(function, static_argnames=static)

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        with jax.enable_x64(True):
            return jax.tree.map(np.asarray, jitted(*args, **kwargs))

    return call


def pad(rows: np.ndarray, length: int) -> np.ndarray:
    """Repeat the last row until there are `length`, the size that was compiled."""
    return np.concatenate([rows, np.repeat(rows[-1:], length - len(rows), axis=0)])


def _each(function: Partial, states: jax.Array) -> jax.Array:
    """Map over the first axis. A batch of one skips `vmap`, whose loops are much slower."""
    return jax.vmap(function)(states) if len(states) > 1 else function(states[0])[None]


def identity(state: jax.Array) -> jax.Array:
    return state


@functools.partial(compiled, static=("length",))
def _run_chunk(
    step: Partial, readout: Partial, states: jax.Array, count: int, length: int
) -> tuple[jax.Array, jax.Array]:
    def body(index: int, carry: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        states = _each(step, carry[0])
        return states, carry[1].at[index].set(_each(readout, states))

    empty = jnp.zeros((length, *_each(readout, states).shape))
    return jax.lax.fori_loop(0, count, body, (states, empty))


def rollout(step: Partial, readout: Partial, starts: Array, steps: int) -> Array:
    """Step each of `starts` (runs, dim), and return the read-outs (runs, steps, variables)."""
    width = min(len(starts), 32)
    length = 2048 if width == 1 else 128
    result = None
    for first in range(0, len(starts), width):
        runs = min(width, len(starts) - first)
        states = pad(starts[first : first + runs], width)
        for done in range(0, steps, length):
            count = min(length, steps - done)
            states, rows = _run_chunk(step, readout, states, count, length=length)
            if result is None:
                result = _allocate(len(starts), steps, rows.shape[-1])
            result[first : first + runs, done : done + count] = rows[:count, :runs].swapaxes(0, 1)
    assert result is not None
    return result


def _allocate(runs: int, steps: int, variables: int) -> Array:
    if runs * steps * variables > MOST_VALUES:
        raise ValueError(
            f"{runs} run(s) of {steps:,} steps and {variables} variable(s) exceed the limit of "
            f"{MOST_VALUES:,} values. Ask for fewer steps, and continue from the last state."
        )
    return np.empty((runs, steps, variables))
