"""The dense structure: every variable may act on every other. Its limits, fit and filter."""

import math
from dataclasses import dataclass, replace

import numpy as np
from jax.tree_util import Partial
from numpy.random import Generator
from scipy.linalg import block_diag

from evalkit._checks import Array, check_int
from evalkit._output import progress
from evalkit.dynamics.engine import identity, rollout
from evalkit.models.base import Learned
from evalkit.models.nbeddyn import quadratic, trapping
from evalkit.models.nbeddyn.dense import judging, search
from evalkit.models.nbeddyn.dense.kalman import StateSpace
from evalkit.models.nbeddyn.dense.linear import linear_metric
from evalkit.models.nbeddyn.dense.smoother import longest_gap
from evalkit.models.nbeddyn.field import Field
from evalkit.models.nbeddyn.structure import Structure
from evalkit.series.statistics import join_runs, noise_ceiling

MAX_DIM, MIN_SAMPLES, VALUES_PER_WEIGHT = 8, 50, 2
NONLINEARITIES = ("auto", "quadratic", "rbf")
SPARE_DECAY = 2.0  # of a latent that is not needed: about the fastest that RK4 follows
STAGES = 52  # of annealing and training in a whole search, at most; the progress bar counts them
# Estimated weights make the ODE err by about the data's noise times sqrt(weights / observations)
# per unit time. Ensembles add this much of that; it was calibrated on Lorenz-63.
WEIGHT_NOISE = 0.75
SETTLED = 0.03  # a fit has converged if its last iteration changed the misfit by a smaller share


