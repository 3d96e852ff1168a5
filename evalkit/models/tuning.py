"""Search a grid of settings, by forecasting the last fifth of the training series."""

import itertools
import math
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from evalkit._checks import check_int
from evalkit._output import progress
from evalkit.metrics.boundedness import ESCAPE
from evalkit.models.base import FitWarning, Model, Settings
from evalkit.models.validation import Validation, combinations, validation_start
from evalkit.models.window import Record
from evalkit.series.data import Series, as_runs, training_values
from evalkit.series.statistics import autocorrelation_half_life, join_runs

MAX_TRIALS = 10_000
USER_ORIGINS = 200  # for a model that forecasts from one origin at a time


@dataclass(frozen=True, eq=False, repr=False)
class Tuning:
    """A finished search, as `tune` returns it.

    Attributes
    ----------
    grid : DataFrame
        A row for each trial: its settings, its validation `rmse` in the data's units, and a `note`.
        A trial that failed or diverged has an infinite `rmse`, and the reason in its note.
    best : dict
        The winning settings.
    model : object
        A copy of the model with those settings, fitted to the whole series.
    lead : int
        The lead, in samples, at which the trials were scored.

    Examples
    --------
    >>> tuning = ek.tune(ek.AutoRegression(), {"order": [1, 24]}, ek.elnino(), lead=3)
    >>> list(tuning.grid.columns), tuning.model
    (['order', 'rmse', 'note'], AutoRegression(order=24, period=None))
    """

    grid: pd.DataFrame
    best: Settings
    model: Any
    lead: int

    def __repr__(self) -> str:
        errors = self.grid["rmse"]
        return (
            f"Best of {len(errors)} ({np.isinf(errors).sum()} failed or diverged): {self.best}, "
            f"with validation RMSE {errors.min():.3g} at lead {self.lead}"
        )


def tune(
    model: Any, grid: Mapping, series: Any, dt: float | None = None, *, lead: int | None = None
) -> Tuning:
    """Choose a model's settings by its forecasts of the last fifth of the training series.

    Each trial is fitted to the first four fifths. Separate runs are put in order of length first.

    Parameters
    ----------
    model : dataclass instance
        A built-in model, or your own with `fit(series, dt)` and `forecast(history, steps)`. It is
        left as it was. Your own gets arrays, and a list of them if there are several runs.
    grid : dict
        The values to try for each setting. Every combination is tried, up to 10,000.
    series : array-like of shape (time, variables), Series, DataFrame or a list of these
        The training data, with NaN in the gaps. A list holds separate runs.
    dt : float, optional
        The time between samples. Default: the step of the series' own times, or else 1.
    lead : int, optional
        How many samples ahead forecasts are scored. A very short lead rewards mere extrapolation,
        so the default is the autocorrelation half-life.

    Returns
    -------
    Tuning

    Examples
    --------
    >>> ek.tune(ek.AutoRegression(), {"order": [1, 24]}, ek.elnino(), lead=3).best
    {'order': 24}
    """
    trials, runs = _trials(model, grid), as_runs(series, dt, "The training series")
    training_values(runs, at_least=10)
    ordered = sorted(runs, key=len)
    values = join_runs(ordered)
    # In place of filled values, the record holds each sample's run and its place in that run.
    places = [np.c_[np.full(len(run), at), : len(run)] * 1.0 for at, run in enumerate(ordered)]
    record, split = Record(values, join_runs(places)), validation_start(values)
    past = min(len(ordered[-1]) // 2, split)
    room = min(len(values) - split, len(ordered[-1]) - past)
    lead = min(int(autocorrelation_half_life(values)), room) if lead is None else lead
    count = len(values) if isinstance(model, Model) else USER_ORIGINS
    validation = Validation(record, past, np.array([check_int(lead, "lead", most=room)]), count)
    rows = []
    with progress("Tuning", len(trials), getattr(model, "progress", True)) as bar:
        for settings in trials:
            try:
                error, note = _try(replace(model, **settings), ordered, record, validation)
            except Exception as fault:
                error, note = math.inf, f"Failed with {type(fault).__name__}: {fault}"
            rows.append({**settings, "rmse": error, "note": note})
            bar.update()
    table = pd.DataFrame(rows)
    for name in grid:
        if table[name].isna().any():  # a None must stay None, and the whole numbers beside it whole
            table[name] = pd.Series([settings[name] for settings in trials], dtype=object)
    if np.isinf(table["rmse"]).all():
        raise ValueError(f"No setting worked. The first, {trials[0]}: {rows[0]['note']}")
    best = trials[int(table["rmse"].argmin())]
    return Tuning(table, best, _fit(replace(model, **best), runs), lead)


def _trials(model: Any, grid: Mapping[str, Iterable[Any]]) -> list[Settings]:
    if isinstance(model, type) or not is_dataclass(model):
        raise TypeError("model must be an instance of a dataclass, like NVAR().")
    if not isinstance(grid, Mapping) or not grid:
        raise ValueError('grid must map settings to values, like {"delay": [1, 2, 4]}.')
    known, lists = [field.name for field in fields(model) if field.init], {}
    for name, values in grid.items():
        if name not in known:
            raise ValueError(f"{type(model).__name__} has no setting {name!r}. It has {known}.")
        listed = isinstance(values, Iterable) and not isinstance(values, str)
        lists[name] = list(itertools.islice(values, MAX_TRIALS + 1)) if listed else []
        if not lists[name]:
            raise ValueError(f"grid[{name!r}] must list one or more values, but is {values!r}.")
    if math.prod(map(len, lists.values())) > MAX_TRIALS:
        raise ValueError(f"The grid has over {MAX_TRIALS:,} combinations. Give fewer values.")
    return combinations(None, **lists)


def _fit(model: Any, runs: list[Series]) -> Any:
    data = runs if isinstance(model, Model) else [run.values.copy() for run in runs]
    model.fit(data if len(data) > 1 else data[0], dt=runs[0].dt)
    return model


def _try(model: Any, runs: list[Series], record: Record, validation: Validation) -> tuple:
    """Return one trial's validation RMSE and a note."""
    (last, cut), lead = record.filled[validation.split].astype(int), int(validation.leads[0])
    with warnings.catch_warnings(action="ignore", category=FitWarning):  # it goes into the note
        _fit(model, [run for run in [*runs[:last], runs[last][:cut]] if len(run)])
    (numbers, origins), parts = record.filled[validation.origins].astype(int).T, []
    for number in np.unique(numbers):
        run, ends = runs[number], origins[numbers == number]
        if isinstance(model, Model):
            parts += list(model.forecast_each(run[: ends[-1] + 1], ends[0], lead)[ends - ends[0]])
        else:
            parts += [model.forecast(run.values[: end + 1].copy(), lead) for end in ends]
    paths, values = np.reshape(parts, (len(origins), lead, -1)), record.values
    if not np.all(np.abs(paths[:, -1] - np.nanmean(values, 0)) < ESCAPE * np.nanstd(values, 0)):
        return math.inf, f"Diverged within {lead} steps"
    return validation.error(paths, math.inf), getattr(model, "fit_warning", "")
