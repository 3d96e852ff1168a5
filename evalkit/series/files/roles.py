"""Decide which columns are variables, which tell the time, and which are neither."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from evalkit._checks import Array, listed
from evalkit.series.files import patterns
from evalkit.series.files.patterns import DATE_PARTS
from evalkit.series.files.table import Selection, Table, is_none

# A column's role is None if it may be a variable, or a key of DATE_PARTS, or one of these:
#   "date", "clock", "zone"   written dates, times of day and time zones
#   "month name"              names of months or seasons that the time does not need
#   "time"                    numbers that are named as a time
#   "guessed"                 numbers that only their steps or their place give away as a time
#   "counter", "wall clock", "identifier"
Roles = dict[str, str | None]

_SAMPLE_ROWS = 1000  # roles are judged from this many
# Rows that it takes to tell a time by its steps: the less likely its place, the more.
_ROWS_UNNAMED, _ROWS_FIRST, _ROWS_ELSEWHERE, _ROWS_UNEVEN = 3, 8, 20, 50
_MOST = 2 / 3  # of the steps must be alike; the rest may be missing rows or restarts
_NEARLY_ALL = 0.8  # of the values must bear out a name; the rest may be faults to report
_EXACT, _ROUNDED = 1e-6, 0.15  # relative differences between steps that count as even
_FEWEST_MONTHS = 4  # columns that make a table one of months or seasons
_DOUBTFUL = ("min", "mm", "mn", "dd", "hr")  # measurements, unless the rows need them as times
_DAY_OF_YEAR = re.compile("doy|of ?year|yday|julian")
_INITIALS = re.compile("[jeg]fmam[jg][jl]asond")  # of the months, in most European languages


def choose_columns(table: Table, columns: Selection, time: Selection) -> tuple[list[str], Roles]:
    """Return the variables, and the roles of the columns that the time may be taken from."""
    roles = find_roles(table)
    told = [] if time is None or is_none(time) else table.find(time)
    chosen = [] if columns is None else table.find(columns)
    for name in chosen:
        if name in told or (time is None and roles[name] and patterns.names_time(name)):
            remedy = 'If it is one, name the true time column in time=, or pass time="none".'
            raise ValueError(f"Column {name!r} tells the time, so it is no variable. {remedy}")
        roles[name] = None
    for name in [n for n in roles if roles[n] == "guessed" and n not in table.row_labels]:
        doubtful = name != table.cells.columns[0] and table.header[name]
        if told or (doubtful and time is not None):  # the user's word replaces a guess
            roles[name] = None
        elif doubtful and not chosen and not {"date", "time", "year"} & set(roles.values()):
            remedy = 'Name it in time= if it is, or pass time="none" if it is a variable.'
            raise ValueError(f"Column {name!r} moves evenly, so it may be the time. {remedy}")
    others = [name for name in roles if not roles[name] and name not in told + table.row_labels]
    chosen = chosen or list(filter(table.has_numbers, others))
    if not chosen:
        cause = f"None of the columns {listed(table.cells)} holds plain numbers other than times."
        raise ValueError(f"{cause} Name the variable in columns=.")
    if time is None:
        return chosen, roles
    # time= names one column, or a year and its finer parts, or a date and its finer parts.
    known = ("date", "clock", "zone", *(DATE_PARTS if told[1:] else ()))
    parts = list(DATE_PARTS)[2 if roles[told[0]] == "date" else 0 :] if told[1:] else ["time"]
    found = {n: r for n, r in roles.items() if r == "zone" or (n in told and r in known)}
    return chosen, dict(zip(told, parts, strict=False)) | found


def find_roles(table: Table) -> Roles:
    """Return each column's role, judged by what it spells, or else by its name or its steps."""
    head = table.cells.iloc[:_SAMPLE_ROWS]
    roles = {name: _by_text(head[name]) for name in head}
    numbers = {name: _numbers(head[name]) for name in head if not roles[name]}
    roles |= _date_parts(table, {name: x for name, x in numbers.items() if x.size}, roles)
    roles = {name: roles[name] or _by_name(table, name, numbers[name]) for name in head}
    timed = bool({"date", "clock", "time", "year"} & set(roles.values()))
    guesses = {n: _by_steps(table, n, numbers[n], timed) for n in head if not roles[n]}
    if all(guesses.values()):  # one of them must be the variable
        bare = len(guesses) > 1 and head.index.name == "line" and not any(table.header.values())
        guesses = dict(list(guesses.items())[:1]) if bare else {}
    return roles | guesses