@dataclass(frozen=True)
class Dense(Structure):
    """The settings of NbedDyn that apply to a dense model, with their defaults."""

    dim: int | None = None
    nonlinearity: str = "auto"
    starts: int = 12
    iterations: int = 30

    def __post_init__(self) -> None:
        for name in ("starts", "iterations", *["dim"] * (self.dim is not None)):
            check_int(getattr(self, name), name)
        if self.nonlinearity not in NONLINEARITIES:
            raise ValueError(
                f'nonlinearity must be "auto", "quadratic" or "rbf", but is {self.nonlinearity!r}.'
            )

    @property
    def model(self) -> StateSpace:
        stored = {name: self.learned[name] for name in StateSpace._fields if name in self.learned}
        return StateSpace(Field.of(self.learned), **stored)

    def step(self) -> Partial:
        return self.model.step

    def estimate(self, series: Array, first: int) -> tuple[Array, Array]:
        states, covariances, *_ = self.model.filter(series, first)
        return states, np.sqrt(np.abs(covariances.diagonal(axis1=1, axis2=2)))

    def sample(self, series: Array, ends: Array, steps: int, members: int, rng: Generator) -> Array:
        """Draw states from the filter's belief, and disturb each step by the ODE's noise."""
        model = self.model._replace(ode_noise=self.model.ode_noise + self.learned["weight_noise"])
        filtered, at = model.filter(series[: ends.max() + 1], ends.min()), ends - ends.min()
        size = (len(ends), members, len(model.ode_noise))
        draws = rng.standard_normal(size) @ _root(filtered.covariances[at])
        states, root = filtered.states[at, None] + draws, _root(model.ode_noise)
        paths = np.empty((len(ends), members, steps, series.shape[1]))
        for k in range(steps):
            states = rollout(model.step, Partial(identity), states.reshape(-1, size[2]), 1)
            states = states.reshape(size) + rng.standard_normal(size) @ root
            paths[:, :, k] = states[..., : series.shape[1]]
        return paths + np.sqrt(self.learned["unexplained"]) * rng.standard_normal(paths.shape)

    def learn(self, runs: list[Array], rng: Generator, show: bool) -> Learned:
        h = search.time_step(np.concatenate(runs))
        series = join_runs(runs, 2 * longest_gap(h))
        largest = _largest_dim(series, self.dim or max(3, series.shape[1]))
        with progress("Fitting NbedDyn", 3 * self.starts // 2 + STAGES, show) as bar:
            settings = self.nonlinearity, self.bounded, self.starts, self.iterations
            plan = search.Search(series, h, self.dim or largest, *settings, rng, bar)
            held, best = plan.run()
        faults = [judging.forecast_fault(held, *search.thinned(series, h, search.SEARCHED))]
        faults.append(judging.free_run_fault(best, series))
        history = np.array(best.fit.history)
        change = abs(history[-1] / history[-2] - 1) if len(history) > 1 else np.inf
        iterative = not best.model.field.linear and best.model.gain is None
        converged = not iterative or change < SETTLED or history[-1] < search.EXACT
        if not converged:
            faults.append("The fit did not converge: raise `iterations`, or try another `dim`.")

        model, dim = best.model, best.states.shape[1]
        metric, center, spare = np.eye(dim), np.zeros(dim), (self.dim or dim) - dim
        if best.fit.parameters is not None:
            metric, center = trapping.metric_and_center(best.fit.parameters, dim)
            center = trapping.tighten(model.field.weights, metric, center)
        elif model.field.linear:
            metric = linear_metric(model.field.weights)
        # What the filter takes for noise is left out of ensembles only if the series' own
        # differences confirm it. Otherwise it may be signal that the ODE has missed.
        confirmed = abs(np.log(model.data_noise.mean() / noise_ceiling(series) ** 2)) < np.log(2)
        weight_noise = (WEIGHT_NOISE * h) ** 2 * model.data_noise.mean() * model.field.weights.size
        weight_noise /= best.fit.count
        learned = _with_spare_latents(model.field, spare) | {
            "h": model.h,
            "substeps": model.substeps,
            "ode_noise": np.pad(model.ode_noise, (0, spare)),
            "data_noise": model.data_noise,
            "unexplained": model.data_noise * (not confirmed),
            "weight_noise": np.pad(weight_noise * np.eye(dim), (0, spare)),
            "metric": block_diag(metric, np.eye(spare)),
            "center": np.pad(center, (0, spare)),
            "converged": converged,
            "convergence": history**2,
            "warning": " ".join(filter(None, faults)),
        }
        for name in ("library", "gain"):
            if getattr(model, name) is not None:
                learned[name] = np.pad(getattr(model, name), ((0, 0), (0, spare)))
        states, _ = replace(self, learned=learned).estimate(runs[-1], len(runs[-1]) - 1)
        return learned | {"start": states[0]}


def _root(covariances: Array) -> Array:
    """Matrices that give rows of standard normal draws these covariances, even singular ones."""
    values, vectors = np.linalg.eigh(covariances)
    return np.sqrt(values.clip(0))[..., None] * vectors.mT


def _with_spare_latents(field: Field, count: int) -> Learned:
    """The same field with `count` more variables, which quickly die out."""
    polynomial, radial = field.split_weights()
    tensor = np.pad(quadratic.to_tensor(polynomial), (0, count))
    for spare in range(len(polynomial), len(tensor)):
        tensor[spare, 0, spare + 1] = -SPARE_DECAY
    weights = np.hstack([quadratic.from_tensor(tensor), np.pad(radial, ((0, count), (0, 0)))])
    centers = np.pad(field.centers, ((0, 0), (0, count)))
    return field._replace(weights=weights, centers=centers)._asdict()


def _coefficients(dim: int) -> int:
    """The number of them in a quadratic ODE."""
    return dim * math.comb(dim + 2, 2)


def _largest_dim(series: Array, least: int) -> int:
    """The largest state that the series supports, which must have `least` variables or more."""
    count, known = _coefficients(least), np.sum(~np.isnan(series), axis=0).min()
    if least > MAX_DIM:
        raise ValueError(
            f"A dense NbedDyn with dim={least} has {count:,} coefficients, too many to fit. "
            f'Use dim={MAX_DIM} or less, or structure="ring" for sites that share one local rule.'
        )
    if len(series) > (longest := search.MAX_ENTRIES // (least * count)):
        raise ValueError(
            f"The series is too long: with dim={least}, the limit is {longest:,} samples. "
            "Pass a part of it, or lower dim."
        )
    values = [VALUES_PER_WEIGHT * _coefficients(dim) for dim in range(least, MAX_DIM + 1)]
    needed = np.maximum(MIN_SAMPLES, np.array(values) // series.shape[1])
    if known < needed[0]:
        raise ValueError(
            f"The training series is too short: it has {known} samples, and the {count} "
            f"coefficients of dim={least} need {needed[0]}. Pass a longer series, or lower dim."
        )
    return least + int(np.sum(needed[1:] <= known))
