"""Train an ODE on its own forecasts, together with a filter of constant gain.

Least squares over the states can explain a rare event by making the ODE so sensitive there that a
little noise steers it. The Kalman filter then goes astray at just such events. This is the
prediction-error method instead: Adam lowers the errors of forecasts from filtered states.
"""

from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from numpy.random import Generator

from evalkit._checks import Array
from evalkit.dynamics.compiler import compiled
from evalkit.dynamics.integrate import rk4
from evalkit.models.nbeddyn.dense.judging import state_space
from evalkit.models.nbeddyn.dense.smoother import Fit
from evalkit.models.nbeddyn.field import Field

FILTERED, FORECAST = 20, 16  # samples of each example: the filter reads the first, and then runs on
BATCH, LEARNING_RATE, WARMUP = 64, 3e-4, 20
GAIN_RATE = 10  # the gain starts from a guess, so it moves this much faster than the weights
NUDGE = 0.2  # of each example's first state, so that the filter learns to find the state anew
SMOOTHING = 1e-5  # the prior's share in the metric of the steps, where the states say nothing
FAR = 15  # standard deviations; the field is frozen beyond, so that no example overflows
MIN_ERROR, MAX_ERROR = 0.01, 4  # standard deviations, between which errors are told apart
MAX_SLOPE = 1.0  # of the loss by one example's state; less would mute the rare events too
ADAM = optax.chain(optax.clip_by_global_norm(1), optax.scale_by_adam(b2=0.99))


def train(fit: Fit, updates: int, rng: Generator, bar: Any) -> Fit:
    """Return the fit with trained weights, a gain, and the states that the filter finds."""
    features, root = fit.field.features(fit.states.T), fit.penalty()[0]
    metric = features @ features.T / len(fit.states) + SMOOTHING * root.T @ root
    basis = np.linalg.inv(np.linalg.cholesky(metric))  # in which all features count alike
    gain = _typical_gain(fit) if fit.gain is None else fit.gain
    leads = np.arange(1, FILTERED + FORECAST + 1)[:, None]
    origins = np.flatnonzero(np.convolve(~fit.linked[:, 0], np.ones(len(leads)), "valid") == 0)
    problem = _float32((fit.field, gain, basis, np.full(fit.substeps, fit.h / fit.substeps)))
    moves = _float32((0 * fit.field.weights, 0 * gain))
    moments = ADAM.init(moves)
    for done in range(updates if origins.size else 0):
        picks = rng.choice(origins, BATCH)
        starts = fit.states[picks] + NUDGE * rng.standard_normal((BATCH, gain.shape[1]))
        rate = LEARNING_RATE * min(done / WARMUP, 1, 2 * (1 - done / updates))
        batch = _float32((starts.T, fit.observed[picks + leads].mT))
        moves, moments = _update(moves, moments, rate, problem, batch)
        bar.update(1 / updates)
    field, gain = _moved(moves, fit.field, gain, basis)
    trained = replace(fit, field=field, gain=gain, observation_weight=1.0)
    return replace(trained, states=state_space(trained, 1, fading=True).filter(fit.observed).states)


def _typical_gain(fit: Fit) -> Array:
    """The median gain of a Kalman filter that trusts the data more than the ODE."""
    model = state_space(fit, 3, fading=True)
    covariances = model.filter(fit.observed).covariances[np.isfinite(fit.observed).any(axis=1)]
    return np.median(covariances[:, : len(model.data_noise)], axis=0) / model.data_noise[:, None]


@jax.custom_vjp
def _restrained(states: jax.Array) -> jax.Array:
    """The identity, with each example's gradient clipped, so that none rules its batch."""
    return states


_restrained.defvjp(
    lambda states: (states, None),
    lambda _, slopes: (slopes / jnp.maximum(1, jnp.linalg.norm(slopes, axis=0) / MAX_SLOPE),),
)


def _float32(arrays: Any) -> Any:
    """Noisy gradients need no more digits, and take half the time."""
    return jax.tree.map(np.float32, arrays)


def _moved(moves: tuple, field: Field, gain: Array, basis: Array) -> tuple[Field, Array]:
    return field._replace(weights=field.weights + moves[0] @ basis), gain + GAIN_RATE * moves[1]


def _loss(moves: tuple, problem: tuple, starts: Any, truth: Any) -> jax.Array:
    """The log of the mean squared error, over leads. Each of the two phases has its share."""
    field, gain = _moved(moves, *problem[:3])

    @jax.checkpoint  # computing the features again is quicker than storing them
    def rate(states: jax.Array) -> jax.Array:
        return field.weights @ field.features(states.clip(-FAR, FAR))

    def step(states: jax.Array, row: tuple) -> tuple:
        observed, filtering = row
        states = _restrained(states)
        states = jax.lax.scan(lambda u, h: (rk4(rate, u, h), None), states, problem[3])[0]
        errors = jnp.where(jnp.isnan(observed), 0, observed - states[: len(gain)])
        return states + filtering * gain.T @ errors, jnp.mean(jnp.fmin(errors**2, MAX_ERROR**2))

    squares: Any = jax.lax.scan(step, starts, (truth, np.arange(len(truth)) < FILTERED))[1]
    logs = jnp.log(squares + MIN_ERROR**2)
    return logs[:FILTERED].mean() / 2 + logs[FILTERED:].mean()


@compiled
def _update(moves: tuple, moments: Any, rate: float, problem: tuple, batch: tuple) -> tuple:
    gradient = jax.tree.map(jnp.nan_to_num, jax.grad(_loss)(moves, problem, *batch))
    steps, moments = ADAM.update(gradient, moments)
    return optax.tree.add_scale(moves, -rate, steps), moments
