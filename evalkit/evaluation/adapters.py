"""Turn a built-in model, a user's model or saved arrays into `Forecasts` of one data set."""

import copy
import inspect
import time
from contextlib import suppress
from typing import Any

import numpy as np

from evalkit._checks import Array, as_floats
from evalkit.dynamics.engine import rollout
from evalkit.evaluation.forecasts import Forecasts
from evalkit.metrics.boundedness import near_and_far
from evalkit.metrics.lyapunov import stretch_along
from evalkit.models.base import Model
from evalkit.models.fingerprint import digest, recognised
from evalkit.series.data import Dataset

RECENT = 10_000  # training samples from whose states the free runs start
USER_RUNS = 3  # free runs of each kind for a user's model, which is far slower to step
USER_STATE = 100  # the last samples of its history, which stand for its state


class Adapter:
    """Saved forecasts. The subclasses make theirs with a model, which can also run freely."""

    model: Any = None
    earlier: Any = None  # a finished Scorecard of this source, whose entries are not made again
    fit_seconds, note, max_lead = np.nan, "", np.inf

    def __init__(self, saved: Forecasts, data: Dataset) -> None:
        self.saved, self.data = saved.paired_with(data), data
        self.origins, self.max_lead = self.saved.origins, saved.values.shape[1]

    def forecasts(self, origins: Array, steps: int) -> Forecasts:
        return self.saved.select(origins, steps)

    def remark(self, sentence: str) -> None:
        self.note = f"{self.note} {sentence}".strip()

    def ensembles(self, origins: Array, steps: int, members: int) -> Forecasts | None:
        """Draw ensembles, or return None if there is no way to."""
        return None

    def free_runs(self, steps: int) -> tuple[Array, Array, Array] | None:
        """The paths, each step's log stretch, and the distance of each start; or None."""
        return None


class BuiltInAdapter(Adapter):
    """One of evalkit's models. It reads the series once, and forecasts from all origins at once."""

    def __init__(self, model: Model, data: Dataset, fit: bool | None) -> None:
        checksum = digest([run.values for run in data.runs])
        # A fit that an evaluation made belongs to its data. Only the user's own fits are kept.
        by_user = model.fitted and vars(model).get("_fit_by_evaluation") is not model._fit
        stale = not model.fitted or model.learned.get("digest") != checksum or model.dt != data.dt
        if fit or (fit is None and stale and not by_user):
            model = (copy.copy(model) if by_user else model).fit(data.runs)
            vars(model)["_fit_by_evaluation"] = model._fit
        if not np.isclose(model.dt, data.dt, rtol=1e-9, atol=0):
            raise ValueError(
                f"The model was fitted with dt={model.dt:g}, but the data has dt={data.dt:g}. "
                "Fit it with dt=data.dt."
            )
        self.model, self.data = model._with(model.learned), data
        self.origins, self.fit_seconds = np.arange(len(data.test)), model.fit_seconds
        if model.learned.get("digest") != checksum:
            _refuse_leak(model, data)
            self.remark("Scored as it was given: it was fitted on other data.")
        self.remark(model.fit_warning)
        self.launch = model.launch(data.series[:-1], len(data.train) - 1)

    def forecasts(self, origins: Array, steps: int) -> Forecasts:
        step, readout, states = self.launch
        return Forecasts(rollout(step, readout, states[origins], steps), origins)

    def ensembles(self, origins: Array, steps: int, members: int) -> Forecasts | None:
        if type(self.model)._sample is Model._sample:
            return None
        ends = len(self.data.train) - 1 + origins
        draws = self.model.ensembles(self.data.series[:-1], ends, steps, members)
        return Forecasts(draws, origins, member_axis=1)

    def free_runs(self, steps: int) -> tuple[Array, Array, Array]:
        starts, distances = near_and_far(self.model.track(self.data.runs[-1][-RECENT:]))
        if self.model.smooth:
            return *stretch_along(self.model, starts, steps), distances
        paths = rollout(self.model.step, self.model.readout, starts, steps)
        return paths, np.full(paths.shape[:2], np.nan), distances


def _refuse_leak(model: Model, data: Dataset) -> None:
    clean = [] if data.states is None else [data.states[:, : len(data.names)]]
    for series in [data.observed, *clean]:
        if "fingerprint" in model.learned:
            seen = recognised(model.learned["fingerprint"], series, len(data.train))
        else:  # a file of format 1 tells only the spread of what it was trained on
            seen = np.array_equal(model.learned["scale"], model._mean_and_scale(series)[1])
        if seen:
            raise ValueError(
                "The model was fitted on samples of the test part, so its scores would be too "
                "good. Fit it on data.train, or pass fit=True to score a refitted copy."
            )


