"""What every built-in model shares: checking input, scaling, encoding and forecasting."""

import contextlib
import copy
import io
import json
import time
import warnings
from abc import abstractmethod
from dataclasses import asdict, dataclass, field, fields, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, ClassVar, Self

import jax
import numpy as np
from jax.tree_util import Partial
from numpy.typing import ArrayLike

from evalkit._checks import Array, as_series, check_int, check_positive, check_size, listed
from evalkit._output import write_files
from evalkit.dynamics.base import Dynamics
from evalkit.dynamics.engine import rollout
from evalkit.models.fingerprint import digest, fingerprint
from evalkit.series.data import Series, as_labelled, as_runs, check_alike, training_values

Learned = dict[str, Any]  # names to NumPy arrays
Settings = dict[str, Any]
FORMAT, HEADER = 2, "evalkit_header"  # of a model file; see docs/model-files.md


class NotFittedError(RuntimeError):
    """A model was used before `fit`."""


class FitWarning(UserWarning):
    """A fit did not converge, or explains its data poorly."""


def integer(default: int | None = None, least: int = 1, most: int | None = None) -> Any:
    """A dataclass field for a whole number. It may be None only if that is its default."""
    return field(default=default, metadata={"check": partial(check_int, least=least, most=most)})


def positive(default: float | None = None, **limits: Any) -> Any:
    """A dataclass field for a positive number. It may be None only if that is its default."""
    return field(default=default, metadata={"check": partial(check_positive, **limits)})


