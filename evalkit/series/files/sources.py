"""Open a file of any known form, a DataFrame or an array as a table."""

import csv
import gzip
import os
import zipfile
import zlib
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evalkit._checks import as_floats, listed
from evalkit.series.files.paths import NETCDF, open_netcdf, open_with, require
from evalkit.series.files.patterns import UNSTORED, names_time
from evalkit.series.files.table import MAX_COLUMNS, MAX_VALUES, Table, limit
from evalkit.series.files.text import read_text

MAX_BYTES = 250_000_000  # of a file, and of text or a workbook once unpacked

_INDEX_NAMES = {"i": "index", "u": "index", "f": "time", "M": "time", "m": "time"}  # by dtype
_SHEET_SAMPLE = 200  # rows in which a sheet of data must have three with numbers


def open_table(
    source: Any, decimal: str | None = None, encoding: str = "utf-8-sig", sheet: str | None = None
) -> Table:
    if decimal not in (None, ".", ","):
        raise ValueError(f'decimal must be "." or ",", but is {decimal!r}.')
    if not isinstance(source, str | os.PathLike):
        return _from_memory(source, decimal)
    path = Path(source).expanduser()
    if (suffix := path.suffix.lower()) == ".npy":
        return _from_memory(open_with(np.lib.format.open_memmap, path, mode="r"))
    if suffix in NETCDF:
        return _from_netcdf(path)
    limit(path.stat().st_size, MAX_BYTES, "bytes")
    if suffix == ".parquet":
        require("parquet", "pyarrow")
        return _from_memory(open_with(pd.read_parquet, path), decimal)
    if suffix == ".mat":
        return _from_matlab(path)
    if suffix in (".xlsx", ".xlsm"):
        return read_text(_sheet_text(path, sheet), decimal, "\t")
    if suffix in (".xls", ".ods", ".npz", ".zip"):
        raise ValueError(f"{suffix} files are not read. Save the data as CSV, xlsx or npy.")
    try:
        with (gzip.open if suffix == ".gz" else open)(path, "rt", encoding=encoding) as file:
            text = file.read(MAX_BYTES + 1)
        limit(len(text), MAX_BYTES, "characters or more")
        if "\0" in text:
            raise UnicodeError("it holds null characters")
        return read_text(text, decimal)
    except (UnicodeError, LookupError) as error:
        remedy = 'Save it as UTF-8, or name its encoding, as in encoding="cp1252" or "utf-16".'
        raise ValueError(f"This cannot be read as {encoding} text ({error}). {remedy}") from None
    except (csv.Error, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"This is not a whole table ({error}). Save it again.") from None


def _sheet_text(path: Path, name: str | None) -> str:
    """Return the one sheet that holds numbers, or the one named, as tab-separated text."""
    from openpyxl import load_workbook  # slow to import

    with open_with(zipfile.ZipFile, path) as archive:
        limit(sum(part.file_size for part in archive.infolist()), MAX_BYTES, "bytes when unpacked")
    # openpyxl gives either a formula or its stored result, so the workbook is opened both ways.
    books = [open_with(load_workbook, path, read_only=True, data_only=b) for b in (True, False)]
    with closing(books[0]) as results, closing(books[1]) as formulas:
        for sheet in (*results, *formulas):
            sheet.reset_dimensions()  # some programs state them wrongly
        wanted = [s for s in results if name is None or s.title.casefold() == str(name).casefold()]
        wanted = list(filter(_holds_data, wanted)) if len(wanted) > 1 else wanted
        if len(wanted) != 1:
            raise ValueError(f"Choose a sheet with sheet=. There are {listed(results.sheetnames)}.")
        pairs = zip(wanted[0].rows, formulas[wanted[0].title].rows, strict=True)
        text = "\n".join("\t".join(map(_cell_text, *pair)).rstrip("\t") for pair in pairs)
    rows = text.rstrip("\n").split("\n")
    tabs = max(row.count("\t") for row in rows)
    limit((tabs + 1) * len(rows), MAX_VALUES, "cells up to the farthest filled one")
    # An empty cell alone on its line is quoted, so that it is not taken for double spacing.
    return "\n".join(row + "\t" * (tabs - row.count("\t")) or '""' for row in rows)


