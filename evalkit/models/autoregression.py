"""Linear autoregression, with or without seasons."""

from dataclasses import dataclass
from itertools import accumulate, product
from typing import Any

import numpy as np
from jax.tree_util import Partial

from evalkit._checks import Array, check_size
from evalkit.models.base import Learned, integer, positive
from evalkit.models.climatology import clock_of, harmonics, learn_season, no_season, seasonal_mean
from evalkit.models.least_squares import compress, ridge_path
from evalkit.models.validation import Validation, default_leads, validation_start
from evalkit.models.window import Record, WindowModel, end_to_end, prepare, push
from evalkit.series.data import Series, training_values
from evalkit.series.embedding import delay_vectors

MAX_ORDER, MAX_INPUTS = 40, 400  # of the search; `order` itself may be larger
SEASONAL_ORDERS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 40)
# Seasonal records hold few cycles, and one fifth of them is too little to choose by.
FOLDS, SEASONAL_ORIGINS = 5, 500
# The first ridge only removes what rounding has left of inputs that depend on each other.
RIDGES = [1e-22, 1.0, 10.0, 100.0]
SEASONALITIES = [0.0, 0.3, 1.0]  # the prior size of the weights' seasonal part, against the rest


@dataclass(eq=False)
class AutoRegression(WindowModel):
    """The next sample as a linear function of the last `order`, fitted by least squares.

    With a period, the model describes the departures from a seasonal mean, and each weight may
    rise and fall once in a period. Ridge regression damps the weights and their seasonal part, by
    amounts that are chosen by cross-validation on the five fifths of the training series.

    Parameters
    ----------
    order : int, optional
        The number of past samples, up to 1,000. Default: the order, up to 40, that best forecasts
        the last fifth of the training series, or with a period each fifth in turn.
    period : float, optional
        The length of the seasonal cycle in samples, such as 12 or `series.period`. Default: no
        seasons. The phase is found as it is for `Climatology`.

    Notes
    -----
    The state is the last `order` samples, newest first, and then the phase if there is a period.
    Ensembles add Gaussian noise with the covariance of the one-step errors.

    Examples
    --------
    >>> series = ek.elnino()
    >>> model = ek.AutoRegression(period=12).fit(series)
    >>> model.forecast(series, 6).shape, model.forecast(series, 6, members=50).shape
    ((6, 1), (50, 6, 1))
    """

    order: int | None = integer(most=1000)
    period: float | None = positive()

    def _learn(self, runs: list[Series]) -> Learned:
        n, least = runs[0].values.shape[1], self.order or 1
        values = training_values(runs, at_least=3 * (n + 1) * least + 4)
        check_size(values.size * least, "The regression", "Lower the order.")
        learned = learn_season(runs, self.period) if self.period else no_season(n)
        anomalies = list(map(self._with(learned | {"unit": runs[-1].unit})._prepare, runs))
        record, covariance = prepare([run[:, :n] for run in anomalies])
        clock = end_to_end(anomalies)[:, n:]
        order, seasonality, ridge = self._search(record, clock)
        _, inputs, targets = self._regression(record, clock, order)
        (weights,) = self._solve(inputs, targets, seasonality, [ridge])
        errors, free = inputs @ weights.reshape(-1, n) - targets, np.count_nonzero(weights[..., 0])
        # Errors on new data exceed those of the fit, by Akaike's final prediction error.
        inflation = (len(errors) + free) / max(len(errors) - free, free)
        learned |= {"noise": inflation * errors.T @ errors / len(errors), "weights": weights}
        learned |= {"order": order, "seasonality": seasonality, "ridge": ridge}
        return learned | {"window_covariance": covariance}

    @property
    def _terms(self) -> int:
        """The parts of each weight: a constant, and with seasons a sine and a cosine."""
        return 3 if self.period else 1

    @np.errstate(all="ignore")  # a trial may diverge
    def _search(self, record: Record, clock: Array) -> tuple[int, float, float]:
        """The order, seasonality and ridge. Trials run in NumPy, since each has its own shape."""
        if self.order and not self.period:
            return self.order, 0.0, RIDGES[0]
        n = record.values.shape[1]
        room = min(np.count_nonzero(record.unbroken) // (5 * n), record.unbroken.max() // 3)
        most = self.order or max(1, min(MAX_ORDER, MAX_INPUTS // (n * self._terms), room))
        if self.period:
            validation = Validation(record, most, default_leads(record), SEASONAL_ORIGINS, 0)
            orders = [order for order in SEASONAL_ORDERS if order < most and not self.order]
            folds, seasonalities, ridges = FOLDS, SEASONALITIES, RIDGES
        else:
            split = most + validation_start(record.values[most:])  # of the regression's rows
            validation = Validation(record, most, np.array([1]), len(clock), split)
            orders, folds, seasonalities, ridges = list(range(1, most)), 1, [0.0], RIDGES[:1]
        times, inputs, targets = self._regression(record, clock, most)
        blocks = np.array_split(validation.origins, min(folds, len(validation.origins)))
        steps, errors = validation.leads[-1], {}
        outside = [(times < ends[0]) | (times >= ends[-1] + steps) for ends in blocks]
        factors = [compress(inputs[rows], targets[rows]) for rows in outside]
        for order, seasonality in product([*orders, most], seasonalities):
            size = (1 + order * n) * self._terms  # the leading block of a QR factor serves it
            paths = []
            for ends, (left, right) in zip(blocks, factors, strict=True):
                states = np.hstack([delay_vectors(record.filled, ends, order, 1), clock[ends]])
                fits = self._solve(left[:size, :size], right[:size], seasonality, ridges)
                paths.append([self._run(weights, states, np.zeros(steps)) for weights in fits])
            for ridge, path in zip(ridges, np.concatenate(paths, axis=1), strict=True):
                errors[order, seasonality, ridge] = validation.error(path)
        return min(errors, key=errors.__getitem__)

    def _regression(self, record: Record, clock: Array, order: int) -> tuple[Array, Array, Array]:
        times = record.rows(order, 1, self._terms * order * record.values.shape[1])
        windows = np.insert(delay_vectors(record.filled, times, order, 1), 0, 1, axis=1)
        season = harmonics(clock[times].sum(axis=1), self.period or 1, self._terms)
        inputs = (windows[:, :, None] * season[:, None]).reshape(len(times), -1)
        return times, inputs, record.filled[times + 1]

    def _solve(self, inputs: Array, targets: Array, seasonality: float, ridges: list) -> Array:
        """For each ridge, the weights (1 + order * variables, terms, variables)."""
        prior = np.resize([1, seasonality, seasonality][: self._terms], inputs.shape[1])
        path = prior[:, None] * ridge_path(inputs * prior, targets, ridges)
        return path.reshape(len(ridges), -1, self._terms, targets.shape[1])

    def _run(self, weights: Array, states: Array, shocks: Array) -> Array:
        """The departures (states, steps, variables) from the seasonal mean, under the shocks."""
        run = accumulate(shocks, Partial(_step, weights, self.period or 1), initial=states)
        return np.stack([each[:, : weights.shape[2]].copy() for each in run][1:], axis=1)

    @classmethod
    def _from_format_1(cls, settings: dict, learned: Learned) -> tuple[dict, Learned]:
        """Format 1 had no seasons."""
        weights = learned["weights"][:, None]
        return settings, learned | no_season(weights.shape[2]) | {"weights": weights}

    @property
    def history_needed(self) -> int:
        return int(self.learned["order"])

    def _prepare(self, history: Series) -> Array:
        """With seasons: the departures from the seasonal mean, and then the clock."""
        if not self.period:
            return history.values
        clock = clock_of(self.learned, history)
        mean = seasonal_mean(self.period, self.learned["seasonal_mean"], clock)
        return np.hstack([history.values - mean, clock])

    def _encode(self, series: Array, ends: Array) -> Array:
        n = len(self.learned["mean"])
        return np.hstack([super()._encode(series[:, :n], ends), series[ends, n:]])

    @property
    def step(self) -> Partial:
        return Partial(_step, self.learned["weights"], self.learned["period"])

    def _observe(self) -> Partial:
        return Partial(_observe, *(self.learned[k] for k in ("weights", "period", "seasonal_mean")))

    def _sample(
        self, series: Array, ends: Array, steps: int, members: int, rng: np.random.Generator
    ) -> Array:
        latest, noise = self._last_observed(series)[ends], self._since_format_2("noise")
        states, errors = self._estimate(series, latest, len(noise) * self.history_needed)
        draws = []
        for state, time, end in zip(states, latest, ends, strict=True):
            starts = np.tile(state, (members, 1))
            if time in errors:
                starts[:, : len(errors[time])] += _gaussian(rng, errors[time], members)
            shocks = _gaussian(rng, noise, end - time + steps, members)
            run = accumulate(shocks, self.step, initial=starts)
            draws.append(list(map(self._observe(), run))[-steps:])
        return np.swapaxes(draws, 1, 2)


def _gaussian(rng: np.random.Generator, covariance: Array, *shape: int) -> Array:
    zero = np.zeros(len(covariance))
    return rng.multivariate_normal(zero, covariance, shape, check_valid="ignore", method="eigh")


def _step(weights: Any, period: Any, state: Any, shock: Any = 0.0) -> Any:
    """One step of a JAX state, or of NumPy states along leading axes."""
    xp, size = state.__array_namespace__(), len(weights) - 1
    window, clock = state[..., :size], state[..., size:]
    parts = weights[0] + xp.tensordot(window, weights[1:], axes=1)
    season = harmonics(clock.sum(axis=-1), period, weights.shape[1])
    sample = (season[..., None] * parts).sum(axis=-2) + shock
    return xp.concat([push(sample, window), (clock + 1) % period], axis=-1)


def _observe(weights: Any, period: Any, coefficients: Any, state: Any) -> Any:
    anomaly, clock = state[..., : weights.shape[2]], state[..., len(weights) - 1 :]
    return anomaly + seasonal_mean(period, coefficients, clock)
