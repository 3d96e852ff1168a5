"""Weak-constraint least squares: fit an ODE and its state at every sample together.

The residuals are one step of the ODE against the next state, and `observation_weight` times the
observed entries against the data. A missing observation has no residual. Levenberg-Marquardt
minimises their squares, plus a prior on the weights. Each state meets only its neighbours in time,
so the cost of an iteration is linear in the length of the series.
"""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy.linalg import block_diag, cho_factor, cho_solve, cho_solve_banded, cholesky_banded

from evalkit._checks import Array
from evalkit.dynamics.compiler import compiled
from evalkit.dynamics.engine import pad
from evalkit.models.nbeddyn import trapping
from evalkit.models.nbeddyn.field import Field, farthest_points, linearize, step_all
from evalkit.series.neighbours import subsample
from evalkit.series.statistics import gap_lengths

LONGEST_STEP = 1.0  # of RK4: about a twelfth of a period
DERIVATIVE_STEP = 0.125  # of RK4 for the derivatives; with rougher ones an exact fit stalls
LONGEST_GAP = 6.0  # that the ODE bridges; across a longer one, chaos leaves no clue to the states
REACH = 0.03  # how far the first state of a stretch may move at the cost of one typical residual
PASSES, WORTHWHILE = 3, 0.97  # a step is solved so often, while it leaves at most this of the cost
CHUNK = 256  # samples in one call of the compiled loop
PROBES = 200  # states at which the prior looks at the field, spread evenly over the attractor
NUDGES = np.geomspace(0.05, 1.5, 10)  # the distances at which it looks, in standard deviations
QUADRATIC_RIDGE = 30  # beside basis functions, whose forecasts stray less, products cost this more
# Of a step, relative to the mean curvature. Damping up to the second hardly holds a step back.
MIN_DAMPING, SLIGHT_DAMPING, MAX_DAMPING = 1e-14, 1e-7, 10.0


class Prior(NamedTuple):
    """The strengths of two penalties on the weights, relative to the variance of the ODE's error.

    `ridge` keeps the field smooth. `contraction` asks that a nudged state drift back at unit rate:
    the states lie on a thin set, and the data say nothing of the field off it, where forecasts
    would run away.
    """

    ridge: float
    contraction: float


