"""Choose settings by forecasting the last fifth of the training series from the rest.

`tune` searches a grid for any model. `SelfTuning` is the quick search by which a model fills in
the settings that were left as None.
"""

import copy
import dataclasses
import itertools
import math
import warnings
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from evalkit.checks import Array, as_series, positive, require_variation, whole
from evalkit.dynamics.engine import rollout
from evalkit.measures.boundedness import ESCAPE
from evalkit.measures.errors import rmse
from evalkit.models.base import FitWarning, Learned, Model
from evalkit.progress import progress
from evalkit.series.memory import memory
from evalkit.series.neighbours import spread

Settings = dict[str, Any]

MOST_TRIALS = 10_000
OWN_ORIGINS = 200  # for a model that forecasts from one origin at a time
FEWEST_SAMPLES, MOST_SAMPLES = 50, 100_000  # for a self-tuning model
SEARCHED = 10_000  # the newest samples, which are all that its search sees
FINALISTS, ALLOWANCE = 12, 10  # how many may replace an unstable winner, and at what cost in error


def validation_start(samples: int) -> int:
    return 4 * samples // 5


@dataclass(frozen=True, eq=False, repr=False)
class Tuning:
    """A finished search. `model` has the `best` settings, and is fitted to the whole series.

    `grid` has a row for each trial: its settings, its validation `rmse` at `lead` in the data's
    units, and a `note`. A trial that failed or diverged has an infinite `rmse`.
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
    model: Any,
    grid: Mapping[str, Iterable[Any]],
    series: ArrayLike,
    dt: float = 1.0,
    *,
    lead: int | None = None,
) -> Tuning:
    """Try copies of a dataclass `model` with every combination in `grid`, {setting: values}.

    Each is fitted to the first four fifths of the training `series`, and scored on the rest,
    `lead` samples ahead. A very short lead rewards mere extrapolation, so the default is the lag
    at which the autocorrelation has halved. `model` itself is left as it was.
    """
    trials, dt = _combinations(model, grid), positive(dt, "dt")
    values = as_series(series, "The training series", at_least=10)
    require_variation(values, "the training series")
    held = len(values) - validation_start(len(values))
    lead = whole(int(memory(values)) if lead is None else lead, "lead", most=held)
    rows = []
    with progress("Tuning", len(trials), getattr(model, "progress", True)) as bar:
        for settings in trials:
            try:
                error, note = _validate(dataclasses.replace(model, **settings), values, dt, lead)
            except Exception as fault:
                error, note = math.inf, f"Failed with {type(fault).__name__}: {fault}"
            rows.append({**settings, "rmse": error, "note": note})
            bar.update()
    table = pd.DataFrame(rows)
    for name in grid:
        if table[name].isna().any():  # a None must stay None, and the whole numbers beside it whole
            table[name] = pd.Series([settings[name] for settings in trials], dtype=object)
    if np.isinf(table["rmse"]).all():
        raise ValueError(
            f"No setting in the grid worked. The first, {trials[0]}: {rows[0]['note']}"
        )
    best = trials[int(table["rmse"].argmin())]
    winner = dataclasses.replace(model, **best)
    winner.fit(values.copy(), dt=dt)
    return Tuning(table, best, winner, lead)


def _combinations(model: Any, grid: Mapping[str, Iterable[Any]]) -> list[Settings]:
    if isinstance(model, type) or not dataclasses.is_dataclass(model):
        raise TypeError("model must be an instance of a dataclass, like NVAR().")
    if not isinstance(grid, Mapping) or not grid:
        raise ValueError('grid must map settings to values, like {"delay": [1, 2, 4]}.')
    known, lists = [field.name for field in dataclasses.fields(model) if field.init], []
    for name, values in grid.items():
        if name not in known:
            raise ValueError(f"{type(model).__name__} has no setting {name!r}. It has {known}.")
        listed = isinstance(values, Iterable) and not isinstance(values, str)
        lists.append(list(itertools.islice(values, MOST_TRIALS + 1)) if listed else [])
        if not lists[-1]:
            raise ValueError(f"grid[{name!r}] must list one or more values, but is {values!r}.")
    if math.prod(map(len, lists)) > MOST_TRIALS:
        raise ValueError(f"The grid has over {MOST_TRIALS:,} combinations. Give fewer values.")
    return [dict(zip(grid, row, strict=True)) for row in itertools.product(*lists)]


def _validate(model: Any, series: Array, dt: float, lead: int) -> tuple[float, str]:
    split = validation_start(len(series))
    with warnings.catch_warnings(action="ignore", category=FitWarning):  # it goes into the note
        model.fit(series[:split].copy(), dt=dt)
    ends = np.arange(split, len(series) - lead + 1)
    if isinstance(model, Model):
        forecasts = model.forecast_each(series[:-lead], split - 1, lead)[:, -1]
    else:
        ends = spread(ends, OWN_ORIGINS)
        runs = [model.forecast(series[:end].copy(), lead) for end in ends]
        forecasts = np.reshape(runs, (len(ends), lead, series.shape[1]))[:, -1]
    if not np.all(np.abs(forecasts - np.nanmean(series, 0)) < ESCAPE * np.nanstd(series, 0)):
        return math.inf, f"Diverged within {lead} steps"
    return rmse(series[ends + lead - 1], forecasts), getattr(model, "fit_warning", "")


class SelfTuning(Model):
    """A model that chooses for itself the settings that are None.

    Its settings are of two kinds: a design, which is costly to change, and penalties, which can
    all be tried on one design cheaply. The winner has the lowest geometric mean of validation RMSE
    over leads from one sample to four times the series' memory, so it must do more than
    extrapolate. If its free runs blow up, the best close rival whose runs do not takes its place.
    """

    origins: ClassVar[int] = 64  # of the validation forecasts

    @abstractmethod
    def _designs(self, series: Array) -> list[Settings]: ...

    @abstractmethod
    def _penalties(self) -> list[Settings]: ...

    @abstractmethod
    def _fits(
        self, series: Array, design: Settings, penalties: list[Settings]
    ) -> Iterator[Learned]:
        """Fit `design` under each of `penalties` in turn."""

    @property
    def chosen(self) -> Settings:
        """The settings of the fit, whether they were given or chosen."""
        return {str(name): self.learned[name].item() for name in self.learned["settings"]}

    def _learn(self, series: Array, dt: float) -> Learned:
        as_series(series, "The training series", at_least=FEWEST_SAMPLES)
        if len(series) > MOST_SAMPLES:
            raise ValueError(
                f"{type(self).__name__} takes up to {MOST_SAMPLES:,} training samples, but got "
                f"{len(series):,}. Pass a shorter stretch, or every second or tenth sample."
            )
        with threadpool_limits(1):  # the matrices are too small to gain from threads
            design, penalty = self._search(series[-SEARCHED:])
            learned = next(self._fits(series, design, [penalty]))
        return {**learned, **design, **penalty, "settings": [*design, *penalty]}

    def _search(self, series: Array) -> tuple[Settings, Settings]:
        designs, penalties = self._designs(series), self._penalties()
        if len(designs) == len(penalties) == 1:
            return designs[0], penalties[0]
        split, span = validation_start(len(series)), memory(series)
        longest = int(min(4 * span, (len(series) - split) // 2))
        leads = np.geomspace(1, longest, 6).round().astype(int)
        origins = np.linspace(0, len(series) - split - longest, self.origins).astype(int)
        truth = series[split + origins[:, None] + leads - 1]
        trial, ranked = copy.copy(self), []
        with progress(type(self).__name__, len(designs), getattr(self, "progress", True)) as bar:
            for design in designs:
                states = None
                fits = self._fits(series[:split], design, penalties)
                for penalty, learned in zip(penalties, fits, strict=True):
                    trial._learned = {**learned, **design, **penalty, "mean": series[0]}
                    if states is None:
                        states = trial._track(series, split - 1)[origins]
                    launch = trial.step, trial._observe(), states
                    error = _error(rollout(*launch, longest)[:, leads - 1], truth)
                    ranked.append((error, design, penalty, launch))
                bar.update()
        ranked.sort(key=lambda entry: entry[0])
        for error, design, penalty, (step, observe, starts) in ranked[:FINALISTS]:
            if error > ALLOWANCE * ranked[0][0]:
                break
            runs = rollout(step, observe, starts[::2], min(10 * longest, 2000))
            if np.abs(runs).max() < 10 * np.abs(series).max():
                return design, penalty
        return ranked[0][1:3]


def _error(forecasts: Array, truth: Array) -> float:
    """The geometric mean over leads of the RMSE, in which a diverged run is ESCAPE off."""
    errors = np.fmin(np.abs(forecasts - truth), ESCAPE)
    return float(np.exp(np.log(np.mean(errors**2, axis=(0, 2)) + 1e-30).mean() / 2))


def options(**settings: tuple[Any, Sequence[Any]]) -> list[Settings]:
    """Every combination of name=(given, candidates), where a given value is the only candidate."""
    lists = [values if given is None else [given] for given, values in settings.values()]
    return [dict(zip(settings, row, strict=True)) for row in itertools.product(*lists)]


def compress(inputs: Array, targets: Array) -> tuple[Array, Array]:
    """The same least-squares problem in at most as many rows as there are inputs."""
    size = inputs.shape[1]
    triangle = np.asarray(np.linalg.qr(np.hstack([inputs, targets]), mode="r"))
    return triangle[:size, :size], triangle[:size, size:]


def ridge_path(inputs: Array, targets: Array, ridges: Iterable[float]) -> list[Array]:
    """For each ridge, the W that minimises |inputs W - targets|² + ridge |W|².

    One SVD serves them all, and keeps the digits that the normal equations would lose.
    """
    inputs, targets = compress(inputs, targets)
    left, values, right = np.linalg.svd(inputs, full_matrices=False)
    kept = values > np.finfo(float).eps * values[0]
    values, right, projected = values[kept, None], right[kept], left[:, kept].T @ targets
    return [right.T @ (values / (values**2 + ridge) * projected) for ridge in ridges]
