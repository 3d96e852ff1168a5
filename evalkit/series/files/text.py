"""Turn separated or aligned text into a table. pandas parses the rows; only a sample is studied."""

import io
import re

import numpy as np
import pandas as pd

from evalkit.series.files import words
from evalkit.series.files.layout import COMMENT, Layout, find_layout, likely_data, split
from evalkit.series.files.numbers import decimal_mark
from evalkit.series.files.table import Table

_DECIMAL_COMMA = re.compile(r"[-+−]?[\d.]*\d,\d+(?:[eE][-+]?\d+)?")


def read_text(text: str, decimal: str | None, separator: str | None = None) -> Table:
    lines = text.split("\n")
    separator = separator or _separator(lines, decimal)
    layout = find_layout(lines, separator)
    decimal = decimal or decimal_mark([cell for row in layout.sample for cell in row])
    body = lines[layout.start : layout.stop]
    numbers = np.arange(layout.start, layout.stop) + 1
    joined = "\n".join(body)
    marks = ["#", "%", "!", "//", "\n\n", " \n", layout.header_line or "#"]
    if any(mark in joined for mark in marks):
        # In a single column an empty line is an empty cell, unless the text is double-spaced.
        gaps = layout.width == 1 and any(body[1::2])
        kept = [
            index
            for index, line in enumerate(body)
            if (gaps or line.strip(" ")) and line != layout.header_line and not COMMENT.match(line)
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
    options = {"header": None, "decimal": decimal or ".", "skip_blank_lines": False}

    def refuse(row: int) -> ValueError:
        return ValueError(
            f"Line {numbers[row]} has {len(split(body[row], separator))} cell(s) where the others "
            f"have {width}: {body[row][:60]!r}. Mend it, with NaN for a missing value."
        )

    # The spare column lets a line end in a separator, and catches a line that is too long.
    if len(split(body[0], separator)) > width + 1:
        raise refuse(0)
    try:
        cells = pd.read_csv(
            io.BytesIO(
                f"{separator.strip(' ') * width or '0 ' * (width + 1)}\n{joined}\n".encode()
            ),
            sep=r"\s+" if separator == " " else separator,
            skipinitialspace=True,
            low_memory=False,
            **options | {"header": 0, "names": range(width + 1)},
        )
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
            aligned = pd.read_fwf(io.StringIO(joined), infer_nrows=len(body), **options)
            if aligned.shape == cells.shape and aligned.count().sum() == cells.count().sum():
                return aligned
        if row < len(body) - 1:  # the last line may stop early, as an unfinished year does
            raise refuse(row)
    return cells