def month_columns(table: Table, guess: bool) -> tuple[str, dict[str, int]]:
    """Return the year column and the month of each other column, if each row is a year.

    With `guess`, twelve unnamed columns after the years count as months too.
    """
    year = next(filter(patterns.YEAR.fullmatch, table.cells), table.cells.columns[0])
    written = {name: table.header[name].lower() for name in table.cells if name != year}
    months = {name: month for name in written if (month := patterns.month_number(name))}
    months = {n: months[n] for n in months if written[n] not in patterns.SEASONS} or months
    numbered = {n: int(n.lstrip("mM")) for n in written if re.fullmatch(r"[mM]?\d+", n)}
    if len(numbered) >= 11 and set(numbered.values()) <= set(range(1, 13)):
        months = numbered
    years = _numbers(table.cells[year].iloc[:_SAMPLE_ROWS])
    yearly = _are_years(years) and len(set(years)) == len(years)
    unnamed = guess and yearly and not any(written.values()) and len(written) >= 11
    initials = "".join(name[:1] for name in written.values())
    if _INITIALS.match(initials) or (unnamed and len(written) == 12):
        months = dict(zip(written, range(1, 13), strict=False))
    elif unnamed:
        remedy = "If they are months, add a header with Jan to Dec. If not, pass time=0."
        raise ValueError(f"The first column holds years, but the others have no names. {remedy}")
    if len(months) >= 11 and patterns.month_number(year):
        raise ValueError("The columns are months, but none holds the year. Add one named Year.")
    enough = len(set(months.values())) == len(months) >= _FEWEST_MONTHS
    return year, months if enough and (yearly or patterns.YEAR.fullmatch(year)) else {}


def _numbers(cells: pd.Series) -> Array:
    values = pd.to_numeric(cells if cells.dtype.kind in "iufO" else pd.Series(), errors="coerce")
    return np.ma.masked_invalid(values.dropna().to_numpy(float)).compressed()


def _are_years(values: Array) -> bool:
    return values.size > 0 and bool(np.all((values % 1 == 0) & (values >= 1600) & (values <= 2300)))


def _by_text(cells: pd.Series) -> str | None:
    """Return the role that most of the first cells spell, if any."""
    if cells.dtype.kind not in "OU":
        return {"M": "date", "m": "clock"}.get(cells.dtype.kind)
    texts = [str(cell).strip() for cell in cells.dropna().iloc[:_ROWS_ELSEWHERE]]
    roles = Counter(map(patterns.spelled_role, texts))
    return next((role for role, count in roles.items() if 2 * count > len(texts)), None)