@dataclass(frozen=True, eq=False)
class Fit:
    """An ODE with its states, and the least-squares problem that they are part of."""

    observed: Array  # (time, n)
    h: float  # time between samples
    substeps: int
    field: Field
    states: Array  # (time, dim)
    prior: Prior
    observation_weight: float = 1.0  # the ODE's error in one step over the data's noise
    parameters: Array | None = None  # of the trapping family, if the weights are held to it
    damping: float = 1e-4
    history: tuple[float, ...] = ()  # the misfit after each iteration
    gain: Array | None = None  # (n, dim), if the ODE was trained for a filter of constant gain

    @cached_property
    def linked(self) -> Array:
        """(time, 1): whether the step to the next sample counts. None does in a long gap."""
        lost = np.append(gap_lengths(self.observed) > longest_gap(self.h), True)
        return ~(lost[:-1] | lost[1:])[:, None]

    @cached_property
    def residuals(self) -> tuple[Array, Array]:
        """The ODE's errors (time, dim) and the weighted errors against the data (time, n)."""
        data = self.observation_weight * (self.states[:, : self.observed.shape[1]] - self.observed)
        ode = step_all(self.field, self.states, self.h, self.substeps) - np.roll(self.states, -1, 0)
        return np.where(self.linked, ode, 0), np.where(np.isnan(self.observed), 0, data)

    @cached_property
    def cost(self) -> float:
        return float(np.fmin(sum(np.vdot(part, part) for part in self.residuals), np.inf))

    @property
    def count(self) -> int:
        """The number of observed values."""
        return int(np.sum(~np.isnan(self.observed)))

    @property
    def misfit(self) -> float:
        """The standard deviation of the data's noise that the residuals imply."""
        return float(np.sqrt(self.cost / self.count) / self.observation_weight)

    @cached_property
    def innovation(self) -> float:
        """The typical one-step error of a filter, from the likelihood with the states integrated
        out. Unlike the misfit, it can be compared between starts and observation weights."""
        try:
            problem = Linearization(self)
            log_determinant = np.log(problem.undamped[0]).sum()
        except np.linalg.LinAlgError:
            return np.inf
        log_determinant -= self.states.shape[1] * np.log(problem.precision).sum() / 2
        return float(np.fmin(self.misfit * np.exp(log_determinant / self.count), np.inf))

    def penalty(self) -> tuple[Array, Array]:
        """Return `root` and `target`, so that the prior is |weights @ root.T - target|²."""
        field, (dim, size) = self.field, self.field.weights.shape
        kernel = field.radial(field.centers.T) + 1e-10 * np.eye(len(field.centers))
        products = np.full(size - len(kernel) - dim - 1, QUADRATIC_RIDGE if len(kernel) else 1)
        smooth = block_diag(np.eye(dim + 1), np.diag(products), np.linalg.cholesky(kernel).T)
        kept = subsample(np.flatnonzero(self.linked), 5 * PROBES)
        states = np.repeat(farthest_points(self.states[kept], PROBES), len(NUDGES), axis=0)
        sizes = np.resize(NUDGES, len(states))[:, None]
        nudges = sizes * np.random.default_rng(0).standard_normal(states.shape)
        changes = field.features((states + nudges).T) - field.features(states.T)
        contracting = np.hstack([changes.T, -nudges]) / sizes
        strength = self.prior.contraction * self.h * self.linked.sum() / len(states)
        rows = np.sqrt(self.prior.ridge) * np.pad(smooth, ((0, 0), (0, dim)))
        triangle = np.asarray(np.linalg.qr(np.vstack([rows, np.sqrt(strength) * contracting]), "r"))
        return triangle[:size, :size], triangle[:size, size:].T


def longest_gap(h: float) -> int:
    """The most missing samples in a row that the ODE bridges."""
    return max(int(LONGEST_GAP / h), 4)


def fewest_substeps(h: float) -> int:
    return math.ceil(h / LONGEST_STEP)


def refine(fit: Fit, iterations: int, tolerance: float) -> Fit:
    """Iterate until the cost falls by less than `tolerance` of itself."""
    penalty, damping = fit.penalty(), min(fit.damping, Fit.damping)
    for _ in range(iterations if np.isfinite(fit.cost) else 0):
        problem, trial, tried = Problem(fit, *penalty), fit, damping
        while damping < MAX_DAMPING:
            with suppress(np.linalg.LinAlgError):  # more damping makes the matrices definite
                trial = problem.step(damping)
            if problem.total(trial) < problem.total(fit):
                break
            trial, damping = fit, 8 * damping
        gain = 1 - problem.total(trial) / problem.total(fit)
        damping = max(damping / (2 if damping > tried else 10 if gain < 0.5 else 50), MIN_DAMPING)
        fit = _noted(trial, damping)
        # A small gain means little while damping that has not proved necessary holds it back.
        if gain < tolerance and (damping > tried / 3 or damping < SLIGHT_DAMPING):
            break
    return fit


def smoothed(fit: Fit) -> Fit:
    """Move the states alone, by Gauss-Newton steps, while each takes a fifth off the cost."""
    with suppress(np.linalg.LinAlgError):
        while True:
            problem = Linearization(fit)
            move = problem.follow(problem.undamped, *fit.residuals)
            trials = (replace(fit, states=fit.states + move / 4**k) for k in range(3))
            if (better := next((t for t in trials if t.cost < 0.8 * fit.cost), None)) is None:
                break
            fit = better
    return fit


