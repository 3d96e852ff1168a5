"""Advance an ODE by one sample, with the classical Runge-Kutta scheme."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.lax import stop_gradient

Field = Callable[[jax.Array], jax.Array]

MAX_SUBSTEPS = 100_000  # in one sample
# The step's length times the Jacobian's largest eigenvalue. Up to this, RK4 gets the growth or
# decay of every small perturbation right to 0.1%, even of one that the trajectory does not excite.
MAX_STIFFNESS = 0.5
# The estimated relative error allowed in a step of the length that was asked for. The estimate is
# that of a third-order formula, so the true error is far smaller. A shorter step gets its share
# of this, but no less than MIN_SHARE, so that a jump in the field can be crossed.
TOLERANCE, MIN_SHARE = 1e-3, 0.01
GROWTH = 1.25  # of the step after a success. A failure halves it, so about one try in four fails.


def rk4(field: Field, state: jax.Array, h: jax.Array | float) -> jax.Array:
    """One fourth-order Runge-Kutta step of length `h`."""
    return _rk4_stages(field, state, h)[0]


def _rk4_stages(field: Field, state: jax.Array, h: jax.Array | float) -> tuple[jax.Array, ...]:
    k1 = field(state)
    k2 = field(state + h / 2 * k1)
    k3 = field(state + h / 2 * k2)
    k4 = field(state + h * k3)
    return state + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4), k1, k2, k3, k4


def advance(field: Field, state: jax.Array, dt: Any, substeps: Any, rate: jax.Array) -> jax.Array:
    """Advance by `dt` in `substeps` RK4 steps, or in more where the flow is fast.

    `rate` is the size of the field's Jacobian near `state`. RK4 is stable while h * rate stays
    below about 2.8, so a fixed step blows up far from an attractor even when the ODE does not.
    Here h * rate is at most 1. A state that would need more than MAX_SUBSTEPS has diverged, and
    becomes NaN. Nothing is clipped.
    """
    count = jnp.maximum(substeps, jnp.ceil(stop_gradient(dt * rate)))
    possible = count <= MAX_SUBSTEPS
    trips = jnp.where(possible, count, 0).astype(jnp.int32)
    state = jax.lax.fori_loop(0, trips, lambda _, u: rk4(field, u, dt / count), state)
    return jnp.where(possible, state, jnp.nan)


def advance_adaptively(field: Field, dt: float, substeps: int, state: jax.Array) -> jax.Array:
    """Advance by `dt` in `substeps` RK4 steps, or in shorter ones where accuracy needs them.

    This is for fields of which nothing is known. The result is NaN if the solution ends, which
    shows as a step too short to move the time. It is infinite if the integrator gives up.
    """

    # The time that is `left`, and the next step's `share`, are counted in steps of dt / substeps.
    def unfinished(carry: tuple) -> jax.Array:
        u, left, share, tries = carry
        return (left - share < left) & (left > 0) & (tries < MAX_SUBSTEPS) & jnp.isfinite(u).all()

    def attempt(carry: tuple) -> tuple:
        start, left, share, tries = carry
        share = jnp.minimum(share, left)
        h = share * (dt / substeps)
        stages = _rk4_stages(field, start, h)
        u, new, k1, k2, k3, k4 = stop_gradient((start, *stages))
        # Zonneveld's fifth stage turns the four of RK4 into an estimate of the error.
        k5 = field(u + h / 32 * (5 * k1 + 7 * k2 + 13 * k3 - k4))
        error = h * abs(2 / 3 * k1 - 2 * (k2 + k3 + k4) + 16 / 3 * k5)
        # A variable near zero is measured against the whole state, or against 1 if that is less.
        size = abs(u) + abs(new) + (abs(u) + abs(new) + dt * abs(k1)).max().clip(1e-300, 1)
        accurate = (error < TOLERANCE * share.clip(MIN_SHARE) * size).all()
        rate = _spectral_radius(field, u, MAX_STIFFNESS / h)
        good = accurate & (rate <= MAX_STIFFNESS / h)
        # A field that is hopelessly stiff from the outset uses up all its tries at once.
        hopeless = (tries == 0) & (dt * rate > MAX_SUBSTEPS * MAX_STIFFNESS)
        tries += jnp.where(hopeless, MAX_SUBSTEPS, 1)
        following = jnp.where(good, jnp.minimum(GROWTH * share, 1), share / 2)
        return jnp.where(good, stages[0], start), left - good * share, following, tries

    state, left, _, tries = jax.lax.while_loop(unfinished, attempt, (state, 1.0 * substeps, 1.0, 0))
    return state + jnp.where(left == 0, 0, jnp.where(tries < MAX_SUBSTEPS, jnp.nan, jnp.inf))


def _spectral_radius(field: Field, state: jax.Array, harmless: jax.Array) -> jax.Array:
    """Estimate the size of the Jacobian's largest eigenvalue by power iteration; 0 if it has none.

    Variables of very different sizes inflate the first two rounds, and a chance cancellation the
    next two, so the smaller estimate is taken. If the first is `harmless` or less, it gives 0.
    """
    jacobian = jax.linearize(field, state)[1]
    twice = jacobian(jacobian(np.random.default_rng(0).uniform(-3, 3, len(state))))
    first = jnp.abs(twice).max()

    def refined() -> jax.Array:
        second = jnp.abs(jacobian(jacobian(twice))).max() / first
        return jnp.sqrt(jnp.where(second < jnp.inf, jnp.minimum(first, second), 0))

    return jax.lax.cond(first > harmless**2, refined, lambda: jnp.zeros_like(first))
