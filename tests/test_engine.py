"""The compiled loop gives the same answers whatever a step is made of, and however it is cut."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from jax.tree_util import Partial

import evalkit as ek
from evalkit.dynamics.engine import identity, in_chunks, rollout, scan

MATRIX = np.random.default_rng(0).standard_normal((40, 40)) / 10
FIELDS = {  # some can be part of one kernel, and the others need a library
    "constant": lambda u: np.ones(40),
    "matrix": lambda u: MATRIX @ jnp.tanh(u),
    "special": lambda u: jax.scipy.special.erf(u) * jnp.exp(-(u**2)) + jnp.arctan2(u, 2.0),
    "shifts": lambda u: jnp.roll(u, 3) - jnp.cumsum(u) / 40 + u[np.arange(40) * 7 % 40],
    "branch": lambda u: jax.lax.cond(u.sum() > -1e3, jnp.sin, jnp.cos, u),
    "complex": lambda u: jnp.exp(1j * u).real,
    "table": lambda u: jnp.interp(u, np.array([-9.0, 9.0]), np.array([1.0, -1.0])),
    "scatter": lambda u: jnp.sin(u).at[np.array([3, 1])].add(1.0),
    "sort": lambda u: jnp.sort(u)[-1] / 9 - u,
    "fourier": lambda u: jnp.fft.irfft(1j * jnp.fft.rfft(u)),
    "convolution": lambda u: jnp.convolve(u, np.array([0.5, -1, 0.5]), "same"),
    "solve": lambda u: jnp.linalg.solve(np.eye(40) + MATRIX * jnp.cos(u[0]), -u),
}


@pytest.mark.parametrize("field", FIELDS.values(), ids=FIELDS)
def test_any_field_agrees_with_the_adaptive_solver(field):
    start = np.linspace(-1, 1, 40)
    system = ek.System(field, start, dt=0.01)
    np.testing.assert_allclose(system.simulate(start, 3), system.solve(start, 3), atol=1e-9)


def halve(unused, empty, state):
    return state / 2


@pytest.mark.parametrize("shape", [(1, 2), (33, 2), (2, 1500), (2, 5000)])
def test_rollouts_of_any_shape_and_with_idle_parameters(shape):
    starts = np.random.default_rng(0).standard_normal(shape)
    runs = rollout(Partial(halve, np.ones(3), np.ones(0)), Partial(identity), starts, 130)
    np.testing.assert_array_equal(runs, starts[:, None] / 2.0 ** np.arange(1, 131)[:, None])


def add(total, row):
    return total + row, {"total": total + row}


@given(st.integers(1, 40), st.floats(0, 0.99))
def test_chunks_leave_no_seam(length, share):
    rows, first = np.arange(2.0 * length).reshape(length, 2), int(share * length)
    totals = scan(Partial(add), np.zeros(2), rows, first, chunk=8)["total"]
    np.testing.assert_array_equal(totals, rows.cumsum(axis=0)[first:])
    np.testing.assert_array_equal(in_chunks(np.square, rows, 8), rows**2)
