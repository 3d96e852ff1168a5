"""Scores of ensemble forecasts: the CRPS, and whether the spread matches the error."""

import math
from typing import Any

import numpy as np

from evalkit._checks import Array, as_floats
from evalkit.metrics.errors import Axes, rmse, score
from evalkit.metrics.labels import Field

BAND = (0.05, 0.95)  # the quantiles that bound the central 90% band


def crps(
    truth: Any,
    ensemble: Any,
    member_axis: int | str = 0,
    *,
    fair: bool = False,
    weights: Any = None,
    keep: Axes = None,
) -> Any:
    """Mean continuous ranked probability score of an ensemble. Lower is better.

    At each point it is mean|x_i - y| - Σ|x_i - x_j| / (2M²), over the M members x. For one member
    that is the absolute error.

    Parameters
    ----------
    truth : array-like of shape (samples, ...)
        Missing values are left out.
    ensemble : array-like
        The shape of the truth, with one more axis for the members. Labels are paired as in `rmse`.
    member_axis : int or str, default 0
        The axis, or xarray dimension, of `ensemble` that holds the members. For two xarray
        objects, the default is the dimension that the truth lacks.
    fair : bool, default False
        Divide by 2M(M - 1), which removes the penalty for a small ensemble. This estimates the
        score of the distribution that the members were drawn from, and needs two of them.
    weights : array-like, optional
        Weights of 0 or more that broadcast to the truth. Default: equal.
    keep : int, str or a sequence of these, optional
        Axes, or xarray dimensions, of the truth not to reduce. Default: none.

    Returns
    -------
    float, or an array over the kept axes
        In the units of the truth, and labelled like it. It is infinite if any member is missing
        or infinite where the truth exists.

    Examples
    --------
    >>> ek.crps([2.0], [[1.0], [3.0]])
    0.5
    """
    truth, ensemble = Field(truth, "truth"), Field(ensemble, "ensemble")
    extra = [dim for dim in ensemble.dims if truth.dims and dim not in truth.dims]
    axis = ensemble.axis(member_axis or (extra[0] if extra else 0), "member_axis")
    size = ensemble.pair(truth, axis).shape[axis]
    if size <= fair or "c" in (truth.data.dtype.kind, ensemble.data.dtype.kind):
        raise ValueError("The CRPS needs real numbers and, with fair=True, at least two members.")
    # Over sorted members, the sum over all pairs is a sum over members, weighted by rank.
    by_rank = np.arange(1 - size, size, 2) / (size * (size - fair))

    def distance(y: Array, members: Array) -> Array:
        errors = members.reshape(-1, size)
        errors -= y.reshape(-1, 1)
        errors.sort()
        pairs = errors @ by_rank
        return (np.abs(errors, out=errors) @ np.full(size, 1 / size) - pairs).reshape(y.shape)

    return score(["mae"], truth, ensemble, None, weights, keep, distance)["mae"]


def ensemble_scores(truth: Array, ensemble: Array) -> dict[str, float]:
    """Score an ensemble (members, cases, n) against the truth (cases, n), where that is known.

    "crps" is as `crps`, and "rmse" is that of the ensemble mean. "spread" is the root of the mean
    ensemble variance times (M + 1) / M, which equals "rmse" on average if the truth behaves like
    a member; it is NaN for one member. "coverage" is the share of the truth in the central 90%
    band. The kth smallest of M members stands for the quantile k / (M + 1), so the band holds 90%
    of such a truth from 19 members on, and (M - 1) / (M + 1) of it with fewer.

    A case with a failed member is not covered, and makes the other three scores infinite.
    """
    mean_crps = crps(truth, ensemble)
    y, members = _known_cases(truth, ensemble)
    if not y.size:
        return dict.fromkeys(["crps", "spread", "rmse", "coverage"], math.nan)
    with np.errstate(all="ignore"):
        mean, size = members.mean(axis=0), len(members)
        variance = np.mean((members - mean) ** 2) * (size + 1) / (size - 1)
        low, high = np.quantile(members, BAND, axis=0, method="weibull")
    spread = math.sqrt(variance) if np.isfinite(mean).all() else math.inf
    coverage = float(np.mean((low <= y) & (y <= high)))
    return {"crps": mean_crps, "spread": spread, "rmse": rmse(y, mean), "coverage": coverage}


def rank_histogram(truth: Array, ensemble: Array) -> Array:
    """Count how often 0, 1, ..., M of the members, on axis 0, lie below the known truth.

    The counts are level if the truth behaves like a member. Ties are split at random, under a
    fixed seed. A case with a failed member counts as a miss, in the first bin.
    """
    y, members = _known_cases(truth, ensemble)
    below, tied = np.sum(members < y, axis=0), np.sum(members == y, axis=0)
    ranks = below + np.random.default_rng(0).integers(tied + 1)
    return np.bincount(ranks, minlength=len(members) + 1)


def _known_cases(truth: Array, ensemble: Array) -> tuple[Array, Array]:
    """The known truth, flat, and its members. Where one member has failed, all are infinite."""
    y = as_floats(truth, "truth")
    members = as_floats(ensemble, "ensemble")[:, ~np.isnan(y)]
    return y[~np.isnan(y)], np.where(np.isfinite(members).all(axis=0), members, np.inf)
