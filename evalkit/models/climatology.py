"""The seasonal mean as a forecast, and the phase at which a series begins.

Time is kept by a clock that counts samples from the start of the last training run.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from jax.tree_util import Partial

from evalkit._checks import Array
from evalkit.models.base import Learned, Model, positive
from evalkit.models.least_squares import compress
from evalkit.series import calendar
from evalkit.series.data import Series

MAX_HARMONICS = 30  # all that a period of 60 samples has
UNDETERMINED = 0.01  # relative singular value of a shape that the observed phases do not pin down
MIN_OVERLAP, MAX_OVERLAP = 4, 64  # samples compared, to find a history in the training series


@dataclass(eq=False)
class Climatology(Model):
    """Forecast the training mean for the time of year, whatever has just been observed.

    A whole period of up to 61 samples gives the plain mean of each phase, such as each calendar
    month. Any other gives a smooth curve, with as many harmonics as the data supports.

    Parameters
    ----------
    period : float, optional
        The length of the cycle in samples, such as 12 or 365.2425. Default: for dated data, a year
        (a day if the step is shorter than one), provided that the training data is that long.
        With no period, the forecast is the training mean.

    Notes
    -----
    The state is the phase, in samples. It comes from the history's dates. An undated history
    that begins within the training series is found there, and any other is taken to begin in the
    same phase as the training series.

    Examples
    --------
    >>> model = ek.Climatology(period=3).fit([1.0, 2.0, 6.0, 3.0, 4.0, 8.0])
    >>> model.forecast([1.0, 2.0, 6.0, 3.0], 3)[:, 0].round(6)
    array([3., 7., 2.])
    """

    period: float | None = positive()

    def _learn(self, runs: list[Series]) -> Learned:
        period = self.period or runs[-1].period
        if period is None or (self.period is None and period > sum(map(len, runs))):
            return no_season(runs[0].values.shape[1])
        return learn_season(runs, period, every_phase=True)

    def _prepare(self, history: Series) -> Array:
        seasonal = self.learned["period"] > 1
        return clock_of(self.learned, history) if seasonal else np.zeros((len(history), 1))

    def _track(self, series: Array, first: int) -> Array:
        return series[first:]

    @property
    def step(self) -> Partial:
        return Partial(_tick, self.learned["period"])

    def _observe(self) -> Partial:
        return Partial(seasonal_mean, self.learned["period"], self.learned["seasonal_mean"])


def _tick(period: Any, clock: Any) -> Any:
    return (clock + 1) % period


def no_season(variables: int) -> Learned:
    return {"period": np.array(1.0), "seasonal_mean": np.zeros((1, variables))}


def harmonics(clock: Any, period: Any, terms: int) -> Any:
    """The constant, then a sine and a cosine for each harmonic, along a new last axis."""
    index = np.arange(terms)
    angles = 2 * np.pi / period * clock[..., None] * ((index + 1) // 2) - np.pi / 2 * index
    return angles.__array_namespace__().cos(angles)


def seasonal_mean(period: Any, coefficients: Any, clock: Any) -> Any:
    """The mean (..., variables) at `clock` (..., 1). An empty clock, (..., 0), stands at zero."""
    return harmonics(clock.sum(axis=-1), period, len(coefficients)) @ coefficients


def learn_season(runs: list[Series], period: float, every_phase: bool = False) -> Learned:
    """Fit harmonics to each variable: as many as the Bayesian information criterion supports.

    With `every_phase`, a short whole period gets all of them, and so the mean of each phase.
    """
    values, origin = np.concatenate([run.values for run in runs]), _position(runs[-1])
    if period < 2 or period > len(values):
        raise ValueError(
            f"period must be from 2 samples to the {len(values):,} of the training series, but is "
            f"{period:g}. Give it in samples, or pass a longer series."
        )
    starts = np.nan_to_num([_position(run) - origin for run in runs]).round()
    clock = np.concatenate([at + np.arange(len(run)) for at, run in zip(starts, runs, strict=True)])
    terms = 1 + 2 * min(int(period // 2), MAX_HARMONICS)
    sizes = [terms] if every_phase and period in range(terms + 1) else range(1, terms + 1, 2)
    basis = harmonics(clock, period, terms)
    coefficients = np.transpose([_fit_harmonics(basis, column, sizes) for column in values.T])
    learned = {"period": float(period), "seasonal_mean": coefficients, "origin": origin}
    return learned | {"clock": clock, "marks": _marks(values)}


def _fit_harmonics(basis: Array, column: Array, sizes: Any) -> Array:
    known, fits = ~np.isnan(column), []
    triangle, targets = compress(basis[known], column[known, None])
    for size in (size for size in sizes if size == sizes[0] or 2 * size < known.sum()):
        weights = np.zeros(basis.shape[1])
        weights[:size] = np.linalg.lstsq(triangle[:, :size], targets[:, 0], rcond=UNDETERMINED)[0]
        variance = np.nanmean((basis @ weights - column) ** 2) + np.finfo(float).eps
        fits.append((known.sum() * np.log(variance) + size * np.log(known.sum()), size, weights))
    return min(fits)[2]


def clock_of(learned: Learned, history: Series) -> Array:
    """The clock (time, 1) of a standardised history, within one period.

    It comes from the history's times, or else from its place in the training series. Failing
    both, the history is taken to begin in the same phase as the last training run.
    """
    start = _position(history) - learned["origin"]
    if np.isnan(start) or history.unit != learned["unit"]:
        start = _locate(learned, history)
    return (np.round(start) + np.arange(len(history))[:, None]) % learned["period"]


def _position(series: Series) -> float:
    """The steps from a fixed moment to the first sample, or NaN for a series without times."""
    if series.times is None:
        return np.nan
    if series.unit == "business day":
        return np.busday_count("1970-01-01", series.times[0].astype("M8[D]")) / series.dt
    position = calendar.position(series.times, series.dt, series.unit)
    return series.times[0] / series.dt if position is None else position


def _marks(values: Array) -> Array:
    """The last digits of each value: enough to recognise a sequence, but not to restore it."""
    return (np.round(1e6 * np.nan_to_num(values)) % 2**16).astype(np.uint16)


def _locate(learned: Learned, history: Series) -> float:
    values, marks, starts = history.values, learned["marks"], np.arange(len(learned["marks"]))
    rows = np.flatnonzero(~np.isnan(values).all(axis=1))[:MAX_OVERLAP]
    for count, row in enumerate(rows):
        same = marks.take(starts + row, axis=0, mode="clip") == _marks(values[row])
        matched = (same | np.isnan(values[row])).all(axis=1)
        starts = starts[np.where(starts + row < len(marks), matched, count >= MIN_OVERLAP)]
    clocks = learned["clock"][starts]
    if 0 in clocks or (not clocks.size and history.times is None):
        return 0
    if len(np.unique(clocks % learned["period"])) != 1:
        raise ValueError(
            "The season of the history is unknown: it matches the training series in several "
            "seasons, or in none. Give dates to both, or pass a longer history."
        )
    return float(clocks[0])
