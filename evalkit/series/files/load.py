"""Read a user's series onto an even time axis. docs/files.md says what is understood."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from evalkit._checks import Array, check_positive, listed
from evalkit.series import calendar
from evalkit.series.calendar import MONTHS, SECONDS, TOLERANCE, show
from evalkit.series.data import Series
from evalkit.series.files.paths import naming
from evalkit.series.files.samples import STAMP, TimeAxis, read_samples
from evalkit.series.files.sources import open_table
from evalkit.series.files.table import MAX_VALUES, Selection, Table, limit, place

_EVIDENCE = 10  # values that it takes to call a column constant, or its readings slower
_SPARSEST, _SHORT = 20, 1000  # steps for each row, at most, unless the axis is short anyway


def load_series(
    source: Any,
    columns: Selection = None,
    *,
    time: Selection = None,
    dt: float | None = None,
    resample: str | float | None = None,
    missing: Selection = None,
    decimal: str | None = None,
    date_format: str | None = None,
    encoding: str = "utf-8-sig",
    sheet: str | None = None,
) -> Series:
    """Read a file, a DataFrame or an array as an evenly spaced series.

    The time axis, the step, the gaps and the units are taken from the source. An option is needed
    only where the source is ambiguous, and the error then names it.

    Parameters
    ----------
    source : path, DataFrame, or array-like of shape (time, variables)
        A file may be CSV, TSV or aligned text (also gzipped), xlsx, npy, Parquet, NetCDF or MATLAB.
    columns : str, int or list of these, optional
        The variables, by name in any letter case or by position from 0. Default: every column of
        numbers that is not a time, a count, an identifier, constant or wholly missing.
    time : str, int or list of these, optional
        The time column, or the year and its finer parts in order. "none" takes the rows as evenly
        spaced, in the order of the file. Default: the time is found by name and by content.
    dt : float, optional
        The step of a series without times. Default: 1.
    resample : float or str, optional
        Average over intervals of this length: a number or, for dates, a span such as "10min",
        "1D", "month" or "year". Each interval is labelled by its start.
    missing : str, float or list of these, optional
        Further codes for a missing value. "none" makes every number a measurement.
    decimal : {".", ","}, optional
        The decimal mark. Default: the one that the numbers show.
    date_format : str, optional
        The form of the dates in `strptime` codes, such as "%d/%m/%Y".
    encoding : str, default "utf-8-sig"
        The encoding of a text file. The default reads UTF-8 with or without a byte order mark.
    sheet : str, optional
        The sheet of a workbook. Default: the only one that holds numbers.

    Returns
    -------
    Series
        The values, of shape (time, variables) with NaN in the gaps, and their names, units and
        times. Print it to see what was assumed and what was left out.

    Raises
    ------
    ValueError
        If the source is ambiguous or faulty. The message names the place and the remedy.

    Examples
    --------
    >>> import pandas as pd
    >>> dates = ["2024-03-01", "2024-03-02", "2024-03-04"]
    >>> series = ek.load_series(pd.DataFrame({"date": dates, "flow (m3/s)": [3.5, -999, 4.0]}))
    >>> series.values[:, 0]
    array([3.5, nan, nan, 4. ])
    >>> series.dt, series.unit, series.variable_units
    (1.0, 'day', {'flow (m3/s)': 'm3/s'})
    """
    if isinstance(source, Series):
        raise ValueError("This series is loaded already. Use it as it is, or pass its values.")
    dt = None if dt is None else check_positive(dt, "dt")
    with naming(source):
        table = open_table(source, decimal, encoding, sheet)
        rows, axis = read_samples(table, columns, time, missing, date_format)
        rows = _usable(rows, table, all_wanted=columns is not None)
        if resample is not None:
            series = _resampled(rows, axis, resample, table.notes)
        else:
            series = _on_grid(rows, axis, table.notes) if axis else Series(rows.to_numpy(), (), 1)
        if axis and not axis.counts:
            series = _trimmed(series, table.notes)
        else:
            series = Series(np.array(series.values, order="C"), (), dt or 1.0)
            if dt is None:
                table.notes.append("there are no times, so the step is taken as 1")
        if dt is not None and not np.isclose(dt, series.dt, rtol=1e-3, atol=0):
            cause = f"dt is {dt:g}, but the times are {series.dt:g} {series.unit}".strip()
            raise ValueError(f'{cause} apart. Leave dt out, or pass time="none" to ignore them.')
    codes = {name: table.codes[name] for name in rows if table.codes[name]}
    units = {name: table.units[name] for name in rows if table.units.get(name)}
    series = replace(series, names=tuple(rows), dt=dt or series.dt, codes=codes)
    return replace(series, notes=tuple(table.notes), variable_units=units)


def _usable(rows: pd.DataFrame, table: Table, all_wanted: bool) -> pd.DataFrame:
    """Leave out the columns that are empty or constant, and refuse what no model could use."""
    if len(rows) < 2:
        raise ValueError("There is only one row. A series needs one row for each time.")
    for row, column in np.argwhere(np.isinf(rows)):
        cause = f"Column {rows.columns[column]!r} is infinite at {place(rows, row)}."
        raise ValueError(f'{cause} Mend it, or pass missing="inf,-inf" to make it a gap.')
    span = rows.max() - rows.min()
    empty = span.isna()
    if empty.all() or (all_wanted and empty.any()):
        remedy = 'Choose other columns or, if 99 or the like is a value there, pass missing="none".'
        raise ValueError(f"Every value of {listed(rows.columns[empty])} is missing. {remedy}")
    # A constant column, such as a site's number or latitude, describes the series.
    constant = (span == 0) & (len(rows) >= _EVIDENCE and not all_wanted and span.max() > 0)
    table.leave_out(rows.columns[empty], "all missing")
    table.leave_out(rows.columns[constant], "constant")
    return rows.loc[:, ~empty & ~constant]


def _on_grid(rows: pd.DataFrame, axis: TimeAxis, notes: list[str]) -> Series:
    """Find the step, and refuse times that repeat, turn back or fall between steps."""
    times = axis.times
    # Days and months follow the local clock, and shorter steps the true one.
    if axis.offsets is not None and np.ptp(times - times.astype("datetime64[D]")):
        times = axis.instants
        notes.append("times are in UTC")
    last_resort = 'pass time="none" to take them as even'
    if np.mean(times[1:] < times[:-1]) > 0.5:
        rows, times = rows.iloc[::-1], times[::-1]
        notes.append("reversed, as the newest row came first")
        last_resort = f"sort them and {last_resort}"

    def refuse(bad: Array, complaint: str = "is an uneven step from") -> None:
        for at in np.flatnonzero(bad):
            raise ValueError(
                f"The time at {place(rows, at + 1)}, {show(times[at + 1])}, {complaint} "
                f"{show(times[at])} at {place(rows, at)}. If the rows are from several sites or "
                "runs, keep one. Otherwise pass resample= to average over even intervals, "
                f"or {last_resort}."
            )

    dated = times.dtype.kind == "M"
    elapsed, unit = calendar.since_first(times) if dated else (times - times[0], axis.unit)
    steps = np.diff(elapsed)
    refuse(steps == 0, "repeats")
    refuse(steps < 0, "is out of order, after")
    usual = float(np.quantile(steps.round(6) if dated else steps, 0.5, method="lower"))
    counts = np.rint(steps / steps.mean(where=np.rint(steps / usual) == 1))
    refuse(counts == 0)
    places = np.cumulative_sum(counts, include_initial=True)
    step = elapsed[-1] / places[-1]
    step = usual if dated and abs(step - usual) * places[-1] <= TOLERANCE * usual else step
    worst = np.ptp(elapsed / step - places) / 2
    if worst > (0 if dated and unit == "month" else TOLERANCE):
        errors = np.abs(steps / usual - counts) / counts
        refuse(np.isclose(errors, errors.max(), rtol=0.01))
    if worst > TOLERANCE / 10:
        notes.append(f"times are up to {worst:.0%} of a step off an even axis")
    if places[-1] > max(_SPARSEST * len(rows), _SHORT):  # as a mistyped date would make it
        refuse(counts == counts.max(), "leaves the series mostly empty, so long after")
    series = _filled(rows, places, times[0], step, unit)
    np.put(np.asarray(series.times), places.astype(int), times)
    return series


def _resampled(rows: pd.DataFrame, axis: TimeAxis | None, span: Any, notes: list[str]) -> Series:
    """Average the rows in each interval of this span. An interval is labelled by its start."""
    if axis is None:
        raise ValueError("resample needs times. Name their column in time=.")
    dated = axis.times.dtype.kind == "M"
    if dated != str(span)[-1:].isalpha():
        kind = 'a span such as "10min", "1D", "month" or "year"' if dated else "a number"
        raise ValueError(f"For these times resample must be {kind}, not {span!r}.")
    if not dated:
        numbers, size, unit = axis.times, float(span), axis.unit
    elif span in MONTHS:
        numbers, size, unit = calendar.ticks(axis.times, monthly=True), MONTHS[span], "month"
    else:  # in microseconds, since seconds from 1970 are too coarse as floats
        size, unit = pd.Timedelta(span) / pd.Timedelta("1us"), "second"
        numbers = (axis.times if size >= 1e6 * SECONDS["day"] else axis.instants).astype(float)
    bins = np.floor(numbers / check_positive(size, "resample") + 1e-9)
    means, start = rows.groupby(bins).mean(), bins.min() * size
    if dated:
        start = np.datetime64(int(start), "M" if unit == "month" else "us")
    step = size / 1e6 if dated and unit == "second" else size
    notes.append(f"averaged over intervals of {span}")
    return _filled(means, means.index.to_numpy() - bins.min(), start, step, unit)


def _filled(rows: pd.DataFrame, places: Array, start: Array, step: float, unit: str) -> Series:
    """Return a series from `start` on, with the rows at their places and NaN elsewhere."""
    length = int(places[-1]) + 1
    limit(length * rows.shape[1], MAX_VALUES, "values with the gaps", "Pass a longer resample=.")
    values, elapsed = np.full((length, rows.shape[1]), np.nan), np.arange(length) * step
    values[places.astype(int)] = rows
    if start.dtype.kind != "M":
        times = start + elapsed
    elif unit == "month":
        times = (start.astype("datetime64[M]") + elapsed.astype("timedelta64[M]")).astype(STAMP)
    elif unit == "business day":
        times = np.busday_offset(start.astype("datetime64[D]"), elapsed.astype(int)).astype(STAMP)
    else:
        times = start + np.rint(elapsed * 1e6).astype("timedelta64[us]")
    return Series(values, (), float(f"{step:.12g}"), unit, times)


def _trimmed(series: Series, notes: list[str]) -> Series:
    """Drop the empty rows at both ends, and those between the readings of a slower instrument."""
    known = np.flatnonzero(~np.isnan(series.values).all(axis=1))
    stride = int(np.gcd.reduce(np.diff(known))) if len(known) >= _EVIDENCE else 1
    if stride > 1:
        notes.append(f"only one row in {stride} has values, so the step is theirs")
    elif ends := len(series) - (known[-1] + 1 - known[0]):
        notes.append(f"left out: {ends:,} empty row(s) at the ends")
    series = series[known[0] : known[-1] + 1 : stride]
    if np.asarray(series.times).dtype.kind == "M":
        step, unit = calendar.in_largest_unit(
            series.dt, series.unit
        )  # 600 seconds become 10 minutes
        return replace(series, dt=step, unit=unit)
    return series
