"""The value that every score starts from: forecasts, by origin and lead."""

import copy
from os import PathLike
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import ArrayLike

from evalkit._checks import Array, as_floats, check_int, listed
from evalkit.series.data import Dataset


class Forecasts:
    """Forecasts of a test part that were made elsewhere. They go wherever a model goes.

    Parameters
    ----------
    values : array-like of shape (origins, leads, variables)
        `values[i, k]` forecasts test sample `origins[i] + k`, so `k = 0` is one step ahead. One
        variable needs no last axis. The variables of an xarray.DataArray are paired by name.
    origins : array-like of int, optional
        The first test sample that each forecast covers. Default: 0, 1, 2, ...
    member_axis : int or str, optional
        The extra axis of `values` that holds the members of an ensemble.

    Attributes
    ----------
    values : ndarray of shape (origins, leads, variables)
        The forecasts in the order of their origins. For an ensemble, its mean.
    members : ndarray of shape (members, origins, leads, variables), or None
    origins : ndarray of shape (origins,)

    Examples
    --------
    >>> data = ek.Dataset([0.0, 1, 2], [3.0, 4, 5])
    >>> saved = ek.Forecasts([[3.5, 5], [4.5, 6]], origins=[0, 1])
    >>> ek.evaluate(saved, data, leads=[1, 2]).by_lead["rmse"].tolist()
    [0.5, 1.0]
    """

    def __init__(
        self, values: Any, origins: ArrayLike | None = None, member_axis: int | str | None = None
    ) -> None:
        array, dims = as_floats(values, "values"), list(getattr(values, "dims", ()))
        axis = dims.index(member_axis) if member_axis in dims else member_axis
        if axis is not None:
            axis = check_int(axis, "member_axis", -array.ndim, array.ndim - 1)
            dims = np.delete(dims, axis).tolist() if dims else dims
        members = array[None] if axis is None else np.moveaxis(array, axis, 0)
        misplaced = any("lead" in str(dim) for dim in dims[:1] + dims[2:])
        if members.ndim not in (3, 4) or not members.size or misplaced:
            received = dict(getattr(values, "sizes", {})) or array.shape
            raise ValueError(
                "values must have shape (origins, leads, variables), and one more axis if "
                f"member_axis is given, but has {received}."
            )
        count = members.shape[1]
        places = np.arange(count) if origins is None else np.asarray(origins)
        whole = places.dtype.kind in "iuf" and not np.any(places % 1)
        if not whole or places.shape != (count,) or len(np.unique(places)) < count:
            raise ValueError(
                f"origins must be {count} different whole numbers, one for each forecast, but is "
                f"{np.array2string(places, threshold=6)}, of shape {places.shape}."
            )
        members = members.reshape(*members.shape[:3], -1)[:, np.argsort(places)]
        self.origins = np.sort(places).astype(int)
        self.members = None if axis is None else members
        with np.errstate(all="ignore"):  # a diverged member is a result
            self.values = members[0] if axis is None else members.mean(axis=0)
        self._names = values[dims[2]].values.tolist() if len(dims) == 3 else []

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Forecasts":
        """Read an npy file of values, or an npz file of "values", "origins" and "member_axis".

        The last two may be left out. Write one with `np.savez(path, values=..., origins=...)`.
        """
        try:
            saved = np.load(path, allow_pickle=False)
            if isinstance(saved, np.ndarray):
                return cls(saved)
            with saved:
                return cls(**{name: array[()] for name, array in saved.items()})
        except (ValueError, TypeError, EOFError, BadZipFile) as error:
            raise ValueError(
                f"{path} does not hold forecasts: {error} Save them with "
                "numpy.savez(path, values=..., origins=...)."
            ) from None

    def paired_with(self, data: Dataset) -> "Forecasts":
        """Check that these are forecasts of `data`, and put named variables in its order."""
        widths = {len(data.names), len(data.names) if data.states is None else data.states.shape[1]}
        if self.values.shape[2] not in widths:
            raise ValueError(
                f"The data has {len(data.names)} variable(s), so the forecasts must have shape "
                f"(origins, leads, {len(data.names)}), but have {self.values.shape}. "
                "For an ensemble, give member_axis."
            )
        if self.origins[0] < 0 or self.origins[-1] >= len(data.test):
            raise ValueError(
                f"Origins count test samples, from 0 to {len(data.test) - 1:,}, but these run from "
                f"{self.origins[0]:,} to {self.origins[-1]:,}."
            )
        if not any(isinstance(name, str) for name in self._names):
            return self
        if sorted(self._names) != sorted(data.names):
            raise ValueError(
                f"The forecasts are of {listed(self._names)}, but the data has "
                f"{listed(data.names)}. Give them the same names."
            )
        return self.select(self.origins, None, [self._names.index(name) for name in data.names])

    def select(self, origins: Array, leads: int | None, columns: Any = slice(None)) -> "Forecasts":
        """Those from any of `origins`, up to a number of leads, of the variables in `columns`."""
        part, rows = copy.copy(self), np.isin(self.origins, origins)
        part.origins, part._names = self.origins[rows], []
        part.values = self.values[rows, :leads][..., columns]
        if self.members is not None:
            part.members = self.members[:, rows, :leads][..., columns]
        return part

    def targets(self, truth: Array, leads: Any) -> Array:
        """What each origin forecasts at one lead, or at each of several. NaN past the truth."""
        padded = np.insert(truth.astype(float), len(truth), np.nan, axis=0)
        return padded.take(np.add.outer(self.origins, np.asarray(leads)) - 1, axis=0, mode="clip")

    def __repr__(self) -> str:
        origins, leads, n = self.values.shape
        members = "" if self.members is None else f", {len(self.members)} members"
        return f"<Forecasts: {origins:,} origins, {leads:,} leads, {n} variable(s){members}>"
