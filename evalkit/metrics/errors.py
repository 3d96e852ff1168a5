"""RMSE, MAE, relative L2 and R², as RealPDEBench defines them. See docs/metrics.md."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from evalkit._checks import Array
from evalkit.metrics.labels import Field, paired_weights
from evalkit.metrics.sums import Distance, add_up

Axis = int | str | None
Axes = Axis | Sequence[int | str]

_UNDEFINED = {
    "relative_l2": "Relative L2 is undefined: a sample of the truth is all zero. Use RMSE.",
    "r2": "R² is undefined: the truth does not vary between samples (axis 0). Use RMSE.",
}


class UndefinedScoreWarning(RuntimeWarning):
    """A score has no value for these data, and NaN was returned.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings(action="ignore", category=ek.UndefinedScoreWarning):
    ...     ek.r2([1, 1], [1, 2])
    nan
    """


def rmse(
    truth: Any, forecast: Any, *, channel_axis: Axis = None, weights: Any = None, keep: Axes = None
) -> Any:
    """Root-mean-square error: sqrt(mean((y - ŷ)²)).

    Parameters
    ----------
    truth, forecast : array-like of shape (samples, ...)
        The same shape for both. pandas, xarray and `Series` objects are paired by label. Missing
        truth is left out, and a missing forecast where the truth exists is a failure.
    channel_axis : int or str, optional
        An axis along which the errors are summed, as RealPDEBench does. Default: average them.
    weights : array-like, optional
        Weights of 0 or more that broadcast to the truth, such as cell areas. Default: equal.
    keep : int, str or a sequence of these, optional
        Axes, or xarray dimensions, not to reduce. Default: none.

    Returns
    -------
    float, or an array over the kept axes
        Labelled like the truth. It is in the units of the truth, and infinite for a failure.

    Examples
    --------
    >>> ek.rmse([[3, 4], [6, 8]], [[3, 3], [6, 1]], keep=1)
    array([0., 5.])
    """
    return score(["rmse"], truth, forecast, channel_axis, weights, keep)["rmse"]


def mae(
    truth: Any, forecast: Any, *, channel_axis: Axis = None, weights: Any = None, keep: Axes = None
) -> Any:
    """Mean absolute error: mean(abs(y - ŷ)).

    Parameters
    ----------
    truth, forecast : array-like of shape (samples, ...)
        The same shape for both. pandas, xarray and `Series` objects are paired by label. Missing
        truth is left out, and a missing forecast where the truth exists is a failure.
    channel_axis : int or str, optional
        An axis along which the errors are summed, as RealPDEBench does. Default: average them.
    weights : array-like, optional
        Weights of 0 or more that broadcast to the truth, such as cell areas. Default: equal.
    keep : int, str or a sequence of these, optional
        Axes, or xarray dimensions, not to reduce. Default: none.

    Returns
    -------
    float, or an array over the kept axes
        Labelled like the truth. It is in the units of the truth, and infinite for a failure.

    Examples
    --------
    >>> ek.mae([1, 2], [1, 6], weights=[3, 1])
    1.0
    """
    return score(["mae"], truth, forecast, channel_axis, weights, keep)["mae"]


def relative_l2(
    truth: Any, forecast: Any, *, channel_axis: Axis = None, weights: Any = None, keep: Axes = None
) -> Any:
    """Relative L2 error: the mean over samples k of ‖y_k - ŷ_k‖ / ‖y_k‖.

    Samples of a single value, as in shapes (n,) and (n, 1), are taken together as one sample.

    Parameters
    ----------
    truth, forecast : array-like of shape (samples, ...)
        The same shape for both. pandas, xarray and `Series` objects are paired by label. Missing
        truth is left out, and a missing forecast where the truth exists is a failure.
    channel_axis : int or str, optional
        Accepted so that all metrics take the same options. It does not change this one.
    weights : array-like, optional
        Weights of 0 or more that broadcast to the truth, such as cell areas. Default: equal.
    keep : int, str or a sequence of these, optional
        Axes, or xarray dimensions, not to reduce. Default: none.

    Returns
    -------
    float, or an array over the kept axes
        Labelled like the truth. It is NaN, with a warning, if a sample is all zero.

    Examples
    --------
    >>> ek.relative_l2([[3, 4], [6, 8]], [[3, 3], [9, 4]])
    0.35
    """
    return score(["relative_l2"], truth, forecast, channel_axis, weights, keep)["relative_l2"]


def r2(
    truth: Any, forecast: Any, *, channel_axis: Axis = None, weights: Any = None, keep: Axes = None
) -> Any:
    """Coefficient of determination: 1 - Σ(y - ŷ)² / Σ(y - ȳ)².

    ȳ is the mean over the samples (axis 0) at each time, place and channel.

    Parameters
    ----------
    truth, forecast : array-like of shape (samples, ...)
        The same shape for both. pandas, xarray and `Series` objects are paired by label. Missing
        truth is left out, and a missing forecast where the truth exists is a failure.
    channel_axis : int or str, optional
        Accepted so that all metrics take the same options. It does not change this one.
    weights : array-like, optional
        Weights of 0 or more that broadcast to the truth, such as cell areas. Default: equal.
    keep : int, str or a sequence of these, optional
        Axes, or xarray dimensions, not to reduce. Default: none.

    Returns
    -------
    float, or an array over the kept axes
        Labelled like the truth. It is NaN, with a warning, if the truth does not vary.

    Examples
    --------
    >>> ek.r2([1, 2, 3], [1, 2, 4])
    0.5
    """
    return score(["r2"], truth, forecast, channel_axis, weights, keep)["r2"]


def scores(
    truth: Any, forecast: Any, *, channel_axis: Axis = None, weights: Any = None, keep: Axes = None
) -> dict[str, Any]:
    """All four metrics, from one pass over the data.

    Parameters
    ----------
    truth, forecast : array-like of shape (samples, ...)
        The same shape for both. pandas, xarray and `Series` objects are paired by label. Missing
        truth is left out, and a missing forecast where the truth exists is a failure.
    channel_axis : int or str, optional
        An axis along which the errors are summed, as RealPDEBench does. Default: average them.
    weights : array-like, optional
        Weights of 0 or more that broadcast to the truth, such as cell areas. Default: equal.
    keep : int, str or a sequence of these, optional
        Axes, or xarray dimensions, not to reduce. Default: none.

    Returns
    -------
    dict
        "rmse", "mae", "relative_l2" and "r2", each as the function of that name returns it.

    Examples
    --------
    >>> ek.scores([[3, 4], [6, 8]], [[3, 3], [9, 4]])["mae"]
    2.0
    """
    return score(["rmse", "mae", "relative_l2", "r2"], truth, forecast, channel_axis, weights, keep)


def _absolute_error(truth: Array, forecast: Array) -> Array:
    forecast -= truth
    return np.abs(forecast, out=forecast).real


def score(
    names: list[str],
    truth: Any,
    forecast: Any,
    channel_axis: Axis,
    weights: Any,
    keep: Axes,
    distance: Distance = _absolute_error,
) -> dict[str, Any]:
    """Compute the metrics in `names`. An ensemble comes as two Fields that are already paired."""
    if not isinstance(truth, Field):
        truth = Field(truth, "truth")
        forecast = Field(forecast, "forecast").pair(truth)
    fields = [truth, forecast]
    if weights is not None:
        fields.append(paired_weights(weights, truth))
    keys: Any = [] if keep is None else np.array(keep, object).flat
    kept, channels = sorted({truth.axis(key, "keep") for key in keys}), 1
    if channel_axis is not None:
        axis = truth.axis(channel_axis, "channel_axis")
        if axis == 0:
            raise ValueError(
                f"channel_axis={channel_axis!r} is not an axis after the samples in shape "
                f"{truth.shape}. Put the samples on axis 0, or leave channel_axis out."
            )
        channels = 1 if axis in kept else truth.shape[axis]
    with np.errstate(all="ignore"):
        count, absolute, squares, relative, variation, unit = add_up(fields, kept, names, distance)
        found = {
            "rmse": unit * np.sqrt(channels * squares / count),
            "mae": unit * channels * absolute / count,
            "relative_l2": relative,
            "r2": 1 - squares / np.where(variation > 0, variation, np.nan),
        }
    # A kept entry with no truth, such as land in a map of the sea, is NaN as a matter of course.
    causes = [_UNDEFINED[name] for name in names if np.isnan(found[name][count > 0]).any()]
    if not count.any():
        causes = ["The scores are undefined: all of the truth is missing, or has no weight."]
    for cause in causes:
        warnings.warn(cause, UndefinedScoreWarning, stacklevel=3)
    return {name: truth.label(found[name], kept) for name in names}
