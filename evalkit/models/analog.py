"""Forecasts by analogs: do what the series did when it last looked like this.

The idea is Lorenz's (J. Atmos. Sci. 26, 1969), and the local linear fit Farmer and Sidorowich's
(Phys. Rev. Lett. 59, 1987).
"""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial

from evalkit.dynamics.engine import pad
from evalkit.models.base import Learned, Settings, integer, positive
from evalkit.models.validation import DelayModel, transitions
from evalkit.models.window import Record, push

MAX_LIBRARY = 20_000  # the newest delay vectors are kept


@dataclass(eq=False, kw_only=True)
class Analog(DelayModel):
    """Predict the next change from the `analogs` nearest delay vectors of the training series.

    A weighted linear fit to their changes corrects for the ways in which they differ from the
    present.

    Parameters
    ----------
    dimension : int, optional
        The number of samples in a delay vector.
    delay : int, optional
        The spacing of those samples.
    analogs : int, default 24
        The number of nearest neighbours, up to 200.
    ridge : float, optional
        Damps the linear correction, relative to the analogs' squared distance. A large one leaves
        the weighted mean of their changes.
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
    >>> model = ek.Analog(2, 5).fit(x[:300])
    >>> bool(ek.rmse(x[300:], model.forecast(x[:300], 10)[:, 0]) < 0.01)
    True
    """

    analogs: int = integer(24, most=200)
    ridge: float | None = positive()
    progress: bool = True

    smooth = False
    origins = 16  # a step is costly
    penalties = {"ridge": [1e-5, 1e-2]}

    def _designs(self, record: Record) -> list[Settings]:
        return self._embeddings(record, most=max(2, 8 // record.values.shape[1]))

    def _fits(self, record: Record, design: Settings, penalties: list[Settings]) -> list[Learned]:
        vectors, changes = transitions(record, design, 2 * self.analogs)
        if len(vectors) <= self.analogs:
            raise ValueError(
                f"The training series gives only {len(vectors)} delay vectors to search, too few "
                f"for {self.analogs} analogs. Ask for fewer, or pass a longer series."
            )
        learned = {"library": vectors[-MAX_LIBRARY:], "changes": changes[-MAX_LIBRARY:]}
        return [learned] * len(penalties)

    @property
    def step(self) -> Partial:
        library, changes = self.learned["library"], self.learned["changes"]
        # Libraries of about one size share their compiled step. The filling is infinitely far.
        size = len(library) + -len(library) % 512
        halves = np.append(np.sum(library**2, axis=1) / 2, np.full(size - len(library), np.inf))
        examples = pad(library, size), halves, pad(changes, size)
        return Partial(_step, self._places, examples, self.learned["ridge"] * np.eye(self.analogs))


def _step(places: jax.Array, examples: tuple, ridge: jax.Array, window: jax.Array) -> jax.Array:
    library, halves, changes = examples  # delay vectors, half their squared lengths, what followed
    now = window[places]
    # Only float32 has a fast top_k, and only the ranking is done in it. Without the barrier, the
    # compiler merges the slices below into it and falls back on a full sort.
    nearness = (library @ now - halves - now @ now / 2).astype(jnp.float32)
    found = jax.lax.optimization_barrier(jax.lax.top_k(nearness, len(ridge) + 1))[1]
    offsets = library[found] - now
    squares = jnp.sum(offsets**2, axis=1)
    # Weights fall to nothing at the first vector that is left out, so a swap there is no jolt.
    reach = squares.max() + 1e-24
    weights = (1 - squares[:-1] / reach) ** 2 + 1e-12
    weights /= weights.sum()
    offsets, after, roots = offsets[:-1], changes[found[:-1]], jnp.sqrt(weights)
    centre, mean = weights @ offsets, weights @ after
    spread = roots[:, None] * (offsets - centre)
    gram = spread @ spread.T + reach * ridge
    shares = jax.scipy.linalg.solve(gram, spread @ centre, assume_a="pos")
    return push(window[: len(mean)] + mean - (roots * shares) @ (after - mean), window)
