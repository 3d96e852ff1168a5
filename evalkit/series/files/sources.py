"""Open a text file, a workbook, an npy file, a DataFrame or an array as a table."""

import csv
import os
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evalkit.checks import as_floats
from evalkit.series.files.limits import MAX_BYTES, MAX_COLUMNS, MAX_VALUES, limit
from evalkit.series.files.paths import is_npy, open_npy
from evalkit.series.files.table import Table, listed
from evalkit.series.files.text import read_text


def open_table(source: Any, decimal: str | None, encoding: str, sheet: str | None) -> Table:
    if decimal not in (None, ".", ","):
        raise ValueError(f'decimal must be "." or ",", but is {decimal!r}.')
    if not isinstance(source, str | os.PathLike):
        return _from_memory(source, decimal)
    path = Path(source).expanduser()
    if is_npy(path):
        return _from_memory(open_npy(path), decimal)
    limit(path.stat().st_size, MAX_BYTES, "bytes")
    if path.suffix.lower() in (".xls", ".ods", ".npz", ".nc", ".mat", ".parquet", ".gz", ".zip"):
        raise ValueError(f"{path.suffix} files are not read. Save the data as CSV, xlsx or npy.")
    try:
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            return read_text(_sheet_text(path, sheet), decimal, "\t")
        return read_text(_decode(path, encoding), decimal)
    except csv.Error as error:
        raise ValueError(f"This is not a table ({error}). Put one sample on each line.") from None


def _decode(path: Path, encoding: str) -> str:
    try:
        return path.read_text(encoding=encoding)
    except (UnicodeError, LookupError) as error:
        raise ValueError(
            f"This cannot be read as {encoding} text ({error}). Save it as UTF-8, or name its "
            'encoding, such as encoding="cp1252" or encoding="utf-16".'
        ) from None


def _sheet_text(path: Path, sheet: str | None) -> str:
    """Return the one sheet that holds numbers, or the one named, as tab-separated text."""
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        limit(size, MAX_BYTES, "bytes in the unpacked workbook")
        with pd.ExcelFile(path, engine="openpyxl") as book:
            names = book.sheet_names
            wanted = [n for n in names if sheet is None or n.casefold() == str(sheet).casefold()]
            if len(wanted) > 1:
                wanted = [n for n in wanted if _holds_data(book, n)]
            if len(wanted) != 1:
                raise ValueError(f"Choose a sheet with sheet=. There are {listed(names)}.")
            cells = pd.read_excel(book, wanted[0], header=None, dtype=object, na_filter=False)
    except (zipfile.BadZipFile, KeyError, SyntaxError) as error:
        raise ValueError(f"This is not a whole xlsx workbook ({error}). Save it again.") from None
    cells = cells.map(lambda cell: " ".join(str(cell).split()))
    return cells.to_csv(sep="\t", header=False, index=False, lineterminator="\n")


def _holds_data(book: pd.ExcelFile, sheet: str) -> bool:
    cells = pd.read_excel(book, sheet, header=None, nrows=200)
    return bool((cells.apply(pd.to_numeric, errors="coerce").count() > 2).any())


def _from_memory(source: Any, decimal: str | None) -> Table:
    if not isinstance(source, pd.DataFrame | pd.Series | np.ndarray):
        source = as_floats(source, "The source, if it is no path or DataFrame,")
    if source.ndim not in (1, 2) or source.size == 0:
        raise ValueError(f"The data must have shape (time, variables), but have {source.shape}.")
    limit(source.size, MAX_VALUES, "values")
    limit(source.size // len(source), MAX_COLUMNS, "columns (time must run down the rows)")
    frame = pd.DataFrame(as_floats(source, "data") if np.ma.isMaskedArray(source) else source)
    header = [
        " ".join(map(str, name)) if isinstance(name, tuple) else str(name).strip()
        for name in frame.columns
    ]
    if list(frame.columns) == list(range(len(header))):
        header = [""] * len(header)
    index, labels = frame.index, []
    if index.name or not isinstance(index, pd.RangeIndex):
        unnamed = "time" if index.dtype.kind == "f" else "index" if index.dtype.kind in "iu" else ""
        labels = [str(name or unnamed) for name in index.names]
        frame = pd.concat([index.to_frame(index=False), frame.reset_index(drop=True)], axis=1)
    frame = frame.set_axis(range(frame.shape[1]), axis=1).reset_index(drop=True)
    for column, kind in enumerate(frame.dtypes):
        if isinstance(kind, pd.PeriodDtype):
            frame[column] = frame[column].dt.to_timestamp()
    return Table(frame, labels + header, place="row", decimal=decimal, labels=len(labels))