@dataclass(eq=False)
class Model(Dynamics):
    """The base of every built-in model: dynamics that are learned from observations.

    A model has `fit`, `forecast`, `encode`, `simulate` and `save`. Changing a setting after a fit
    makes the model unfitted, until it is fitted again or the setting is changed back.

    Notes
    -----
    A subclass is a dataclass whose fields are its settings. It sees the data at zero mean and unit
    variance, and keeps all that it learns in one flat dictionary of arrays, `learned`.

    Examples
    --------
    >>> model = ek.AutoRegression().fit(ek.elnino())
    >>> isinstance(model, ek.Model), model.forecast(ek.elnino(), 6).shape
    (True, (6, 1))
    """

    smooth: ClassVar[bool] = True  # whether the derivative of `step` means anything

    def __post_init__(self) -> None:
        """Refuse bad settings."""
        for each in fields(self):
            value = getattr(self, each.name)
            if "check" in each.metadata and not (value is None and each.default is None):
                each.metadata["check"](value, each.name)

    @abstractmethod
    def _learn(self, runs: list[Series]) -> Learned:
        """Fit to separate, standardised runs. Change nothing in `self`; return what was learned."""

    @abstractmethod
    def _track(self, series: Array, first: int) -> Array:
        """Return the state at each sample from `first` on, each from the past alone."""

    @property
    def history_needed(self) -> int:
        """The fewest samples from which the model can tell its state."""
        return 1

    def _observe(self) -> Partial:
        """From a state to the standardised observation. By default, its first entries."""
        return Partial(leading, self.learned["mean"])

    def _prepare(self, history: Series) -> Array:
        """What `_track` and `_sample` are given of a standardised history."""
        return history.values

    def _mean_and_scale(self, series: Array) -> tuple[Array, Array]:
        return np.nanmean(series, axis=0), np.nanstd(series, axis=0)

    def fit(self, series: Any, dt: float | None = None) -> Self:
        """Learn from observations.

        Parameters
        ----------
        series : array-like of shape (time, variables), Series, DataFrame or a list of these
            The observations, with NaN in the gaps. A list holds separate runs of any lengths.
        dt : float, optional
            The time between samples. Default: the step of the series' own times, or else 1.

        Returns
        -------
        Model
            The model itself. A fit that fails or is interrupted leaves it as it was.

        Examples
        --------
        >>> ek.Persistence().fit([np.arange(9.0), np.arange(5.0)], dt=0.5).dt
        0.5
        """
        began = time.perf_counter()
        self.__post_init__()
        runs = as_runs(series, dt, "The training series")
        mean, scale = self._mean_and_scale(training_values(runs))
        names = np.array(runs[0].names, str)
        learned = {"mean": mean, "scale": scale, "dt": runs[0].dt, "names": names}
        # A `dt` in another unit does not take away the dates. Uneven ones are done without.
        with contextlib.suppress(ValueError):
            own = as_runs(series)
            runs = own if own[0].has_step else runs
        learned |= {"own_dt": runs[0].dt, "unit": runs[0].unit}
        learned = self._learn([standardised(run, learned) for run in runs]) | learned
        return self._adopt(learned, runs, began)

    def _adopt(self, learned: Learned, runs: list[Series], began: float) -> Self:
        """Take on a fit at one stroke, so that an interrupted one leaves the model as it was."""
        arrays = [run.values for run in runs]
        seen = np.union1d(fingerprint(arrays), learned.get("fingerprint", np.empty(0, np.uint64)))
        learned = learned | {"digest": digest(arrays), "fingerprint": seen}
        learned = {name: np.array(value) for name, value in learned.items()}
        twin = self._with(learned)
        if "start" not in learned:
            last = [run for run in runs if len(run) >= twin.history_needed][-1]
            series = twin._prepare(standardised(last, learned))
            learned["start"] = twin._track(series, len(last) - 1)[0]
        learned["fit_seconds"] = np.array(time.perf_counter() - began)
        self._fit = self._settings(), learned
        if self.fit_warning:
            warnings.warn(self.fit_warning, FitWarning, stacklevel=3)
        return self

    def _with(self, learned: Learned) -> Self:
        """A copy that has learned this."""
        twin = copy.copy(self)
        twin._fit = self._settings(), learned
        return twin

    def _settings(self) -> Settings:
        """The settings that decide a fit."""
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name != "progress"}

    @classmethod
    def _from_format_1(cls, settings: Settings, learned: Learned) -> tuple[Settings, Learned]:
        """Bring the contents of a model file of format 1 up to date."""
        return settings, learned

    @property
    def fitted(self) -> bool:
        """Whether the model has been fitted with its present settings."""
        return hasattr(self, "_fit") and self._fit[0] == self._settings()

    @property
    def learned(self) -> Learned:
        """All that the fit found, as arrays by name, in standardised units."""
        if self.fitted:
            return self._fit[1]
        state = "is not fitted yet"
        if hasattr(self, "_fit"):
            old = (f"{k}={v!r}" for k, v in self._fit[0].items() if v != getattr(self, k))
            state = f"was fitted with {', '.join(old)}, which has changed since"
        raise NotFittedError(f"This {type(self).__name__} {state}. Call fit(series, dt=...) first.")

    @property
    def dt(self) -> float:  # type: ignore[override]
        """The time between samples."""
        return float(self.learned["dt"])

    @property
    def fit_seconds(self) -> float:
        """How long the fit took."""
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
        return Partial(_in_data_units, self._observe(), self.learned["mean"], self.learned["scale"])

    def track(self, history: ArrayLike, first: int | None = None) -> Array:
        """Estimate the state at each sample of a series, from the samples up to it.

        Parameters
        ----------
        history : array-like of shape (time, variables), Series or DataFrame
            The observations, with NaN in the gaps.
        first : int, optional
            The first sample to give a state for. A negative one counts from the end. Default:
            `history_needed` - 1, the earliest.

        Returns
        -------
        ndarray of shape (time - first, dim)

        Examples
        --------
        >>> ek.AutoRegression(order=3).fit(ek.elnino()).track(ek.elnino()[:10]).shape
        (8, 3)
        """
        return self._track(*self._standardised(history, first))

    def _standardised(self, history: ArrayLike, first: int | None) -> tuple[Array, int]:
        series = self._checked(as_labelled(history, name="The history"))
        if len(series) == 1 and hasattr(index := getattr(history, "index", ""), "month"):
            # One date tells no step, but it does tell the season.
            step, unit = self.learned.get("own_dt", 1), str(self.learned.get("unit", ""))
            times = np.array([str(index[0])[:19]], "datetime64[s]")
            series = replace(series, times=times, dt=float(step), unit=unit)
        as_series(series.values, "The history", at_least=self.history_needed)
        earliest = self.history_needed - 1
        first = earliest if first is None else first
        first = first + len(series) if first < 0 else first
        first = check_int(first, "first", earliest, len(series) - 1)
        if np.isnan(series.values).all():
            raise ValueError("Every value of the history is missing. Pass a longer history.")
        return self._prepare(standardised(series, self.learned)), first

    def _checked(self, series: Series) -> Series:
        """Refuse a series whose columns or step disagree with those of the training series."""
        learned, ours = self.learned, list(map(str, self.learned.get("names", ())))
        # The step may be given as it was to `fit`. Format 1 did not record that of the data.
        as_given = not series.unit and np.isclose(series.dt, self.dt)
        step = series.dt if as_given else float(learned.get("own_dt", series.dt))
        check_alike(series, Series(learned["mean"][None], (), step, str(learned.get("unit", ""))))
        if any(name in ours and ours.index(name) != at for at, name in enumerate(series.names)):
            raise ValueError(
                f"The model was fitted to the columns {listed(ours)}, but these are "
                f"{listed(series.names)}. Put them in the order of the training series."
            )
        return series

    def encode(self, history: ArrayLike) -> Array:
        """Estimate the state at the end of some observations, from which `simulate` can go on.

        Parameters
        ----------
        history : array-like of shape (time, variables), Series or DataFrame
            The past, with NaN in the gaps.

        Returns
        -------
        ndarray of shape (dim,)

        Examples
        --------
        >>> ek.AutoRegression(order=3).fit(ek.elnino()).encode(ek.elnino()).shape
        (3,)
        """
        return self.track(history, -1)[0]

    def forecast(
        self, history: ArrayLike, steps: int, members: int | None = None, *, seed: int = 0
    ) -> Array:
        """Forecast what follows some observations.

        Parameters
        ----------
        history : array-like of shape (time, variables), Series or DataFrame
            The past, with NaN in the gaps.
        steps : int
            The number of samples to forecast. The first is one `dt` after the history's last.
        members : int, optional
            Draw an ensemble of this size, from the model's own estimates of its state and noise.
            NbedDyn and AutoRegression give ensembles. Default: one best forecast.
        seed : int, default 0
            Picks the members.

        Returns
        -------
        ndarray of shape (steps, variables), or (members, steps, variables)

        Examples
        --------
        >>> ek.AutoRegression().fit(ek.elnino()).forecast(ek.elnino(), 6, members=20).shape
        (20, 6, 1)
        """
        if members is None:
            return self.forecast_each(history, -1, steps)[0]
        return self.ensembles(history, [np.shape(history)[0] - 1], steps, members, seed)[0]

    def ensembles(
        self, series: ArrayLike, ends: ArrayLike, steps: int, members: int, seed: int = 0
    ) -> Array:
        """Draw ensembles from many origins at once, each from the samples up to it.

        Parameters
        ----------
        series : array-like of shape (time, variables), Series or DataFrame
            The observations, with NaN in the gaps.
        ends : array-like of int
            The last sample that each ensemble sees, numbered from 0.
        steps, members : int
            The length of each forecast, and the size of each ensemble.
        seed : int, default 0
            Picks the members.

        Returns
        -------
        ndarray of shape (ends, members, steps, variables)

        Examples
        --------
        >>> ek.AutoRegression().fit(ek.elnino()).ensembles(ek.elnino(), [99, 199], 6, 20).shape
        (2, 20, 6, 1)
        """
        last, rng = np.ravel(ends), np.random.default_rng(check_int(seed, "seed", 0))
        steps, members = check_int(steps, "steps"), check_int(members, "members")
        values, _ = self._standardised(series, int(last.min()))
        size = len(last) * members * steps * len(self.learned["mean"])
        check_size(size, "The ensembles", "Ask for fewer members or steps.")
        draws = self._sample(values, last, steps, members, rng)
        return self.learned["mean"] + self.learned["scale"] * draws

    def _sample(
        self, series: Array, ends: Array, steps: int, members: int, rng: np.random.Generator
    ) -> Array:
        """Like `ensembles`, in standardised units. Each draw depends only on its own past."""
        raise ValueError(
            f"{type(self).__name__} has no estimate of its own uncertainty, so it gives no "
            "ensemble. Leave members out, or use NbedDyn or AutoRegression."
        )

    def forecast_each(self, series: ArrayLike, first: int, steps: int) -> Array:
        """Forecast from many origins at once, each from the samples up to it.

        Parameters
        ----------
        series : array-like of shape (time, variables), Series or DataFrame
            The observations, with NaN in the gaps.
        first : int
            The last sample that the first forecast sees. Every later sample gives another.
        steps : int
            The length of each forecast.

        Returns
        -------
        ndarray of shape (time - first, steps, variables)

        Examples
        --------
        >>> ek.Persistence().fit([1.0, 2.0]).forecast_each([5.0, 6.0, 7.0], 1, 2)[..., 0]
        array([[6., 6.],
               [7., 7.]])
        """
        steps = check_int(steps, "steps")
        return rollout(*self.launch(series, first), steps)[..., : len(self.learned["mean"])]

    def launch(self, series: ArrayLike, first: int) -> tuple[Partial, Partial, Array]:
        """The step, read-out and starts of the forecasts from every sample from `first` on.

        A model whose latents are real hidden variables reads them out too, after the observed.
        """
        return self.step, self.readout, self.track(series, first)

    def save(self, path: str | Path) -> None:
        """Write the fitted model to a file that `load_model` opens.

        Parameters
        ----------
        path : str or path-like
            The file, to which no suffix is added. A save that fails leaves an earlier one whole.

        Examples
        --------
        >>> ek.Persistence().fit([1.0, 2.0]).save("model.npz")
        """
        name = type(self).__name__
        if not type(self).__module__.startswith("evalkit."):
            raise TypeError(f"Only evalkit's own models can be saved so, and {name} is not one.")
        header = {"format": FORMAT, "written_by": f"evalkit {version('evalkit')}", "model": name}
        header |= {"settings": asdict(self), "arrays": sorted(self.learned)}
        text, buffer = json.dumps(header, default=lambda value: value.tolist()), io.BytesIO()
        np.savez_compressed(buffer, allow_pickle=False, **(self.learned | {HEADER: text}))
        write_files({Path(path).name: buffer.getvalue()}, Path(path).parent)


def standardised(series: Series, learned: Learned) -> Series:
    return replace(series, values=(series.values - learned["mean"]) / learned["scale"])


def leading(like: jax.Array, state: jax.Array) -> jax.Array:
    return state[: len(like)]


def _in_data_units(observe: Partial, mean: Array, scale: Array, state: jax.Array) -> jax.Array:
    return mean + scale * observe(state)
