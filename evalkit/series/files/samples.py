"""Take the variables and their times from a table, row by row as they were written."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evalkit.checks import Array
from evalkit.series.files import codes, dates, words
from evalkit.series.files.axis import Axis, read_axis
from evalkit.series.files.numbers import has_numbers, to_numbers
from evalkit.series.files.roles import Roles, chosen_roles, find_roles, month_columns
from evalkit.series.files.sources import open_table
from evalkit.series.files.table import Choice, Table, is_none, items, listed


@dataclass(frozen=True)
class Samples:
    values: Array  # (rows, variables)
    names: list[str]
    named: bool  # the names are the file's own
    axis: Axis | None
    lines: Array  # where each row stands in `table`
    table: Table
    codes: dict[str, list[str]]  # what was taken as missing, by variable

    def where(self, row: int) -> str:
        return f"{self.table.place} {self.lines[row]}"


def read_samples(
    source: Any,
    columns: Choice = None,
    *,
    time: Choice = None,
    missing: Choice = None,
    decimal: str | None = None,
    date_format: str | None = None,
    encoding: str = "utf-8-sig",
    sheet: str | None = None,
) -> Samples:
    """Read a source with the options of `load_series`, but neither sort nor space its rows."""
    table = open_table(source, decimal, encoding, sheet)
    months = month_columns(table, guess=time is None)
    if months and (columns is None or items(columns) == ["value"]):
        samples = _by_month(table, months, missing)
        return replace(samples, axis=None) if is_none(time) else samples

    chosen, timing, roles = _choose(table, columns, time)
    if timing:
        _drop_empty_rows(table)
    axis = read_axis(table, timing, date_format)
    if unused := [table.names[i] for i in roles if axis is None or i not in axis.columns]:
        table.notes.append(f"left out, as times or counts: {listed(unused)}")

    read = [_variable(table, [column], missing) for column in chosen]
    names = [table.names[column] for column in chosen]
    found = {name: marks for name, (_, marks) in zip(names, read, strict=True) if marks}
    values = np.column_stack([column for column, _ in read])
    named = all(table.header[column] for column in chosen)
    return Samples(values, names, named, axis, table.cells.index.to_numpy(), table, found)


def _choose(table: Table, columns: Choice, time: Choice) -> tuple[list[int], Roles, Roles]:
    """Return the variables, the columns to take the time from, and all that are no variables."""
    roles = find_roles(table)
    told = [] if time is None or is_none(time) else table.find(time)
    chosen = [] if columns is None else table.find(columns)
    for column in chosen:
        name = table.header[column]
        if column in told or (column in roles and time is None and words.names_time(name)):
            raise ValueError(
                f"Column {table.names[column]!r} tells the time, so it is no variable. "
                'If it is one, name the true time column in time=, or pass time="none".'
            )
        roles.pop(column, None)
    if time is not None:  # the user's word replaces a guess
        roles = {column: role for column, role in roles.items() if role != "ramp"}
    timing = roles if time is None else chosen_roles(table, told, roles) if told else {}
    if chosen:
        return chosen, timing, roles

    if set(roles.values()) <= {"ramp", "counter"}:
        for column in (i for i in roles if i and roles[i] == "ramp" and table.header[i]):
            raise ValueError(
                f"Column {table.names[column]!r} moves in even steps, so it may be the time. "
                'Name it in time= if it is, or pass time="none" if it is a variable.'
            )
    others = [i for i in table.cells if i not in roles and i not in told and i >= table.labels]
    chosen = [column for column in others if has_numbers(table, column)]
    if not chosen:
        raise ValueError(
            f"None of the columns {listed(table.names)} holds plain numbers other than times. "
            "Name the variable in columns=."
        )
    if skipped := [table.names[column] for column in others if column not in chosen]:
        table.notes.append(f"left out, as not numbers: {listed(skipped)}")
    return chosen, timing, roles


def _drop_empty_rows(table: Table) -> None:
    if table.cells[0].hasnans:
        table.cells = table.cells.dropna(how="all")
    if table.cells.empty:
        raise ValueError("Every row is empty.")


def _by_month(table: Table, months: list[int], missing: Choice) -> Samples:
    """Unroll a table with a year in each row into one monthly series."""
    _drop_empty_rows(table)
    named = (i for i, name in enumerate(table.header) if words.PARTS["year"].fullmatch(name))
    year = next(named, 0)
    if year in months:
        raise ValueError("The columns are months, but none holds the year. Add one named Year.")
    years = dates.part_values(table, "year", year)
    values, marks = _variable(table, months, missing)
    times = dates.month_starts(years[:, None], np.arange(1, 13))
    order = slice(None, None, -1 if years[0] > years[-1] else 1)
    lines = np.repeat(table.cells.index.to_numpy()[order], 12)
    values, axis = values.reshape(-1, 12)[order], Axis(times[order].ravel(), [year])
    if rest := [table.names[i] for i in table.cells if i != year and i not in months]:
        table.notes.append(f"left out, as not months: {listed(rest)}")
    found = {"value": marks} if marks else {}
    return Samples(values.reshape(-1, 1), ["value"], False, axis, lines, table, found)


def _variable(table: Table, columns: list[int], missing: Choice) -> tuple[Array, list[str]]:
    """Return one variable, read across `columns` row by row, and the codes that became NaN."""
    marks = [] if is_none(missing) else [str(item) for item in items(missing)]
    read = [to_numbers(table, column, marks) for column in columns]
    values = np.column_stack([numbers for numbers, _ in read]).ravel()
    found = sorted({text for _, texts in read for text in texts})

    def remove(mask: Array) -> None:
        if mask.any():
            found.append(f"{values[mask][0]:.7g}")
            values[mask] = np.nan

    for mark in marks:
        with suppress(ValueError):  # a mark that is no number was dealt with as text
            remove(codes.is_code(values, np.array([float(mark)])))
    for mask, sure in () if is_none(missing) else list(codes.suspects(values)):
        if sure:
            remove(mask)
        elif missing is None:
            for column, bad in zip(columns, mask.reshape(-1, len(columns)).T, strict=True):
                table.refuse(
                    column,
                    bad,
                    "may be a measurement or a code for a missing one. "
                    f'Pass missing="{values[mask][0]:.7g}" or missing="none".',
                )
    return values, found
