"""What RNN and LatentODE share: their settings, their training and fine-tuning."""

import time
from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import jax
import numpy as np
import optax
import pandas as pd
from jax.tree_util import Partial

from evalkit._checks import Array
from evalkit._output import progress
from evalkit.dynamics.compiler import compiled
from evalkit.dynamics.engine import in_chunks
from evalkit.models.base import Learned, Settings, integer, positive, standardised
from evalkit.models.network import Network, Weights
from evalkit.models.validation import Validation
from evalkit.models.window import Record, WindowModel, prepare
from evalkit.series.data import Series, as_runs, training_values
from evalkit.series.embedding import choose_delay, choose_dimension
from evalkit.series.statistics import autocorrelation_half_life

PREFIX = "weight_"  # of the weights' names in `learned`
BATCH, CHUNK = 16, 64  # examples in an update, and states encoded at a time
MAX_BETWEEN_CHECKS = 50  # updates
MAX_VALIDATION = 1024  # forecasts
AVERAGING = 10  # the average reaches back about 1 / AVERAGING of the updates so far


@dataclass(eq=False, kw_only=True)
class Neural(WindowModel):
    """A network that is trained on its own forecasts. `RNN` lists the settings."""

    dimension: int | None = integer(most=1000)
    delay: int | None = integer(most=1000)
    hidden: int = integer(32, most=1000)
    context: int = integer(8, most=1000)
    horizon: int | None = integer(most=1000)
    updates: int = integer(2500, most=10_000_000)
    learning_rate: float = positive(0.01)
    decay: float | None = positive(or_zero=True)
    seed: int = integer(0, least=0)
    progress: bool = True

    network: ClassVar[type[Network]]

    @abstractmethod
    def _new_weights(self, variables: int, inputs: int, rng: np.random.Generator) -> Weights:
        """Random weights from which training starts, for a GRU with so many `inputs`."""

    def _learn(self, runs: list[Series]) -> Learned:
        record, covariance = prepare([run.values for run in runs])
        series, n = record.filled, record.filled.shape[1]
        delay = self.delay or choose_delay(record.for_embedding).value
        dimension = self.dimension or choose_dimension(record.for_embedding, delay).value
        horizon = self.horizon or int(np.clip(1.5 * autocorrelation_half_life(series), 8, 40))
        weights = self._new_weights(n, (dimension + 1) * n, np.random.default_rng([self.seed, 0]))
        weights["typical_change"] = np.sqrt(np.nanmean(np.diff(series, axis=0) ** 2, axis=0))
        learned = _stored(self.network(weights, dimension, delay)) | {"horizon": horizon}
        return learned | self._with(learned)._train(record) | {"window_covariance": covariance}

    def _train(self, record: Record) -> Learned:
        """Train on from the present weights. Return the best, and the learning curve.

        AdamW, in float32, improves forecasts of `horizon` samples in the first four fifths of
        `record`. The validation RMSE is that of such forecasts in the last fifth, in standard
        deviations. It is checked before any update, then after each further tenth of those so far.

        What is checked and kept is a running average of the weights. That stands in for a falling
        learning rate, and makes a short run the exact beginning of a long one.
        """
        best, horizon = jax.tree.map(np.float32, self._network), int(self.learned["horizon"])
        history, samples = self.history_needed, np.count_nonzero(record.unbroken)
        if samples < (needed := max(2 * (history + horizon), 5 * horizon)):
            raise ValueError(
                f"The training series is too short: it has {samples} samples and needs "
                f"{needed}. Lower delay ({best.delay}), dimension ({best.dimension}), "
                f"context ({self.context}) or horizon ({horizon})."
            )
        validation = Validation(record, history, np.arange(1, horizon + 1), MAX_VALIDATION)
        fitting = record[: validation.split].origins(history, horizon)
        variance = np.nanvar(record.values, axis=0) * np.mean(~np.isnan(validation.truth))
        decay = min(0.1 * (len(variance) - 1), 2.0) if self.decay is None else self.decay
        options, rng = (float(self.learning_rate), decay), np.random.default_rng([self.seed, 1])

        def examples(times: Array) -> tuple[Array, ...]:
            """The past with its gaps filled, the future as observed, and the past as of its end."""
            both = self._pasts(record.filled, np.append(times, times + horizon))
            pasts, later = np.split(both.astype(np.float32), 2)
            return pasts, record.values[times[:, None] + validation.leads].astype(np.float32), later

        def validate(network: Network) -> float:
            errors = in_chunks(lambda at: _errors(network, examples(at)), validation.origins, 128)
            error = float(np.sqrt(np.mean(errors**2 / variance)))
            return error if np.isfinite(error) else np.inf

        bar = progress(type(self).__name__, self.updates, self.progress)
        with jax.enable_x64(False), bar:
            carry = best, best, _optimiser(*options).init(best)
            checks, curve, latents = [0], [validate(best)], len(best.weights.get("log_spread", ()))
            for done in range(1, self.updates + 1):
                batch = examples(fitting[rng.integers(len(fitting), size=BATCH)])
                noise = rng.standard_normal((BATCH, latents), np.float32)
                carry = _update(carry, batch, noise, options, done - 1)
                due = checks[-1] + min(1 + checks[-1] // 10, MAX_BETWEEN_CHECKS)
                if done in (due, self.updates):
                    checks.append(done)
                    curve.append(validate(carry[1]))
                    best = carry[1] if curve[-1] < min(curve[:-1]) else best
                    bar.set_postfix_str(f"validation RMSE {min(curve):.2g}", refresh=False)
                bar.update()
        warning = ""
        if np.isinf(curve[-1]):
            warning = "Training diverged, so earlier weights were kept. Lower learning_rate."
        elif min(curve) == curve[0]:
            warning = "No update improved the validation RMSE. Try another learning_rate."
        return {"curve_updates": checks, "curve_rmse": curve, "warning": warning} | _stored(best)

    def fine_tune(
        self, series: Any, *, updates: int | None = None, learning_rate: float | None = None
    ) -> Self:
        """Return a new model that carries on from this one's weights, on other data.

        Parameters
        ----------
        series : array-like of shape (time, variables), Series, DataFrame or a list of these
            The new training data, with NaN in the gaps. The model keeps its scaling, embedding
            and `dt`, so this must have the units and the step of the earlier data.
        updates : int, optional
            The number of further updates. Default: this model's.
        learning_rate : float, optional
            Default: this model's.

        Returns
        -------
        RNN or LatentODE
            Its learning curve begins with this model's error on `series`.

        Examples
        --------
        >>> x = np.sin(np.arange(300) / 5)
        >>> tuned = ek.RNN(hidden=4, updates=20).fit(x).fine_tune(0.9 * x, updates=5)
        >>> tuned.learning_curve.index.tolist()
        [0, 1, 2, 3, 4, 5]
        """
        began = time.perf_counter()
        runs = [self._checked(run) for run in as_runs(series, name="The training series")]
        training_values(runs)
        given: dict[str, Any] = {"updates": updates, "learning_rate": learning_rate}
        model = replace(self, **{name: value for name, value in given.items() if value is not None})
        record, covariance = prepare([standardised(run, self.learned).values for run in runs])
        learned = self.learned | model._with(self.learned)._train(record)
        del learned["start"]
        return model._adopt(learned | {"window_covariance": covariance}, runs, began)

    @classmethod
    def _from_format_1(cls, settings: Settings, learned: Learned) -> tuple[Settings, Learned]:
        """Format 1 called the typical change "pace"."""
        return settings, {k.replace("_pace", "_typical_change"): v for k, v in learned.items()}

    @property
    def learning_curve(self) -> pd.Series:
        """Validation RMSE, in training standard deviations, by the number of updates, from 0."""
        updates = pd.Index(self.learned["curve_updates"], name="updates")
        return pd.Series(self.learned["curve_rmse"], updates, name="validation RMSE")

    @property
    def _network(self) -> Any:
        learned = self.learned
        weights = {k.removeprefix(PREFIX): v for k, v in learned.items() if k.startswith(PREFIX)}
        return self.network(weights, int(learned["dimension"]), int(learned["delay"]))

    @property
    def history_needed(self) -> int:
        return self._network.span + self.context - 1

    def _pasts(self, series: Array, ends: Array) -> Array:
        """The samples (ends, history, variables) behind each state, newest first."""
        return series[ends[:, None] - np.arange(self.history_needed)]

    def _encode(self, series: Array, ends: Array) -> Array:
        return in_chunks(lambda at: _encode(self._network, self._pasts(series, at)), ends, CHUNK)

    @property
    def step(self) -> Partial:
        return Partial(self.network.step, self._network)

    def _observe(self) -> Partial:
        return Partial(self.network.observe, self._network)


def _stored(network: Network) -> Learned:
    weights = {PREFIX + name: np.asarray(value, float) for name, value in network.weights.items()}
    return weights | {"dimension": network.dimension, "delay": network.delay}


@compiled
def _encode(network: Network, pasts: jax.Array) -> jax.Array:
    return jax.vmap(network.encode)(pasts)


@jax.jit
def _errors(network: Network, batch: tuple) -> jax.Array:
    return network.forecast(jax.vmap(network.encode)(batch[0]), batch[1])[1].swapaxes(0, 1)


def _optimiser(learning_rate: float, decay: float) -> Any:
    def matrices(network: Network) -> Network:
        return jax.tree.map(lambda weights: weights.ndim == 2, network)

    adam = optax.adamw(learning_rate, b2=0.99, weight_decay=decay, mask=matrices)
    return optax.chain(optax.clip_by_global_norm(1.0), adam)


@jax.jit
def _update(carry: tuple, batch: tuple, noise: jax.Array, options: tuple, done: int) -> tuple:
    network, average, moments = carry
    gradient = jax.grad(type(network).loss)(network, batch, noise)
    change, moments = _optimiser(*options).update(gradient, moments, network)
    network = optax.apply_updates(network, change)
    average = optax.incremental_update(network, average, AVERAGING / (done + AVERAGING))
    return network, average, moments