class UserModelAdapter(Adapter):
    """A user's model, with `forecast(history, steps)` and, unless it needs none, `fit(series)`.

    It is always handed copies, so it can neither change the data nor reach the future.
    """

    def __init__(self, model: Any, data: Dataset, fit: bool | None) -> None:
        if isinstance(model, type):
            raise TypeError(f"Pass a model, not its class: write {model.__name__}().")
        if not callable(getattr(model, "forecast", None)):
            raise TypeError(
                f"A model needs the method forecast(history, steps), which {type(model).__name__} "
                "lacks. Wrap an array of forecasts in ek.Forecasts, or see docs/models.md."
            )
        self.data, self.origins = data, np.arange(len(data.test))
        self.model = _copied(model)
        if fit is False or not hasattr(model, "fit"):
            self.note = "Scored as it was given, without a fit on this training part."
        elif not self._can_forecast() or (fit and self.model is model):
            self._fit(model)  # it has no training to lose
            self.model = _copied(model)
        elif self.model is not model:
            self._fit(self.model)
        else:
            raise TypeError(
                f"This {type(model).__name__} may be trained already, and cannot be copied. Pass "
                "fit=False to score it as it is, or fit=True to fit it again in place."
            )
        self._shaped(self.model.forecast(data.train.copy(), 2), 2)  # a plain fault surfaces here

    def _can_forecast(self) -> bool:
        with suppress(Exception):
            self.model.forecast(self.data.train.copy(), 2)
            return True
        return False

    def _fit(self, model: Any) -> None:
        began, runs = time.perf_counter(), [run.values.copy() for run in self.data.runs]
        options = {"dt": self.data.dt} if "dt" in inspect.signature(model.fit).parameters else {}
        model.fit(runs if len(runs) > 1 else runs[0], **options)
        self.fit_seconds = time.perf_counter() - began

    def forecasts(self, origins: Array, steps: int, **options: int) -> Forecasts:
        observed, ends = self.data.observed, len(self.data.train) + origins
        paths = [self._forecast(observed[:end], steps, **options) for end in ends]
        return Forecasts(np.array(paths), origins, member_axis=1 if options else None)

    def ensembles(self, origins: Array, steps: int, members: int) -> Forecasts | None:
        able = "members" in inspect.signature(self.model.forecast).parameters
        return self.forecasts(origins, steps, members=members) if able else None

    def free_runs(self, steps: int) -> tuple[Array, Array, Array]:
        train = self.data.train
        size = max(1, min(USER_STATE, len(train) // 2))
        windows = np.lib.stride_tricks.sliding_window_view(train[-RECENT:], size, axis=0)
        starts, distances = near_and_far(windows.mT.reshape(len(windows), -1), USER_RUNS)
        histories = [train[: len(train) * k // (USER_RUNS + 2)] for k in range(3, USER_RUNS + 3)]
        histories += [np.vstack([train, far.reshape(size, -1)]) for far in starts[USER_RUNS:]]
        paths = np.array([self._forecast(history, steps) for history in histories])
        return paths, np.full(paths.shape[:2], np.nan), distances

    def _forecast(self, history: Array, steps: int, **options: int) -> Array:
        try:
            with np.errstate(all="ignore"):
                result = self.model.forecast(history.copy(), steps, **options)
        except (ArithmeticError, ValueError) as error:  # many libraries refuse an overflowed input
            if "diverged" not in self.note:
                self.remark(f"Some forecasts failed, and count as diverged: {str(error)[:150]}")
            result = np.full((*options.values(), steps, history.shape[1]), np.nan)
        return self._shaped(result, *options.values(), steps)

    def _shaped(self, result: Any, *leading: int) -> Array:
        names = list(self.data.names)
        if set(getattr(result, "columns", ())) == set(names):
            result = result[names]
        values, shape = as_floats(result, "The forecast"), (*leading, len(names))
        if values.shape != shape and not (values.shape == leading and len(names) == 1):
            raise ValueError(f"forecast must return shape {shape}, not {values.shape}.")
        return values.reshape(shape).copy()


def _copied(model: Any) -> Any:
    """A deep copy, or the model itself if it holds something, such as a lock, that has none."""
    with suppress(Exception):
        return copy.deepcopy(model)
    return model
