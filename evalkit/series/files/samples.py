"""Take the variables and their times from a table, row by row as they were written."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from evalkit._checks import Array, listed
from evalkit.series.calendar import SECONDS
from evalkit.series.files import patterns
from evalkit.series.files.roles import Roles, choose_columns, month_columns
from evalkit.series.files.table import Selection, Table, as_list, is_none

STAMP = "datetime64[us]"
_PREFERENCE = ("date", "time", "year", "guessed", "clock", "counter", "wall clock")
_DIGITS = {6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_ZONED = re.compile(rf"^(.*\d(?::\d\d|T\d+)[\d:.]*(?: ?[AP]M)?) ?({patterns.ZONE.pattern})$")

# Dates that are not in ISO form but leave nothing to guess. The year is in full, and either the
# month is named, or there is no day, or the year comes first and only the clock is unusual.
_UNAMBIGUOUS = re.compile(
    rf"(?i)(?=.*\d{{4}}).*{patterns.MONTH}.*|\d\d?/\d{{4}}|\d{{4}}\D.*(?:[ap]m|h\d\d|  .*)"
)


class TimeAxis(NamedTuple):
    times: Array  # datetime64 by the local clock, or numbers in `unit`
    columns: list[str]
    unit: str = ""
    counts: bool = False  # the times only number the rows
    offsets: Array | None = None  # from UTC, if the file gives zones

    @property
    def instants(self) -> Array:
        return self.times if self.offsets is None else self.times - self.offsets


def read_samples(
    table: Table, columns: Selection, time: Selection, missing: Selection, date_format: str | None
) -> tuple[pd.DataFrame, TimeAxis | None]:
    """Read a table with the options of `load_series`, but neither sort nor space its rows.

    The variables are indexed by their places in the source, as the table's cells are.
    """
    year, months = month_columns(table, guess=time is None)
    if months and (columns is None or as_list(columns) == ["value"]):
        chosen, monthly = _by_month(table, year, months)
        axis = None if is_none(time) else monthly
        variables = {"value": table.measurements("value", chosen, missing)}
    else:
        chosen, roles = choose_columns(table, columns, time)
        if any(roles.values()) and table.cells.notna().any(axis=None):
            table.cells = table.cells.dropna(how="all")  # without times, an empty row is a gap
        axis = _read_axis(table, roles, date_format)
        variables = {name: table.measurements(name, [name], missing) for name in chosen}
    if axis:
        table.notes.insert(0, f"time from {listed(axis.columns)}")
    if columns is None:
        unused = table.cells.columns.drop(chosen + (axis.columns if axis else []))
        table.leave_out(unused, "times, counts, labels or summaries")
    return pd.DataFrame(variables), axis


def _by_month(table: Table, year: str, months: dict[str, int]) -> tuple[list[str], TimeAxis]:
    """Put a table with a year in each row oldest first, and return its months in order.

    They may run on into the next year, as October to September do.
    """
    table.cells = table.cells.dropna(how="all")
    years = _date_part(table, "year", year)
    if years[0] > years[-1]:
        table.cells, years = table.cells.iloc[::-1], years[::-1]
    consecutive = np.all(np.diff(list(months.values())) % 12 == 1)
    names = list(months) if consecutive else sorted(months, key=months.__getitem__)
    numbers = np.array([months[name] + 12 * (months[name] < months[names[0]]) for name in names])
    table.notes.append(f"each row is one year, which starts at {names[0]!r}")
    return names, TimeAxis(_month_starts(years[:, None], numbers).ravel(), [year])


def _read_axis(table: Table, roles: Roles, date_format: str | None) -> TimeAxis | None:
    """Read the best time that the columns with these roles tell, if any."""
    # Of two columns with one role the first is used, unless it tells when a forecast was issued.
    ranked = sorted(roles, key=lambda name: bool(patterns.ISSUE_TIME.fullmatch(name)))
    first = {roles[name]: name for name in reversed(ranked)}
    parts = {part: first[part] for part in patterns.DATE_PARTS if part in first}
    if (role := next((role for role in _PREFERENCE if role in first), None)) is None:
        return None
    name, offsets, used = first[role], None, [first[role]]
    if role != "date" and "year" in parts and len(parts) > 1:
        months = _date_part(table, "month", parts["month"]) if "month" in parts else 1
        starts = _month_starts(_date_part(table, "year", parts["year"]), months)
        times, used, parts = _add_parts(table, starts, parts), list(parts.values()), {}
    elif role == "clock":
        return _clock_axis(table, name)
    elif role == "date" or (date_format and role != "counter") or not table.has_numbers(name):
        times, offsets = _dates(table, name, date_format)
    else:
        values = table.numbers(name)[0]
        table.refuse(name, ~np.isfinite(values), 'is no time. Mend it, or pass time="none".')
        if role == "counter" or np.isnat(times := _from_digits(values)).any():
            if "clock" in first and len(np.unique(values)) < len(values):
                return _clock_axis(table, first["clock"])
            unit = table.units[name] or patterns.bare_name(name).rpartition(" ")[2]
            unit = patterns.TIME_UNITS.get(unit.lower(), table.units[name])
            return TimeAxis(values, used, unit, counts=role == "counter")
    if np.all(times == times.astype("datetime64[D]")):  # the time of day may stand apart
        clock = {part: parts[part] for part in parts if part in ("hour", "minute", "second")}
        if "clock" in first:
            times, used = times + _clock(table, first["clock"]), [*used, first["clock"]]
        else:
            times, used = _add_parts(table, times, clock), [*used, *clock.values()]
    if offsets is None and (zone := first.get("zone")):
        offsets, used = _offsets(table, zone, table.cells[zone]), [*used, zone]
    return TimeAxis(times, used, offsets=offsets)


def _dates(table: Table, name: str, date_format: str | None) -> tuple[Array, Array | None]:
    """Return a column of dates by the local clock, and their offsets from UTC if they have any."""
    cells, offsets = table.cells[name], None
    table.refuse(name, cells.isna(), "is no date. Mend it or remove the row.")
    cells = cells.dt.to_timestamp() if isinstance(cells.dtype, pd.PeriodDtype) else cells
    if cells.dtype.kind == "M":
        local = cells.dt.tz_localize(None).to_numpy(STAMP)
        return local, local - _parse(cells, None) if cells.dt.tz else None
    text = (cells.convert_dtypes() if cells.dtype.kind == "f" else cells).astype(str).str.strip()
    if _ZONED.match(text.iloc[0]) or _ZONED.match(text.iloc[-1]):
        pieces = text.str.extract(_ZONED.pattern)
        text, offsets = pieces[0], _offsets(table, name, pieces[1])
        date_format = date_format and re.sub(" ?(%[zZ]|Z)$", "", date_format)
    if re.fullmatch(r"\d{4}.?[qQ]\d", text.iloc[0]):
        text = text.str[:4] + text.str[-1].map({"1": "-01", "2": "-04", "3": "-07", "4": "-10"})
    formats = [date_format] if date_format else _formats(str(text.iloc[0]))
    readings = [_parse(text, form) for form in formats]
    best = min(readings, key=lambda dates: np.isnat(dates).sum())
    remedy = 'Mend it, pass date_format= in the codes of strptime, or pass time="none".'
    table.refuse(name, np.isnat(best), f"is not a date in the expected form. {remedy}")
    remedy = "Pass " + " or ".join(f'date_format="{form}"' for form in formats)
    differ = (readings[0] != readings[-1]) & ~np.isnat(readings).any()
    table.refuse(name, differ, f"may have the day or the month first. {remedy}.")
    return best, offsets


def _parse(cells: pd.Series, form: str | None) -> Array:
    dates = pd.to_datetime(cells, format=form, errors="coerce", utc=True, cache=False)
    return dates.dt.tz_localize(None).to_numpy(STAMP)


def _formats(first: str) -> list[str]:
    """Return the formats that a column with this first date may have."""
    match = re.fullmatch(r"\d\d?([-/.])\d\d?\1(\d{4}|\d\d)(.*)", first)
    if not match:
        return ["mixed" if _UNAMBIGUOUS.fullmatch(first) else "ISO8601"]
    mark, year = match[1], "%Y" if len(match[2]) == 4 else "%y"
    sample = "2000-01-13" + re.sub(r"(?i)\d+(:.*)[ap]m", r"01\1AM", match[3])
    clock = (guess_datetime_format(sample) or "").removeprefix("%Y-%m-%d")
    orders = [("%d", "%m")] if mark == "." else [("%d", "%m"), ("%m", "%d")]
    return [mark.join([*order, year]) + clock for order in orders]


def _from_digits(values: Array) -> Array:
    """Return numbers such as 202401 or 20240131 as dates, with NaT among them if they are not."""
    digits = f"{values[0]:.0f}"
    if len(digits) not in _DIGITS or not "1800" <= digits[:4] <= "2200" or np.any(values % 1):
        return np.array(["NaT"], STAMP)
    return _parse(pd.Series(values.astype(np.int64)).astype(str), _DIGITS[len(digits)])


def _offsets(table: Table, name: str, zones: pd.Series) -> Array:
    """Return the offsets from UTC that texts such as "EST" or "+01:00" stand for."""
    hours: dict[str, float] = {}
    for zone in zones.dropna().unique():
        if match := patterns.ZONE.fullmatch(zone.strip()):
            size = int(match[2] or 0) + int(match[3] or 0) / 60
            hours[zone] = patterns.ZONES.get(match[0], -size if match[1] == "-" else size)
    table.refuse(name, ~zones.isin(hours), "has no known time zone. Write one such as +01:00.")
    return _spans(zones.map(hours).to_numpy(float) * SECONDS["hour"])


def _clock(table: Table, name: str) -> Array:
    """Return times of day, or durations, as time spans."""
    text = table.cells[name].astype(str).str.strip().str.lower()
    text = text.str.replace(r"^(\d+:\d\d)( ?[ap]m)?$", r"\1:00\2", regex=True)
    text = text.str.replace(r"^12(.*m)$", r"0\1", regex=True)
    spans = pd.to_timedelta(text.str.rstrip("apm "), errors="coerce").to_numpy("timedelta64[us]")
    table.refuse(name, np.isnat(spans), "is not a time of day. Write it as 13:45 or 13:45:00.")
    return spans + np.timedelta64(12, "h") * text.str.endswith("pm").to_numpy(int)


def _clock_axis(table: Table, name: str) -> TimeAxis:
    seconds = _clock(table, name) / np.timedelta64(1, "s")
    if table.cells[name].dtype.kind != "m" and seconds.max() < SECONDS["day"]:
        seconds = np.unwrap(seconds, period=SECONDS["day"])  # a clock passes midnight
    return TimeAxis(seconds, [name], "second")


def _add_parts(table: Table, starts: Array, parts: dict[str, str]) -> Array:
    """Move dates on by the days, hours, minutes and seconds that these columns hold."""
    dates, whole = starts, "datetime64[M]" if "month" in parts else "datetime64[Y]"
    for part in (part for part in SECONDS if part in parts):
        count = _date_part(table, part, parts[part]) - patterns.DATE_PARTS[part][1]
        dates = dates + _spans(count * SECONDS[part])
        late = part == "day" and dates.astype(whole) != starts
        table.refuse(parts[part], late, 'is no such day. Mend it, or pass time="none".')
    return dates


def _spans(seconds: Array) -> Array:
    return np.rint(seconds * 1e6).astype("timedelta64[us]")


def _month_starts(years: Array, months: Array | int) -> Array:
    return ((years - 1970) * 12 + months - 1).astype(int).astype("datetime64[M]").astype(STAMP)


def _date_part(table: Table, part: str, name: str) -> Array:
    cells, (_, low, high) = table.cells[name], patterns.DATE_PARTS[part]
    named = part == "month" and patterns.month_number(cells.iloc[0])
    x = cells.map(patterns.month_number).to_numpy(float) if named else table.numbers(name)[0]
    good = (x >= low) & (x <= high) & ((x % 1 == 0) | (part in SECONDS))
    table.refuse(name, ~good, f"is no {part}. Mend it, or name the time columns in time=.")
    return 3 * x - 2 if not named and name.lower() in ("quarter", "qtr") else x
