"""How forecast error grows with the lead."""

import warnings

import numpy as np
import pandas as pd

from evalkit.checks import Array
from evalkit.measures.errors import UndefinedScoreWarning, relative_l2, scores

VALID_ERROR = 0.4  # training standard deviations


def by_lead(truth: Array, forecasts: Array) -> pd.DataFrame:
    """The four metrics at each lead. `forecasts[i, k]` is the forecast of `truth[i + k]`.

    For relative L2, all the forecasts at one lead are one sample: a single value that crosses
    zero has no useful relative error.
    """
    rows = {}
    with warnings.catch_warnings(action="ignore", category=UndefinedScoreWarning):
        for k in range(forecasts.shape[1]):
            target, forecast = truth[k:], forecasts[: len(truth) - k, k]
            whole_lead = relative_l2(target.ravel(), forecast.ravel())
            rows[k + 1] = {**scores(target, forecast), "relative_l2": whole_lead}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("lead")


def valid_steps(truths: list[Array], forecasts: Array, scale: Array) -> tuple[int, bool]:
    """The median lead at which the error first exceeds VALID_ERROR, and whether it was reached.

    A forecast whose truth ends before it fails is known only to have lasted so long, which the
    Kaplan-Meier estimate allows for. If the median is not reached, the longest lead is returned.
    """
    lasted, failed = np.zeros((2, len(truths)), dtype=int)
    for run, (truth, forecast) in enumerate(zip(truths, forecasts, strict=True)):
        known = ~np.isnan(truth)
        with np.errstate(all="ignore"):
            squares = np.where(known, (forecast[: len(truth)] - truth) / scale, 0) ** 2
            over = ~(squares.sum(axis=1) <= VALID_ERROR**2 * known.sum(axis=1))
        failed[run], lasted[run] = over.any(), over.argmax() + 1 if over.any() else len(truth)
    surviving = 1.0
    for lead in np.unique(lasted):
        surviving *= 1 - failed[lasted == lead].sum() / (lasted >= lead).sum()
        if surviving <= 0.5 + 1e-12:
            return int(lead), True
    return int(lasted.max()), False
