"""An extended Kalman filter: the ODE's state at each sample, from the past alone."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial
from scipy.spatial import KDTree

from evalkit._checks import Array
from evalkit.dynamics.engine import scan
from evalkit.models.nbeddyn.dense.smoother import fewest_substeps
from evalkit.models.nbeddyn.field import Field

SURPRISE = 36.0  # a squared innovation of this many variances means that the filter is lost
ASTRAY = 0.5  # standard deviations from its analog's state, at which a surprised filter restarts
HARMLESS = 1e-4  # standard deviations; on exact data, errors of this size are no cause to restart
ANALOG_VARIANCE = 0.01  # of each entry of the state, after such a restart
LAGS = 6  # by which analogs are matched; they span about half a period
CURVATURE = 1e-3  # the variance that linearising leaves out, over the state's variance squared
MAX_VARIANCE = 10.0  # of an entry of the state, on average; the attractor's own is about 1
RUNAWAY = 30.0  # times the data's size; a state beyond it is dropped, and the filter begins again


class Filtered(NamedTuple):
    """The filter's result at each sample."""

    states: Array
    covariances: Array
    innovations: Array  # zero in a gap
    variances: Array  # that the filter expected of the innovations


class StateSpace(NamedTuple):
    """An ODE with the noise that disturbs it and its observations, in standardised units."""

    field: Field
    h: float  # time between samples
    substeps: int
    ode_noise: Any  # the covariance (dim, dim) of one step's error
    data_noise: Any  # the variances (n,) of the observations
    library: Any = None  # rows of `recent_past` in the training series, beside the states there
    gain: Any = None  # (n, dim); if given, it moves the state in place of the Kalman gain

    @property
    def step(self) -> Partial:
        return self.field.step(self.h, self.substeps)

    def filter(self, series: Array, first: int = 0) -> Filtered:
        """Filter `series`, and keep the results from sample `first` on. Gaps are stepped over."""
        rough, dim = self.field.step(self.h, fewest_substeps(self.h)), len(self.ode_noise)
        update = Partial(_assimilate, self.step, rough, self._replace(library=None))
        analogs = np.full((len(series), dim), np.nan)
        if self.library is not None:
            analogs = look_up(self.library, recent_past(series, self.h))
        rows = np.hstack([series, analogs])
        return Filtered(*scan(update, (np.zeros(dim), np.eye(dim)), rows, first, chunk=2048))


def recent_past(series: Array, h: float) -> Array:
    """The series at LAGS times up to each sample. Gaps repeat the last value that was seen."""
    time = np.arange(len(series))[:, None]
    held = np.take_along_axis(series, np.maximum.accumulate(time * ~np.isnan(series)), axis=0)
    lags = np.round(np.arange(LAGS) * max(1, 1 / h)).astype(int)
    return np.nan_to_num(held[(time - lags).clip(0)]).reshape(len(series), -1)


def look_up(library: Array, keys: Array) -> Array:
    """For each key, the rest of the row of `library` that begins most like it."""
    size = keys.shape[1]
    return library[KDTree(library[:, :size]).query(keys.clip(-RUNAWAY, RUNAWAY))[1], size:]


def _assimilate(step: Partial, rough: Partial, model: StateSpace, belief: tuple, row: Any) -> tuple:
    """Take in one sample, and carry the `belief` (state, covariance) on to the next.

    `rough` is a cheaper version of `step`, good enough for the Jacobian.
    """
    data_noise, dim, n = model.data_noise, len(model.ode_noise), len(model.data_noise)
    eye, row, analog = np.eye(dim), row[:n], row[n:]
    (state, covariance), known, row = belief, ~jnp.isnan(row), jnp.nan_to_num(row)
    innovation, variance = known * (row - state[:n]), jnp.diag(covariance)[:n] + data_noise
    lost = jnp.max(innovation**2 / variance) > SURPRISE
    covariance += jnp.where(lost, jnp.minimum(jnp.sum(innovation**2), 1.0), 0) * eye
    # Away from the training states the field is a guess, and may never lead the filter back.
    astray = jnp.mean((state - analog) ** 2) > ASTRAY**2
    # A trained gain mostly does, so it gives up only if the mean would have forecast better.
    tolerated = SURPRISE * (data_noise + HARMLESS**2) if model.gain is None else 1
    astray &= jnp.any(innovation**2 > tolerated)
    state = jnp.where(astray, analog, state)
    covariance = jnp.where(astray, ANALOG_VARIANCE * eye, covariance)
    for j in range(n):
        gain = known[j] * covariance[j] / (covariance[j, j] + data_noise[j])
        covariance -= gain[:, None] * covariance[j]
        if model.gain is None:
            state += gain * (row[j] - state[j])
        else:
            state += model.gain[j] * innovation[j]

    slope, ahead = jax.jacfwd(rough)(state), step(state)
    # Allowing for the error of linearising keeps an unsure filter from growing sure too soon.
    left_out = CURVATURE * jnp.minimum(jnp.trace(covariance), 1) ** 2
    grown = slope @ covariance @ slope.T + model.ode_noise + left_out * eye
    grown = (grown + grown.T) / 2 * jnp.minimum(1, MAX_VARIANCE * dim / jnp.trace(grown))
    sane = (jnp.abs(ahead).max() < RUNAWAY * (1 + jnp.abs(row).sum())) & jnp.isfinite(grown).all()
    belief = jnp.where(sane, ahead, 0), jnp.where(sane, grown, eye)
    return belief, (state, covariance, innovation, variance)
