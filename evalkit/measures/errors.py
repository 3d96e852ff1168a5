"""RMSE, MAE, relative L2 and R², as RealPDEBench defines them. See docs/metrics.md.

Axis 0 indexes the samples. Missing truth (NaN or masked) is left out of both arrays. A forecast
that is missing or infinite where the truth exists has an infinite error.
"""

import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evalkit.checks import Array, as_floats, whole

_BLOCK = 2**18  # elements held in float64 at a time, few enough to stay in the cache
_WIDTH = 2**13  # the longest row of a block; BLAS would start threads for a much longer one
_TINY = 1e-140  # a smaller norm may have lost squares to underflow
_UNDEFINED = {
    "relative_l2": "Relative L2 is undefined: a sample of the truth is all zero. Use RMSE.",
    "r2": "R² is undefined: the truth does not vary between samples (axis 0). Use RMSE.",
}


class UndefinedScoreWarning(RuntimeWarning):
    """A score has no value for these data, and NaN was returned."""


def rmse(truth: ArrayLike, forecast: ArrayLike, *, channel_axis: int | None = None) -> float:
    """Return sqrt(mean((y - ŷ)²)). The squares are summed, not averaged, along `channel_axis`."""
    return _score(truth, forecast, channel_axis, "rmse")["rmse"]


def mae(truth: ArrayLike, forecast: ArrayLike, *, channel_axis: int | None = None) -> float:
    """Return mean(|y - ŷ|). The errors are summed, not averaged, along `channel_axis`."""
    return _score(truth, forecast, channel_axis, "mae")["mae"]


def relative_l2(truth: ArrayLike, forecast: ArrayLike, *, channel_axis: int | None = None) -> float:
    """Return the mean over samples k of ‖y_k - ŷ_k‖ / ‖y_k‖. A 1-D array is one sample."""
    return _score(truth, forecast, channel_axis, "relative_l2")["relative_l2"]


def r2(truth: ArrayLike, forecast: ArrayLike, *, channel_axis: int | None = None) -> float:
    """Return 1 - Σ(y - ŷ)² / Σ(y - ȳ)², with ȳ the mean along axis 0 at each time and place."""
    return _score(truth, forecast, channel_axis, "r2")["r2"]


def scores(
    truth: ArrayLike, forecast: ArrayLike, *, channel_axis: int | None = None
) -> dict[str, float]:
    """Return "rmse", "mae", "relative_l2" and "r2" from one pass over the data."""
    return _score(truth, forecast, channel_axis, "rmse", "mae", "relative_l2", "r2")


def _score(
    truth: ArrayLike, forecast: ArrayLike, channel_axis: int | None, *names: str
) -> dict[str, float]:
    y, guess = _as_numbers(truth, "truth"), _as_numbers(forecast, "forecast")
    if y.shape != guess.shape:
        raise ValueError(
            f"truth has shape {y.shape} and forecast has shape {guess.shape}. "
            "Reshape one to match the other: scores never broadcast."
        )
    if y.size == 0:
        raise ValueError(f"truth and forecast are empty, with shape {y.shape}. Pass some samples.")
    channels = 1
    if channel_axis is not None:
        if y.ndim < 2 or whole(channel_axis, "channel_axis", -y.ndim, y.ndim - 1) % y.ndim == 0:
            raise ValueError(
                f"channel_axis={channel_axis} is not an axis after the samples in shape {y.shape}. "
                "Put the samples on axis 0 and the channels on another, or leave channel_axis out."
            )
        channels = y.shape[channel_axis]

    flat = y.ndim < 2
    if flat:
        y, guess = y.reshape(-1, 1), guess.reshape(-1, 1)
    with np.errstate(all="ignore"):
        sums = _add_up(y, guess, names)
    if sums.count == 0:
        _warn("The scores are undefined: all of the truth is missing.")
        return dict.fromkeys(names, math.nan)

    unexplained = sums.error / sums.spread if sums.spread else math.nan
    relative = sums.error / sums.size if sums.size else math.nan
    found = {
        "rmse": sums.error / math.sqrt(sums.count / channels),
        "mae": sums.absolute / (sums.count / channels),
        "relative_l2": relative if flat else sums.ratios / max(sums.samples, 1),
        "r2": 1 - unexplained * unexplained,
    }
    for name in names:
        if math.isnan(found[name]):
            _warn(_UNDEFINED[name])
    return {name: found[name] for name in names}


