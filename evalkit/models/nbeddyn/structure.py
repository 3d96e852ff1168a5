"""What NbedDyn asks of a structure. All that passes here is in standardised units."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from jax.tree_util import Partial
from numpy.random import Generator

from evalkit._checks import Array
from evalkit.models.base import Learned, leading


@dataclass(frozen=True)
class Structure(ABC):
    """Which variables may act on which, and so how the ODE is fitted and its state estimated.

    The fields of a subclass are the settings of NbedDyn that apply to it. By default the latents
    are abstract: they have no units, and nobody asks for their forecasts.
    """

    learned: Learned  # empty before the fit
    bounded: bool

    axis: ClassVar[int | None] = 0  # to standardise along; None gives all variables the same units

    @abstractmethod
    def learn(self, runs: list[Array], rng: Generator, show: bool) -> Learned:
        """Fit the ODE. The result holds "weights", "h", "metric", "center" and "start"."""

    @abstractmethod
    def step(self) -> Partial:
        """The function from a state to the state one sample later."""

    @abstractmethod
    def estimate(self, series: Array, first: int) -> tuple[Array, Array]:
        """The filtered states from sample `first` on, and their standard deviations."""

    @abstractmethod
    def sample(self, series: Array, ends: Array, steps: int, members: int, rng: Generator) -> Array:
        """Draw ensembles (ends, members, steps, variables)."""

    def launch(self, series: Array, first: int) -> tuple[Partial, Partial, Array]:
        """The step, the read-out of each real variable, and the starts of the forecasts."""
        return self.step(), Partial(leading, self.learned["mean"]), self.estimate(series, first)[0]

    def widened(self, observed: Array, neutral: float) -> Array:
        """The shift or scale of the whole state, given that of the observed variables."""
        latents = len(self.learned["weights"]) - len(observed)
        return np.pad(observed, (0, latents), constant_values=neutral)

    def wording(self) -> tuple[str, list[str], slice]:
        """A phrase for the size, a name for each variable, and the equations worth printing."""
        n, dim = len(self.learned["mean"]), len(self.learned["weights"])
        names = [f"u{i + 1}" if i < n else f"h{i - n + 1}" for i in range(dim)]
        return f"in {dim} variables", names, slice(None)

    def check_spread(self, spread: Array) -> None:  # noqa: B027
        """Warn if a state with these standard deviations is too uncertain to be used."""
