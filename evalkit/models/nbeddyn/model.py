"""NbedDyn: learn hidden variables together with a bounded ODE for the whole state.

The model is that of Ouala et al., "Bounded nonlinear forecasts of partially observed geophysical
systems with physics-constrained deep learning" (arXiv:2202.05750). They train it by gradient
descent, with boundedness as a penalty. Here it is bounded by construction and fitted by least
squares, and may have a bounded term beside the quadratic ones; docs/nbeddyn.md describes how.
"""

from dataclasses import KW_ONLY, dataclass, fields, replace
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.tree_util import Partial
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from evalkit._checks import Array, check_int
from evalkit.models.base import Learned, Model, Settings
from evalkit.models.nbeddyn import quadratic, trapping
from evalkit.models.nbeddyn.dense.structure import Dense
from evalkit.models.nbeddyn.field import Field
from evalkit.models.nbeddyn.ring.structure import Ring
from evalkit.models.nbeddyn.structure import Structure
from evalkit.series.data import Series

STRUCTURES: dict[str, Any] = {"dense": Dense, "ring": Ring}


class Estimate(NamedTuple):
    """A filtered state, and the standard deviation of each of its entries."""

    state: Array
    spread: Array


@dataclass(eq=False)
class NbedDyn(Model):
    """An ODE for the observed variables, in the data's units, and for latent ones.

    The fit finds the noise level for itself, and works through gaps and on separate runs.

    Parameters
    ----------
    dim : int, optional
        The size of the state: observed plus latent variables. A ring needs its number of sites.
        Default: chosen from the training data, and shown by `state_shape`.
    structure : {"dense", "ring"}, default "dense"
        In a dense model any variable may act on any other. In a ring the variables are sites that
        share one local rule; the data are the first sites, and the latents are the hidden ones.
    nonlinearity : {"auto", "quadratic", "rbf"}, default "auto"
        Dense only. "quadratic" is the paper's linear-quadratic ODE, "rbf" adds bounded radial
        basis functions, and "auto" keeps the form that forecasts the training data best.
    bounded : bool, default True
        Keep every trajectory from every start finite. `certificate` proves it.
    seed : int, default 0
        Picks the first guesses.
    starts : int, optional
        Dense only. The most first guesses for the latents of a quadratic ODE. Default: 12.
    iterations : int, optional
        Dense only. Each stage of the fit gets a fixed share of so many iterations. Default: 30.
    reach : int, optional
        Ring only. The neighbours on each side that the rule sees. Default: 2.
    progress : bool, default True
        Show a progress bar.

    Examples
    --------
    >>> data = ek.benchmark("lorenz63")
    >>> model = ek.NbedDyn().fit(data.states[:500], dt=data.dt)
    >>> model.description
    'quadratic ODE in 3 variables'
    >>> print(model.equations(["x", "y", "z"]))
    dx/dt = - 10 x + 10 y
    dy/dt = 28 x - 1 y - 1 x z
    dz/dt = - 2.67 z + 1 x y
    >>> model.certificate().holds
    True
    >>> model.vector_field([1, 2, 3]).round(2)
    array([10., 23., -6.])
    >>> model.estimate(data.states[:500]).spread.shape
    (3,)
    """

    dim: int | None = None
    _: KW_ONLY
    structure: str = "dense"
    nonlinearity: str = "auto"
    bounded: bool = True
    seed: int = 0
    starts: int | None = None
    iterations: int | None = None
    reach: int | None = None
    progress: bool = True

    def __post_init__(self) -> None:
        check_int(self.seed, "seed", 0)
        if self.structure not in STRUCTURES:
            raise ValueError(f'structure must be "dense" or "ring", but is {self.structure!r}.')
        for name in self._given().keys() - _settings_of(self.structure):
            raise ValueError(f"{name} does not apply to a {self.structure} NbedDyn. Leave it out.")
        self._with({})._structure  # noqa: B018, as it checks its own settings

    def _given(self) -> Settings:
        """The settings that are meant for the structure."""
        given = {k: v for k, v in self._settings().items() if v not in (None, "auto")}
        return {name: given[name] for name in given.keys() - {"structure", "seed"}}

    @property
    def _structure(self) -> Structure:
        return STRUCTURES[self.structure](self.learned, **self._given())

    @classmethod
    def _from_format_1(cls, settings: Settings, learned: Learned) -> tuple[Settings, Learned]:
        """Format 1 stored the settings of both structures."""
        kept = _settings_of(settings["structure"]) | {"structure", "seed", "progress"}
        if settings["structure"] == "dense":
            settings = settings | {"nonlinearity": "quadratic"}
            learned = learned | {"unexplained": np.array(0.0), "weight_noise": np.array(0.0)}
        return {name: value for name, value in settings.items() if name in kept}, learned

    def _learn(self, runs: list[Series]) -> Learned:
        n = runs[0].values.shape[1]
        if self.dim is not None and n > self.dim:
            raise ValueError(
                f"dim counts observed and latent variables, so it must be at least the series' "
                f"{n} columns, but is {self.dim}. Time runs down the rows."
            )
        rng = np.random.default_rng(self.seed)
        # The matrices are small enough for threads to cost more than they save, and a trial
        # step that overflows is simply rejected.
        with threadpool_limits(1), np.errstate(all="ignore"):
            learned = self._with({})._structure.learn([r.values for r in runs], rng, self.progress)
        if self.bounded and not (proof := _certify(learned)).holds:
            raise RuntimeError(f"The fit failed its check: {proof.reason}. Try another seed.")
        return learned

    def _mean_and_scale(self, series: Array) -> tuple[Array, Array]:
        axis, ones = STRUCTURES[self.structure].axis, np.ones(series.shape[1])
        return ones * np.nanmean(series, axis), ones * np.nanstd(series, axis)

    def _sample(self, *request: Any) -> Array:
        return self._structure.sample(*request)

    @property
    def units(self) -> Array:
        return self._structure.widened(self.learned["scale"], 1)

    @property
    def _origin(self) -> Array:
        return self._structure.widened(self.learned["mean"], 0)

    @property
    def start(self) -> Array:
        return self._origin + self.units * self.learned["start"]

    def _track(self, series: Array, first: int) -> Array:
        return self._origin + self.units * self._structure.estimate(series, first)[0]

    def estimate(self, history: ArrayLike, first: int = -1) -> Estimate:
        """Estimate the whole state, with its uncertainty, from the past alone.

        Parameters
        ----------
        history : array-like of shape (time, variables), Series or DataFrame
            The observations, with NaN in the gaps.
        first : int, default -1
            The first sample to estimate the state at. Default: only the last.

        Returns
        -------
        Estimate
            `state` and its standard deviation `spread`, of shape (dim,) or (samples, dim).
        """
        states, spreads = self._structure.estimate(*self._standardised(history, first))
        rows = -1 if first == -1 else slice(None)
        return Estimate(self._origin + self.units * states[rows], self.units * spreads[rows])

    def encode(self, history: ArrayLike) -> Array:
        """Return the state at the last sample. Warns if hidden sites could not be recovered."""
        state, spread = self.estimate(history)
        self._structure.check_spread(spread / self.units)
        return state

    def launch(self, series: ArrayLike, first: int) -> tuple[Partial, Partial, Array]:
        step, readout, starts = self._structure.launch(*self._standardised(series, first))
        return step, Partial(_read_out, readout, self._origin, self.units), starts

    @property
    def step(self) -> Partial:
        return Partial(_rescaled, self._structure.step(), self._origin, self.units)

    @property
    def readout(self) -> Partial:
        return self._observe()

    @property
    def converged(self) -> bool:
        """Whether the optimiser stopped of its own accord. See `fit_warning` for other faults."""
        return bool(self.learned["converged"])

    @property
    def convergence(self) -> Array:
        """The cost after each iteration of the winning dense fit, of shape (iterations,).

        It is a mean square error, over the variance of the data. It jumps where the fit takes in
        more samples or lowers the weight of the data. Rings have no iterations.
        """
        return np.array(self.learned.get("convergence", ()))

    @property
    def description(self) -> str:
        """A short phrase that says which kind of ODE was fitted."""
        field, size = Field.of(self.learned), self._structure.wording()[0]
        if len(field.centers):
            return f"ODE {size} with {len(field.centers)} bounded basis functions"
        if np.isfinite(field.reach):
            return f"quadratic ODE {size} that fades far from the data"
        return f"{'linear' if field.linear else 'quadratic'} ODE {size}"

    @property
    def coefficients(self) -> Array:
        """The ODE's polynomial part in the data's units, of shape (dim, terms).

        The terms are 1, each variable, and each product u[j] * u[k] with j <= k.
        """
        weights = Field.of(self.learned).split_weights()[0] * self.learned["h"] / self.dt
        return quadratic.transform(weights, np.diag(self.units), self._origin)

    def vector_field(self, state: ArrayLike) -> Array:
        """Evaluate the right-hand side of the ODE.

        Parameters
        ----------
        state : array-like of shape (dim,)
            A whole state, such as `encode` returns.

        Returns
        -------
        ndarray of shape (dim,)
            du/dt, per unit of the data's time.
        """
        rate = Field.of(self.learned).rate((self.as_state(state) - self._origin) / self.units)
        return self.units * rate * self.learned["h"] / self.dt

    def equations(self, names: list[str] | None = None, digits: int = 3) -> str:
        """Write out the ODE, in the data's units.

        Parameters
        ----------
        names : list of str, optional
            A name for each variable. Default: u1, u2, ... if observed, and h1, h2, ... if latent.
        digits : int, default 3
            Significant digits. Terms that are too small to show in so many are left out.

        Returns
        -------
        str
            An equation on each line, and then a line for each kind of bounded term.
        """
        _, defaults, rows = self._structure.wording()
        names, rows = (defaults, rows) if names is None else (names, slice(None))
        if len(names) != len(defaults):
            raise ValueError(f"There are {len(names)} names for {len(defaults)} variables.")
        labels, sizes = quadratic.term_names(list(names)), quadratic.terms(self.units)
        field, lines = Field.of(self.learned), []
        for name, row in zip(names, self.coefficients, strict=True):
            effect = np.abs(row * sizes)
            shown = np.flatnonzero(effect > 10.0**-digits * effect.max())
            text = " ".join(
                f"{'+-'[int(row[k] < 0)]} {abs(row[k]):.{digits}g} {labels[k]}".strip()
                for k in shown
            )
            radial = f" + g_{name}" if len(field.centers) else ""
            lines.append(f"d{name}/dt = {text.removeprefix('+ ') or 0}{radial}")
        if len(field.centers):
            lines.append(f"Each g is a sum of {len(field.centers)} radial basis functions.")
        if np.isfinite(field.reach):
            lines.append("Far from the training states, all terms fade into a decay towards them.")
        return "\n".join(lines[rows])

    def certificate(self) -> trapping.Certificate:
        """Check the trapping theorem on the fitted ODE.

        Returns
        -------
        Certificate
            Whether the theorem `holds`, and the trapping ellipsoid in the state's coordinates.
        """
        proof = _certify(self.learned)
        metric = proof.metric / np.outer(self.units, self.units)
        return replace(proof, center=self._origin + self.units * proof.center, metric=metric)

    def __str__(self) -> str:
        return f"{self!r}\n{self.equations()}" if self.fitted else repr(self)


def _settings_of(structure: str) -> set[str]:
    return {field.name for field in fields(STRUCTURES[structure])}


def _certify(learned: Learned) -> trapping.Certificate:
    weights, bound = Field.of(learned).split()
    return trapping.certify(weights, learned["metric"], learned["center"], bound)


def _read_out(readout: Partial, origin: jax.Array, units: jax.Array, state: jax.Array) -> jax.Array:
    values = readout(state)
    return origin[: len(values)] + units[: len(values)] * values


def _rescaled(step: Partial, origin: jax.Array, units: jax.Array, state: jax.Array) -> jax.Array:
    return origin + units * step((state - origin) / units)
