"""NbedDyn: learn hidden variables together with a linear-quadratic ODE for the whole state.

The model is that of Ouala et al., "Bounded nonlinear forecasts of partially observed geophysical
systems with physics-constrained deep learning" (arXiv:2202.05750). They train it by gradient
descent, with boundedness as a penalty. Here it is bounded by construction and fitted by least
squares; docs/nbeddyn.md describes how.
"""

from dataclasses import KW_ONLY, dataclass, replace
from typing import ClassVar

import jax
import numpy as np
from jax.tree_util import Partial
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from evalkit.checks import Array, whole
from evalkit.models.base import Learned, Model
from evalkit.models.nbeddyn import dense, quadratic, trapping


@dataclass(eq=False)
class NbedDyn(Model):
    """An ODE in `dim` variables: the observed ones, in the data's units, and then latent ones.

    With `bounded`, every trajectory from every start stays finite, and `certificate()` proves it.
    The fit tries up to `starts` first guesses for the latents, drawn with `seed`, and gives each
    stage of the optimisation about `iterations` rounds. It finds the noise level for itself, and
    works through gaps (NaN).
    """

    dim: int = 3
    _: KW_ONLY
    bounded: bool = True
    seed: int = 0
    starts: int = 6
    iterations: int = 30
    progress: bool = True

    handles_gaps: ClassVar[bool] = True

    def __post_init__(self) -> None:
        for name in ("dim", "starts", "iterations"):
            whole(getattr(self, name), name)
        whole(self.seed, "seed", 0)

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
            learned = dense.learn(
                series, self.dim, self.bounded, self.starts, self.iterations, rng, self.progress
            )
        if self.bounded and not (proof := _certify(learned)).holds:
            raise RuntimeError(f"The fit failed its check: {proof.reason}. Try another seed.")
        return learned

    def _track(self, series: Array, first: int) -> Array:
        return self._origin + self.units * dense.track(self.learned, series)[first:]

    @property
    def units(self) -> Array:
        scale = self.learned["scale"]
        return np.pad(scale, (0, self.dim - len(scale)), constant_values=1)

    @property
    def _origin(self) -> Array:
        mean = self.learned["mean"]
        return np.pad(mean, (0, self.dim - len(mean)))

    @property
    def step(self) -> Partial:
        return Partial(_rescaled, dense.step(self.learned), self._origin, self.units)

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
        if names is None:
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
        return "\n".join(lines)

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
