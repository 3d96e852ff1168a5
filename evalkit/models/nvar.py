"""Nonlinear vector autoregression: a polynomial in delay coordinates.

After Gauthier, Bollt, Griffith and Barbosa, "Next generation reservoir computing" (Nature
Communications 12, 2021).
"""

import itertools
import math
from dataclasses import dataclass
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial

from evalkit._checks import Array
from evalkit.models.base import Learned, Settings, integer, positive
from evalkit.models.least_squares import ridge_path
from evalkit.models.validation import FEW_VARIABLES, DelayModel, transitions
from evalkit.models.window import Record, push

MAX_TERMS = 2000  # in one variable's equation
MAX_LOCAL_PRODUCTS = 120  # where each variable needs a regression of its own


@dataclass(eq=False, kw_only=True)
class PolynomialModel(DelayModel):
    """The change over one step as a polynomial of the given `degree` in the delay coordinates.

    Every delay enters linearly. The products are of as many of the newest delays as keep their
    number within `most_products`, and at least of the newest sample.
    """

    degree: int | None = integer(most=7)
    ridge: float | None = positive(or_zero=True)
    progress: bool = True

    most_products: ClassVar[int] = 400

    def _width(self, variables: int) -> int:
        """The most variables that enter one equation."""
        return variables

    def _designs(self, record: Record) -> list[Settings]:
        width = self._width(n := record.values.shape[1])
        degree = self.degree or (3 if width <= 3 else 2 if width <= 44 else 1)
        if (self.dimension or 1) * width + _products(width, degree) > MAX_TERMS:
            raise ValueError(
                f"With {width} variables, an equation of degree {degree} would have over "
                f"{MAX_TERMS:,} terms. Lower the degree or dimension, or use NVAR(neighbours=2)."
            )
        embeddings = self._embeddings(record, most=max(2, 160 // n))
        # The products of many variables can be more than a record determines, so try without too.
        degrees = [degree] if self.degree or width <= FEW_VARIABLES else sorted({1, degree})
        return [{**embedding, "degree": each} for embedding in embeddings for each in degrees]

    def _library(self, design: Settings, variables: int, columns: range) -> list[tuple[int, ...]]:
        """The terms in `columns`, each as its factors' places in [1, *delay vector]."""
        dimension, degree, width = design["dimension"], design["degree"], self._width(variables)
        places = [1 + lag * variables + column for lag in range(dimension) for column in columns]
        most = self.most_products if width == variables else MAX_LOCAL_PRODUCTS
        room = sum(_products(k * width, degree) <= most for k in range(dimension + 1))
        newest = places[: max(1, room - 1) * len(columns)]
        terms = list(itertools.combinations_with_replacement([0, *newest], degree))
        return terms + [(0,) * (degree - 1) + (place,) for place in places[len(newest) :]]

    @property
    def step(self) -> Partial:
        factors = np.append(0, 1 + self._places)[self.learned["terms"]].T
        return Partial(_step, factors, self.learned["weights"])


@dataclass(eq=False, kw_only=True)
class NVAR(PolynomialModel):
    """A polynomial in `dimension` samples that are `delay` apart, fitted by ridge regression.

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
    neighbours : int, optional
        Let each variable's equation use only the columns within this many of its own. The columns
        do not wrap round. Default: all columns.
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
    >>> model = ek.NVAR(2, 1, degree=1).fit(x[:300])
    >>> bool(ek.rmse(x[300:], model.forecast(x[:300], 10)[:, 0]) < 0.01)
    True
    """

    neighbours: int | None = integer(least=0)

    penalties = {"ridge": [10.0**power for power in range(-20, 5, 2)]}

    def _width(self, variables: int) -> int:
        return variables if self.neighbours is None else min(variables, 2 * self.neighbours + 1)

    def _fits(self, record: Record, design: Settings, penalties: list[Settings]) -> list[Learned]:
        n, ridges = record.values.shape[1], [penalty["ridge"] for penalty in penalties]
        reach = n if self.neighbours is None else self.neighbours
        groups: dict[range, list[int]] = {}  # the variables whose equations use the same columns
        for i in range(n):
            groups.setdefault(range(max(0, i - reach), min(n, i + reach + 1)), []).append(i)
        libraries = [self._library(design, n, columns) for columns in groups]
        rows = {term: row for row, term in enumerate(dict.fromkeys(itertools.chain(*libraries)))}
        vectors, changes = transitions(record, design, max(map(len, libraries)))
        weights = np.zeros((len(ridges), len(rows), n))
        for terms, outputs in zip(libraries, groups.values(), strict=True):
            where = np.ix_(range(len(ridges)), [rows[term] for term in terms], outputs)
            weights[where] = ridge_path(features(vectors, terms), changes[:, outputs], ridges)
        return [{"terms": np.array(list(rows)), "weights": each} for each in weights]


def features(vectors: Array, terms: list[tuple[int, ...]]) -> Array:
    """The value of each term at each delay vector."""
    return _multiply(np.insert(vectors, 0, 1, axis=1), np.transpose(terms))


def _products(inputs: int, degree: int) -> int:
    return math.comb(inputs + degree, degree) - inputs - 1


def _multiply(entries: Any, factors: Any) -> Any:
    return math.prod(entries[..., places] for places in factors)


def _step(factors: jax.Array, weights: jax.Array, window: jax.Array) -> jax.Array:
    change = _multiply(jnp.append(1.0, window), factors) @ weights
    return push(window[: len(change)] + change, window)
