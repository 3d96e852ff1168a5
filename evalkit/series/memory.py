"""The time scale and noise level of a series, which let a method adapt to any data."""

import math

import numpy as np

from evalkit.checks import Array


def fill_gaps(series: Array) -> Array:
    """Interpolate across gaps. For time scales and first guesses only, never as data."""
    time = np.arange(len(series))
    return np.column_stack([np.interp(time, time[y == y], y[y == y]) for y in series.T])


def memory(series: Array) -> float:
    """The lag, in samples, at which the autocorrelation has fallen to half its value at lag 1.

    Starting from lag 1 leaves white noise out of it.
    """
    y = fill_gaps(series)
    power = np.abs(np.fft.rfft(y - y.mean(axis=0), 2 * len(y), axis=0)) ** 2
    correlation = np.fft.irfft(power.sum(axis=1))[1 : len(y) // 20 + 2]
    below = np.flatnonzero(correlation < correlation[0] / 2)
    return float(max(2, 1 + below[0] if below.size else len(correlation)))


def noise_ceiling(series: Array) -> float:
    """High-order differences remove a smooth signal, and leave white noise at a known gain."""
    levels = [1.0]
    for order in range(1, 13):
        differences = np.diff(series, order, axis=0)
        if (known := differences[~np.isnan(differences)]).size > 10:
            levels.append(1.48 * np.median(abs(known)) / math.comb(2 * order, order) ** 0.5)
    return max(min(levels), 1e-10)
