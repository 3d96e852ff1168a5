"""Does a long free run have the climate of the truth?

Three distances between two series, none of which needs them to be in step. Each is zero for equal
series, but two true runs of finite length differ too, so read it beside that floor.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.signal import find_peaks, welch
from scipy.spatial import KDTree

from evalkit._checks import Array, as_series, check_variation
from evalkit.metrics.boundedness import DISTANT
from evalkit.series.embedding import delay_embed
from evalkit.series.statistics import LONG_GAP, autocorrelation_half_life, fill_gaps, gap_lengths

DISTANCES = {
    "spectrum": "power spectrum",
    "distribution": "delay-space distribution",
    "return_map": "return map",
}
MIN_SAMPLES = 16
DIRECTIONS, QUANTILES = 24, 500  # at which two delay embeddings are compared
PROMINENCE = 0.3  # standard deviations by which a maximum stands out, so that noise makes none


def fidelity(truth: ArrayLike, run: ArrayLike) -> dict[str, float]:
    """Measure how far the climate of a run is from that of the truth.

    Parameters
    ----------
    truth, run : array-like of shape (time,) or (time, variables)
        Two series of at least 16 samples, at the same step. Their lengths may differ, and NaN
        marks a gap in either.

    Returns
    -------
    dict
        "spectrum" is the Hellinger distance between power spectra of unit area, from 0 to 1.
        "distribution" is the sliced Wasserstein distance between three-dimensional delay
        embeddings. "return_map" is the mean distance from each pair of successive maxima to the
        nearest pair of the other series: NaN if the truth has too few maxima, and infinite if
        only the run has. The last two are in standard deviations of the truth.

        All three are infinite if the run has diverged: if it holds an infinity or only NaN, or
        ends in NaN after passing 100 standard deviations.

    Examples
    --------
    >>> wave = np.sin(np.arange(4000) / 7)
    >>> round(ek.fidelity(wave, 2 * wave)["return_map"], 1)
    2.0
    """
    return dict(zip(DISTANCES, mean_distances(truth, [run]), strict=True))


def mean_distances(truth: ArrayLike, runs: list[Any]) -> list[float]:
    """The three distances of `fidelity`, each as a mean over several runs."""
    true = as_series(truth, "truth", at_least=MIN_SAMPLES)
    check_variation(true, "truth")
    if any(np.isinf(run).any() for run in runs):
        return [np.inf] * 3
    others = [as_series(run, "run", at_least=MIN_SAMPLES) for run in runs]
    if others[0].shape[1] != true.shape[1]:
        raise ValueError(f"truth has shape {true.shape} but run has {others[0].shape}.")
    series = [(x - np.nanmean(true, axis=0)) / np.nanstd(true, axis=0) for x in (true, *others)]
    true, *others = series
    if any(np.isnan(x).all() or np.isnan(x[-1]).any() and (abs(x) > DISTANT).any() for x in others):
        return [np.inf] * 3
    shortest = min(int(np.sum(gap_lengths(x) <= LONG_GAP)) for x in series)
    segment = segment_length(true, shortest)
    power, *powers = (power_spectrum(x, segment)[1] for x in series)
    hellinger = [np.sqrt(max(0, 1 - np.sqrt(power * p).sum(axis=0).mean())) for p in powers]
    delay = min(round(autocorrelation_half_life(true) / 2), shortest // 4)
    quantiles = np.array([_quantiles(x, delay) for x in series])
    wasserstein = np.abs(quantiles[1:] - quantiles[0])
    maxima = [return_map(column) for column in true.T]
    chamfer = [list(map(_chamfer, maxima, x.T)) for x in others]
    return [float(np.mean(distances)) for distances in (hellinger, wasserstein, chamfer)]


def segment_length(series: Array, length: int) -> int:
    """A Welch segment long enough to resolve the oscillations, and short enough to average."""
    return int(min(20 * autocorrelation_half_life(series), max(8, length // 4)))


def power_spectrum(series: Array, segment: int) -> tuple[Array, Array]:
    """Frequencies in cycles per sample, and each variable's share of its power at each.

    Long gaps are cut out, since a line drawn across one would pass for slow motion.
    """
    filled = fill_gaps(series)[gap_lengths(series) <= LONG_GAP]
    frequencies, power = welch(filled - filled.mean(axis=0), nperseg=segment, detrend=False, axis=0)
    total = power.sum(axis=0)
    return frequencies, power / np.where(total > 1e-12, total, np.inf)  # rounding has no spectrum


def return_map(values: Array, spread: float = 1.0) -> Array:
    """Pairs of successive maxima (pairs, 2) of a series whose standard deviation is `spread`.

    A pair is left out if it touches a gap that could hide a maximum: one longer than an eighth of
    the mean time between maxima.
    """
    filled = fill_gaps(values[:, None])[:, 0]
    peaks = find_peaks(filled, prominence=PROMINENCE * spread, wlen=2001)[0]  # wlen bounds the time
    breaks = np.cumsum(8 * len(peaks) * gap_lengths(values[:, None]) > np.isfinite(values).sum())
    pairs = np.column_stack([peaks[:-1], peaks[1:]])
    return filled[pairs[breaks[np.maximum(pairs[:, 0] - 2, 0)] == breaks[pairs[:, 1] + 1]]]


def _quantiles(series: Array, delay: int) -> Array:
    """Of the delay vectors along fixed random directions. NaN if gaps leave no such vector."""
    points = delay_embed(series, 3, delay)
    points = points[~np.isnan(points).any(axis=1)] if np.isfinite(points).all(1).any() else points
    directions = np.random.default_rng(0).standard_normal((DIRECTIONS, points.shape[1]))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    ranks = ((np.arange(QUANTILES) + 0.5) / QUANTILES * len(points)).astype(int)
    return np.sort(directions @ points.T)[:, ranks]


def _chamfer(true: Array, run: Array) -> float:
    """The mean distance, both ways, between the `true` return map and that of one variable."""
    other = return_map(run)
    if len(true) < 3 or len(other) < 3:
        return np.nan if len(true) < 3 or np.isnan(run).any() else np.inf
    return float(KDTree(true).query(other)[0].mean() + KDTree(other).query(true)[0].mean()) / 2