def _holds_data(sheet: Any) -> bool:
    rows = sheet.iter_rows(max_row=_SHEET_SAMPLE, values_only=True)
    return sum(any(isinstance(cell, int | float) for cell in row) for row in rows) > 2


def _cell_text(cell: Any, formula: Any) -> str:
    if cell.value is None:  # a formula whose stored result is empty text has another data type
        return UNSTORED * (formula.data_type == "f" and cell.data_type == "n")
    text = " ".join(str(cell.value).split())
    return '"' + text.replace('"', '""') + '"' if '"' in text else text


def _from_netcdf(path: Path) -> Table:
    """Return the variables that vary along time alone."""
    with open_netcdf(path) as file:
        data = file.squeeze(drop=True)
        time = max(data.sizes, key=lambda dim: (names_time(dim), data.sizes[dim]), default=None)
        series = data.drop_vars(fields := [n for n in data.variables if data[n].dims != (time,)])
        if not series.data_vars:
            cause = f"None of {listed(fields)} varies along time alone."
            raise ValueError(f"{cause} Select a place or take a mean with xarray, and pass that.")
        limit(series.sizes[time] * len(series.variables), MAX_VALUES, "values")
        table = _from_memory(series.to_dataframe())
    table.units |= {name: str(series[name].attrs.get("units", "")) for name in series.variables}
    table.leave_out(fields, "not series")
    return table


def _from_matlab(path: Path) -> Table:
    """Return the longest vectors and matrices, with time along the longer side."""
    from scipy.io import loadmat  # slow to import

    content = {name: x for name, x in open_with(loadmat, path).items() if name[:2] != "__"}
    arrays = {n: x for n, x in content.items() if np.asarray(x).ndim == 2 and x.dtype.kind in "iuf"}
    length = max((max(x.shape) for x in arrays.values()), default=0)
    rows = {n: x.T if len(x) == length else x for n, x in arrays.items() if length in x.shape}
    if not rows:
        raise ValueError("There is no vector or matrix. Save the fields of a struct with -struct.")
    names = [n if len(x) == 1 else f"{n}{i + 1}" for n, x in rows.items() for i in range(len(x))]
    table = _from_memory(pd.DataFrame(np.vstack(list(rows.values())).T, columns=names))
    table.leave_out((name for name in content if name not in rows), "not series")
    return table


def _from_memory(source: Any, decimal: str | None = None) -> Table:
    source = source.to_pandas() if hasattr(source, "to_pandas") else source
    if not isinstance(source, pd.DataFrame | pd.Series | np.ndarray) or np.ma.isMaskedArray(source):
        source = as_floats(source, "The source, if it is no path or DataFrame,")
    if source.ndim not in (1, 2) or source.size == 0:
        raise ValueError(f"The data must have shape (time, variables), but have {source.shape}.")
    limit(source.size, MAX_VALUES, "values")
    limit(width := source.size // len(source), MAX_COLUMNS, "columns (time must run down the rows)")
    frame = pd.DataFrame(source)
    header = [" ".join(map(str, n if isinstance(n, tuple) else [n])).strip() for n in frame.columns]
    header = [""] * width if list(frame.columns) == list(range(width)) else header
    index, frame = frame.index, frame.set_axis(range(width), axis=1).reset_index(drop=True)
    # The index stands first among the cells, but last in the header, where positions count.
    for level, name in enumerate(index.names):
        if name or not isinstance(index, pd.RangeIndex):
            frame.insert(level, width + level, index.get_level_values(level))
            header.append(str(name or _INDEX_NAMES.get(index.dtype.kind, "")))
    table = Table(frame.rename_axis("row"), header, decimal)
    table.row_labels = list(table.header)[width:]
    return table
