"""The plan of a dense fit: try several starts briefly, then carry on with the best.

Least-squares costs cannot be compared across starts or weights, so every choice here is made by
the error of real forecasts, from filtered states, within the training series.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from jax.tree_util import Partial

from evalkit.checks import Array
from evalkit.dynamics.engine import identity, rollout
from evalkit.models.nbeddyn import quadratic, starts, trapping
from evalkit.models.nbeddyn.kalman import run_filter
from evalkit.models.nbeddyn.smoother import Fit, fewest_substeps, refine
from evalkit.series.memory import fill_gaps, memory

WINDOW = 1024  # samples that a start is tried on
FINALISTS = 2
MORE_SUBSTEPS, MOST_SUBSTEPS = 32, 256
FIRST_TRUST = 0.1


@dataclass(frozen=True, eq=False)
class Candidate:
    """A fit with the noise levels that suit its filter, and its forecast errors."""

    fit: Fit
    ode_noise: Array
    data_noise: Array
    errors: Array  # RMSE one sample ahead, and mean absolute error `lead` samples ahead
    lead: int
    ratio: float  # of ODE noise to data noise

    @property
    def score(self) -> float:
        return float(np.nan_to_num(np.log(self.errors + 1e-300).sum(), nan=np.inf))


def search(
    series: Array,
    dim: int,
    bounded: bool,
    tries: int,
    iterations: int,
    rng: np.random.Generator,
    tick: Callable[[], object],
) -> Candidate:
    """Fit a standardised series. `tick` is called at most `tries` + FINALISTS + 1 times."""
    lag = memory(series)
    h = 2 / lag
    stride = max(1, min(int(0.2 / h), len(series) // 500))
    thinned = series[::stride]
    window = _liveliest(thinned)

    candidates: list[Candidate] = []
    guesses = starts.guesses(thinned, dim, lag / stride, rng)
    for turn, states in enumerate(itertools.islice(guesses, tries)):
        # The bound removes flat valleys, so it also makes good starts for an unconstrained fit.
        bound = bounded or turn in (0, 3)
        fit = _begin(thinned[window], states[window], h * stride, bound, iterations)
        if not candidates or fit.misfit() < 3 * min(c.fit.misfit() for c in candidates):
            candidates.append(_judge(fit, thinned[: 2 * WINDOW]))
        tick()
        if _limited_by_integrator(fit):
            break

    finalists = []
    for candidate in sorted(candidates, key=lambda c: c.score)[:FINALISTS]:
        exact = _limited_by_integrator(candidate.fit)
        fit = _polish(candidate.fit, 3 * iterations if exact else iterations)
        fit = _on_whole_series(fit, candidate, series, h, iterations)
        if not bounded and fit.parameters is not None:
            fit = refine(replace(fit, parameters=None), iterations)
        finalist = _judge(fit, series, candidate.ratio)
        exact = _limited_by_integrator(replace(fit, substeps=fewest_substeps(h)))
        finalists.append(finalist if exact else _choose_trust(finalist, iterations))
        tick()
        if exact:
            break

    best = min(finalists, key=lambda c: c.score)
    fit = best.fit
    if not fit.converged or _limited_by_integrator(fit):
        fit = _polish(fit, 2 * iterations)
    # Every later forecast pays for the sub-steps, so keep only those that matter.
    misfit = fit.misfit()
    while fit.substeps > fewest_substeps(h) and not _limited_by_integrator(_halved(fit), misfit):
        fit = _halved(fit)
    return best if fit is best.fit else _judge(fit, series, best.ratio)


def _polish(fit: Fit, iterations: int) -> Fit:
    """Refine, with a much finer integrator if the present one is in the way."""
    if _limited_by_integrator(fit):
        fit = replace(fit, substeps=min(MORE_SUBSTEPS * fit.substeps, MOST_SUBSTEPS))
    if fit.parameters is not None:
        fit = replace(fit, parameters=trapping.recenter(fit.parameters, len(fit.weights)))
    return refine(fit, iterations)


def _liveliest(series: Array) -> slice:
    """The stretch with most variation, which is likeliest to cover the attractor."""
    windows = [slice(t, t + WINDOW) for t in range(0, max(1, len(series) - WINDOW), WINDOW // 4)]
    filled, known = fill_gaps(series), ~np.isnan(series)
    return max(windows, key=lambda w: np.prod(filled[w].std(axis=0)) * known[w].mean())


def _begin(observed: Array, states: Array, h: float, bounded: bool, iterations: int) -> Fit:
    """Regress on the guessed states, relax them freely, and only then impose the bound."""
    terms = quadratic.terms((states[1:] + states[:-1]) / 2)
    gram = terms.T @ terms + 1e-4 * len(terms) * np.eye(terms.shape[1])
    weights = np.linalg.solve(gram, terms.T @ np.diff(states, axis=0) / h).T
    fit = Fit(observed, h, FIRST_TRUST, fewest_substeps(h), weights, states)
    fit = refine(fit, min(iterations, 8))
    if bounded:
        dim, terms = len(weights), quadratic.terms(fit.states)
        curvature = np.kron(np.eye(dim), terms.T @ terms)
        weights, parameters = trapping.nearest(
            fit.weights, curvature, trapping.first_guess(dim), 60
        )
        fit = replace(fit, weights=weights, parameters=parameters)
    return refine(fit, min(iterations, 15), 1e-2)


def _on_whole_series(fit: Fit, tuned: Candidate, series: Array, h: float, iterations: int) -> Fit:
    """Refit on every sample, from the states that the filter finds."""
    fit = replace(fit, observed=series, h=h)
    states = run_filter(*fit.steps(), series, tuned.ode_noise, tuned.data_noise)[0]
    return refine(replace(fit, states=states), iterations)


def _choose_trust(best: Candidate, iterations: int) -> Candidate:
    """Trust the data less and the ODE more, or the reverse, for as long as forecasts improve."""
    for factor in (0.1, 10):
        last = best
        while 2e-5 < (trust := last.fit.trust * factor) < 20:
            fit = refine(replace(last.fit, trust=trust), iterations, 1e-4)
            trial = _judge(fit, fit.observed, last.ratio * factor)
            if not (trial.errors < last.errors).any():
                break
            best, last = min(best, trial, key=lambda c: c.score), trial
        if best.fit.trust != FIRST_TRUST:
            break
    return best


def _halved(fit: Fit) -> Fit:
    return replace(fit, substeps=fit.substeps // 2)


def _limited_by_integrator(fit: Fit, misfit: float | None = None) -> bool:
    """Whether RK4's own error is a good part of what remains."""
    error = fit.advanced(fit.substeps) - fit.advanced(2 * fit.substeps)
    return bool(np.sqrt(np.mean(error**2)) > 0.3 * fit.trust * (misfit or fit.misfit()) + 2e-12)


