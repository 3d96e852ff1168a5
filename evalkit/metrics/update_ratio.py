"""The update ratio of RealPDEBench: how much training a pretrained model saves."""

import math
import warnings
from typing import Any, NamedTuple

import numpy as np

from evalkit._checks import Array, as_floats
from evalkit.metrics.errors import UndefinedScoreWarning
from evalkit.series.data import Series


class UpdateCounts(NamedTuple):
    """The update ratio and the three numbers behind it, as `update_counts` returns them.

    Attributes
    ----------
    rmse0 : float
        The best RMSE of training from scratch.
    n1, n2 : float
        The updates that fine-tuning, and training from scratch, take to first reach `rmse0`.
        `n1` is infinite if fine-tuning never does.
    ratio : float
        n1 / n2. NaN if n2 is 0, or if training from scratch has no finite RMSE.

    Examples
    --------
    >>> ek.update_counts([5, 2, 1], [9, 7, 5, 4, 2]).n2
    4.0
    """

    rmse0: float
    n1: float
    n2: float
    ratio: float


def update_ratio(
    finetune_rmse: Any,
    scratch_rmse: Any,
    *,
    finetune_updates: Any = None,
    scratch_updates: Any = None,
) -> float:
    """The updates that fine-tuning needs, over those that training from scratch needs.

    Both are counted until they first reach the best RMSE of training from scratch.

    Parameters
    ----------
    finetune_rmse, scratch_rmse : array-like of shape (evaluations,), pandas object or Series
        The two learning curves. A NaN entry reaches nothing.
    finetune_updates, scratch_updates : array-like of shape (evaluations,), optional
        The number of updates before each entry. Default: the curve's index or times, or else
        0, 1, 2, ... Either both curves have counts, or neither.

    Returns
    -------
    float
        Below 1 if pretraining helped, and infinite if fine-tuning never gets there. It is NaN,
        with an UndefinedScoreWarning, if training from scratch was best before any update.

    Examples
    --------
    >>> ek.update_ratio([5, 2, 1], [9, 7, 5, 4, 2])
    0.25
    """
    return _count(finetune_rmse, scratch_rmse, finetune_updates, scratch_updates).ratio


def update_counts(
    finetune_rmse: Any,
    scratch_rmse: Any,
    *,
    finetune_updates: Any = None,
    scratch_updates: Any = None,
) -> UpdateCounts:
    """The update ratio with the numbers behind it, to mark them on a plot.

    Parameters
    ----------
    finetune_rmse, scratch_rmse, finetune_updates, scratch_updates
        As for `update_ratio`.

    Returns
    -------
    UpdateCounts

    Examples
    --------
    >>> ek.update_counts([5, 2], [9, 2], finetune_updates=[0, 50], scratch_updates=[0, 200])
    UpdateCounts(rmse0=2.0, n1=50.0, n2=200.0, ratio=0.25)
    """
    return _count(finetune_rmse, scratch_rmse, finetune_updates, scratch_updates)


def _count(finetune: Any, scratch: Any, finetune_at: Any, scratch_at: Any) -> UpdateCounts:
    finetune, finetune_at, finetune_counted = _learning_curve(finetune, finetune_at, "finetune")
    scratch, scratch_at, scratch_counted = _learning_curve(scratch, scratch_at, "scratch")
    by_position = all(np.array_equal(at, range(len(at))) for at in (finetune_at, scratch_at))
    if finetune_counted != scratch_counted and not by_position:
        raise ValueError(
            "Only one curve has update counts, so the two cannot be compared. Pass "
            f"{'scratch' if finetune_counted else 'finetune'}_updates too, or index both by update."
        )
    rmse0 = float(np.fmin.reduce(scratch, initial=math.inf))
    n1 = float(finetune_at.min(where=finetune <= rmse0, initial=math.inf))
    n2 = float(scratch_at[np.argmax(scratch == rmse0)])
    if n2 > 0 and rmse0 < math.inf:
        return UpdateCounts(rmse0, n1, n2, n1 / n2)
    cause = "was at its best before any update"
    if math.isinf(rmse0):
        cause, rmse0, n1, n2 = "has no finite RMSE", math.nan, math.nan, math.nan
    message = f"The update ratio is undefined: training from scratch {cause}."
    warnings.warn(message, UndefinedScoreWarning, stacklevel=3)
    return UpdateCounts(rmse0, n1, n2, math.nan)


def _learning_curve(rmse: Any, updates: Any, name: str) -> tuple[Array, Array, bool]:
    """Return a curve's errors and update counts, and whether these are more than its positions."""
    errors = as_floats(rmse, f"{name}_rmse")
    errors = errors[:, 0] if errors.shape[1:] == (1,) else errors
    if errors.ndim != 1 or errors.size == 0 or (errors < 0).any():
        raise ValueError(
            f"{name}_rmse, of shape {errors.shape}, must be one curve with at least one RMSE, and "
            "none negative. Pass a single column of errors, not their logarithms."
        )
    rmse = rmse.to_pandas() if hasattr(rmse, "to_pandas") else rmse  # an xarray.DataArray
    if updates is None and isinstance(rmse, Series):
        updates = rmse.times
    elif updates is None and hasattr(rmse, "iloc"):
        row_numbers = rmse.index.name is None and np.array_equal(rmse.index, range(errors.size))
        updates = None if row_numbers else rmse.index
    counts = np.asarray(range(errors.size) if updates is None else updates)
    numbers = counts.shape == errors.shape and counts.dtype.kind in "iuf"
    if not (numbers and 0 <= counts[0] <= counts[-1] < math.inf and all(counts[1:] > counts[:-1])):
        raise ValueError(
            f"{name}_updates, or else the curve's index, must hold one update count for each of "
            f"the {errors.size} RMSEs: finite numbers that rise, from 0 or more. It is {counts}."
        )
    return errors, counts.astype(float), updates is not None