def _warn(message: str) -> None:
    warnings.warn(message, UndefinedScoreWarning, stacklevel=4)


def _as_numbers(values: Any, name: str) -> NDArray[Any]:
    """Return a numeric array, masked or not, without copying one that is numeric already."""
    if isinstance(values, list | tuple):
        convert = np.ma.asarray if any(map(np.ma.isMaskedArray, values)) else np.asarray
    else:
        convert = np.asanyarray if np.ma.isMaskedArray(values) else np.asarray
    try:
        array = convert(values)
    except ValueError as error:
        raise ValueError(f"{name} must have rows of one length: {error}") from None
    if array.dtype.kind == "O" and hasattr(values, "isna"):  # pandas.NA does not convert to float
        array = np.where(values.isna(), np.nan, array)
    if array.dtype.kind in "mMSU":
        raise ValueError(f"{name} must hold numbers only, but its dtype is {array.dtype}.")
    return array if array.dtype.kind in "biufc" else as_floats(array, name)


@dataclass
class _Sums:
    """Totals over the known truth. Norms stand in for sums of squares, which would overflow."""

    count: int = 0
    absolute: float = 0.0  # Σ|y - ŷ|
    error: float = 0.0  # ‖y - ŷ‖
    size: float = 0.0  # ‖y‖
    spread: float = 0.0  # ‖y - ȳ‖
    ratios: float = 0.0  # Σ ‖y_k - ŷ_k‖ / ‖y_k‖
    samples: int = 0

    def add_samples(self, errors: Array, sizes: Array, counts: Array) -> None:
        """Take in the error norm, truth norm and number of known values of whole samples."""
        self.size = math.hypot(self.size, _norm(sizes))
        self.ratios += float(np.where(sizes > 0, errors / sizes, np.nan).sum(where=counts > 0))
        self.samples += int(np.count_nonzero(counts))


def _add_up(truth: NDArray[Any], forecast: NDArray[Any], names: tuple[str, ...]) -> _Sums:
    """Read each value once: strip by strip across a sample, block by block down the samples."""
    sums = _Sums()
    relative, centred = "relative_l2" in names, "r2" in names
    strips = list(_strips(truth.shape[1:]))
    height = _BLOCK // min(truth[0].size, _WIDTH)
    kind = complex if np.iscomplexobj(truth) or np.iscomplexobj(forecast) else float
    buffers = np.empty((2, min(truth.size, _BLOCK)), kind)
    ones = np.ones(min(truth[0].size, _WIDTH))
    # A sample that spans several strips is not whole until the last, so its totals wait here.
    waiting = np.zeros((3, len(truth) if len(strips) > 1 else 0))

    for strip in strips:
        spread = _Spread()
        for start in range(0, len(truth), height):
            rows = slice(start, start + height)
            y = _load(truth[rows, *strip], buffers[0])
            error = _load(forecast[rows, *strip], buffers[1])
            error -= y
            error = np.abs(error, out=error).real
            counts, missing = np.full(len(y), float(y.shape[1])), None
            absolute = np.dot(error, ones[: y.shape[1]]).sum()
            if not math.isfinite(absolute):
                if np.isinf(y).any():
                    raise ValueError("truth has an infinite value. Mark a missing value with NaN.")
                missing = np.isnan(y)
                error[np.isnan(error)] = np.inf
                error[missing] = y[missing] = 0
                counts -= missing.sum(axis=1)
                absolute = error.sum()
            errors = _row_norms(error)
            sums.count += int(counts.sum())
            sums.absolute += float(absolute)
            sums.error = math.hypot(sums.error, _norm(errors))
            if not (relative or centred):
                continue
            sizes = _row_norms(y)
            if relative and len(strips) == 1:
                sums.add_samples(errors, sizes, counts)
            elif relative:
                waiting[:2, rows] = np.hypot(waiting[:2, rows], (errors, sizes))
                waiting[2, rows] += counts
            if centred:
                spread.add(y, _norm(sizes), missing)
        if centred:
            sums.spread = math.hypot(sums.spread, spread.norm())
    if relative and len(strips) > 1:
        sums.add_samples(*waiting)
    return sums


