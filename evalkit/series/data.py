"""Labelled data: a `Series`, and the `Dataset` that splits one into a training and a test part."""

from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from evalkit._checks import Array, as_series, check_positive, check_variation, listed
from evalkit.series import calendar

if TYPE_CHECKING:
    from evalkit.dynamics.equations import Equations

STEP_TOLERANCE = 0.01  # relative; a step that is read from a few rounded times is no more exact


@dataclass(frozen=True, eq=False, repr=False)
class Series:
    """Evenly spaced observations with their labels, as `load_series` returns them.

    A Series goes wherever an array of observations goes, and brings its own step.
    `series[100:200]` is a Series too.

    Attributes
    ----------
    values : ndarray of shape (time, variables)
        The observations, with NaN in the gaps.
    names : tuple of str
        The name of each variable. Empty if the variables have none.
    dt : float
        The time between samples.
    unit : str
        The unit of `dt`, such as "month", or "" if it is unknown.
    times : ndarray of shape (time,) or None
        The time of each sample, as datetime64 or as a number.
    codes : dict
        What was taken to mean "missing", by variable.
    notes : tuple of str
        What the reader assumed or left out.
    variable_units : dict
        The unit of each variable that has one, by name.

    Examples
    --------
    >>> series = ek.elnino()
    >>> series.unit, series.period, len(series[:120])
    ('month', 12.0, 120)
    """

    values: Array
    names: tuple[str, ...]
    dt: float
    unit: str = ""
    times: Array | None = None
    codes: dict[str, list[str]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    variable_units: dict[str, str] = field(default_factory=dict)

    @property
    def period(self) -> float | None:
        """Samples in a year, or in a day if the step is shorter than one. None without dates."""
        return calendar.period(self.times, self.dt, self.unit)

    @property
    def has_step(self) -> bool:
        """Whether `dt` is the series' own, and not the 1 that a bare array is given."""
        return self.times is not None or self.dt != 1

    def split(self, test: float = 0.2) -> "Dataset":
        """Keep the end of the series for testing.

        Parameters
        ----------
        test : float or int, default 0.2
            The fraction of the samples to test on, or their number.

        Returns
        -------
        Dataset
            It keeps the names, units and times.
        """
        size = check_positive(test, "test")
        count = int(size) if isinstance(test, Integral) else round(size * len(self))
        if not 1 <= count <= len(self) - 2:
            raise ValueError(
                f"test={test!r} asks for {count:,} of {len(self):,} samples. Pass a fraction or a "
                "count that leaves at least 1 to test and 2 to train on."
            )
        return Dataset(self[:-count], self[-count:])

    def __getitem__(self, rows: slice) -> "Series":
        if not isinstance(rows, slice) or (rows.step or 1) < 0:
            raise TypeError("A Series takes a forward slice, like [:100]. For more, use .values.")
        times = None if self.times is None else self.times[rows]
        return replace(self, values=self.values[rows], times=times, dt=self.dt * (rows.step or 1))

    def __len__(self) -> int:
        return len(self.values)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.values, dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        step = f"dt = {self.dt:g} {self.unit}".strip()
        if self.times is not None:
            step += f", from {calendar.show(self.times[0])} to {calendar.show(self.times[-1])}"
        gaps = np.count_nonzero(np.isnan(self.values))
        lines = [
            f"Series: {len(self):,} rows of {listed(self.names)}",
            step,
            f"gaps: {gaps:,} of {self.values.size:,} values" if gaps else "no gaps",
            *(f"taken as missing in {name!r}: {', '.join(c)}" for name, c in self.codes.items()),
            *self.notes,
        ]
        return "<" + "\n  ".join(lines) + ">"


def as_labelled(source: Any, dt: float | None = None, name: str = "The series") -> Series:
    """Return an array, a Series or a pandas object as a Series with values of its own.

    The step is `dt` if that is given, else that of the source's times, else 1.
    """
    dt = None if dt is None else check_positive(dt, "dt")
    if hasattr(source, "to_pandas"):  # an xarray.DataArray
        source = source.to_pandas()
    if isinstance(source, Series):
        series = replace(source, values=as_series(source.values, name).copy())
    elif hasattr(source, "iloc"):
        frame = source.to_frame() if source.ndim == 1 else source
        named = all(isinstance(column, str) for column in frame.columns)
        values = as_series(frame.to_numpy(na_value=np.nan), name).copy()
        times, step, unit = calendar.of_index(frame.index, dt)
        series = Series(values, tuple(frame.columns) * named, step, unit, times)
    else:
        series = Series(as_series(source, name).copy(), (), 1.0)
    if dt is None or np.isclose(dt, series.dt, rtol=1e-9, atol=0):
        return series
    return replace(series, dt=dt, unit="", times=None)  # the caller counts time in another unit


def as_runs(source: Any, dt: float | None = None, name: str = "The series") -> list[Series]:
    """Return one series, or a list of separate runs, as a list of Series that agree.

    A list of 1-D arrays holds rows, not runs, if none is longer than the list.
    """
    parts = [source]
    if isinstance(source, list | tuple) and all(hasattr(part, "__len__") for part in source):
        shapes = {np.shape(part) for part in source}
        rows = all(len(shape) < 2 and max(shape, default=0) <= len(source) for shape in shapes)
        if not rows:
            parts = list(source)
    return _agreeing([as_labelled(part, dt, name) for part in parts])


def training_values(runs: list[Series], at_least: int = 2) -> Array:
    """Return the samples of all runs in one array, if there is enough in them to learn from."""
    values = np.concatenate([run.values for run in runs])
    as_series(values, "The training series", at_least=at_least)
    check_variation(values, "the training series")
    return values


def check_alike(series: Series, like: Series) -> None:
    """Refuse a series whose width, or own step, is not that of the training data `like`."""
    if series.values.shape[1] != like.values.shape[1]:
        raise ValueError(
            f"The series must have shape (time, {like.values.shape[1]}), like the training "
            f"series, but has {series.values.shape}."
        )
    same_unit = series.unit == like.unit or not (series.unit and like.unit)
    if series.has_step and not (same_unit and abs(series.dt / like.dt - 1) <= STEP_TOLERANCE):
        steps = [f"{each.dt:g} {each.unit or 'time unit'}(s)" for each in (like, series)]
        raise ValueError(
            f"The training samples are {steps[0]} apart, but others are {steps[1]} apart. "
            "Resample them to one step, or fit with the right dt."
        )


def _agreeing(parts: list[Series]) -> list[Series]:
    """Give each part the step and the order of columns of the first, or refuse it."""
    first, result = next((part for part in parts if part.names), parts[0]), []
    for part in parts:
        check_alike(part, first)
        if part.names and part.names != first.names:
            if sorted(part.names) != sorted(set(first.names)):
                raise ValueError(
                    f"One part of the data has the columns {listed(first.names)} and another "
                    f"{listed(part.names)}. Give them the same names."
                )
            order = [part.names.index(name) for name in first.names]
            part = replace(part, values=part.values[:, order])
        result.append(replace(part, names=first.names, dt=first.dt))
    return result


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Observations split in time into a training part and the test part that follows it.

    Parameters
    ----------
    train : array-like of shape (time, variables), Series, DataFrame or a list of these
        The training part. A list holds separate runs, and the test part follows the last.
    test : array-like of shape (time, variables), Series or DataFrame
        The test part. Named columns are paired with those of `train` by name.
    dt : float, optional
        The time between samples. Default: the step of the data's own times, or else 1.
    names : sequence of str, optional
        The names of the variables. Default: the data's own, or else "u1", "u2", ...
    states : ndarray of shape (time, dim), optional
        For simulated data, the true state over `train` and `test`, observed variables first.
    system : System or Map, optional
        What made `states`. Neither is ever shown to a model.
    columns : tuple of int, optional
        Which of the system's variables are observed.

    Attributes
    ----------
    train, test : ndarray of shape (time, variables)
        The two parts. With several training runs, `train` is the last of them.
    runs : list of Series
        Every training run, with its labels. `model.fit(data.runs)` learns from all of them.
    series : Series
        `train` and `test` together, with their labels.
    dt, unit, names, times
        The labels of `series`.

    Examples
    --------
    >>> x = np.sin(np.arange(500) / 10)
    >>> ek.Dataset(x[:400], x[400:], dt=0.1)
    <Dataset: 400 training and 100 test samples of 1 variable(s), dt = 0.1>
    """

    train: Any
    test: Any
    dt: Any = None
    names: tuple[str, ...] = ()
    states: Array | None = None
    system: "Equations | None" = None
    columns: tuple[int, ...] = ()
    series: Series = field(init=False)
    runs: list[Series] = field(init=False)

    def __post_init__(self) -> None:
        runs = as_runs(self.train, self.dt, "train")
        future = as_labelled(self.test, self.dt, "test")
        given = (self.names,) if isinstance(self.names, str) else tuple(self.names)
        order = given if sorted(given) == sorted(runs[0].names) else runs[0].names
        _, *earlier, last, future = _agreeing([replace(runs[0], names=order), *runs, future])
        width = last.values.shape[1]
        names = given or last.names or tuple(f"u{index + 1}" for index in range(width))
        if len(names) != width:
            raise ValueError(f"There are {len(names)} names for {width} variables.")
        values = np.concatenate([last.values, future.values])
        times = calendar.joined(last.times, future.times)
        series = replace(last, values=values, names=names, times=times)
        runs = [*(replace(run, names=names) for run in earlier), series[: len(last)]]
        train, test = np.split(values, [len(last)])
        vars(self).update(train=train, test=test, dt=last.dt, names=names, series=series, runs=runs)
        check_variation(self.pooled, "train")

    @property
    def unit(self) -> str:
        return self.series.unit

    @property
    def times(self) -> Array | None:
        return self.series.times

    @property
    def pooled(self) -> Array:
        """The samples of all training runs in one array, for means and spreads."""
        return np.concatenate([run.values for run in self.runs])

    @property
    def observed(self) -> Array:
        """`train` and `test`, joined."""
        return self.series.values.copy()

    @property
    def truth(self) -> Array:
        """What forecasts are scored against: the test part, without its noise if that is known."""
        if self.states is None:
            return self.test
        return self.states[len(self.train) :, : self.train.shape[1]]

    def label(self, column: int) -> str:
        """A variable's name with its unit, for an axis or a heading."""
        name, unit = self.names[column], self.series.variable_units.get(self.names[column], "")
        return name if not unit or name[:-1].endswith(unit) else f"{name} ({unit})"

    def true_runs(self, steps: int) -> list[Array]:
        """A reference series for the climate, and others like it that show how far chance goes.

        They are fresh runs of the true system if there is one. Otherwise they are the halves of
        the longest training run.
        """
        if self.system is None:
            return np.array_split(max(self.runs, key=len).values, 2)
        return np.split(self.system.simulate(self.system.start, 5 * steps)[:, self.columns], 5)

    def __repr__(self) -> str:
        runs = f" in {len(self.runs)} runs" if len(self.runs) > 1 else ""
        return (
            f"<Dataset: {len(self.pooled):,} training{runs} and {len(self.test):,} test samples "
            f"of {len(self.names)} variable(s), {f'dt = {self.dt:g} {self.unit}'.strip()}>"
        )


def check_dataset(data: object) -> None:
    if not isinstance(data, Dataset):
        raise TypeError(
            f"data must be a Dataset, not a {type(data).__name__}. "
            "Use benchmark(...), series.split() or Dataset(train, test, dt)."
        )
