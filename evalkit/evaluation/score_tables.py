"""Read the tables that the commands take: a truth with its forecast, and training logs."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evalkit._checks import Array, listed
from evalkit.series.files.paths import naming
from evalkit.series.files.patterns import ISSUE_TIME
from evalkit.series.files.roles import find_roles
from evalkit.series.files.samples import TimeAxis, read_samples
from evalkit.series.files.sources import open_table
from evalkit.series.files.table import Table, place

_IN_ORDER = "or pass --time none to pair the rows in the order in which they stand."
_SLACK = 0.01  # of a step, for times that were rounded differently
_STEP_NAMES = (r"(.*[ _/])?step", r"updates?", r"iter(ation)?s?", r"epochs?")  # the likeliest first


def read_pair(
    paths: tuple[Path, Path], arrays: tuple[Any, Any], time: Any = None, **options: Any
) -> tuple[Any, Any, list[str]]:
    """Return the truth and the forecast, paired, with remarks. `arrays` has None for a table.

    Rows are read as they stand: trimming an empty end would hide a failed forecast.
    """
    columns, renamed = options.pop("columns", None), options.pop("forecast_columns", None)
    missing, date_format = options.pop("missing", None), options.pop("date_format", None)
    tables = {}
    for side in (side for side in (0, 1) if arrays[side] is None):
        with naming(paths[side]):
            tables[side] = open_table(paths[side], **options)
    time = time or _shared_time(list(tables.values()))
    pair, axes, remarks = list(arrays), {}, []
    for side, table in tables.items():
        with naming(paths[side]):
            wanted = renamed if side and renamed else columns
            pair[side], axes[side] = read_samples(table, wanted, time, missing, date_format)
        if codes := {name: found for name, found in table.codes.items() if found}:
            remarks.append(f"{paths[side]}: taken as missing: {codes}")
    y, guess = pair
    named = [all(map(table.header.get, pair[side])) for side, table in tables.items()]
    if named == [True, True] and not renamed:
        guess = guess.iloc[:, _pair_columns(list(y), list(guess))]
    timed = list(filter(None, axes.values()))
    if len(timed) == 2:
        if len(guess) < len(y):
            remarks.append(f"The forecast covers {len(guess):,} of the truth's {len(y):,} times.")
        y = y.iloc[_pair_rows(y, guess, *timed)]
    elif timed and not pd.Index(timed[0].instants).is_monotonic_increasing:
        cause = "Only one file has times, and they are not in rising order."
        raise ValueError(f"{cause} Sort it, give the other times too, {_IN_ORDER}")
    if y.ndim != guess.ndim and y.size == guess.size == len(y):  # one variable, and a 1-D array
        return np.ravel(y), np.ravel(guess), remarks
    if len(tables) == 2:  # the truth's names label the scores of --by 1
        return y.reset_index(drop=True), guess.to_numpy(), remarks
    return (y.to_numpy(), guess, remarks) if 0 in tables else (y, guess.to_numpy(), remarks)


def _shared_time(tables: list[Table]) -> list[str] | None:
    """Return the column to pair on, if a table has no single date that a forecast is valid for."""
    dates = [{n.casefold() for n, r in find_roles(t).items() if r == "date"} for t in tables]
    valid = [{name for name in names if not ISSUE_TIME.fullmatch(name)} for names in dates]
    if len(dates) < 2 or not all(dates) or all(len(names) == 1 for names in valid):
        return None
    if len(shared := valid[0] & valid[1] or dates[0] & dates[1]) == 1:
        return list(shared)
    cause = f"The truth is dated by {listed(dates[0])} and the forecast by {listed(dates[1])}."
    raise ValueError(f"{cause} Give the valid time one name in both, and name it with --time.")


def _pair_columns(truth: list[str], forecast: list[str]) -> list[int]:
    """Return the forecast's column for each of the truth's."""
    for fold in (str, str.casefold):
        ours, theirs = list(map(fold, truth)), list(map(fold, forecast))
        if sorted(ours) == sorted(theirs) and len(set(ours)) == len(ours):
            return [theirs.index(name) for name in ours]
    raise ValueError(
        f"The truth has the columns {truth} but the forecast has {forecast}. Choose shared ones "
        "with --columns, or name the forecast's, in the truth's order, with --forecast-columns."
    )


def _pair_rows(y: pd.DataFrame, guess: pd.DataFrame, ours: TimeAxis, theirs: TimeAxis) -> Array:
    """Return the truth's row for each of the forecast's."""
    # A count may have restarted, so it cannot place a part.
    if ours.counts or theirs.counts:
        if ours.counts and theirs.counts and np.array_equal(ours.times, theirs.times):
            return np.arange(len(ours.times))
        remedy = f"If both count from one origin, name that column with --time, {_IN_ORDER}"
        raise ValueError(f"The files do not number their rows alike. {remedy}")
    if ours.times.dtype != theirs.times.dtype or len({ours.unit, theirs.unit} - {""}) > 1:
        raise ValueError(f"The files tell the time in different units. Use one, {_IN_ORDER}")
    if (ours.offsets is None) != (theirs.offsets is None):
        raise ValueError(f"Only one file gives a time zone. Give the other its zone, {_IN_ORDER}")
    known = pd.Series(range(len(ours.times)), ours.instants.astype(float)).sort_index()
    for row in known[known.index.duplicated()]:
        raise ValueError(f"The truth repeats a time at {place(y, row)}. Remove it, {_IN_ORDER}")
    slack = _SLACK * min(np.diff(known.index), default=0)
    rows = known.reindex(theirs.instants.astype(float), method="nearest", tolerance=slack)
    for row in np.flatnonzero(rows.isna() | rows.duplicated()).tolist():
        fault = "is not in the truth" if np.isnan(rows.iloc[row]) else "occurs more than once"
        cause = f"The forecast's time at {place(guess, row)} {fault}."
        raise ValueError(f"{cause} Remove it, {_IN_ORDER}")
    return rows.to_numpy(int)


def read_log(path: Path, column: Any = None, step: Any = None, **options: Any) -> pd.Series:
    """Return a training log's RMSEs, indexed by update. Rows without an RMSE are left out."""
    with naming(path):
        table = open_table(path, **options)
        names = (n for p in _STEP_NAMES for n in table.cells if re.fullmatch(p, n, re.IGNORECASE))
        if (step := step or next(names, None)) is None:
            raise ValueError(f"Name the updates with --step. There are {listed(table.cells)}.")
        log, axis = read_samples(table, column, [step], "none", None)
        chosen = log if log.shape[1] == 1 else log.filter(regex="(?i)rmse")
        if chosen.shape[1] != 1:
            raise ValueError(f"Choose the RMSE with --column. There are {listed(log)}.")
        curve = chosen.iloc[:, 0].set_axis(axis and axis.times)
        curve = curve.dropna() if curve.count() else curve
        if curve.index[1:].isin(curve.index[:1]).any():
            raise ValueError("The count of updates starts again. Keep one run, or pass --step.")
    return curve.groupby(level=0).last()  # a resumed run writes some steps again