def _noted(fit: Fit, damping: float) -> Fit:
    noted = replace(fit, damping=damping, history=(*fit.history, fit.misfit))
    vars(noted)["residuals"] = fit.residuals  # they are costly, and have not changed
    return noted


class Linearization:
    """The least-squares problem around one fit."""

    def __init__(self, fit: Fit) -> None:
        self.fit = fit
        (time, dim), n = fit.states.shape, fit.observed.shape[1]
        substeps = min(fit.substeps, 1 + math.ceil(fit.h / DERIVATIVE_STEP))
        derivatives = linearize(fit.field, fit.states, fit.h, substeps)
        self.by_state, self.by_rate, self.features = derivatives
        self.by_state[~fit.linked[:, 0]] = self.by_rate[~fit.linked[:, 0]] = 0
        # Of each next state, given this one. After a break the data hardly fix some directions.
        loose = fit.observation_weight**2 * max(fit.misfit / REACH, 1e-4) ** 2
        self.precision = np.where(fit.linked[:, 0], 1, loose)
        self.weight = fit.observation_weight * ~np.isnan(fit.observed)

        # Block column t holds the diagonal block, the block below it, and zeros to shear into.
        blocks = np.zeros((time, 3 * dim, dim))
        blocks[:, :dim] = self.by_state.mT @ self.by_state
        blocks[:, :dim] += np.roll(self.precision, 1)[:, None, None] * np.eye(dim)
        blocks[:, range(n), range(n)] += self.weight**2
        blocks[:, dim : 2 * dim] = -self.by_state
        column = np.arange(dim)[:, None]
        self.band = blocks[:, column + np.arange(2 * dim), column].reshape(-1, 2 * dim).T

    def factor(self, damping: float) -> Array:
        """The banded Cholesky factor of the states' own normal equations."""
        band = self.band.copy(order="F")
        band[0] += damping**2
        return cholesky_banded(band, lower=True, check_finite=False)

    @cached_property
    def undamped(self) -> Array:
        return self.factor(0)

    def follow(self, factor: Array, ode: Array, data: Array) -> Array:
        """The change of the states that best removes these residuals."""
        pull = np.roll(ode, 1, 0) - np.einsum("tij,ti->tj", self.by_state, ode)
        pull[:, : data.shape[1]] -= self.weight * data
        return _solve(factor, pull)

    def by_weights(self, ode: Array) -> Array:
        """Turn k gradients by the ODE's errors (time, dim, k) into ones (k, dim, features)."""
        time, dim, _, stages = self.by_rate.shape
        by_stage = self.by_rate.mT.reshape(time, dim, -1).mT @ ode
        result = by_stage.reshape(time * stages, -1).T @ self.features.reshape(time * stages, -1)
        return result.reshape(dim, ode.shape[2], result.shape[1]).swapaxes(0, 1)


