"""The time scale and noise level of a series, which let a method adapt to any data."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from evalkit._checks import Array

LONG_GAP = 20  # samples; no line is drawn across a longer gap to find a time scale


def join_runs(runs: Sequence[ArrayLike], gap: int = LONG_GAP + 1) -> Array:
    """Return the runs as one series, with `gap` missing samples between each and the next."""
    padded = [np.pad(run, ((gap, 0), (0, 0)), constant_values=np.nan) for run in runs]
    return np.concatenate(padded)[gap:]


def fill_gaps(series: Array) -> Array:
    """Interpolate across gaps. For time scales and first guesses only, never as data."""
    time, filled = np.arange(len(series)), np.nan_to_num(series)
    for column, known in zip(filled.T, ~np.isnan(series.T), strict=True):
        if known.any() and not known.all():
            column[:] = np.interp(time, time[known], column[known])
    return filled


def gap_lengths(series: Array) -> Array:
    """For each sample, the length of the run of wholly missing samples that it is in, or 0."""
    missing = np.isnan(series).all(axis=1)
    runs = np.cumsum(~missing)
    return missing * np.bincount(runs, missing)[runs]


def autocorrelation_half_life(series: Array) -> float:
    """The lag, in samples, at which the autocorrelation has fallen to half its value at lag 1.

    Starting from lag 1 leaves white noise out of it. Long gaps are cut out, since a line drawn
    across one would pass for slow motion. The result is at least 2.

    The autocorrelation of a trend or a random walk decays over a fixed share of the record,
    however long that is, so it gives no time scale. The sign of this is that it stays positive
    for a fifth of the record, which that of a cycle seen 1.5 times does not. Only then is the
    result limited, to a twentieth of the record, so that windows a few times as long still fit.
    """
    y = fill_gaps(series)[gap_lengths(series) <= LONG_GAP]
    power = np.abs(np.fft.rfft(y - y.mean(axis=0), 2 * len(y), axis=0)) ** 2
    correlation = np.fft.irfft(power.sum(axis=1))[1 : len(y) // 5 + 2]
    if correlation.min() >= 0:
        correlation = correlation[: len(y) // 20 + 1]
    below = np.flatnonzero(correlation < correlation[0] / 2)
    return float(max(2, 1 + below[0] if below.size else len(correlation)))


def noise_from_differences(series: Array, order: int) -> float:
    """The size of white noise on a smooth signal, which differences of this `order` remove.

    It is large for a map, and NaN where gaps leave too few differences.
    """
    sizes = np.abs(np.diff(series, order, axis=0))
    gain = 0.6745 * math.sqrt(math.comb(2 * order, order))  # the median size for unit noise
    enough = np.isfinite(sizes).sum() > max(10, np.isfinite(series).sum() / 4)
    return float(np.nanmedian(sizes) / gain) if enough else math.nan


def noise_ceiling(series: Array) -> float:
    """The most white noise that a standardised series can hold, and at least rounding error."""
    estimates = [noise_from_differences(series, order) for order in range(1, 13)]
    return max(float(np.nanmin([1, *estimates])), 1e-10)
