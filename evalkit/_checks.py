"""Turn what users pass into what the code needs, or say what is wrong with it."""

import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]  # always float64 in practice; NumPy's stubs often cannot tell

MAX_VALUES = 500_000_000  # in one result: 4 GB


def as_floats(values: ArrayLike, name: str) -> Array:
    """Return `values` in float64, with masked entries as NaN."""
    if np.iscomplexobj(values):
        raise ValueError(f"{name} is complex. Pass its real and imaginary parts as two columns.")
    try:
        return np.ma.filled(np.ma.asarray(values, dtype=np.float64), np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers only, in rows of one length: {error}") from None


def as_series(values: ArrayLike, name: str = "the series", *, at_least: int = 1) -> Array:
    """Return a (time, variables) array in which NaN marks a gap. A 1-D array is one variable."""
    series = as_floats(values, name)
    if series.ndim == 1:
        series = series[:, None]
    if series.ndim != 2 or series.shape[1] == 0:
        raise ValueError(f"{name} must have shape (time, variables), but has {series.shape}.")
    if len(series) < at_least:
        turned = " If time runs along the columns, transpose it." * (series.shape[1] >= at_least)
        raise ValueError(
            f"{name} is too short: it has {len(series)} samples and needs {at_least}.{turned}"
        )
    if np.isinf(series).any():
        row = np.argwhere(np.isinf(series))[0, 0]
        raise ValueError(f"{name} is infinite at sample {row}. Mark a missing value with NaN.")
    return series


def check_variation(series: Array, name: str = "the series") -> None:
    """Refuse a series with a column that is empty or constant."""
    for index, column in enumerate(series.T):
        known = column[~np.isnan(column)]
        if known.size == 0 or known.min() == known.max():
            fault = "constant" if known.size else "all missing"
            raise ValueError(
                f"Column {index} of {name} is {fault}, so there is nothing to learn from it. "
                "Leave it out, or pass a stretch in which it varies."
            )


def check_size(values: int, what: str, remedy: str) -> None:
    """Refuse a result that is too large, before any of it is made."""
    if values > MAX_VALUES:
        raise ValueError(f"{what} would exceed the limit of {MAX_VALUES:,} values. {remedy}")


def check_positive(value: Any, name: str, *, or_zero: bool = False, most: float = np.inf) -> float:
    """Return a finite number above zero (or equal to it, if that is allowed), up to `most`."""
    finite = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
    if finite and (0 < value <= most or (or_zero and value == 0)):
        return float(value)
    kind = "a finite number, 0 or more" if or_zero else "a finite number above 0"
    limit = f" and at most {most:g}" if most < np.inf else ""
    raise ValueError(f"{name} must be {kind}{limit}, but is {value!r}.")


def check_int(value: Any, name: str, least: int = 1, most: int | None = None) -> int:
    """Return a whole number within the given limits."""
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    if whole and value >= least and (most is None or value <= most):
        return int(value)
    span = f"{least} or more" if most is None else f"from {least} to {most:,}"
    raise ValueError(f"{name} must be a whole number, {span}, but is {value!r}.")


def listed(names: Iterable[str], most: int = 20) -> str:
    """Quote the first of `names` for a message."""
    quoted = [repr(name) for name in names]
    return ", ".join(quoted[:most]) + f" and {len(quoted) - most:,} more" * (len(quoted) > most)