def _judge(fit: Fit, series: Array, guess: float = FIRST_TRUST**2) -> Candidate:
    """Tune the filter's ratio of ODE noise to data noise, and measure its forecasts."""
    dim, n = len(fit.weights), series.shape[1]
    steps = fit.steps()
    ode, data = fit.residuals()
    shape = ode.T @ ode / (np.mean(ode**2) * len(ode) + 1e-300) + 0.1 * np.eye(dim)
    share = np.mean(data**2, axis=0) / (np.mean(data**2) + 1e-300) + 0.01
    level, skip = fit.misfit() ** 2 + 1e-30, min(100, len(series) // 5)

    def attempt(ratio: float) -> tuple[float, float, float, Array]:
        states, _, errors, expected = run_filter(
            *steps, series, level * ratio * shape, level * share
        )
        squares, known = errors[skip:] ** 2, ~np.isnan(series[skip:])
        excess = float((squares / expected[skip:])[known].mean())
        return np.sqrt(squares[known].mean()), ratio, excess, states

    best = attempt(guess)
    for factor in (0.1, 10):
        while (
            1e-11 < best[1] * factor < 1e4
            and (trial := attempt(best[1] * factor))[0] < 0.99999 * best[0]
        ):
            best = trial
        if best[1] != guess:
            break
    near, ratio, excess, states = best
    level = level * excess + 1e-30

    lead = int(min(np.ceil(4 / fit.h), len(series) // 5))
    origins = np.linspace(skip, len(series) - lead - 1, 256).astype(int)
    ahead = rollout(steps[0], Partial(identity), states[origins], lead)[:, -1, :n]
    truth = series[origins + lead]
    far = np.abs(ahead - truth)[~np.isnan(truth)].mean()  # a square would let one origin decide
    return Candidate(fit, level * ratio * shape, level * share, np.array([near, far]), lead, ratio)
