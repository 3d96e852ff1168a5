"""How far apart two stretches of one series drift, after passing close in delay space."""

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d, uniform_filter1d

from evalkit._checks import Array
from evalkit.series.embedding import complete_times, delay_vectors
from evalkit.series.neighbours import WIDEST_TREE, nearest, subsample
from evalkit.series.statistics import fill_gaps

MAX_POINTS = 250_000  # among which neighbours are sought
MAX_WIDE = 10**7  # over the squared width: fewer points, where a tree no longer helps
MIN_PAIRS = 20
MIN_DISTANCE = 1e-9  # smaller distances, in standard deviations, are not told apart
MAX_DISTANCE = 0.6  # nor are larger ones


class Separation:
    """Pairs of neighbours in the delay space of a standardised series, and their distances.

    A delay above 1 marks a smooth flow. Its samples are averaged over a part of the delay, which
    leaves its exponents as they are and removes much of the noise. Distances are then measured
    across the flow: an offset along it never grows, and would flatten the curve.
    """

    def __init__(self, series: Array, dimension: int, delay: int, exclusion: int) -> None:
        self.dimension, self.delay, self.exclusion = dimension, delay, exclusion
        self.series = _smooth(series, delay)
        self.width = dimension * series.shape[1]
        self.velocity = np.gradient(self.series, axis=0) if delay > 1 and self.width > 2 else None
        self.times = complete_times(self.series, dimension, delay)[:: max(1, delay // 16)]
        # Readings rounded to a grid can agree exactly, although the states differ.
        grid = min(np.nanmin(np.diff(np.unique(column))) for column in series.T)
        rounding = grid / np.sqrt(6 * self.width * delay)
        self.floor = np.clip(rounding, MIN_DISTANCE, MAX_DISTANCE / 10)

    def _pairs(self, horizon: int, count: int) -> tuple[Array, Array]:
        """Up to `count` times, in order, and their nearest neighbours, `horizon` from the end."""
        most = MAX_POINTS if self.width <= WIDEST_TREE else max(2000, MAX_WIDE // self.width**2)
        times = subsample(self.times[self.times < len(self.series) - horizon], most)
        chosen = subsample(np.arange(len(times)), count)
        found = np.zeros(len(chosen), dtype=bool)
        if len(times) >= MIN_PAIRS and np.ptp(times) > 2 * self.exclusion:
            points = self._vectors(self.series, times)
            points += np.random.default_rng(0).uniform(0, MIN_DISTANCE, points.shape)  # breaks ties
            distance, partner = nearest(points, times, chosen, self.exclusion)
            found = np.isfinite(distance)
        if found.sum() < MIN_PAIRS:
            raise ValueError(
                f"The series has fewer than {MIN_PAIRS} pairs of complete delay vectors "
                f"(dimension {self.dimension}, delay {self.delay}) that are over {self.exclusion} "
                f"samples apart and can be followed for {horizon}. Pass a longer series, one with "
                "fewer gaps, or smaller settings."
            )
        return times[chosen[found]], times[partner[found]]

    def log_distances(self, lags: Array, horizon: int, count: int) -> Array:
        """The log of the root-mean-square distance of `count` pairs, (pairs, lags); NaN at a gap.

        Distances are capped. A pair that parts, as to the two wings of the Lorenz attractor, jumps
        by the attractor's size, which says nothing of the rate at which it was separating.
        """
        pairs = self._pairs(horizon, count)
        squares = np.empty((len(pairs[0]), len(lags)))
        for index, lag in enumerate(lags):
            one, other = pairs[0] + lag, pairs[1] + lag
            apart = self._vectors(self.series, one) - self._vectors(self.series, other)
            if self.velocity is not None:
                along = self._vectors(self.velocity, one) + self._vectors(self.velocity, other)
                share = np.vecdot(apart, along) / (np.vecdot(along, along) + 1e-300)
                apart -= share[:, None] * along
            squares[:, index] = np.vecdot(apart, apart) / self.width
        return 0.5 * np.log(np.clip(squares, self.floor**2, MAX_DISTANCE**2))

    def _vectors(self, values: Array, times: Array) -> Array:
        return delay_vectors(values, times, self.dimension, self.delay)


def surrogate(series: Array) -> Array:
    """Noise with the spectrum and gaps of `series` (Theiler et al., Physica D 58, 1992)."""
    spectrum = np.fft.rfft(fill_gaps(series), axis=0)
    spectrum *= np.exp(2j * np.pi * np.random.default_rng(0).random((len(spectrum), 1)))
    return np.where(np.isnan(series), np.nan, np.fft.irfft(spectrum, len(series), axis=0))


def _smooth(series: Array, delay: int) -> Array:
    """Two running means, half the delay wide. They bridge gaps of up to an eighth of the delay."""
    width, bridged = 2 * (delay // 4) + 1, 2 * (delay // 16)
    smooth = uniform_filter1d(uniform_filter1d(fill_gaps(series), width, axis=0), width, axis=0)
    long_gaps = minimum_filter1d(np.isnan(series), bridged + 1, axis=0)
    smooth[maximum_filter1d(long_gaps, bridged + 2 * width - 1, axis=0)] = np.nan
    return smooth
