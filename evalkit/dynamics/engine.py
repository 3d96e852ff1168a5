"""The compiled loop that steps every system, model and filter.

A step is a `jax.tree_util.Partial`: its function decides what is compiled, and its bound arrays
are ordinary arguments. The loop runs in chunks of a fixed size with a variable trip count. So new
parameters, a new start or a new number of steps all reuse the same compiled code.
"""

from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial

from evalkit._checks import Array, check_size
from evalkit.dynamics.compiler import compiled_loop

BATCH, LARGE_STATE = 32, 1000  # runs stepped together, unless their states would spill the cache
BATCH_CHUNK, SINGLE_CHUNK = 128, 2048  # steps in one call, enough to hide the cost of calling


def pad(rows: np.ndarray, length: int) -> np.ndarray:
    """Repeat the last row until there are `length`, the size that was compiled."""
    return np.concatenate([rows, np.repeat(rows[-1:], length - len(rows), axis=0)])


def identity(state: jax.Array) -> jax.Array:
    return state


def in_chunks(function: Callable[[Array], Array], rows: Array, length: int) -> Array:
    """Apply a compiled function, which treats each row alone, to `length` rows at a time."""
    parts = [function(pad(rows[at : at + length], length)) for at in range(0, len(rows), length)]
    return np.concatenate(parts)[: len(rows)]


def scan(
    update: Partial, carry: Any, rows: Array, first: int, chunk: int, keep: Any = identity
) -> Any:
    """Apply `update`(carry, row) -> (carry, results) to each row in turn, `chunk` in one call.

    Return the results from row `first` on, stacked. `keep` picks those that are wanted.
    """
    wanted = (part for part in _chunks(update, carry, rows, chunk) if part[0] + chunk > first)
    parts = [_sliced(keep(out), slice(max(0, first - done), None)) for done, out in wanted]
    return jax.tree.map(lambda *values: np.concatenate(values), *parts)


def rollout(step: Partial, readout: Partial, starts: Array, steps: int) -> Array:
    """Step each of `starts` (runs, dim), and return the read-outs (runs, steps, variables)."""
    width = min(len(starts), BATCH if starts.shape[1] < LARGE_STATE else 1)
    update, result = Partial(_step_each, step, readout), np.empty(0)
    no_input, chunk = np.broadcast_to(0.0, steps), BATCH_CHUNK if width > 1 else SINGLE_CHUNK
    for first in range(0, len(starts), width):
        runs = min(width, len(starts) - first)
        for done, rows in _chunks(update, pad(starts[first:][:runs], width), no_input, chunk):
            if first == done == 0:
                what = f"{len(starts):,} run(s) of {steps:,} steps and {rows.shape[2]} variable(s)"
                check_size(len(starts) * steps * rows.shape[2], what, "Ask for fewer steps.")
                result = np.empty((len(starts), steps, rows.shape[2]))
            result[first : first + runs, done : done + len(rows)] = rows[:, :runs].swapaxes(0, 1)
    return result


def _step_each(step: Partial, readout: Partial, states: jax.Array, _: jax.Array) -> tuple:
    def one(state: jax.Array) -> tuple:
        state = step(state)
        return state, readout(state)

    if len(states) > 1:
        return jax.vmap(one)(states)
    return tuple(part[None] for part in one(states[0]))  # the loops of `vmap` are much slower


def _sliced(arrays: Any, rows: slice) -> Any:
    return jax.tree.map(lambda values: values[rows], arrays)


def _chunks(update: Partial, carry: Any, rows: Array, length: int) -> Iterator[tuple[int, Any]]:
    """Yield the number of rows done before each chunk, and its results."""
    loop = _loop_for((update, carry))
    for done in range(0, len(rows), length):
        count = min(length, len(rows) - done)
        carry, results = loop(update, carry, pad(rows[done : done + count], length), count)
        yield done, _sliced(results, slice(count))


@jax.jit
def _once(update: Partial, carry: Any, row: jax.Array) -> tuple:
    """Jitted so that one trace serves both to find the shapes and to build the loop."""
    return update(carry, row)


@compiled_loop
def _loop_for(update: Partial, carry: Any, rows: jax.Array, count: int) -> tuple:
    def body(index: int, both: tuple) -> tuple:
        carry, new = _once(update, both[0], rows[index])
        put = jax.lax.dynamic_update_index_in_dim
        return carry, jax.tree.map(lambda old, row: put(old, row, index, 0), both[1], new)

    shapes = jax.eval_shape(_once, update, carry, rows[0])[1]
    empty = jax.tree.map(lambda like: jnp.zeros((len(rows), *like.shape)), shapes)
    return jax.lax.fori_loop(0, count, body, (carry, empty))
