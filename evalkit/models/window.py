"""Models that read a window of recent samples, and how gaps and separate runs are put to them.

Missing values are estimated by a Kalman filter for a linear autoregression, which follows from the
covariance of short windows of the training series. That covariance is all that a model keeps.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from jax.tree_util import Partial

from evalkit._checks import Array
from evalkit.dynamics.engine import identity, rollout
from evalkit.models.base import Model
from evalkit.series.embedding import delay_vectors
from evalkit.series.statistics import LONG_GAP, fill_gaps, gap_lengths, join_runs

MAX_WINDOW, MAX_ENTRIES = 41, 200  # samples and numbers in the filter's state, which set its cost
JITTER = 5e-16  # times the size of a covariance: more than rounding takes from its eigenvalues
ROWS_PER_WEIGHT = 20  # with so many, estimating the weights adds 5% to a regression's error
RUN_GAP = 2 * MAX_WINDOW  # samples put between runs, so that no estimate reaches across
ROUNDS = 3  # of estimating the covariance and the missing values in turn
COVARIANCE_ROWS = 20_000  # at most


@dataclass(frozen=True)
class Record:
    """Training runs, end to end, with a long gap between each and the next.

    `values` has NaN in every gap. `filled` has estimates in the short gaps and NaN only in the long
    ones, which are the breaks: nothing that is learned may span one.
    """

    values: Array
    filled: Array

    def __getitem__(self, rows: slice) -> "Record":
        return Record(self.values[rows], self.filled[rows])

    @property
    def unbroken(self) -> Array:
        """At each sample, the number of samples since the last break."""
        return streak(~np.isnan(self.filled[:, 0]))

    @property
    def for_embedding(self) -> Array:
        """The series to choose a delay and dimension on. Estimates inflate the dimension."""
        complete = np.mean(~np.isnan(self.values[self.unbroken > 0]).any(axis=1))
        return self.values if complete > 2 / 3 else self.filled

    def origins(self, past: int, future: int) -> Array:
        """The times with `past` samples up to them and `future` after them, without a break."""
        times = np.flatnonzero(self.unbroken >= past + future) - future
        if not times.size:
            raise ValueError(
                f"The training series is too short between its breaks: these settings need "
                f"{past + future} samples in a row. Pass longer runs, or choose a shorter window."
            )
        return times

    def rows(self, dimension: int, delay: int, weights: int, past: int = 1) -> Array:
        """The times of the delay vectors on which to fit a regression with so many `weights`.

        They are those in which nothing is estimated, the next sample included. If these are
        too few, and under half of all, those with the fewest recent estimates join them.
        """
        times = self.origins(max(past, (dimension - 1) * delay + 1), 1)
        missing = np.isnan(self.values).sum(axis=1)
        doubt = missing[times + 1] + sum(
            missing[times - lag * delay] / (lag + 1) for lag in range(dimension * missing.any())
        )
        enough = min(ROWS_PER_WEIGHT * weights, len(times) // 2)
        return times[doubt <= np.partition(doubt, enough)[enough]]


def streak(flags: Any) -> Array:
    """How many flags in a row are true, up to and including each."""
    count = np.arange(1, len(flags) + 1)
    return count - np.maximum.accumulate(np.where(flags, 0, count))


def end_to_end(runs: list) -> Array:
    """Join runs across long gaps. The longest comes last, where the validation part lies."""
    return join_runs(sorted(runs, key=len), RUN_GAP)


def prepare(runs: list[Array]) -> tuple[Record, Array]:
    """Return standardised runs as a Record, and the covariance by which its gaps were filled."""
    values = end_to_end(runs)
    n, breaks = values.shape[1], (gap_lengths(values) > LONG_GAP)[:, None]
    record = Record(values, np.where(breaks, np.nan, fill_gaps(values)))
    supported = min(np.sum(~breaks) // (ROWS_PER_WEIGHT * n), record.unbroken.max() // 2)
    length = max(2, min(MAX_WINDOW, MAX_ENTRIES // n, supported))
    for _ in range(ROUNDS):
        times = record.rows(length - 1, 1, length * n)[-COVARIANCE_ROWS:]
        windows = delay_vectors(record.filled, times + 1, length, 1)
        covariance = windows.T @ windows / len(times) + JITTER * length * n * np.eye(length * n)
        if not np.isnan(values[~breaks[:, 0]]).any():
            break
        filled = values.copy()
        for _ in kalman_filter(covariance, filled):
            pass
        record = Record(values, np.where(breaks, np.nan, filled))
    return record, covariance


def kalman_filter(covariance: Array, series: Array) -> Iterator[tuple[int, Array]]:
    """Fill the gaps of `series` in place, and revise each estimate as the next samples arrive.

    Yields each time t at which estimates change, with the error covariance of the newest samples.
    At that moment, `series[: t + 1]` depends on nothing later. A long gap restarts the filter.
    """
    n, size, missing = series.shape[1], len(covariance), np.isnan(series)
    length, absent = size // n, streak(missing.all(axis=1))
    weights = np.linalg.solve(covariance[n:, n:], covariance[n:, :n]).T
    noise = covariance[:n, :n] - weights @ covariance[n:, :n]

    def advance(rows: Array) -> Array:
        return np.concatenate([weights @ rows[:-n], rows[:-n]])

    for time in np.flatnonzero(streak(~missing.any(axis=1)) <= length):
        if time == 0 or absent[time] > MAX_WINDOW:
            mean, error = np.zeros(size), covariance
        else:
            if time >= length and not missing[time - length : time].any():
                mean, error = series[time - length : time][::-1].ravel(), 0 * covariance
            mean, error = advance(mean), advance(advance(error).T)
            error[:n, :n] += noise
        seen = np.flatnonzero(~missing[time])
        gain = np.linalg.solve(error[seen][:, seen], error[seen]).T
        mean, error = mean + gain @ (series[time, seen] - mean[seen]), error - gain @ error[seen]
        error = (error + error.T) / 2
        recent = slice(max(0, time + 1 - length), time + 1)
        estimates = mean.reshape(length, n)[::-1][recent.start - recent.stop :]
        np.copyto(series[recent], estimates, where=missing[recent])
        yield int(time), error


class WindowModel(Model):
    """A model that needs recent samples without gaps, and so has the gaps filled for it.

    Where a history ends in a gap, the model itself steps on from the last observation. Other
    missing values are estimated from the samples on both sides of them, up to the present.
    """

    def _encode(self, series: Array, ends: Array) -> Array:
        """The states at `ends` of a series without gaps. By default the window, newest first."""
        return delay_vectors(series, ends, self.history_needed, 1)

    def _track(self, series: Array, first: int) -> Array:
        latest = self._last_observed(series)[first:]
        states, _ = self._estimate(series, latest)
        ahead = np.arange(first, len(series)) - latest
        for time in np.unique(latest[ahead > 0]):
            rows = np.flatnonzero((latest == time) & (ahead > 0))
            run = rollout(self.step, Partial(identity), states[rows[:1]], ahead[rows[-1]])[0]
            states[rows] = run[ahead[rows] - 1]
        return states

    def _last_observed(self, series: Array) -> Array:
        """For each sample, the latest one up to it that has a value and a window of its own."""
        absent = streak(np.isnan(series[:, : len(self.learned["mean"])]).all(axis=1))
        return np.maximum(np.arange(len(series)) - absent, self.history_needed - 1)

    def _estimate(self, series: Array, ends: Array, size: int = 0) -> tuple[Array, dict]:
        """The states at `ends`, each from the samples up to its own.

        For those near a gap, also the error covariance of their first `size` entries, by time.
        """
        filled, length, wanted = series.copy(), self.history_needed, set(ends)
        near_gaps, errors = {}, {}
        if np.isnan(series).any():
            covariance = self._since_format_2("window_covariance")
            for time, error in kalman_filter(covariance, filled[:, : len(self.learned["mean"])]):
                if time in wanted:  # later samples will revise this window, so it is read now
                    window = filled[time + 1 - length : time + 1]
                    near_gaps[time] = self._encode(window, np.array([length - 1]))[0]
                    errors[time] = error[:size, :size].copy()
        states = self._encode(filled, ends)
        for row in np.flatnonzero(np.isin(ends, list(near_gaps))):
            states[row] = near_gaps[ends[row]]
        return states, errors

    def _since_format_2(self, name: str) -> Array:
        if name not in self.learned:
            raise ValueError(
                f"This {type(self).__name__} comes from a file of format 1, which lacks what gaps "
                "and ensembles need. Fit it again."
            )
        return self.learned[name]


def push(sample: Any, window: Any) -> Any:
    """The window one step later. Either may be a NumPy or a JAX array, with leading axes."""
    return sample.__array_namespace__().concat([sample, window[..., : -sample.shape[-1]]], axis=-1)
