"""How far a score could move by chance: intervals, and a paired test between two forecasters.

Each metric is a function of the ratio of two sums over the origins, so both start from the terms
of those sums. Neighbouring origins share their errors, and neither takes them as independent.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft, special

from evalkit._checks import Array
from evalkit.evaluation.display import METRICS, number
from evalkit.evaluation.forecasts import Forecasts
from evalkit.metrics.ensemble import crps
from evalkit.series.data import Dataset
from evalkit.series.statistics import autocorrelation_half_life

LEVEL = 0.05  # intervals cover 95%, and a smaller p-value is more than chance
ENDS = [LEVEL / 2, 1 - LEVEL / 2]
RESAMPLES, INTERVAL_DRAWS = 200, 10_000
HALF_LIVES = 4  # in a bootstrap block, by when the series has forgotten its state
MIN_BLOCKS = 5
POWERS = {"rmse": 0.5, "nrmse": 0.5, "relative_l2": 0.5, "mae": 1, "crps": 1, "r2": 1}
MEMORIES_PER_COSINE = 6  # correlation times of the losses in the test part, for each cosine used
# Squared errors are skewed, so a cosine tells less of their variance than one of Gaussian data.
DEGREES_PER_COSINE = 0.75


def _terms(forecasts: Forecasts, data: Dataset, lead: int, metric: str) -> Array:
    """The numerator and the denominator (2, origins) that each origin adds to a metric."""
    target = forecasts.targets(data.truth, lead)
    known, scale = ~np.isnan(target), np.nanstd(data.pooled, axis=0) if metric == "nrmse" else 1
    loss = np.abs((forecasts.values[:, lead - 1] - target) / scale)
    loss = loss if metric in ("mae", "crps") else loss**2
    if metric == "crps" and forecasts.members is not None:
        loss = crps(np.nan_to_num(target), forecasts.members[:, :, lead - 1], keep=(0, 1))
    size = np.ones(target.shape)
    if metric in ("relative_l2", "r2"):
        size = (target - (metric == "r2") * np.nansum(target, 0) / known.sum(0)) ** 2
    terms = np.sum([np.fmin(loss, np.inf), size], axis=2, where=known)
    return terms[:, forecasts.origins + lead <= len(data.truth)]


def intervals(forecasts: Forecasts, data: Dataset, leads: list[int], metric: str) -> Array:
    """The 95% interval (leads, 2) of a metric, by a circular block bootstrap over the origins."""
    rng, ends = np.random.default_rng(0), np.full((len(leads), 2), np.nan)
    memory = HALF_LIVES * autocorrelation_half_life(data.train)
    for row, lead in zip(ends, leads, strict=True):
        with np.errstate(all="ignore"):
            terms = _terms(forecasts, data, lead, metric)
            if count := terms.shape[1]:
                block = _in_origins(max(lead, memory), forecasts)
                block = max(1, min(int(block), count // MIN_BLOCKS))
                firsts = rng.integers(count, size=(RESAMPLES, -(-count // block), 1))
                picked = (firsts + np.arange(block)).reshape(RESAMPLES, -1)[:, :count] % count
                ratios = np.divide(*(part[picked].sum(axis=1) for part in terms)) ** POWERS[metric]
                draws = np.ma.masked_where(np.isnan(ratios), ratios).compressed()
                row[:] = np.quantile(draws, ENDS, method="nearest") if draws.size else np.nan
    return 1 - ends[:, ::-1] if metric == "r2" else ends


def _in_origins(samples: float, forecasts: Forecasts) -> float:
    return samples * len(forecasts.origins) / (np.ptp(forecasts.origins) + 1)


@dataclass(frozen=True)
class Difference:
    """One forecaster's error less another's, over the origins that both have.

    Attributes
    ----------
    value : float
        The difference. It is negative if the first is the better.
    interval : tuple of float
        Its 95% interval.
    p_value : float
        The chance of so large a difference, either way, if the two were equally good. It is 0 if
        just one of them diverged, and NaN if both did or there are under three origins.
    metric : str
    lead : int

    Examples
    --------
    >>> models = {"AR": ek.AutoRegression(), "Persistence": ek.Persistence()}
    >>> table = ek.compare(models, ek.elnino().split(), leads=[3], steps=0)
    >>> found = table.difference("AR", "Persistence", lead=3)
    >>> found.value < 0, found.p_value < 0.05
    (True, True)
    """

    value: float
    interval: tuple[float, float]
    p_value: float
    metric: str
    lead: int

    def __repr__(self) -> str:
        low, high = (number(end, 2) for end in self.interval)
        return (
            f"Difference in {METRICS.get(self.metric, 'CRPS')} at lead {self.lead}: "
            f"{number(self.value)} ({low} to {high}), p = {number(self.p_value, 2)}"
        )


def difference(pair: list[Forecasts], data: Dataset, lead: int, metric: str) -> Difference:
    """Diebold and Mariano's test, on the logarithm of the ratio of the two errors.

    The logarithm lets an error that is larger by orders of magnitude count as larger, even if one
    burst makes most of it. The variance comes from the slowest cosines of the series of losses,
    and the statistic then follows Student's t.
    """
    shared = np.intersect1d(pair[0].origins, pair[1].origins)
    pair = [forecasts.select(shared, lead) for forecasts in pair]
    with np.errstate(all="ignore"):
        terms = np.array([_terms(forecasts, data, lead, metric) for forecasts in pair])
        sums = terms.sum(axis=2, keepdims=True)
        errors = (sums[:, 0, 0] / sums[:, 1, 0]) ** POWERS[metric]
        value, count = float(errors[0] - errors[1]), terms.shape[2]
        if value == 0 or not np.isfinite(value):
            p_value = np.nan if np.isnan(value) else float(value == 0)
            return Difference(value, (value, value), p_value, metric, lead)
        if np.count_nonzero(terms[0, 1]) < 3:
            return Difference(value, (-np.inf, np.inf), np.nan, metric, lead)
        # What each origin adds to the logarithm of each error.
        shares = np.nan_to_num(terms / sums)
        influence = POWERS[metric] * (shares[:, 0] - shares[:, 1]) * (errors > 0)[:, None]
        used = _slow_cosines(influence[0] - influence[1], _in_origins(lead, pair[0]))
        cosines = fft.dct(influence, norm="ortho")[:, 1 : used + 1] * np.sqrt(count / used)
        degrees = DEGREES_PER_COSINE * used
        statistic = np.log(errors[0] / errors[1]) / np.linalg.norm(cosines[0] - cosines[1])
        rng, size = np.random.default_rng(0), INTERVAL_DRAWS
        moves = np.linalg.qr(cosines.T)[1].T @ rng.standard_normal((2, size))
        draws = errors[:, None] * np.exp(moves / np.sqrt(rng.chisquare(degrees, size) / degrees))
        low, high = np.nanquantile(draws[0] - draws[1], ENDS).tolist()
    p_value = float(2 * special.stdtr(degrees, -abs(statistic)))
    return Difference(value, (low, high), p_value, metric, lead)


def _slow_cosines(series: Array, overlap: float) -> int:
    """The number of cosines that are slow enough to have the variance of the series' mean."""
    count = len(series)
    covariances = fft.irfft(np.abs(fft.rfft(series, 2 * count)) ** 2)[:count]
    positive = covariances[: max(1, int(np.argmax(covariances <= 0)))]
    memory = np.fmax(2 * positive.sum() / covariances[0] - 1, overlap / 2)
    # The cap is the usual number for losses with a short memory.
    return int(np.clip(count / (MEMORIES_PER_COSINE * memory), 2, max(2, 0.4 * count ** (2 / 3))))
