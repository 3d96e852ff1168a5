"""Find the header and the rows of data among titles, comments, units and notes."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

from evalkit.series.files import words

COMMENT = re.compile(r"\s*(?:#(?!N/A|[A-Z/0]+[!?]|[,;\t])|%|//|!)+")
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
    sample: list[list[str]]


def split(line: str, separator: str) -> list[str]:
    """Cut one line into cells. The separator " " stands for any run of blanks."""
    if separator == " ":
        line = line.replace("\t", " ").strip()
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def likely_data(lines: list[str]) -> list[int]:
    """Return the positions of some early lines that hold digits and are not comments."""
    found = [
        index
        for index, line in enumerate(lines[:_PREAMBLE])
        if re.search(r"\d|\b(?:nan|inf)\b", line, re.IGNORECASE) and not COMMENT.match(line)
    ]
    step = max(1, len(found) // _SAMPLE)
    return found[::step]


def find_layout(lines: list[str], separator: str) -> Layout:
    sample = [split(lines[index], separator) for index in likely_data(lines)]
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

    def is_data(index: int, least: int) -> bool:
        row = split(lines[index], separator)
        cells = [row[column] for column in numeric if column < len(row)]
        return (
            len(row) >= least
            and any(cells)
            and not COMMENT.match(lines[index])
            and not re.fullmatch(r"[-\s|,;]*---[-\s|,;]*", lines[index])
            and not words.is_text(cells[0])
            and (any(map(words.is_value, cells)) or not any(map(words.is_text, cells)))
            and 2 * sum(map(words.is_text, cells)) <= len(cells)
        )

    start = next((i for i in range(min(len(lines), _PREAMBLE)) if is_data(i, width)), None)
    if start is None:
        raise ValueError("There is no table of numbers. Put one sample on each line.")
    first = split(lines[start], separator)
    if _numbers_the_columns(first) and start + 1 < len(lines):
        start, at, header, units = start + 1, start, [""] * width, []
    else:
        filled = sum(map(any, columns))
        at, header, units = _find_header(lines[:start], separator, first, filled)
        if at is not None:
            start = next(i for i in range(at + 1, start + 1) if is_data(i, min(2, width)))
    ends = (i + 1 for i in range(len(lines) - 1, start - 1, -1) if is_data(i, min(2, width)))
    line = lines[at] if at is not None and any(header) else None
    return Layout(start, next(ends, start), width, header, units, line, sample)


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
        elif not (names or found or _are_units(row) or COMMENT.match(lines[index])):
            if any(map(words.names_time, row)) if separator == " " else sum(map(bool, row)) > 1:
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
        return not _are_units(names), plain, len(distinct), timed, index

    best = max(found, key=merit)
    return best, found[best], found.get(best + 1, [])


def _fit(line: str, row: list[str], separator: str, first: list[str]) -> list[str] | None:
    """Return a name for each cell of the first row of data, if this line can supply them."""
    width = len(first)
    if separator != " ":
        fits = not any(row[width:]) and not any(first[len(row) :])
        return (row + [""] * width)[:width] if fits and (len(row) > 1 or width == 1) else None
    for names in (row, re.split(r"\s{2,}", line.strip()), [line.strip()]):
        if len(names) == width:
            return names
    clock = next((i for i, cell in enumerate(first) if words.CLOCK.fullmatch(cell)), None)
    if len(row) == width - 1 and clock:  # one name over a date and its time of day
        return [*row[:clock], "", *row[clock:]]
    if len(row) == width - 1 and (first[0] in ("0", "1") or words.DATE.fullmatch(first[0])):
        return ["", *row]  # row labels, as R and pandas print them
    return None


def _are_units(row: list[str]) -> bool:
    cells = [cell for cell in row if cell]
    named = any(words.names_time(cell) and not words.UNIT.fullmatch(cell) for cell in cells)
    return not named and 2 * sum(bool(words.UNIT.fullmatch(cell)) for cell in cells) >= len(cells)
