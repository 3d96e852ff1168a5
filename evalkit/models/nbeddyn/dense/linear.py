"""The best linear ODE of a given size: the fit that a nonlinear one has to beat.

Where noise drives a series, least squares over states bends the latents to hide it, and forecasts
suffer. Here the latents are fixed beforehand, as the combinations of the past that best predict
the future (subspace identification), so the regression on them has no such bias.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.linalg import solve_continuous_lyapunov

from evalkit._checks import Array
from evalkit.models.least_squares import ridge
from evalkit.models.nbeddyn import quadratic
from evalkit.models.nbeddyn.dense.judging import Candidate, judge
from evalkit.models.nbeddyn.dense.kalman import StateSpace
from evalkit.models.nbeddyn.dense.smoother import Fit, Prior, fewest_substeps, longest_gap
from evalkit.models.nbeddyn.field import Field
from evalkit.models.nbeddyn.trapping import MIN_DAMPING
from evalkit.series.statistics import fill_gaps, gap_lengths

LONGEST_PAST = 36  # samples; three years of monthly data
FASTEST_DECAY = 0.05  # what is left of a mode after one sample


def linear_candidate(series: Array, judged_on: Array, dim: int, h: float) -> Candidate:
    """Fit a damped linear ODE to `series`, and judge it by its forecasts of `judged_on`."""
    n = series.shape[1]
    span = max(dim, min(LONGEST_PAST, len(series) // (10 * n)))
    windows = sliding_window_view(fill_gaps(series), 2 * span, axis=0).swapaxes(1, 2)
    broken = sliding_window_view(gap_lengths(series) > longest_gap(h), 2 * span).any(axis=1)
    whole = ~broken if np.sum(~broken) > 2 * dim else np.ones_like(broken)
    windows, follows = windows[whole], np.diff(np.flatnonzero(whole)) == 1
    past, future = (half.reshape(len(windows), -1) for half in np.split(windows, 2, axis=1))
    present = past[:, -n:]
    predicted = past @ ridge(past, future)
    latents = np.linalg.svd(predicted - present @ ridge(present, predicted), False)[0]
    states = np.column_stack([present, latents[:, : dim - n] * np.sqrt(len(latents))])

    before, after = states[:-1][follows], states[1:][follows]
    matrix = ridge(before, after)
    errors = after - before @ matrix
    values, vectors = np.linalg.eig(matrix.T)
    turns = np.where(values.imag == 0, 0, np.angle(values))  # no ODE flips a sign at each step
    rates = np.log(np.clip(abs(values), FASTEST_DECAY, 1 - MIN_DAMPING * h / 3)) + 1j * turns
    weights = np.zeros((dim, quadratic.terms(states[0]).size))
    weights[:, 1 : dim + 1] = (vectors * rates @ np.linalg.pinv(vectors)).real / h
    field = Field.of({"weights": weights})
    noise = errors.T @ errors / len(errors) + 1e-12 * np.eye(dim)
    # The states are made of the observations as they are, so those count as almost exact.
    model = StateSpace(field, h, 4 * fewest_substeps(h), noise, 1e-3 * noise.diagonal()[:n])
    history = (float(np.sqrt(np.mean(errors[:, :n] ** 2))),)
    fit = Fit(present, h, model.substeps, field, states, Prior(0, 0), history=history)
    return judge(fit, model, judged_on)


def linear_metric(weights: Array) -> Array:
    """A metric in which a damped linear ODE shrinks every vector: Lyapunov's own construction."""
    dim = len(weights)
    metric = solve_continuous_lyapunov(weights[:, 1 : dim + 1].T, -np.eye(dim))
    return (metric + metric.T) * dim / (2 * np.trace(metric))