class _Spread:
    """‖y - ȳ‖ of one strip, from d = y - shift: its square is ‖d‖² - Σ(Σd)²/n over the columns.

    The shift is a value from the same column. It removes any offset before squaring, and makes a
    constant column exactly zero. Data whose first block has little offset need none.
    """

    def __init__(self) -> None:
        self.shift: Any = np.nan  # NaN until a column has a value; None if no shift is needed
        self.totals: Any = 0.0
        self.counts: Any = 0
        self.size = 0.0

    def add(self, y: NDArray[Any], size: float, missing: NDArray[np.bool_] | None) -> None:
        """Take in a block whose norm is `size`. The block is overwritten."""
        ones, totals = np.ones(len(y)), None
        if missing is None and np.isscalar(self.shift):
            totals = np.dot(ones, y)
            if _norm(totals) < 0.999 * math.sqrt(len(y)) * size:
                self.shift = None
        if self.shift is not None:
            if np.isnan(self.shift).any():
                known = y[0] if missing is None else np.fmax.reduce(np.where(missing, np.nan, y))
                self.shift = np.where(np.isnan(self.shift), known, self.shift)
            y -= self.shift
            if missing is not None:
                y[missing] = 0
            size, totals = _norm(_row_norms(y)), None
        self.counts += len(y) if missing is None else len(y) - missing.sum(axis=0)
        self.totals = self.totals + (np.dot(ones, y) if totals is None else totals)
        self.size = math.hypot(self.size, size)

    def norm(self) -> float:
        if self.size == 0:
            return 0.0
        share = _norm(self.totals / np.sqrt(np.maximum(self.counts, 1))) / self.size
        return self.size * math.sqrt(1 - share * share)


def _strips(shape: tuple[int, ...]) -> Iterator[tuple[int | slice, ...]]:
    """Cut a sample into pieces of at most _WIDTH elements that are views in any memory layout."""
    inner = math.prod(shape[1:])
    if inner > _WIDTH:
        for index in range(shape[0]):
            yield from ((index, *rest) for rest in _strips(shape[1:]))
    else:
        step = _WIDTH // inner
        yield from ((slice(start, start + step),) for start in range(0, shape[0], step))


def _load(block: NDArray[Any], buffer: NDArray[Any]) -> NDArray[Any]:
    """Copy a block into the buffer, one sample a row, with NaN where it is masked."""
    copy = buffer[: block.size].reshape(block.shape)
    copy[...] = block
    if np.ma.is_masked(block):
        copy[np.ma.getmask(block)] = np.nan
    return copy.reshape(len(block), -1)


def _row_norms(block: NDArray[Any]) -> Array:
    """Return each row's 2-norm, rescaling the rows whose squares would leave float64's range."""
    if block.shape[1] == 1:
        return np.abs(block[:, 0])
    norms = np.sqrt(np.vecdot(block, block).real)
    unsafe = ~((norms > _TINY) & (norms < np.inf))
    if unsafe.any():
        rows = np.abs(block[unsafe])
        scale = rows.max(axis=1).clip(1e-300, 1e300)
        rows /= scale[:, None]
        norms[unsafe] = scale * np.sqrt(np.vecdot(rows, rows))
    return norms


def _norm(values: NDArray[Any]) -> float:
    norm = math.sqrt(np.einsum("i,i", values.conj(), values).real)
    return norm if _TINY < norm < math.inf else float(_row_norms(values[None])[0])
