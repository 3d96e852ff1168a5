"""What every built-in model shares: checking input, scaling, encoding and forecasting."""

import copy
import time
import warnings
from abc import abstractmethod
from dataclasses import dataclass
from os import PathLike
from typing import Any, ClassVar, Self

import jax
import numpy as np
from jax.tree_util import Partial
from numpy.typing import ArrayLike

from evalkit.checks import Array, as_series, positive, require_variation, whole
from evalkit.dynamics.contract import Dynamics
from evalkit.dynamics.engine import rollout
from evalkit.models import storage

Learned = dict[str, Any]  # names to NumPy arrays
Settings = dict[str, Any]


def validation_start(samples: int) -> int:
    """Where the part of a training series begins on which settings are chosen."""
    return 4 * samples // 5


class NotFittedError(RuntimeError):
    """A model was used before `fit`."""


class FitWarning(UserWarning):
    """A fit did not converge, or explains its data poorly."""


@dataclass(eq=False)
class Model(Dynamics):
    """A `Dynamics` learned from observations, with a way from observations to its state.

    A subclass is a dataclass whose fields are its settings. It sees the data at zero mean and unit
    variance, and keeps all that it learns in one flat dictionary of arrays, `learned`.
    """

    handles_gaps: ClassVar[bool] = False
    smooth: ClassVar[bool] = True  # whether the derivative of `step` means anything

    @abstractmethod
    def _learn(self, series: Array, dt: float) -> Learned:
        """Fit to a standardised series. Change nothing in `self`; return what was learned."""

    @abstractmethod
    def _track(self, series: Array, first: int) -> Array:
        """Return the state at each sample from `first` on, each from the past alone."""

    @property
    def history_needed(self) -> int:
        """The fewest samples from which the model can tell its state."""
        return 1

    def _observe(self) -> Partial:
        """From a state to the standardised observation. By default, its first entries."""
        return Partial(_leading, self.learned["mean"])

    def _mean_and_scale(self, series: Array) -> tuple[Array, Array]:
        return np.nanmean(series, axis=0), np.nanstd(series, axis=0)

    def fit(self, series: ArrayLike, dt: float = 1.0) -> Self:
        """Learn from observations (time, variables) that are `dt` apart, and return the model."""
        began = time.perf_counter()
        dt = positive(dt, "dt")
        values = as_series(series, "The training series", at_least=2)
        require_variation(values, "the training series")
        self._refuse_gaps(values, "training series")
        mean, scale = self._mean_and_scale(values)
        standard = (values - mean) / scale
        learned = {**self._learn(standard, dt), "mean": mean, "scale": scale, "dt": dt}
        return self._adopt(learned, standard, began)

    def _adopt(self, learned: Learned, series: Array, began: float) -> Self:
        """Take on a fit at one stroke, so that an interrupted one leaves the model as it was."""
        learned = {name: np.array(value) for name, value in learned.items()}
        if "start" not in learned:
            learned["start"] = self._with(learned)._track(series, len(series) - 1)[0]
        self._learned: Learned = learned | {"fit_seconds": np.array(time.perf_counter() - began)}
        if self.fit_warning:
            warnings.warn(self.fit_warning, FitWarning, stacklevel=3)
        return self

    def _with(self, learned: Learned) -> Self:
        """A copy that has learned this."""
        twin = copy.copy(self)
        twin._learned = learned
        return twin

    @property
    def fitted(self) -> bool:
        return hasattr(self, "_learned")

    @property
    def learned(self) -> Learned:
        if not self.fitted:
            raise NotFittedError(
                f"This {type(self).__name__} is not fitted yet. Call fit(series, dt=...) first."
            )
        return self._learned

    @property
    def dt(self) -> float:  # type: ignore[override]
        return float(self.learned["dt"])

    @property
    def fit_seconds(self) -> float:
        return float(self.learned["fit_seconds"])

    @property
    def fit_warning(self) -> str:
        """What went wrong with the fit, or nothing. `_learn` reports it under "warning"."""
        return str(self.learned.get("warning", ""))

    @property
    def start(self) -> Array:
        """The state at the end of the training series."""
        return self.learned["start"].copy()

    @property
    def readout(self) -> Partial:
        return Partial(in_data_units, self._observe(), self.learned["mean"], self.learned["scale"])

    def track(self, history: ArrayLike, first: int | None = None) -> Array:
        """Return the states (time, dim) at samples `first`, `first` + 1, ... of `history`.

        Each state depends only on the samples up to its own. By default they begin as early as
        they can, and a negative `first` counts from the end.
        """
        return self._track(*self._standardised(history, first))

    def _standardised(self, history: ArrayLike, first: int | None) -> tuple[Array, int]:
        mean, scale = self.learned["mean"], self.learned["scale"]
        values = as_series(history, "The history", at_least=self.history_needed)
        if values.shape[1] != len(mean):
            raise ValueError(
                f"The history must have shape (time, {len(mean)}), like the training series, "
                f"but has {np.shape(history)}."
            )
        earliest = self.history_needed - 1
        if first is None:
            first = earliest
        first = whole(first + len(values) * (first < 0), "first", earliest, len(values) - 1)
        self._refuse_gaps(values, "history")
        if np.isnan(values).all():
            raise ValueError("Every value of the history is missing. Pass a longer history.")
        return (values - mean) / scale, first

    def encode(self, history: ArrayLike) -> Array:
        """Return the state at the last sample of `history`."""
        return self.track(history, -1)[0]

    def forecast(self, history: ArrayLike, steps: int) -> Array:
        """Return (steps, variables) from past observations. Row 0 is one `dt` after the last."""
        return self.forecast_each(history, -1, steps)[0]

    def forecast_each(self, series: ArrayLike, first: int, steps: int) -> Array:
        """Forecast from every sample of `series` from `first` on: (origins, steps, variables)."""
        steps = whole(steps, "steps")
        return rollout(*self.launch(series, first), steps)[..., : len(self.learned["mean"])]

    def launch(self, series: ArrayLike, first: int) -> tuple[Partial, Partial, Array]:
        """The step, read-out and starts of the forecasts from every sample from `first` on.

        A model whose latents are real hidden variables reads them out too, after the observed.
        """
        return self.step, self.readout, self.track(series, first)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model to a file that `load_model` opens."""
        storage.save(self, path)

    def _refuse_gaps(self, values: Array, name: str) -> None:
        if not self.handles_gaps and np.isnan(values).any():
            row = np.argwhere(np.isnan(values))[0, 0]
            raise ValueError(
                f"{type(self).__name__} cannot work through gaps, and the {name} has a missing "
                f"value at sample {row}. Pass a stretch without gaps, or use NbedDyn."
            )


def _leading(like: jax.Array, state: jax.Array) -> jax.Array:
    return state[: len(like)]


def in_data_units(
    observe: Partial, mean: jax.Array, scale: jax.Array, state: jax.Array
) -> jax.Array:
    return mean + scale * observe(state)
