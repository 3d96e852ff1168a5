"""The plan of a dense fit: try several starts briefly, then carry on with the best."""

import itertools
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.interpolate import CubicSpline

from evalkit.checks import Array
from evalkit.models.nbeddyn import quadratic, starts, trapping
from evalkit.models.nbeddyn.judging import Candidate, judge, measured
from evalkit.models.nbeddyn.kalman import run_filter
from evalkit.models.nbeddyn.linear import linear_fit, ridge
from evalkit.models.nbeddyn.smoother import Fit, fewest_substeps, refine
from evalkit.series.memory import fill_gaps, memory

WINDOW = 1024  # samples that a start is tried on
FINALISTS = 2
MORE_SUBSTEPS, MOST_SUBSTEPS = 32, 256


def search(
    series: Array,
    dim: int,
    bounded: bool,
    tries: int,
    iterations: int,
    rng: np.random.Generator,
    tick: Callable[[], object],
) -> Candidate:
    """Fit a standardised series. `tick` is called at most `tries` + FINALISTS times."""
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
            candidates.append(judge(fit, thinned[: 2 * WINDOW]))
        tick()
        if _nearly_exact(fit):
            break

    finalists = []
    for candidate in sorted(candidates, key=lambda c: c.score)[:FINALISTS]:
        exact = _nearly_exact(candidate.fit)
        fit = _polish(candidate.fit, 3 * iterations if exact else iterations)
        # Where the ODE errs, the data may deserve more trust.
        if not exact and candidate.ratio >= 1e-2:
            candidate = _choose_trust(
                replace(candidate, fit=fit), thinned[: 2 * WINDOW], iterations, [3]
            )
            fit = candidate.fit
        fit = _on_whole_series(fit, candidate, series, h, iterations)
        if not bounded and fit.parameters is not None:
            fit = refine(replace(fit, parameters=None), iterations)
        finalist = judge(fit, series, candidate.ratio)
        exact = _nearly_exact(replace(fit, substeps=fewest_substeps(h)))
        finalists.append(
            finalist if exact else _choose_trust(finalist, series, iterations, [0.1, 3])
        )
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
    if fit is not best.fit:
        best = judge(fit, series, best.ratio)
    return min(best, _linear(series, dim, h), key=lambda c: c.score)


def _linear(series: Array, dim: int, h: float) -> Candidate:
    weights, states, noise = linear_fit(series, dim, h)
    fit = Fit(
        series[: len(states)], h, 1.0, 2 * fewest_substeps(h), weights, states, converged=True
    )
    n = series.shape[1]
    return measured(
        fit, series, noise + 1e-12 * np.eye(dim), 1e-3 * noise.diagonal()[:n] + 1e-12, 1e3
    )


def _polish(fit: Fit, iterations: int) -> Fit:
    """Refine, with a much finer integrator if the present one is in the way."""
    if _limited_by_integrator(fit):
        factor = MORE_SUBSTEPS if _nearly_exact(fit) else 4
        fit = replace(fit, substeps=min(factor * fit.substeps, MOST_SUBSTEPS))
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
    spline = CubicSpline(h * np.arange(len(states)), states)
    middles = h * np.arange(0.5, len(states) - 1)
    weights = ridge(quadratic.terms(spline(middles)), spline(middles, 1), 1e-4).T
    trust = 0.1 if h < 0.5 else 0.5  # a coarse series says less about each step
    fit = Fit(observed, h, trust, fewest_substeps(h), weights, states)
    for _ in range(20):  # a wild start never recovers
        if fit.stiffness() < 1 and fit.misfit() < 3 / trust:
            break
        fit = replace(fit, weights=0.7 * fit.weights)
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
    settled = refine(replace(fit, states=states), iterations, 0.05, learn=False)
    return refine(settled, iterations)


def _choose_trust(
    best: Candidate, series: Array, iterations: int, factors: list[float]
) -> Candidate:
    """Trust the data less and the ODE more, or the reverse, for as long as forecasts improve."""
    first = best
    for factor in factors:
        last = best
        while 2e-5 < (trust := last.fit.trust * factor) < 5:
            fit = refine(replace(last.fit, trust=trust), iterations, 1e-4 if trust < 0.1 else 3e-3)
            trial = judge(fit, series, last.ratio * factor)
            if not (trial.errors < last.errors).any():
                break
            best, last = min(best, trial, key=lambda c: c.score), trial
        if best is not first:
            break
    return best


def _nearly_exact(fit: Fit) -> bool:
    return fit.misfit() < 1e-3 and _limited_by_integrator(fit)


def _halved(fit: Fit) -> Fit:
    return replace(fit, substeps=fit.substeps // 2)


def _limited_by_integrator(fit: Fit, misfit: float | None = None) -> bool:
    """Whether RK4's own error is a good part of what remains."""
    error = fit.advanced(fit.substeps) - fit.advanced(2 * fit.substeps)
    return not (np.sqrt(np.mean(error**2)) <= 0.3 * fit.trust * (misfit or fit.misfit()) + 2e-12)
