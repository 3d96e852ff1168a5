"""The weighted sums behind every score, taken in float64, one block at a time.

A block has the axes that are kept, then one of samples, and last one of places within a sample.
Below, y is the truth, e the error and w the weight, which is 0 where the truth is missing. Where
all weights are 1, w is None, which saves half of the arithmetic.
"""

import math
from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np

from evalkit._checks import Array
from evalkit.metrics.labels import Field

BLOCK = 2**18  # values read at a time: enough to hide Python's overhead, few enough for the cache
MIN_ROWS = 8  # samples in a block, so that R² updates its sums by place seldom
MAX_DECADES = 100  # a truth that is further from 1 is rescaled, or its squares could overflow
MAX_OFFSET = 0.999  # the share of Σy² that the mean may hold; removing it then costs three digits
Distance = Callable[[Array, Array], Array]  # from blocks of truth and forecast to their errors


def add_up(fields: list[Field], kept: list[int], names: list[str], distance: Distance) -> tuple:
    """Sum over all but the `kept` axes of the paired truth, forecast and, if given, weights.

    Returns Σw, Σwe, Σwe², relative L2, Σw(y - ȳ)², and the unit in which y and e were counted.
    Relative L2 and Σw(y - ȳ)² are right only if `names` has "relative_l2" and "r2".
    """
    shape = fields[0].shape
    dtype = complex if any(field.data.dtype.kind == "c" for field in fields) else float
    samples = [0] if shape and 0 not in kept else []
    places = [axis for axis in range(1, len(shape)) if axis not in kept]
    by_sample = "relative_l2" in names and any(shape[axis] > 1 for axis in places)
    entries, row_blocks, strips = (_slices(fields, axes) for axes in (kept, samples, places))
    totals, unit = np.zeros([7, *(shape[axis] for axis in kept)]), 0.0
    unfinished: dict[int, Array] = {}  # the sums of samples that have more strips to come
    for entry, strip in product(entries, strips):
        total, moments = totals[:, *entry.values()], _Moments()
        for number, rows in enumerate(row_blocks):
            y, forecast, *weights = (field.read(entry, rows, strip, dtype) for field in fields)
            unit = unit or _unit(y)
            if unit != 1:
                y, forecast = y / unit, forecast / unit
            w, sums = _block_sums(y, distance(y, forecast), weights, by_sample)
            total[:4] += sums[:4].sum(axis=-1)
            if by_sample:
                unfinished[number] = sums + unfinished.get(number, 0)
                if strip is strips[-1]:
                    count, _, squares, size, share = unfinished.pop(number)
                    ratios = share * _norm_ratio(squares, size)
                    total[4:6] += np.sum([ratios, share], axis=-1, where=count > 0)
            if "r2" in names:
                moments.add(y, w, sums[3].sum(axis=-1))
        total[6] += moments.variation()
    count, absolute, squares, size, ratios, shares, variation = totals
    relative = ratios / shares if by_sample else _norm_ratio(squares, size)
    return count, absolute, squares, relative, variation, unit


def _slices(fields: list[Field], axes: list[int]) -> list[dict[int, slice]]:
    """Every way to slice `axes`. With all axes sliced, a forecast has at most BLOCK values."""
    shape = fields[0].shape
    room = BLOCK * math.prod(shape) // math.prod(fields[1].shape)
    # xarray data may be compressed on disk, where cutting a sample would unpack it again and again.
    width = max(1, room if fields[0].dims else room // min([MIN_ROWS, *shape[:1]]))
    cuts = []
    for axis in axes:
        inner, size = math.prod(shape[axis + 1 :]), shape[axis]
        step = max(1, width // inner if axis else room // max(min(inner, width), MIN_ROWS))
        cuts.append([slice(start, start + step) for start in range(0, size, step)])
    return [dict(zip(axes, chosen, strict=True)) for chosen in product(*cuts)]


def _unit(y: Array) -> float:
    size = np.fmax.reduce(np.abs(y), axis=None)
    return size if MAX_DECADES < abs(np.log10(size)) < math.inf else 1


def _norm_ratio(squares: Array, size: Array) -> Array:
    return np.sqrt(squares / np.where(size > 0, size, np.nan))


def _block_sums(y: Array, error: Array, weights: list[Array], by_sample: bool) -> tuple[Any, Array]:
    """Return w, and five sums over each sample, or else over all samples as if they were one.

    They are Σw, Σwe, Σwe², Σwy² and the sum of the weights as given, by which a sample counts
    however much of it is missing. Missing truth is set to zero in place.
    """
    shape, rows = y.shape, y.shape if by_sample else (*y.shape[:-2], 1, -1)
    y, error = y.reshape(rows), error.reshape(rows)
    w = weights[0].real.reshape(rows) if weights else None
    count = share = np.full(y.shape[:-1], y.shape[-1]) if w is None else _total(w)
    absolute = _total(_weighted(error, w))
    if not np.isfinite(absolute).all():
        if np.isinf(y).any():
            raise ValueError("truth has an infinite value. Mark a missing value with NaN.")
        w = _weighted(~np.isnan(y), w).astype(float, copy=False)
        y[w == 0] = error[w == 0] = 0
        error[np.isnan(error)] = np.inf
        count, absolute = _total(w), _total(w * error)
    squares, size = (np.vecdot(x, _weighted(x, w)).real for x in (error, y))
    return w if w is None else w.reshape(shape), np.array([count, absolute, squares, size, share])


def _weighted(values: Array, w: Array | None) -> Array:
    return values if w is None else w * values


def _total(values: Array) -> Array:
    return np.einsum("...i->...", values)  # several times faster than `sum`


class _Moments:
    """Σw and Σwd at each place of a strip, and Σwd² over all of them, with d = y - shift.

    The shift is a value of the truth at the same place. It removes any offset before squaring,
    and makes a constant exactly zero. It is None if the first block shows no large offset.
    """

    shift: Any = 0
    weight = first = second = np.zeros(())

    def add(self, y: Array, w: Array | None, size: Array) -> None:
        """Add a block, whose Σwy² is `size`."""
        ones = np.ones(y.shape[-2])
        if w is None and not self.weight.any():
            sums = ones @ y
            if np.all(np.vecdot(sums, sums).real < MAX_OFFSET * len(ones) * size):
                self.shift = None
        if self.shift is not None:
            known = y[..., 0, :] if w is None else y.max(axis=-2, where=w > 0, initial=y.min())
            self.shift = np.where(self.weight, self.shift, known)
            y -= self.shift[..., None, :]
            size = np.vecdot(y, _weighted(y, w)).real.sum(axis=-1)
        self.weight = self.weight + (len(ones) if w is None else ones @ w)
        self.first = self.first + ones @ _weighted(y, w)
        self.second = self.second + size

    def variation(self) -> Array:
        """Σw(y - ȳ)², with ȳ the mean at each place."""
        mean = self.first / np.where(self.weight, self.weight, 1)
        return self.second - np.sum(mean.conj() * self.first, axis=-1).real
