"""NbedDyn: learn hidden variables together with a linear-quadratic ODE for the whole state.

The model is that of Ouala et al., "Bounded nonlinear forecasts of partially observed geophysical
systems with physics-constrained deep learning" (arXiv:2202.05750). They train it by gradient
descent, with boundedness as a penalty. Here it is bounded by construction and fitted by least
squares; docs/nbeddyn.md describes how.
"""

import warnings
from dataclasses import KW_ONLY, dataclass, replace
from typing import ClassVar, NamedTuple

import jax
import numpy as np
from jax.tree_util import Partial
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from evalkit.checks import Array, whole
from evalkit.models.base import Learned, Model, in_data_units
from evalkit.models.nbeddyn import quadratic, trapping
from evalkit.models.nbeddyn.dense import Dense
from evalkit.models.nbeddyn.ring import Ring


class Estimate(NamedTuple):
    state: Array
    spread: Array  # the filter's standard deviation of each entry


class UncertainStateWarning(UserWarning):
    """The history does not pin down the hidden sites."""


@dataclass(eq=False)
class NbedDyn(Model):
    """An ODE in `dim` variables: the observed ones, in the data's units, and then latent ones.

    With `bounded`, every trajectory from every start stays finite, and `certificate()` proves it.
    The fit finds the noise level for itself, and works through gaps (NaN).

    In the "dense" structure any variable may act on any other. The fit tries up to `starts` first
    guesses for the latents, and gives each stage about `iterations` rounds. In a "ring", the
    variables are sites that share one rule over `reach` neighbours on each side. The data are the
    first sites, and the latents are the real hidden ones, in the same units.
    """

    dim: int = 3
    _: KW_ONLY
    structure: str = "dense"
    bounded: bool = True
    seed: int = 0
    starts: int = 6
    iterations: int = 30
    reach: int = 2
    progress: bool = True

    handles_gaps: ClassVar[bool] = True

    def __post_init__(self) -> None:
        for name in ("dim", "starts", "iterations"):
            whole(getattr(self, name), name)
        whole(self.seed, "seed", 0)
        whole(self.reach, "reach", most=4)
        if self.structure not in ("dense", "ring"):
            raise ValueError(f'structure must be "dense" or "ring", but is {self.structure!r}.')

    def _learn(self, series: Array, dt: float) -> Learned:
        if series.shape[1] > self.dim:
            raise ValueError(
                f"dim counts observed and latent variables, so it must be at least the series' "
                f"{series.shape[1]} columns, but is {self.dim}. Time runs down the rows."
            )
        rng = np.random.default_rng(self.seed)
        # The matrices are small enough for threads to cost more than they save, and a trial
        # step that overflows is simply rejected.
        with threadpool_limits(1), np.errstate(all="ignore"):
            learned = self._structure.learn(series, rng, self.progress)
        if self.bounded and not (proof := _certify(learned)).holds:
            raise RuntimeError(f"The fit failed its check: {proof.reason}. Try another seed.")
        return learned

    def _mean_and_scale(self, series: Array) -> tuple[Array, Array]:
        if self.structure == "dense":
            return super()._mean_and_scale(series)
        n = series.shape[1]  # sites that share a rule must share their units
        return np.full(n, np.nanmean(series)), np.full(n, np.nanstd(series))

    @property
    def _structure(self) -> Dense | Ring:
        if self.structure == "ring":
            return Ring(self.dim, self.bounded, self.reach)
        return Dense(self.dim, self.bounded, self.starts, self.iterations)

    def _widened(self, name: str, latent: float) -> Array:
        """Extend "mean" or "scale" to the whole state. Hidden sites are like the observed ones."""
        values = self.learned[name]
        rest = values[0] if self.structure == "ring" else latent
        return np.pad(values, (0, self.dim - len(values)), constant_values=rest)

    @property
    def units(self) -> Array:
        return self._widened("scale", 1)

    @property
    def _origin(self) -> Array:
        return self._widened("mean", 0)

    @property
    def start(self) -> Array:
        return self._origin + self.units * self.learned["start"]

    def _track(self, series: Array, first: int) -> Array:
        return self._origin + self.units * self._structure.estimate(self.learned, series, first)[0]

    def estimate(self, history: ArrayLike, first: int = -1) -> "Estimate":
        """The whole state with its uncertainty, at the last sample or at each from `first` on."""
        states, spreads = self._structure.estimate(
            self.learned, *self._standardised(history, first)
        )
        rows = -1 if first == -1 else slice(None)
        return Estimate(self._origin + self.units * states[rows], self.units * spreads[rows])

    def encode(self, history: ArrayLike) -> Array:
        """Return the state at the last sample. Warns if hidden sites could not be recovered."""
        state, spread = self.estimate(history)
        lost = int(np.sum(spread > 0.3 * self.units))
        if self.structure == "ring" and lost:
            warnings.warn(
                f"This history leaves {lost} of the {self.dim} sites uncertain by over 0.3 "
                "standard deviations. A longer or cleaner one helps; estimate() gives the spreads.",
                UncertainStateWarning,
                stacklevel=2,
            )
        return state

    def launch(self, series: ArrayLike, first: int) -> tuple[Partial, Partial, Array]:
        if not isinstance(ring := self._structure, Ring):
            return super().launch(series, first)
        step, readout, starts = ring.launch(self.learned, *self._standardised(series, first))
        return step, Partial(in_data_units, readout, self._origin, self.units), starts

    @property
    def step(self) -> Partial:
        return Partial(_rescaled, self._structure.step(self.learned), self._origin, self.units)

    @property
    def readout(self) -> Partial:
        return self._observe()

    @property
    def converged(self) -> bool:
        """Whether the optimiser stopped of its own accord. See `fit_warning` for other faults."""
        return bool(self.learned["converged"])

    @property
    def coefficients(self) -> Array:
        """The ODE in the data's units: a row for each variable, a column for each term.

        The terms are 1, each variable, and each product u[j] * u[k] with j <= k.
        """
        weights = self.learned["weights"] * self.learned["h"] / self.dt
        return quadratic.transform(weights, np.diag(self.units), self._origin)

    def vector_field(self, state: ArrayLike) -> Array:
        """Return du/dt at `state`, per unit of the data's time."""
        standard = (self.as_state(state) - self._origin) / self.units
        rate = self.learned["weights"] @ quadratic.terms(standard)
        return self.units * rate * self.learned["h"] / self.dt

    def equations(self, names: list[str] | None = None, digits: int = 3) -> str:
        """Return the ODE as text, without the terms that are too small to show in `digits`."""
        n = len(self.learned["mean"])
        ring = names is None and self.structure == "ring"
        if ring:  # one site stands for all
            names = [f"x[i{k - self.reach:+}]".replace("+0", "") for k in range(self.dim)]
        elif names is None:
            names = [f"u{i + 1}" if i < n else f"h{i - n + 1}" for i in range(self.dim)]
        if len(names) != self.dim:
            raise ValueError(f"There are {len(names)} names for {self.dim} variables.")
        labels, sizes = quadratic.term_names(list(names)), quadratic.terms(self.units)
        lines = []
        for name, row in zip(names, self.coefficients, strict=True):
            effect = np.abs(row * sizes)
            shown = np.flatnonzero(effect > 10.0**-digits * effect.max())
            text = " ".join(
                f"{'+-'[int(row[k] < 0)]} {abs(row[k]):.{digits}g} {labels[k]}".strip()
                for k in shown
            )
            lines.append(f"d{name}/dt = {text.removeprefix('+ ') or 0}")
        return lines[self.reach] if ring else "\n".join(lines)

    def certificate(self) -> trapping.Certificate:
        """Check the trapping theorem on the fitted ODE, in the coordinates of its state."""
        proof = _certify(self.learned)
        metric = proof.metric / np.outer(self.units, self.units)
        return replace(proof, center=self._origin + self.units * proof.center, metric=metric)

    def __str__(self) -> str:
        return f"{self!r}\n{self.equations()}" if self.fitted else repr(self)


def _certify(learned: Learned) -> trapping.Certificate:
    return trapping.certify(learned["weights"], learned["metric"], learned["center"])


def _rescaled(step: Partial, origin: jax.Array, units: jax.Array, state: jax.Array) -> jax.Array:
    return origin + units * step((state - origin) / units)