def _date_parts(table: Table, numbers: dict[str, Array], roles: Roles) -> Roles:
    """Return the columns that hold a year and, in turn, its finer parts."""
    head, parts = table.cells.iloc[:_SAMPLE_ROWS], dict[str, str]()
    keys = {name: patterns.bare_name(table.header[name]).lower() for name in head}
    dates = [name for name in head if roles.get(name) == "date" or keys[name] == "date"]
    spelled = [name for name in roles if roles[name] == "month name"]
    first, second, *_ = *numbers.values(), np.zeros(1), np.zeros(1)
    # Without a header, years in order may be followed by the finer parts, with or without months.
    if unnamed := not any(keys.values()) and _are_years(first) and _one_way(np.diff(first)) == 1:
        absent = "month" if spelled or second.max() > 12 else None
        keys |= zip(list(numbers)[:-1], filter(lambda p: p != absent, DATE_PARTS), strict=False)
    for part, (pattern, low, high) in DATE_PARTS.items():
        taken, calendar = [*dates, *parts.values()], part in ("year", "month", "day")
        needed = not (dates and calendar) and (not taken or head[taken].duplicated().any())
        for name, x in numbers.items():
            clear = keys[name] not in _DOUBTFUL or (calendar and not dates) or not x.std()
            free = name not in taken and not ("month" in parts and _DAY_OF_YEAR.search(keys[name]))
            if pattern.fullmatch(keys[name]) and free and (needed or (clear and not unnamed)):
                fits = (x >= low) & (x <= high) & ((x % 1 == 0) | (part == "second"))
                parts = {part: name} | parts if fits.mean() >= _NEARLY_ALL else parts
        if part == "month" and spelled and (needed or pattern.fullmatch(keys[spelled[0]])):
            parts.setdefault(part, spelled[0])
        if part not in parts and not (dates and calendar) and part != "month":
            break
    return {name: part for part, name in parts.items() if len(parts) > 1 or not unnamed}


def _by_name(table: Table, name: str, values: Array) -> str | None:
    """Trust a name such as "time". The values must bear out one such as "T", "day" or "n"."""
    key, steps = patterns.bare_name(table.header[name]), np.diff(values)
    ordered = steps.any() and table.cells.shape[1] > 1 and _one_way(steps) >= _NEARLY_ALL
    counts = ordered and _is_count(values) and np.mean(np.abs(steps) == 1) > 0.5
    maybe = ordered and patterns.MAYBE_TIME.fullmatch(key) and (key != "T" or _even(steps, 0.02))
    if patterns.TIME.fullmatch(key) or maybe:
        return "time"
    if not values.size:
        return None
    if patterns.COUNTER.fullmatch(key) or (counts and patterns.MAYBE_COUNTER.fullmatch(key)):
        return "counter"
    if ordered and patterns.WALL_CLOCK.fullmatch(key):
        return "wall clock"
    if name in table.row_labels:
        return "counter" if counts else "guessed"
    return "identifier" if patterns.IDENTIFIER.fullmatch(key) and not np.any(values % 1) else None


def _by_steps(table: Table, name: str, values: Array, timed: bool) -> str | None:
    """Recognise a time or a count under any name. If the time is known, a rise is a variable."""
    first = name == table.cells.columns[0]
    unnamed, steps = first and not table.header[name], np.diff(values)
    least = _ROWS_FIRST if first else _ROWS_ELSEWHERE
    if len(values) < (_ROWS_UNNAMED if unnamed and table.cells.index.name == "line" else least):
        return None
    years, many = _are_years(np.floor(values)), len(values) >= _ROWS_ELSEWHERE
    even = _even(steps, _ROUNDED if years and many else _EXACT)
    even = even and ((steps.all() and _one_way(steps) == 1) or (unnamed and many))
    if even and _is_count(values) and abs(np.median(steps)) == 1:
        integers = table.cells[name].dtype.kind == "i" and values.min() in (0, 1)
        return "counter" if integers or not timed else None
    steady = unnamed and len(values) >= _ROWS_UNEVEN and steps.all() and _one_way(steps) == 1
    steady = steady and _one_way(np.diff(_numbers(table.cells[name]))) == 1
    return "guessed" if (even or steady) and (years or not timed) else None


def _is_count(values: Array) -> bool:
    """Are these whole numbers that are neither years nor dates such as 202401?"""
    return not np.any(values % 1) and not _are_years(values) and values.min() < 1e5


def _one_way(steps: Array) -> float:
    """Return the share of the steps that do not go against the commoner direction."""
    rises, falls = int(np.sum(steps > 0)), int(np.sum(steps < 0))
    return 1 - min(rises, falls) / max(rises + falls, 1)


def _even(steps: Array, tolerance: float) -> bool:
    usual = np.median(steps)
    return bool(usual != 0 and np.mean(np.abs(steps - usual) <= tolerance * abs(usual)) >= _MOST)
