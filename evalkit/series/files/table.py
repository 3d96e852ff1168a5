"""What every source becomes: named columns of cells, and the measurements that they spell."""

import difflib
import re
from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import pandas as pd

from evalkit._checks import Array, as_floats, listed
from evalkit.series.files.patterns import AMBIGUOUS_NUMBER, GAP, NUMBER, STATED_UNIT, UNSTORED

Selection = str | float | Iterable[str | float] | None  # one item, several, or text with commas

MAX_VALUES = 50_000_000  # docs/files.md states the limits too
MAX_COLUMNS = 2000

_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?:[,'\s]\d{3})+(?:\.\d*)?")  # as in 1,200.5
_SPELLINGS = str.maketrans("−．Dd", "-.ee"), str.maketrans("−Dd,.", "-ee.,")  # by point, by comma
_SAMPLE_CELLS = 1000  # a decimal mark is judged from this many
_NINES = [float(f"{'9' * whole}.{'9' * part}") for whole in range(2, 8) for part in range(5)]
_FILLS = [32767, 32768, 1e20, 9.999e20, 1e30, 1e33, 1e34, 1e35, 1e36, 9.96921e36, 1e37]
_CODES = np.r_[_NINES, _FILLS, np.negative(_NINES + _FILLS), -9.9, -9.99, -9.999].astype("f4")
_FAR, _APART = 0.2, 0.02  # least distances from the other values, as shares of the code
_SKEWED = 3  # a long upper tail is this many times the lower one, and a peak as many spans away
_NEIGHBOURS = 20  # values nearest to a code, for each of its uses, that show how common ties are


class Table:
    """Cells whose columns have unique names, and whose index holds each row's place.

    `cells` comes with its columns labelled by their positions in `header`, which has "" for a
    column without a name. Its index is named for what it counts: "line" or "row". `decimal` is
    the decimal mark, or None if the source does not show it.
    """

    def __init__(self, cells: pd.DataFrame, header: list[str], decimal: str | None) -> None:
        names = _unique_names(header)
        self.cells = cells.rename(columns=dict(enumerate(names)))
        self.header = dict(zip(names, header, strict=True))  # the names as they were written
        self.units = {name: "".join(STATED_UNIT.findall(self.header[name])) for name in names}
        self.decimal = decimal
        self.row_labels: list[str] = []  # the columns that were a DataFrame's index
        self.codes: dict[str, list[str]] = {}  # what was taken as missing in each variable
        self.notes: list[str] = []

    def find(self, selection: Selection) -> list[str]:
        """Return the columns chosen by name, in any letter case, or by position."""
        whole = isinstance(selection, str) and self._matches(selection)  # it may hold a comma
        found = [self._find(item) for item in ([selection] if whole else as_list(selection))]
        if not found or len(set(found)) < len(found):
            raise ValueError(f"Name each column once, not {selection!r}.")
        return found

    def _matches(self, name: str) -> list[str]:
        spellings = {n: (n, h, STATED_UNIT.sub("", h)) for n, h in self.header.items()}
        found = [n for n in self.cells if name.casefold() in map(str.casefold, spellings[n])]
        return [name] if name in found else found

    def _find(self, item: Any) -> str:
        found = self._matches(item.strip()) if isinstance(item, str) else []
        found = found or [n for i, n in enumerate(self.header) if str(i) == str(item)]
        if len(found) > 1:
            raise ValueError(f"Several columns are called {item!r}. Choose among {listed(found)}.")
        if not found or found[0] not in self.cells:
            near = difflib.get_close_matches(str(item), list(self.cells), 1)
            hint = f" Did you mean {near[0]!r}?" if near else ""
            raise ValueError(f"There is no column {item!r}.{hint} There are {listed(self.cells)}.")
        return found[0]

    def leave_out(self, names: Iterable[str], reason: str) -> None:
        """Note that these columns, if there are any, are no variables."""
        if shown := listed(names):
            self.notes.append(f"left out, as {reason}: {shown}")

    def refuse(self, name: str, bad: Any, complaint: str) -> None:
        """Raise an error about the first cell of a column that the mask `bad` marks, if any."""
        for row in np.flatnonzero(bad):
            cell = self.cells[name].iloc[row]
            fault = f"{'an empty cell' if pd.isna(cell) else repr(str(cell)[:60])} {complaint}"
            if str(cell) == UNSTORED:
                fault = "a formula has no stored value. Open the workbook in Excel and save it."
            raise ValueError(f"{place(self.cells, row).capitalize()}, column {name!r}: {fault}")

    def has_numbers(self, name: str) -> bool:
        """Is this a column of numbers, or of gaps, rather than of labels or remarks?"""
        if self.cells[name].dtype.kind not in "OU":
            return self.cells[name].dtype.kind in "iufc"
        texts = [str(cell).strip() for cell in self.cells[name].dropna().unique()]
        return any(map(NUMBER.fullmatch, texts)) or all(map(GAP.fullmatch, texts))

    def numbers(self, name: str, marks: Collection[str] = ()) -> tuple[Array, set[str]]:
        """Return a column in float64, and the texts taken as gaps: the usual ones and `marks`."""
        cells = self.cells[name]
        if cells.dtype.kind in "biufc":
            return as_floats(cells.to_numpy(na_value=np.nan), f"Column {name!r}"), set()
        which, texts = pd.factorize(cells.astype(str).fillna("").str.strip().to_numpy(object))
        decimal = decimal_mark(texts[:_SAMPLE_CELLS]) or self.decimal
        doubtful = [i for i, t in enumerate(texts) if not decimal and re.match(r"\W?\d+,\d{3}$", t)]
        remedy = 'Pass decimal="," if it marks decimals, or decimal="." if it marks thousands.'
        self.refuse(name, np.isin(which, doubtful), f"has an ambiguous comma. {remedy}")
        values = np.array([np.nan if text in marks else _number(text, decimal) for text in texts])
        unread = np.flatnonzero(np.isnan(values))
        gaps = {text for text in texts[unread] if text in marks or GAP.fullmatch(text)}
        bad = [i for i in unread if texts[i] not in gaps or texts[i] == UNSTORED]
        remedy = "Mend it, name it in missing=, or choose other columns with columns= or time=."
        self.refuse(name, np.isin(which, bad), f"is not a number. {remedy}")
        return values[which], gaps - {""}

    def measurements(self, variable: str, names: list[str], missing: Selection) -> pd.Series:
        """Return a variable, read row by row across the columns `names`, with NaN for its codes."""
        marks = [] if missing is None or is_none(missing) else list(map(str, as_list(missing)))
        columns, gaps = zip(*(self.numbers(name, marks) for name in names), strict=True)
        values = np.column_stack(columns).ravel()
        self.codes[variable] = sorted(set().union(*gaps))
        with np.errstate(over="ignore"):  # in float32 a code is found however it was stored
            rounded = values.astype("f4")
            given = np.array([_number(mark, ".") for mark in marks], "f4")
        codes = given if is_none(missing) else np.r_[given, _CODES]
        coded = pd.Index(rounded).isin(codes) & ~np.isnan(rounded)
        others = values[~coded & np.isfinite(values)]
        for code in np.unique(rounded[coded]):
            uses = rounded == code
            verdict = code in given or not others.size or _is_code(float(code), uses.sum(), others)
            if verdict:
                self.codes[variable].append(f"{code:.7g}")
                values[uses] = np.nan
            elif verdict is None and missing is None:
                remedy = f'Pass missing="{code:.7g}" if it is, or missing="NaN" if it is a value.'
                for name, bad in zip(names, uses.reshape(-1, len(names)).T, strict=True):
                    self.refuse(name, bad, f"may be a code for a missing value. {remedy}")
        return pd.Series(values, self.cells.index.repeat(len(names)), copy=False)


def limit(size: int, most: int, what: str, remedy: str = "Pass a part.") -> None:
    if size > most:
        raise ValueError(f"There are {size:,} {what}, over the limit of {most:,}. {remedy}")


def place(rows: pd.DataFrame, row: Any) -> str:
    """Return where a row stands in its source, such as "line 7"."""
    return f"{rows.index.name} {rows.index[row]}"


def as_list(selection: Selection) -> list[Any]:
    """Return an option's value as a list. Text is split at commas."""
    if isinstance(selection, str):
        return [item.strip() for item in selection.split(",") if item.strip()]
    return list(selection) if isinstance(selection, Iterable) else [selection]


def is_none(selection: Selection) -> bool:
    """Is this the word "none", which switches a search off?"""
    return isinstance(selection, str) and selection.lower() == "none"


def decimal_mark(cells: Iterable[str]) -> str | None:
    """Return the decimal mark that most of these cells prove, if any: 1,234 proves nothing."""
    proofs = [c for c in cells if NUMBER.fullmatch(c) and not AMBIGUOUS_NUMBER.fullmatch(c)]
    marks = [m for c in proofs for m in re.findall(r"([.,])[^.,]+$", c) if c.count(m) == 1]
    return max(",.", key=marks.count) if marks else None


def _unique_names(header: list[str]) -> list[str]:
    """Give each column a name of its own. A repeated one takes its left neighbour's too."""
    counts, neighbour, names = Counter(header), "", []
    for position, name in enumerate(header, 1):
        neighbour = name if name and counts[name] == 1 else neighbour
        full = name if name == neighbour else f"{neighbour} {name}".strip()
        names.append(full if name else f"u{position}")
    counts = Counter(names)
    return [name if counts[name] == 1 else f"{name} {i}" for i, name in enumerate(names, 1)]


def _number(text: str, decimal: str | None) -> float:
    """Read decimal commas, thousands marks, typographic minus signs and Fortran's exponents."""
    text = text.translate(_SPELLINGS[decimal == ","])
    text = re.sub(r"[,'\s]", "", text) if _GROUPED.fullmatch(text) else text.replace(",", ".")
    try:
        return float(text)
    except ValueError:
        return np.nan


def _is_code(code: float, count: int, others: Array) -> bool | None:
    """Return True for a code, False for a measurement, and None if it could be either.

    999 is no wave height, but it is a pressure. Skewed data, such as counts of cases, has lone
    peaks far above the rest. Among the other values, a code is far commoner than its neighbours.
    """
    low, median, high = np.quantile(others, [0, 0.5, 1])
    span, outside = high - low, max(low - code, code - high)
    peak = code > 0 and count < 3 and high - median > _SKEWED * (median - low)
    negative = code <= -99 and outside > (0 if low >= 0 else span / 4)
    if negative or outside > max(span * (1 + _SKEWED * peak), _FAR * abs(code)):
        return True
    apart = abs(code) > 10 and outside > max(span / 4, _APART * abs(code), 4 * span / len(others))
    nearest = others[np.argsort(np.abs(others - code))[: _NEIGHBOURS * count]]
    usual = np.unique(nearest, return_counts=True)[1].max()
    return None if apart or count >= (2 if code <= -99 or code >= 999 else 5) * usual else False
