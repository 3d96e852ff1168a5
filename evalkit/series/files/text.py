"""Turn separated or aligned text into a table. pandas parses the rows; only a sample is studied."""

import io
import re
import warnings
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from evalkit.series.files import words
from evalkit.series.files.layout import COMMENT, Layout, find_layout, likely_data, split
from evalkit.series.files.limits import MAX_VALUES, limit
from evalkit.series.files.numbers import EITHER, decimal_mark
from evalkit.series.files.table import Table

_ISO = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:[\d:.]+")
_DECIMAL_COMMA = re.compile(r"[-+−]?[\d.]*\d,\d+(?:[eE][-+]?\d+)?")


def read_text(text: str, decimal: str | None, separator: str | None = None) -> Table:
    if "\0" in text:
        raise ValueError('This is not plain text. If it is UTF-16, pass encoding="utf-16".')
    lines = text.split("\n")
    separator = separator or _separator(lines, decimal)
    layout = find_layout(lines, separator)
    decimal = decimal or decimal_mark([cell for row in layout.sample for cell in row])
    if separator == ";" and decimal is None:  # a semicolon suggests that points mark thousands
        for cell in (cell for row in layout.sample for cell in row if "." in cell):
            if EITHER.fullmatch(cell):
                raise ValueError(
                    f'The point in {cell!r} may mark decimals or thousands. Pass decimal="." '
                    'for decimals, or decimal="," for thousands.'
                )
    limit((layout.stop - layout.start) * layout.width, MAX_VALUES, "values")
    body = lines[layout.start : layout.stop]
    numbers = np.arange(layout.start, layout.stop) + 1
    joined = "\n".join(body)
    commented = any(mark[0] in joined and mark in joined for mark in ("#", "%", "!", "//"))
    if commented or not all(map(str.strip, body)) or layout.header_line in body:
        # In a single column an empty line is an empty cell, unless the text is double-spaced.
        gaps = layout.width == 1 and any(body[1::2])
        kept = [
            index
            for index, line in enumerate(body)
            if (line.strip(" ") or (gaps and not line))
            and line != layout.header_line
            and not COMMENT.match(line)
        ]
        body, numbers = [body[index] for index in kept], numbers[kept]
        joined = "\n".join(body)

    cells = _parse(joined, body, numbers, separator, layout, decimal)
    used = [i for i in cells if layout.header[i] or cells[i].notna().any()]
    cells = cells[used].set_axis(range(len(used)), axis=1).set_axis(numbers)
    units = {new: layout.units[old] for new, old in enumerate(used) if layout.units}
    table = Table(cells, [layout.header[i] for i in used], units, decimal=decimal)
    if any(line.strip(separator + " ") for line in lines[layout.stop :]):
        table.notes.append(f"left out: the notes after line {layout.stop}")
    return table


def _separator(lines: list[str], decimal: str | None) -> str:
    """Return the first usual separator that most rows have, or " " for aligned text."""
    places = likely_data(lines)
    rows = [re.sub(r'"[^"]*"', "0", lines[index]).strip(" ") for index in places]
    mark = next((m for m in "\t;|," if 2 * sum(m in row for row in rows) > len(rows)), " ")
    if mark == "\t" and any(re.search(r",\t|;\t", row) for row in rows):
        return ";" if ";\t" in rows[-1] else ","
    if mark != "," or decimal == ".":
        return mark
    data = [row for row in rows if not any(map(words.is_text, row.split()))]
    tokens = [token for row in data for token in row.split() if "," in token]
    if 2 * len(data) < len(rows) or not all(map(_DECIMAL_COMMA.fullmatch, tokens)):
        return ","
    above = [line for line in lines[: places[rows.index(data[0])]] if re.search(r"[^\W\d]", line)]
    if above and "," in above[-1]:
        return ","
    if above or decimal or len(data[0].split()) > 1:
        return " "
    raise ValueError(
        f"Line {places[0] + 1}: {rows[0]!r} may be one number or two. "
        'Pass decimal="," for one, or decimal="." for two.'
    )


def _parse(
    joined: str,
    body: list[str],
    numbers: np.ndarray,
    separator: str,
    layout: Layout,
    decimal: str | None,
) -> pd.DataFrame:
    """Return one row of cells for each line, refusing lines whose cells cannot be placed."""
    width = layout.width
    options: dict[str, Any] = {"decimal": decimal or ".", "skip_blank_lines": False}

    def refuse(row: int) -> ValueError:
        return ValueError(
            f"Line {numbers[row]} has {len(split(body[row], separator))} cell(s) where the others "
            f"have {width}: {body[row][:60]!r}. Mend it, with NaN for a missing value."
        )

    # A spare column lets a line end in a separator, and catches a line that is too long.
    header = separator.join(map(str, range(width + 1)))
    if len(split(body[0], separator)) > width + 1:
        raise refuse(0)
    try:
        cells = _read_csv(f"{header}\n{joined}\n".encode(), separator, layout.sample[0], options)
    except pd.errors.ParserError:
        cells = None
    if cells is None or len(cells) != len(body):
        for row, line in enumerate(body):
            if line.count('"') % 2:
                raise ValueError(f"Line {numbers[row]} leaves a quote open. Close it on that line.")
            if len(split(line, separator)) > width + 1:
                raise refuse(row)
        raise ValueError("The lines do not form a table. Save the file again as CSV.")
    if (extra := cells.pop(width).notna()).any():
        raise refuse(int(extra.argmax()))

    needed = max((i + 1 for i in cells if cells[i].notna().any()), default=1)
    for row in np.flatnonzero(cells[needed - 1].isna()).tolist():
        count = len(body[row].split()) if separator == " " else body[row].count(separator) + 1
        if count >= needed or not body[row].strip(separator + " "):
            continue
        if separator == " ":  # a blank cell, which only the alignment can place
            aligned = pd.read_fwf(
                io.StringIO(joined), header=None, infer_nrows=len(body), **options
            )
            if aligned.shape == cells.shape and aligned.count().sum() == cells.count().sum():
                return aligned
        if row < len(body) - 1:  # the last line may stop early, as an unfinished year does
            raise refuse(row)
    return cells


def _read_csv(data: bytes, separator: str, row: list[str], options: dict[str, Any]) -> pd.DataFrame:
    """Let pandas read in pieces, which is faster, unless a column's type changes between them."""
    read = partial(
        pd.read_csv,
        sep=r"\s+" if separator == " " else separator,
        skipinitialspace=True,
        parse_dates=[index for index, cell in enumerate(row) if _ISO.fullmatch(cell)],
        date_format="ISO8601",
        **options,
    )
    try:
        with warnings.catch_warnings(action="error", category=pd.errors.DtypeWarning):
            return read(io.BytesIO(data)).rename(columns=int)
    except pd.errors.DtypeWarning:
        return read(io.BytesIO(data), low_memory=False).rename(columns=int)
