"""Turn separated or aligned text into a table. pandas parses the rows; only a sample is studied."""

import csv
import io
import re
from itertools import pairwise
from statistics import multimode
from typing import Any

import numpy as np
import pandas as pd

from evalkit.series.files import patterns
from evalkit.series.files.patterns import COMMENT, MISTYPED, UNIT, is_text, is_value, names_time
from evalkit.series.files.table import MAX_COLUMNS, MAX_VALUES, Table, decimal_mark, limit

MAX_LINE = 1_000_000  # bytes
MAX_PREAMBLE = 2000  # lines within which the data must start

_SAMPLE_ROWS = 100  # the layout is judged from about this many
_NO_ROW = re.compile(rf"\n({COMMENT.pattern}.*| +(?=\n))")  # finds comments and lines of blanks
_NUMERAL = re.compile(r"\d|\b(?:nan|inf)\b", re.IGNORECASE)
_SUMMARY = re.compile(r"(?:totals?|sum|mean|average):?", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"[^,]*|[-+−]?[\d.]*\d,\d+(?:[eE][-+]?\d+)?")  # or no comma at all
_TOUCHING = re.compile(r"-(?<=\d-)(?=\d*\.\d|999)")  # the minus sign in 24.6-0.4
_PROSE = re.compile(r"\b(?:[Tt]he|[Tt]his|[Pp]lease|of|for|from|by|and|is|are|with)\b")
# Aligned names may have their units after them, or hold single blanks, or be one long name.
_NAME_GAPS = (r"\s+(?![\s(\[])", r"\s{2,}", "\n")


