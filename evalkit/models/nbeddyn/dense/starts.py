"""First guesses for the latent variables and the ODE, made from the observations alone."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.interpolate import CubicSpline
from scipy.linalg import solve_banded

from evalkit._checks import Array
from evalkit.models.least_squares import ridge
from evalkit.models.nbeddyn.dense.smoother import Fit, Prior, fewest_substeps, longest_gap
from evalkit.models.nbeddyn.field import Field, farthest_points
from evalkit.series.statistics import fill_gaps, gap_lengths

PAIRS = [("slope", "product"), ("past", "mixed"), ("past", "product"), (), ("growth", "product")]
SPANS = 1, 3  # the range of the filters' time scales, as powers of 2; a period is about 12
SMOOTHING = 0.2  # the time over which noise is averaged before a derivative is taken
MAX_MISFIT = 3  # standard deviations; a fit that starts further off never recovers


def filtered_guess(series: Array, dim: int, h: float, turn: int, rng: np.random.Generator) -> Array:
    """States (time, dim) for a quadratic ODE, of a kind that changes with each `turn`.

    In such an ODE a hidden variable either drives an observed one, and so shows in its derivative,
    or is driven by observed ones or their products, and so resembles a low-pass filter of those.
    The guesses pair such signals, at time scales drawn around that of the series.
    """
    y, pair = fill_gaps(series), PAIRS[turn % len(PAIRS)]
    if not pair:
        return delay_guess(series, dim, 2 ** rng.uniform(*SPANS) / h)

    def signal(kind: str) -> Array:
        (a, b), span = rng.choice(y.T, 2), 2 ** rng.uniform(*SPANS) / h
        smooth = _low_pass(_low_pass(a, SMOOTHING / h)[::-1], SMOOTHING / h)[::-1]
        return {
            "slope": np.gradient(smooth),
            "growth": np.gradient(np.log(smooth - smooth.min() + 0.05)),  # of an intensity, say
            "past": _low_pass(a, span / 3),
            "product": _low_pass(a * b, span / 2),
            "mixed": _low_pass(a * _low_pass(b, span / 3), span),
        }[kind]

    kinds = [*rng.permutation(pair), *rng.choice(["slope", "past", "product", "mixed"], dim)]
    return whitened(y, [signal(kind) for kind in kinds[: dim - y.shape[1]]])


def delay_guess(series: Array, dim: int, reach: float) -> Array:
    """States (time, dim) from the principal components of windows of `reach` samples each way."""
    y, half = fill_gaps(series), max(round(reach), (dim + 1) // 2)
    windows = sliding_window_view(np.pad(y, ((half, half), (0, 0)), "edge"), 2 * half + 1, axis=0)
    windows = windows.reshape(len(y), -1)
    windows = windows - y @ ridge(y, windows)
    components = np.linalg.eigh(np.cov(windows.T))[1].T[::-1][: dim - y.shape[1]]
    return whitened(y, components @ windows.T)


def first_fit(observed: Array, states: Array, h: float, prior: Prior, centers: int = 0) -> Fit:
    """Regress the rates of change of guessed states on their features."""
    spline = CubicSpline(h * np.arange(len(states)), states)
    seen = np.flatnonzero(gap_lengths(observed)[:-1] <= longest_gap(h))
    field = Field(None, farthest_points(states[seen], centers))
    middles = h * (seen + 0.5)
    features, rates = field.features(spline(middles).T).T, spline(middles, 1)
    field = field._replace(weights=ridge(features, rates, 1e-4).T)
    fit = Fit(observed, h, fewest_substeps(h), field, states, prior)
    root, target = fit.penalty()
    spread = np.std(features @ field.weights.T - rates)
    weights = ridge(np.vstack([features, spread * root]), np.vstack([rates, spread * target.T]), 0)
    fit = replace(fit, field=field._replace(weights=weights.T))
    while not fit.misfit < MAX_MISFIT and abs(fit.field.weights).max() > 1e-3:
        fit = replace(fit, field=field._replace(weights=fit.field.weights / 2))
    return fit


def whitened(observed: Array, latents: Iterable[Array]) -> Array:
    """The observations beside latents of unit variance, uncorrelated with them and each other."""
    basis = np.linalg.qr(np.column_stack([np.ones(len(observed)), observed, *latents]))[0]
    return np.column_stack([observed, basis[:, observed.shape[1] + 1 :] * np.sqrt(len(basis))])


def _low_pass(values: Array, span: float) -> Array:
    """An exponential moving average, solved as a bidiagonal system."""
    keep = np.exp(-1 / span)
    band = np.tile([[1.0], [-keep]], len(values))
    return solve_banded((1, 0), band, np.append(values[0], (1 - keep) * values[1:]))
