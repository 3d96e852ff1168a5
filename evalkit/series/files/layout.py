"""Find the separator, the header and the rows of data among titles, comments, units and notes."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

from evalkit.series.files import words
from evalkit.series.files.limits import MAX_COLUMNS, limit
from evalkit.series.files.lines import Lines
from evalkit.series.files.numbers import EITHER, decimal_mark

COMMENT = re.compile(r"\s*(?:#(?!N/A|[A-Z/0]+[!?]|[,;\t])|%|//|!)+")
_SUMMARY = re.compile(r"(?:totals?|sum|mean|average):?", re.IGNORECASE)
_MISTYPED = re.compile(r"(?<![\w.])\d+(?:[.,．]\d|-\d+-\d)")  # text with a number or date in it
_NUMERAL = re.compile(r"\d|\b(?:nan|inf)\b", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"[-+−]?[\d.]*\d,\d+(?:[eE][-+]?\d+)?")
_SAMPLE = 100  # rows of data, at most, from which the layout is judged
_PREAMBLE = 2000  # lines in which the data must start


@dataclass
class Layout:
    """`lines[start:stop]` are the data, `width` cells a row."""

    start: int
    stop: int
    width: int
    header: list[str]
    units: list[str]
    header_line: str | None
    separator: str
    decimal: str | None
    example: list[str]  # the cells of a typical row


def split(line: str, separator: str) -> list[str]:
    """Cut one line into cells. The separator " " stands for any run of blanks."""
    if separator == " ":
        line = line.replace("\t", " ").strip()
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def find_layout(lines: Lines, separator: str | None, decimal: str | None) -> Layout:
    head = [lines[index] for index in range(min(len(lines), _PREAMBLE))]
    places = [i for i, line in enumerate(head) if _NUMERAL.search(line) and not COMMENT.match(line)]
    places = places[:: max(1, len(places) // _SAMPLE)]
    separator = separator or _separator(head, places, decimal)
    sample = []
    for index in places:
        sample.append(split(head[index], separator))
        limit(len(sample[-1]), MAX_COLUMNS, f"cells in line {index + 1}")
    sample = [row for row in sample if any(map(words.is_value, row))]
    if not sample:
        raise ValueError(f"There are no rows of numbers in the first {_PREAMBLE:,} lines.")
    widths = Counter(map(len, sample))
    width = max(widths, key=lambda size: (widths[size], size))
    sample = [row for row in sample if len(row) == width]
    columns = list(zip(*sample, strict=True))
    numeric = [
        index
        for index, cells in enumerate(columns)
        if sum(map(words.is_value, cells)) >= max(1, sum(map(words.is_text, cells)))
    ]

    def is_data(line: str, under_header: bool = True, least: int = 2) -> bool:
        """Under a header, a short or mistyped row is data too, so that it is not lost unseen."""
        row = split(line, "\t" if width == 1 else separator)
        cells = [row[column] for column in numeric if column < len(row)]
        if not any(cells) or COMMENT.match(line) or _SUMMARY.fullmatch(row[0]):
            return False
        if len(row) < (min(least, width) if under_header else width):
            return False
        texts = [cell for cell in cells if words.is_text(cell)]
        if under_header:
            texts = [cell for cell in texts if not _MISTYPED.search(cell)]
        if not any(re.search(r"\d", cell) for cell in cells):  # gaps, or a rule or units
            return not texts and any(cell.strip("-") for cell in cells)
        return cells[0] not in texts and 2 * len(texts) <= len(cells)

    start = next((i for i, line in enumerate(head) if is_data(line, False)), None)
    if start is None:
        raise ValueError("There is no table of numbers. Put one sample on each line.")
    stop = next(i + 1 for i in reversed(range(len(lines))) if is_data(lines[i]))
    first = split(head[start], separator)
    if _numbers_the_columns(first) and any(head[start + 1 : start + 3]) and stop > start + 1:
        start, at, header, units = start + 1, None, [""] * width, list[str]()
    else:
        at, header, units = _find_header(head[:start], separator, first, sum(map(any, columns)))
    if at is not None:
        start = next(i for i in range(at + 1, start + 1) if is_data(head[i], least=1))
    line = None if at is None else head[at]
    decimal = decimal or _decimal([cell for row in sample for cell in row], separator)
    return Layout(start, stop, width, header, units, line, separator, decimal, sample[0])


def _separator(lines: list[str], places: list[int], decimal: str | None) -> str:
    """Return the first usual separator that most rows have, or " " for aligned text."""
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


def _decimal(cells: list[str], separator: str) -> str | None:
    decimal = decimal_mark(cells)
    if separator == ";" and decimal is None:  # a semicolon suggests that points mark thousands
        for cell in (cell for cell in cells if "." in cell and EITHER.fullmatch(cell)):
            raise ValueError(
                f'The point in {cell!r} may mark decimals or thousands. Pass decimal="." '
                'for decimals, or decimal="," for thousands.'
            )
    return decimal


def _numbers_the_columns(row: list[str]) -> bool:
    """Is this the header 0, 1, 2, ... that pandas writes for columns without names?"""
    count = [str(index) for index in range(len(row))]
    return row == ["", *count[:-1]] or (row == count and len(row) > 2)


def _find_header(
    lines: list[str], separator: str, first: list[str], filled: int
) -> tuple[int | None, list[str], list[str]]:
    """Return the line, names and units of the best header in the block of text above the data."""
    found: dict[int, list[str]] = {}
    for index in reversed(range(len(lines))):
        line = COMMENT.sub("", lines[index], 1) if COMMENT.match(lines[index]) else lines[index]
        row = split(line, separator)
        if not any(row) and not all(map(_are_units, found.values())):
            break
        if not any(map(words.is_text, row)):
            continue
        names = _fit(line, row, separator, first)
        if names and sum(map(bool, names)) >= filled / 2:
            found[index] = names
        elif not (names or found or COMMENT.match(lines[index])) and _meant_as_header(
            row, separator
        ):
            raise ValueError(
                f"Line {index + 1} has {len(row)} names, but the rows below have {len(first)} "
                "cells. Give each column one name, and quote cells that hold the separator."
            )
    if not found:
        return None, [""] * len(first), []

    def merit(index: int) -> tuple[int, ...]:
        names = found[index]
        plain, timed = not COMMENT.match(lines[index]), any(map(words.names_time, names))
        distinct = {name for name in names if name and not words.is_value(name)}
        clean = not any(map(_MISTYPED.search, names))
        return not _are_units(names), plain, len(distinct), timed, clean, index

    best = max(found, key=merit)
    return best, found[best], found.get(best + 1, [])


def _fit(line: str, row: list[str], separator: str, first: list[str]) -> list[str] | None:
    """Return a name for each cell of the first row of data, if this line can supply them."""
    width = len(first)
    if separator != " ":
        fits = not any(row[width:]) and not any(first[len(row) :])
        return (row + [""] * width)[:width] if fits and (len(row) > 1 or width == 1) else None
    for names in (row, line.split(), re.split(r"\s{2,}", line.strip()), [line.strip()]):
        if len(names) == width:
            return names
    clock = next((i for i, cell in enumerate(first) if words.CLOCK.fullmatch(cell)), None)
    if len(row) == width - 1 and clock:  # one name over a date and its time of day
        return [*row[:clock], "", *row[clock:]]
    if len(row) == width - 1 and (first[0] in ("0", "1") or words.DATE.fullmatch(first[0])):
        return ["", *row]  # row labels, as R and pandas print them
    return None


def _meant_as_header(row: list[str], separator: str) -> bool:
    if _are_units(row):
        return False
    return any(map(words.names_time, row)) if separator == " " else sum(map(bool, row)) > 1


def _are_units(row: list[str]) -> bool:
    cells = [cell for cell in row if cell]
    named = any(words.names_time(cell) and not words.UNIT.fullmatch(cell) for cell in cells)
    return not named and 2 * sum(bool(words.UNIT.fullmatch(cell)) for cell in cells) >= len(cells)