def read_text(text: str, decimal: str | None, separator: str = "") -> Table:
    """Find the rows of data among titles, comments, units and notes, and parse them."""
    limit(text.count("\n"), MAX_VALUES, "lines")
    lines = text.split("\n")
    limit(len(max(lines, key=len).encode()), MAX_LINE, "bytes in a line", "Put a sample on each.")
    head = lines[:MAX_PREAMBLE]
    layout = _Layout(head, decimal, separator)
    width, is_data = layout.width, layout.is_data
    start = next((i for i, line in enumerate(head) if is_data(line, width, strict=True)), None)
    if start is None:
        raise ValueError(f"There are no rows of numbers in the first {MAX_PREAMBLE:,} lines.")
    stop = next(i + 1 for i in reversed(range(len(lines))) if is_data(lines[i], min(2, width)))
    top = [_split(lines[i], layout.separator) for i in range(start, stop)[:_SAMPLE_ROWS]]
    at, header = _find_header(lines[:start], layout.separator, top[0])
    above, notes = [], []
    if "".join(lines[stop:]).strip(" ,;\t"):
        notes.append(f"left out: the notes after line {stop}")
    if at is not None:
        start = next(i for i in range(at + 1, start + 1) if is_data(lines[i], 1))
        above = lines[at:start]  # the header and what follows it may be repeated among the rows
    elif _is_numbered([row[: layout.filled] for row in top], start + 1):
        start += 1
        notes.append(f"line {start} taken as a header that numbers the columns")
    body = lines[start:stop]
    skipped = {"", *above, *_NO_ROW.findall(text)}
    # In a single column an empty line is an empty cell, unless the text is double-spaced.
    if width == 1 and any(body[1::2]) and "" in body:
        skipped.remove("")
        notes.append(f"{body.count(''):,} empty line(s) taken as gaps; remove them if they are not")
    rows = pd.Series(body, pd.RangeIndex(start + 1, stop + 1, name="line"), object)
    cells = layout.parse(rows[~rows.isin(skipped)])

    # An instrument may list its settings beside the first rows, in columns without names.
    short = [i for i in cells if not header[i] and cells[i].iloc[len(cells) // 2 :].isna().all()]
    settings = any(cells[i].dtype.kind == "O" for i in short)
    if settings:
        notes.append("left out: the settings beside the data")
    unused = [i for i in short if settings or cells[i].isna().all()]
    table = Table(cells.drop(columns=unused), header[:width], layout.decimal)
    table.notes = notes
    table.leave_out(filter(None, header[width:]), "names without cells")
    units = _split("".join(above[1:2]).lstrip("#!"), layout.separator)
    if any(map(UNIT.fullmatch, units)) and len(units) >= table.cells.shape[1]:
        stated = zip(table.header, units, strict=False)
        table.units |= {name: unit.strip("()[]") for name, unit in stated if unit.strip("-")}
    if not header[0] and 0 not in unused and (any(header) or not top[0][0]):
        table.row_labels = [table.cells.columns[0]]
    return table


class _Layout:
    """How the rows of a text are written, judged from a sample of its first lines."""

    def __init__(self, head: list[str], decimal: str | None, separator: str) -> None:
        sample = [line for line in head if _NUMERAL.search(line) and not COMMENT.match(line)]
        sample = sample[:: max(1, len(sample) // _SAMPLE_ROWS)]
        self.separator = separator or _find_separator(head, sample, decimal)
        rows = [_split(line, self.separator) for line in sample]
        limit(max(map(len, rows), default=0), MAX_COLUMNS, "cells in a line")
        rows = [row for row in rows if any(map(is_value, row))]
        self.width = max(multimode(map(len, rows)), default=0)
        columns = zip(*(row for row in rows if len(row) == self.width), strict=True)
        fullest = sorted(enumerate(columns), key=lambda item: item[1].count(""))
        self.numeric = [position for position, column in fullest if _holds_values(column)]
        self.filled = 1 + max((at for at, column in fullest if any(column)), default=0)  # columns
        cells = [cell for _, column in fullest for cell in column]
        self.decimal = decimal or decimal_mark(cells)
        points = [c for c in cells if "." in c and patterns.AMBIGUOUS_NUMBER.fullmatch(c)]
        if points and self.separator == ";" and not self.decimal:  # as in German: 1.234,5
            remedy = 'Pass decimal="." if it marks decimals, or decimal="," if it marks thousands.'
            raise ValueError(f"{points[0]!r} has an ambiguous point. {remedy}")
        if self.separator == ";" and not decimal and self.decimal == ".":
            self.decimal = None  # points elsewhere do not prove that 1,234 is in thousands

    def is_data(self, line: str, least: int, strict: bool = False) -> bool:
        """Is this a row of data, with at least so many cells?

        Unless the test is strict, a mistyped number passes, so that it is not lost unseen.
        """
        row = _split(line, "\t" if self.width == 1 else self.separator)
        cells = [row[column] for column in self.numeric if column < len(row)]
        if len(row) < least or not any(cells) or COMMENT.match(line) or _SUMMARY.fullmatch(row[0]):
            return False
        texts = [cell for cell in cells if is_text(cell) and (strict or not MISTYPED.search(cell))]
        if not re.search(r"\d", "".join(cells)):  # gaps, or a rule or units
            return not texts and any(cell.strip("-") for cell in cells)
        return cells[0] not in texts and 2 * len(texts) <= len(cells)

    def parse(self, lines: pd.Series) -> pd.DataFrame:
        """Return a row of cells for each line, refusing any whose cells cannot be placed."""
        separator, width = self.separator, self.width
        rows = list(map(_spaced, lines.tolist())) if separator == " " else lines.tolist()
        text = ("\n".join(rows) + "\n").encode()
        dialect: Any = {"delimiter": separator, "skipinitialspace": True}
        if b'"' in text:
            for at, row in enumerate(rows):
                if row.count('"') % 2 and _split(row + separator + "0", separator)[-1] != "0":
                    raise ValueError(f"Line {lines.index[at]} leaves a quote open. Close it there.")
            counts = np.fromiter(map(len, csv.reader(rows, **dialect)), int)
        else:  # far faster: keep only the separator or line break that ends each cell
            marks = text.translate(None, bytes(set(range(256)) - {ord(separator), ord("\n")}))
            counts = np.diff(np.flatnonzero(np.frombuffer(marks, "S1") == b"\n"), prepend=-1)
        limit(len(rows) * counts.max(), MAX_VALUES, "values")
        options = {"header": None, "decimal": self.decimal or ".", "skip_blank_lines": False}
        file, names = io.BytesIO(text), range(max(width, counts.max()))
        # Without low_memory=False, a column's type may change from one piece of text to the next.
        cells = pd.read_csv(file, names=names, low_memory=False, **dialect, **options)
        filled = cells.notna().to_numpy()
        needed = np.flatnonzero(filled[:, :width].any(axis=0)).max(initial=0) + 1
        short, long = (counts < needed) & filled.any(axis=1), filled[:, width:].any(axis=1)
        if separator == " " and short.any() and not long.any():
            # Cells are blank or touch. Only their alignment, right or left, can place them.
            spans = {word.span() for line in lines for word in re.finditer(r"\S+", line)}
            starts, ends = (sorted(set(side)) for side in zip(*spans, strict=True))
            columns = list(pairwise([0, *ends] if len(ends) == width else [*starts, None]))
            if len(columns) == width:
                cells = pd.read_fwf(io.StringIO("\n".join(lines)), colspecs=columns, **options)
                short[:] = False
        short[-1] = False  # the last line may stop early, as an unfinished year does
        for at in np.flatnonzero(short | long).tolist():
            cause = f"Line {lines.index[at]} has {counts[at]} cell(s) where the others have {width}"
            raise ValueError(f"{cause}: {rows[at][:60]!r}. Mend it, with NaN for a missing value.")
        return cells.iloc[:, :width].set_axis(lines.index)


def _holds_values(column: tuple[str, ...]) -> bool:
    return sum(map(is_value, column)) >= max(1, sum(map(is_text, column)))


def _spaced(line: str) -> str:
    """Return a line of aligned text with one blank between its cells.

    It is split as bytes, which leaves the no-break spaces that group thousands alone.
    """
    return b" ".join(_TOUCHING.sub(" -", line).encode().split()).decode()


def _split(line: str, separator: str) -> list[str]:
    """Cut one line into cells. The separator " " stands for any run of blanks."""
    line = _spaced(line) if separator == " " else line
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _find_separator(head: list[str], sample: list[str], decimal: str | None) -> str:
    """Return the first usual separator that most of the sample has, or " " for aligned text."""
    rows = [re.sub(r'"[^"]*"|(?<=[,;])\t', "0", line) for line in sample]  # such a tab only pads
    mark = next((m for m in "\t;|," if 2 * sum(m in row for row in rows) > len(rows)), " ")
    data = [i for i, row in enumerate(rows) if not any(map(is_text, row.split()))]
    decimals = all(_DECIMAL_COMMA.fullmatch(cell) for i in data for cell in rows[i].split())
    if mark != "," or decimal == "." or not decimals or 2 * len(data) < len(rows):
        return mark
    # The commas may all be decimal marks. The nearest line of text shows whether they are.
    first = head.index(sample[data[0]])
    above = [line for line in head[:first] if re.search(r"[^\W\d]", line)]
    if above or decimal or len(rows[data[0]].split()) > 1:
        return "," if above and "," in above[-1] else " "
    cause = f"Line {first + 1}: {head[first]!r} may be one number or two."
    raise ValueError(f'{cause} Pass decimal="," for one, or decimal="." for two.')


def _find_header(lines: list[str], separator: str, first: list[str]) -> tuple[Any, list[str]]:
    """Return the line and the names of the best header above the data, or None and no names.

    `first` is the first row of data. There may be more names than it has cells.
    """
    width, adjacent = len(first), True
    headers: list[tuple[Any, ...]] = []  # the merits of each, weightiest first, its line and names
    for index, line in reversed(list(enumerate(lines))):
        comment = COMMENT.match(line)
        line = line[comment.end() :] if comment else line
        row = _split(line, separator)
        if not any(row) and not all(_are_units(names) for *_, names in headers):
            break
        if not any(map(is_text, row)):
            continue
        names = _names(line, separator, first)
        timed, exact = any(map(names_time, row)), not any(names[width:])
        # A sentence may have as many words, or commas, as there are columns.
        prose = (comment or not exact) and not timed and (not adjacent or _PROSE.search(line))
        prose = prose or (separator == " " and any(map(_PROSE.fullmatch, names)))
        adjacent = 2 * sum(map(bool, names)) >= sum(map(bool, first)) and not prose
        meant = timed if separator == " " else sum(map(bool, row)) > 1
        if adjacent:
            distinct = len(set(filter(is_text, names[:width])))
            merits = not _are_units(names), not comment, exact, distinct, timed
            headers.append((*merits, not MISTYPED.search(line), index, names))
        elif meant and not (names or headers or comment or _are_units(row) or _PROSE.search(line)):
            cause = f"Line {index + 1} has {len(row)} names, but the rows have {width} cells."
            raise ValueError(f"{cause} Name each column, and quote cells that hold the separator.")
    return max(headers)[-2:] if headers else (None, [""] * width)


def _names(line: str, separator: str, first: list[str]) -> list[str]:
    """Return a name for each cell of the first row of data, if this line can supply them."""
    row, width = _split(line, separator), len(first)
    if separator != " ":
        fits = not any(first[len(row) :]) and (len(row) > 1 or width == 1)
        return row + [""] * (width - len(row)) if fits else []
    options = [row, *(re.split(gap, line.strip()) for gap in _NAME_GAPS)]
    # One name may stand over a date and its time of day, and none over R's or pandas' row labels.
    clock = next((i for i, cell in enumerate(first) if patterns.CLOCK.fullmatch(cell)), 0)
    if clock or first[0] in ("0", "1") or patterns.DATE.fullmatch(first[0]):
        options.append([*row[:clock], "", *row[clock:]])
    return next((names for names in options if len(names) == width), [])


def _are_units(row: list[str]) -> bool:
    cells = [cell for cell in row if cell and not is_value(cell)]
    others = [cell for cell in cells if not UNIT.fullmatch(cell)]
    return 2 * len(others) <= len(cells) and not any(map(names_time, others))


def _is_numbered(rows: list[list[str]], line: int) -> bool:
    """Is the first row the header 0, 1, 2, ... that pandas writes for columns without names?"""
    first, count = rows[0], [str(position) for position in range(len(rows[0]))]
    if first != count or len(first) > 2 or len(rows) < 4:
        return len(rows) > 1 and (first == ["", *count[:-1]] or (first == count and len(first) > 2))
    sizes = [float(row[0]) for row in rows[1:] if row and re.fullmatch(r"\d+\.?\d*", row[0])]
    far = 2 * len(sizes) > len(rows) and max(sizes) < 1.5 * min(sizes)  # 0 is far from the rest
    smooth = len(sizes) > 1 and abs(2 * sizes[0] - sizes[1]) < 0.1 * sizes[0]  # they start from 0
    # pandas writes a point in every float, so that its header would be the only whole number.
    if not (far or smooth or any(cell.strip("-").isdecimal() for row in rows[1:] for cell in row)):
        cause = f"Line {line} may be a sample, or the header that pandas gives unnamed columns."
        raise ValueError(f"{cause} Write its 0 as 0.0 if it is a sample, or else put a name there.")
    return far
