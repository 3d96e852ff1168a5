"""The entries of a scorecard that take some work: errors by lead, valid time and climate."""

import warnings
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import CensoredData, ecdf

from evalkit._checks import Array
from evalkit.evaluation.adapters import Adapter
from evalkit.evaluation.forecasts import Forecasts
from evalkit.metrics.boundedness import FreeRuns, judge_runs
from evalkit.metrics.errors import relative_l2, rmse, scores
from evalkit.metrics.fidelity import DISTANCES, mean_distances
from evalkit.metrics.rosenstein import lyapunov_from_series
from evalkit.series.statistics import gap_lengths

VALID_ERROR = 0.4  # training standard deviations
VALID_ORIGINS, VALID_STEPS = 32, 5000  # the forecasts that give the valid time
SHORT_GAP = 3  # samples, or a quarter of the lead if that is more; it hardly blurs a valid time


def errors(forecasts: Forecasts, truth: Array, scale: Array) -> tuple[pd.DataFrame, pd.DataFrame]:
    """By lead: the metrics, and the RMSE of each variable. `scale` is their standard deviations."""
    leads = pd.RangeIndex(1, forecasts.values.shape[1] + 1, name="lead")
    target, values = forecasts.targets(truth, leads), forecasts.values
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # undefined, overflow
        by_lead = pd.DataFrame(scores(target, values, keep=1), leads)
        # For relative L2 a lead's forecasts are one sample: a single value may well be near zero.
        by_lead["relative_l2"] = relative_l2(target[None], values[None], keep=2)
        by_site, known = rmse(target, values, keep=(1, 2)), np.sum(~np.isnan(target), axis=0)
        by_lead["nrmse"] = np.sqrt(np.nansum(known * (by_site / scale) ** 2, 1) / known.sum(1))
    return by_lead, pd.DataFrame(by_site, leads, pd.RangeIndex(1, len(scale) + 1, name="site"))


def valid_time(source: Adapter) -> tuple[float, bool]:
    """As `valid_steps`, in time, from a few evenly spaced origins, away from gaps if possible."""
    data, origins, earlier = source.data, source.origins, source.earlier
    if earlier and len(earlier.origins) == len(origins):
        return earlier.valid_time, earlier.valid_time_reached
    known: Any = ~np.isnan(data.observed[len(data.train) - 1 :]).all(axis=1)
    usable = origins[known[origins] & known[origins + 1]]
    usable = usable if usable.size else origins
    some = usable[np.unique(np.arange(VALID_ORIGINS) * len(usable) // VALID_ORIGINS)]
    forecasts = source.forecasts(some, min(len(data.test), VALID_STEPS))
    steps, reached = valid_steps(forecasts, data.truth, np.nanstd(data.pooled, axis=0))
    return steps * data.dt, reached


def valid_steps(forecasts: Forecasts, truth: Array, scale: Array) -> tuple[int, bool]:
    """The median lead at which the error first exceeds VALID_ERROR, and whether it was reached.

    A forecast that ends, or meets a long gap or the end of the truth, before it fails is known
    only to have lasted so long, which the Kaplan-Meier estimate allows for. If the median is not
    reached, the longest lead that was seen to be valid is returned.
    """
    values = forecasts.values[..., : len(scale)]
    leads = np.arange(1, values.shape[1] + 1)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        error = rmse(forecasts.targets(truth / scale, leads), values / scale, keep=(0, 1))
    bridged = forecasts.targets(gap_lengths(truth), leads) <= np.maximum(SHORT_GAP, leads / 4)
    watched = np.logical_and.accumulate(bridged, axis=1) & ~np.isnan(error)
    over = watched & (error > VALID_ERROR)
    lasted = np.where(over.any(axis=1), leads[over.argmax(axis=1)], np.max(leads * watched, axis=1))
    survival = ecdf(CensoredData.right_censored(lasted, ~over.any(axis=1))).sf
    past_median = survival.quantiles[survival.probabilities.round(12) <= 0.5]
    return int(past_median.min(initial=lasted.max())), past_median.size > 0


def long_run(source: Adapter, steps: int) -> tuple[FreeRuns | None, float, pd.DataFrame | None]:
    """The free runs, the series exponent of the first, and the climate of those that start near.

    The exponent is NaN unless the run is evidence of chaos.
    """
    data, earlier = source.data, source.earlier
    if steps and earlier and earlier.runs:
        return earlier.runs, earlier.lyapunov_series, earlier.fidelity
    made = source.free_runs(steps) if steps else None
    if made is None:
        return None, np.nan, None
    runs, exponent = judge_runs(*made, data.pooled, data.dt), np.nan
    paths = np.where(runs.bounded[~runs.far, None, None], runs.paths[~runs.far], np.inf)
    with suppress(ValueError):  # the run has diverged or come to rest, or is too short
        estimate = lyapunov_from_series(paths[0, steps // 10 :], data.dt)
        exponent = estimate.exponent if estimate.chaotic else np.nan
    reference, *others = data.true_runs(steps)
    climate = pd.DataFrame(np.nan, list(DISTANCES), ["distance", "floor"])
    with suppress(ValueError):  # there is too little truth to have a climate
        climate["distance"] = mean_distances(reference, list(paths))
        climate["floor"] = mean_distances(reference, others)
    return runs, exponent, climate