class Problem(Linearization):
    """The same problem with the weights free too, in coordinates where their prior is round."""

    def __init__(self, fit: Fit, root: Array, target: Array) -> None:
        super().__init__(fit)
        self.root, self.target, self.basis = root, target, np.linalg.inv(root)
        self.variance = fit.cost / fit.count + 1e-300

    def offset(self, fit: Fit) -> Array:
        return (fit.field.weights @ self.root.T - self.target).ravel()

    def total(self, fit: Fit) -> float:
        return fit.cost + self.variance * np.sum(self.offset(fit) ** 2) + 1e-300

    @cached_property
    def curvature(self) -> Array:
        """Of the cost by the weights, as the states follow them.

        A Kalman filter on the linearised problem eliminates the states. It leaves one row for each
        observed value, where a Schur complement would square one for each entry of each state.
        """
        (time, dim), size, parts = self.fit.states.shape, len(self.root), []
        rows = self.by_state, self.by_rate, self.features, self.precision, self.weight
        belief = np.zeros((dim, dim * size)), np.eye(dim) / self.precision[-1]
        for at in range(0, time, CHUNK):
            belief, part = _filter(belief, [pad(row[at : at + CHUNK], CHUNK) for row in rows])
            parts.append(part[: time - at].reshape(-1, size) @ self.basis)
        slopes = np.concatenate(parts).reshape(-1, dim * size)
        return slopes.T @ slopes

    @cached_property
    def anchor(self) -> Array:
        """A curvature that holds the latents' moments: shrinking would make their errors cheap."""
        (time, dim), n = self.fit.states.shape, self.fit.observed.shape[1]
        lifted = np.column_stack([np.ones(time), self.fit.states])
        moments = (np.eye(dim)[:, n:, None] * lifted[:, None, None]).reshape(time, dim, -1)
        adjoint = _solve(self.undamped, moments)
        slopes = self.by_weights(self.by_state @ adjoint - np.roll(adjoint, -1, 0)) @ self.basis
        slopes = slopes.reshape(-1, self.target.size)
        return self.fit.observation_weight**2 / time * slopes.T @ slopes

    def step(self, damping: float) -> Fit:
        """One damped Gauss-Newton step. The valleys of the cost are curved, so it is solved again
        from where it ends, with the same derivatives, to mend what linearising left out."""
        eye, factor = np.eye(self.target.size), self.factor(damping)
        restraint = self.anchor + damping * self.curvature.diagonal().mean() * eye
        curvature = self.curvature + restraint + self.variance * eye
        cholesky, trials = cho_factor(curvature, check_finite=False), [self.fit]
        for _ in range(PASSES):
            fit = trials[-1]
            (ode, data), old, parameters = fit.residuals, fit.field.weights, fit.parameters
            move = self.follow(self.undamped, ode, data)
            left = ode + np.einsum("tij,tj->ti", self.by_state, move) - np.roll(move, -1, 0)
            gradient = (self.by_weights(left[..., None]) @ self.basis).ravel()
            gradient += self.variance * self.offset(fit)
            gradient += restraint @ (self.offset(fit) - self.offset(self.fit))
            change = cho_solve(cholesky, gradient, check_finite=False).reshape(old.shape)
            weights = old - change @ self.basis.T
            if parameters is not None:
                root = np.kron(np.eye(len(old)), self.root)
                norm = root.T @ curvature @ root
                weights, parameters = trapping.nearest(weights, norm, parameters)
            pushes = self.features.reshape(-1, old.shape[1]) @ (weights - old).T
            pushed = np.einsum("tijs,tsj->ti", self.by_rate, pushes.reshape(len(ode), -1, len(old)))
            states = fit.states + self.follow(factor, ode + pushed, data)
            field = fit.field._replace(weights=weights)
            trials.append(replace(fit, field=field, states=states, parameters=parameters))
            if len(trials) > 2 and not self.total(trials[-1]) < WORTHWHILE * self.total(fit):
                break
        return min(trials[1:], key=self.total)


def _solve(factor: Array, right: Array) -> Array:
    flat = right.reshape(factor.shape[1], -1)
    return cho_solve_banded((factor, True), flat, check_finite=False).reshape(right.shape)


@compiled
def _filter(belief: tuple, rows: list) -> Any:
    """The derivatives of the linearised problem's whitened innovations by the weights."""

    def update(belief: tuple, row: list) -> tuple:
        (slope, covariance), results = belief, []
        by_state, by_rate, features, precision, weight = row
        for j in range(len(weight)):
            scale = weight[j] * jax.lax.rsqrt(weight[j] ** 2 * covariance[j, j] + 1)
            gain = scale * covariance[j]
            results.append(scale * slope[j])
            slope -= jnp.outer(gain, results[j])
            covariance -= jnp.outer(gain, gain)
        covariance = by_state @ covariance @ by_state.T + np.eye(len(slope)) / precision
        slope = by_state @ slope + (by_rate @ features).reshape(slope.shape)
        return (slope, (covariance + covariance.T) / 2), jnp.stack(results)

    return jax.lax.scan(update, belief, rows)
