"""Free runs from starts on the attractor and far from it, and what becomes of them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from evalkit._checks import Array

RUNS = 10  # of each kind
FAR = (10, 1000)  # in attractor sizes
ESCAPE = 1e6  # training standard deviations; a run that diverges is timed when it passes this
# Growth counts only beyond these multiples of the training series' reach, by the number of parts
# of the run that show it. Fewer parts can hold slower oscillations, but rise more often by chance.
MARGINS = {8: 1, 4: 3}
DISTANT = 100  # standard deviations, beyond which two halves are enough
SLOWING = 0.5  # a rise that has shrunk to this share in half a run is levelling off
MIN_RISE = 1e-4  # standard deviations from one part to the next; less is no growth
TREND = 0.8  # a training series that correlates so with time has not shown how far it goes


def far_starts(states: ArrayLike, distances: ArrayLike, seed: int = 0) -> Array:
    """Make starting states far from an attractor, in random directions.

    Each coordinate is measured in its own standard deviation, and one attractor size is the
    states' root-mean-square distance from their mean. So a distance means the same for every
    model, whatever its state and units.

    Parameters
    ----------
    states : array-like of shape (time, dim)
        Typical states of a system or model.
    distances : array-like of shape (starts,)
        How far each start is from the mean of `states`, in attractor sizes.
    seed : int, default 0
        Picks the directions.

    Returns
    -------
    ndarray of shape (starts, dim)

    Examples
    --------
    >>> ek.far_starts(ek.benchmark().states, [10, 1000]).shape
    (2, 3)
    """
    cloud, sizes = np.asarray(states), np.reshape(distances, (-1, 1))
    directions = np.random.default_rng(seed).standard_normal((len(sizes), cloud.shape[1]))
    directions /= np.sqrt(np.mean(directions**2, axis=1, keepdims=True))
    return np.nanmean(cloud, axis=0) + sizes * directions * np.nanstd(cloud, axis=0)


def near_and_far(states: Array, runs: int = RUNS) -> tuple[Array, Array]:
    """Return the starts of the standard test, and their distances: 0 for those on the attractor."""
    near = states[np.linspace(len(states) // 10, len(states) - 1, runs).astype(int)]
    far = np.geomspace(*FAR, runs)
    return np.concatenate([near, far_starts(states, far)]), np.append(np.zeros(runs), far)


@dataclass(frozen=True, eq=False, repr=False)
class FreeRuns:
    """A model's runs without data, and the verdicts on them, as in `Scorecard.runs`.

    Attributes
    ----------
    paths : ndarray of shape (runs, steps, variables)
        What was observed of each run.
    dt : float
        The time between samples.
    distances : ndarray of shape (runs,)
        How far away each run started, in attractor sizes; 0 on the attractor.
    excursions : ndarray of shape (runs, steps)
        The root-mean-square distance from the training mean, in training standard deviations.
    diverged_at : ndarray of shape (runs,)
        When a run passed a million standard deviations, or else its end. NaN if it is bounded.
    bounded, on_attractor, far : ndarray of bool, of shape (runs,)
        Whether a run stayed finite and stopped growing; whether it also ended with the mean and
        spread of the training series; and whether it started far away.
    lyapunov_history : ndarray of shape (runs, steps after the first tenth)
        The running estimate of the largest Lyapunov exponent.

    Examples
    --------
    >>> card = ek.evaluate(ek.Persistence(), ek.elnino().split(), steps=100)
    >>> bool(card.runs.bounded.all()), bool(card.runs.on_attractor.any())
    (True, False)
    """

    paths: Array
    dt: float
    distances: Array
    excursions: Array
    diverged_at: Array
    on_attractor: np.ndarray
    lyapunov_history: Array

    @property
    def bounded(self) -> np.ndarray:
        return np.isnan(self.diverged_at)

    @property
    def far(self) -> np.ndarray:
        return self.distances > 0

    @property
    def lyapunov(self) -> Array:
        """The largest exponent of each run, per unit time. NaN where it diverged."""
        return self.lyapunov_history[:, -1]


def judge_runs(
    paths: Array, stretches: Array, distances: Array, train: Array, dt: float
) -> FreeRuns:
    """Judge free runs by their observed variables alone, against the training series.

    A run is bounded if it stays finite and is not still growing. A bounded run is on the
    attractor if, over its last quarter, every variable's mean is within one standard deviation of
    the training mean, and its spread within a factor of two of the training spread.
    """
    steps = paths.shape[1]
    with np.errstate(all="ignore"):
        standard, seen = ((x - np.nanmean(train, 0)) / np.nanstd(train, 0) for x in (paths, train))
        excursions = np.sqrt(np.mean(standard**2, axis=2))
        early, late = (half.max(axis=1) for half in np.array_split(excursions, 2, axis=1))
        growing = late > np.maximum(DISTANT, (1 + SLOWING) * early)
        reach = np.sqrt(np.mean(np.nan_to_num(seen) ** 2, axis=1)).max()
        for parts, margin in MARGINS.items():
            growing |= _keeps_rising(excursions, parts) & (late > np.maximum(margin * reach, early))
        growing |= _continues_trend(standard, seen)
        bounded = np.isfinite(excursions).all(axis=1) & ~growing

        tail = standard[:, -steps // 4 :]
        alike = (np.abs(tail.mean(axis=1)) < 1) & (np.abs(np.log2(tail.std(axis=1))) < 1)
        counted = stretches[:, steps // 10 :]
        history = np.cumsum(counted, axis=1) / (dt * np.arange(1, counted.shape[1] + 1))
    history[~bounded] = np.nan
    lasted = np.logical_and.accumulate(excursions[:, :-1] < ESCAPE, axis=1).sum(axis=1)
    diverged_at = np.where(bounded, np.nan, dt * (1 + lasted))
    on_attractor = bounded & alike.all(axis=1)
    return FreeRuns(paths, dt, distances, excursions, diverged_at, on_attractor, history)


def _keeps_rising(values: Array, parts: int) -> np.ndarray:
    """Whether each row's maximum rises from part to part, without levelling off.

    Of eight parts, the first is left to transients.
    """
    rises = np.diff([part.max(axis=1) for part in np.array_split(values, parts, axis=1)], axis=0)
    return (rises[-6:] > MIN_RISE).all(axis=0) & (rises[-1] > SLOWING * rises[-1 - parts // 2])


def _continues_trend(paths: Array, train: Array) -> np.ndarray:
    """Whether each run ends at over half of a training trend's pace, without levelling off.

    Both are standardised. The run's means over its eighths are used, which ignore oscillations.
    """
    time = np.linspace(-np.sqrt(3), np.sqrt(3), len(train))  # standardised too
    correlation = np.nanmean(train.T * time, axis=1)
    means = [part.mean(axis=1) for part in np.array_split(paths, 8, axis=1)]
    paces = np.diff(means, axis=0) / (correlation * (time[1] - time[0]) * paths.shape[1] / 8)
    steady = paces[-1] > SLOWING * np.maximum(1, paces[-5])
    return np.any(steady & (abs(correlation) > TREND), axis=1)
