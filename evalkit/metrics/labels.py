"""Pair the arrays of a score by their labels, and read them block by block.

pandas is imported only for input that has labels, and xarray never.
"""

import functools
from typing import Any

import numpy as np

from evalkit._checks import Array, as_floats, check_int
from evalkit.series.data import Series

COORDINATE_TOLERANCE = 0.01  # of a step; one grid stored in float32 and in float64 differs by less
Slices = dict[int, slice]  # by axis of the truth


class Field:
    """An array with the names (`dims`) and `labels` of its axes. Data on disk stays there."""

    def __init__(self, values: Any, name: str) -> None:
        if isinstance(values, Series):
            import pandas as pd

            values = pd.DataFrame(values.values, values.times, list(values.names) or None)
        self.source, self.name = values, name
        self.buffer: Any = functools.cache(np.empty)  # fresh memory for each block would be slow
        self.dims = values.dims if hasattr(type(values), "variable") else ()  # a DataArray
        self.data = values.variable if self.dims else _as_array(values, name)
        if self.data.dtype.kind not in "biufc":
            raise ValueError(f"{name} must hold numbers only, but its dtype is {self.data.dtype}.")
        self.shape = self.data.shape
        if 0 in self.shape:
            raise ValueError(f"{name} is empty, with shape {self.shape}. Pass some samples.")
        self.axes = {axis: axis for axis in range(len(self.shape))}  # from the truth's to its own
        self.labels = [values.indexes.get(dim) for dim in self.dims] or [None] * len(self.shape)
        if hasattr(values, "iloc"):
            self.labels = values.axes

    def axis(self, key: Any, name: str) -> int:
        """The number of the axis that `key` gives by number or by dimension name."""
        if key in self.dims:
            return self.dims.index(key)
        if isinstance(key, str):
            raise ValueError(f"{name} names {key!r}, but {self.name} has dimensions {self.dims}.")
        return check_int(key, name, -len(self.shape), len(self.shape) - 1) % len(self.shape)

    def pair(self, truth: "Field", member: int | None = None, broadcast: bool = False) -> "Field":
        """Line up the axes and labels with those of `truth`, apart from the axis `member`."""
        own, rank = [axis for axis in self.axes if axis != member], len(truth.shape)
        self.axes = dict(enumerate(own, rank - len(own)))
        if self.dims and truth.dims:
            self.axes = {truth.axis(self.dims[axis], self.name): axis for axis in own}
        sizes = {(place, self.shape[axis]) for place, axis in self.axes.items()}
        wanted, ones = set(enumerate(truth.shape)), set(enumerate([1] * rank))
        if not (sizes <= wanted | ones if broadcast else sizes == wanted):
            members = "" if member is None else f", with members on axis {member}"
            remedy = "broadcast to the truth" if broadcast else "match: scores never broadcast"
            raise ValueError(
                f"truth has shape {truth.shape} and {self.name} has shape {self.shape}{members}. "
                f"They must {remedy}."
            )
        for place, _ in sizes & wanted:
            order = _positions(truth.labels[place], self.labels[self.axes[place]], self.name)
            self.data = self.data[(slice(None),) * self.axes[place] + (order,)]
        return self

    def read(self, kept: Slices, samples: Slices, places: Slices, dtype: type) -> Array:
        """Copy out a block of shape (*kept, samples, places), with NaN where it is masked.

        The members of an ensemble follow on a last axis. The next call may overwrite the block.
        """
        cuts = {self.axes[place]: cut for place, cut in (kept | samples | places).items()}
        part = self.data[tuple(cuts.get(axis, slice(None)) for axis in range(len(self.shape)))]
        part = np.moveaxis(np.asanyarray(part), list(cuts), range(len(cuts)))
        rows = part.shape[len(kept)] if samples else 1
        block = self.buffer(part.shape, dtype)
        block[...] = part
        if np.ma.is_masked(part):
            block[np.ma.getmask(part)] = np.nan
        return block.reshape(*part.shape[: len(kept)], rows, -1, *part.shape[len(cuts) :])

    def label(self, values: Array, kept: list[int]) -> Any:
        """Give `values`, which span the `kept` axes, their labels. With no axes it is a float."""
        if not kept:
            return float(values)
        if self.dims:
            dims = [self.dims[axis] for axis in kept]
            coords = {key: c for key, c in self.source.coords.items() if set(c.dims) <= set(dims)}
            return type(self.source)(values, coords, dims)
        if self.labels[0] is None:
            return values
        import pandas as pd

        labels = [self.labels[axis] for axis in kept]
        return (pd.DataFrame if kept[1:] else pd.Series)(values, *labels)


def paired_weights(weights: Any, truth: Field) -> Field:
    """Check the weights, and broadcast them to the truth without a copy."""
    field = Field(weights, "weights").pair(truth, broadcast=True)
    values = np.asanyarray(field.data).transpose([field.axes[at] for at in sorted(field.axes)])
    if np.ma.is_masked(values) or not 0 <= values.min() <= values.max() < np.inf:
        raise ValueError("weights must be finite, and 0 or more. Give a point to leave out 0.")
    values = np.expand_dims(values, [axis for axis in truth.axes if axis not in field.axes])
    return Field(np.broadcast_to(values, truth.shape), "weights")


def _as_array(values: Any, name: str) -> Array:
    """Return an array, masked or not, without copying one that is numeric already."""
    if isinstance(values, list | tuple) and any(map(np.ma.isMaskedArray, values)):
        return np.ma.asarray(values)
    try:
        array = np.asarray(values) if isinstance(values, np.matrix) else np.asanyarray(values)
    except ValueError as error:
        raise ValueError(f"{name} must have rows of one length: {error}") from None
    if array.dtype.kind == "O" and hasattr(values, "isna"):  # pandas.NA does not convert to float
        array = np.where(values.isna(), np.nan, array)
    return as_floats(array, name) if array.dtype.kind == "O" else array


def _positions(wanted: Any, found: Any, name: str) -> Any:
    """Where each of the `wanted` labels is among those `found`."""
    if wanted is None or found is None or found.equals(wanted):
        return slice(None)
    import pandas as pd

    kinds, rows = {wanted.dtype.kind, found.dtype.kind}, pd.RangeIndex(len(found))
    if kinds != {"i"} and any(x.dtype.kind == "i" and rows.equals(x) for x in (wanted, found)):
        return slice(None)  # row numbers say nothing against dates or names
    if found.is_unique:
        positions = pd.Series(rows, found)
        if kinds == {"f"}:
            slack = COORDINATE_TOLERANCE * np.ptp(wanted) / len(wanted)
            positions = positions.sort_index().reindex(wanted, method="nearest", tolerance=slack)
        positions = positions.reindex(wanted)
        if positions.nunique() == len(wanted):
            return positions.to_numpy(int)
    raise ValueError(
        f"The labels of truth and {name} differ or repeat, so they cannot be paired:\n{wanted}\n"
        f"{found}\nSelect the same labels in both, or pass `.values` to pair them by position."
    )
