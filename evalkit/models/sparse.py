"""Sparse regression on delay coordinates.

The method is SINDy in discrete time (Brunton, Proctor and Kutz, PNAS 113, 2016), and pysindy's
sequentially thresholded least squares does the regression.
"""

import warnings
from dataclasses import dataclass

import numpy as np

from evalkit.models.base import Learned, Settings, positive
from evalkit.models.least_squares import compress
from evalkit.models.nvar import PolynomialModel, features
from evalkit.models.validation import transitions
from evalkit.models.window import Record


@dataclass(eq=False, kw_only=True)
class SparseRegression(PolynomialModel):
    """A polynomial in `dimension` samples that are `delay` apart, with its small terms removed.

    Parameters
    ----------
    dimension : int, optional
        The number of samples in a delay vector.
    delay : int, optional
        The spacing of those samples.
    degree : int, optional
        The degree of the polynomial, up to 7. Default: 3 for up to three variables, else 2 or 1.
    ridge : float, optional
        The penalty on the squared coefficients.
    threshold : float, optional
        A term is removed if its coefficient is below this, with the variables at unit variance and
        their changes over one step at unit size.
    progress : bool, default True
        Show a progress bar.

    Attributes
    ----------
    chosen : dict
        The settings of the fit. Those left as None are chosen by forecasts of the last fifth of
        the training series.

    Examples
    --------
    >>> x = np.sin(np.arange(310) / 5)
    >>> model = ek.SparseRegression(2, 1, degree=1, threshold=1e-4, ridge=0).fit(x[:300])
    >>> bool(ek.rmse(x[300:], model.forecast(x[:300], 10)[:, 0]) < 0.01)
    True
    """

    threshold: float | None = positive(or_zero=True)

    most_products = 220
    penalties = {"threshold": [0.1, 0.01, 0.001], "ridge": [1e-10, 1e-4, 1.0]}

    def _fits(self, record: Record, design: Settings, penalties: list[Settings]) -> list[Learned]:
        from pysindy import STLSQ
        from sklearn.exceptions import ConvergenceWarning

        terms = self._library(design, n := record.values.shape[1], range(n))
        vectors, changes = transitions(record, design, len(terms))
        size = np.sqrt(np.mean(changes**2, axis=0)) + np.finfo(float).tiny
        inputs, targets = compress(features(vectors, terms), changes / size)

        def fit(penalty: Settings) -> Learned:
            # Unbiasing would undo the ridge, which noisy data needs.
            solver = STLSQ(threshold=penalty["threshold"], alpha=penalty["ridge"], unbias=False)
            with warnings.catch_warnings(record=True, action="always") as caught:
                weights = size * solver.fit(inputs, targets).coef_.T
            # The winner alone should warn, so pysindy's warnings travel with each fit.
            notes = {f"pysindy: {each.message}" for each in caught if each.category is UserWarning}
            if any(each.category is ConvergenceWarning for each in caught):
                notes.add("The set of terms did not converge. Try another threshold or ridge.")
            if not weights.any(axis=0).all():
                notes = {"An equation lost all its terms. Lower the threshold."}
            return {"weights": weights, "warning": " ".join(sorted(notes))}

        return [fit(penalty) | {"terms": np.array(terms)} for penalty in penalties]
