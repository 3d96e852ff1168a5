"""The plan of a dense fit: fit rival ODEs to most of the series, and keep the best forecaster."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from evalkit._checks import Array
from evalkit.models.nbeddyn import quadratic, trapping
from evalkit.models.nbeddyn.dense import judging, starts
from evalkit.models.nbeddyn.dense.judging import CLEARLY, Candidate, judge, state_space
from evalkit.models.nbeddyn.dense.linear import linear_candidate
from evalkit.models.nbeddyn.dense.smoother import Fit, Prior, fewest_substeps, refine, smoothed
from evalkit.models.nbeddyn.field import step_all
from evalkit.models.validation import validation_start
from evalkit.series.statistics import LONG_GAP, fill_gaps, gap_lengths, noise_ceiling

WINDOW = 512  # samples on which a first guess is tried
SEARCHED = 4096  # samples on which rivals are compared; only the winner sees more
MAX_ENTRIES = 30_000_000  # of the derivative by the weights: samples * dim * weights
WEIGHTS = 10 ** -np.arange(0, 4, 0.5)  # of the observations, in the order of annealing
BRIEF_WEIGHTS = 0.3, 0.05  # the same, for a first guess
START_PRIORS = 0.05, 0.6  # the range of their strengths: each leads to other local minima
QUADRATIC_PRIOR = Prior(0.1, 0.003)  # few weights need little holding, once they are near
RADIAL_PRIOR = 0.05  # both strengths; contraction grows with the step, from that of FINE up
FINE = 0.5  # a step with 25 samples to a period; a finer one adds little but cost
CENTERS = 80  # at most, and there are ten observed values for each of their weights
EMBEDDINGS = (4, 6.0), (3, 3.0), (2, 2.0)  # latents, and the time that windows reach each way
NOISE_FACTORS = 3, 1, 10  # the filter's ODE noise over the fit's; rivals take the first
EXACT_FACTORS = 3, 30  # what an exact fit leaves is mostly its own error, so the data count more
CAUTIOUS = 0.1  # an observation weight at which a filter follows the data, even with a rough ODE
LINEAR_LATENTS = 3  # a cycle takes one, and the others serve a second cycle
UPDATES_PER_ITERATION = 30  # of Adam, where an ODE is trained on its forecasts
ROUNDS = 2  # of such training on the whole series; each starts from freshly filtered states
MIN_NOISE = 0.002  # of the ODE, over the data's; with less, a filter trusts the weights too much
EXACT = 1e-6  # standard deviations; a smaller misfit leaves nothing for another form to gain
LAGS, BOX_PIERCE = range(1, 11), 30  # of the test for white noise, and its limit at the 0.1% level
COARSE_ERROR = 1e-3  # standard deviations that a brief fit's rough integrator leaves on clean data
TIE = 1.1  # errors within this factor count as equal
FAULTY = 1.3  # a rival whose free run fails must forecast this much better to win
MAX_RADIUS = 100  # standard deviations; in a wider trapping ball, far starts barely come back
BRIEF_SUBSTEPS, ANNEALING_SUBSTEPS, MAX_SUBSTEPS = 4, 16, 256  # at most, in each stage
ROUNDING = 1e-13  # standard deviations; the integrator need not err less


@dataclass(frozen=True)
class Search:
    """Fits a standardised series whose samples are `h` apart, and moves the progress `bar`."""

    series: Array
    h: float
    max_dim: int
    nonlinearity: str
    bounded: bool
    starts: int
    iterations: int
    rng: np.random.Generator
    bar: Any

    def run(self) -> tuple[Candidate, Candidate]:
        """The winner as it was judged with a part held back, and as fitted to the whole series."""
        searched, stride = thinned(self.series, self.h, SEARCHED)
        part, h = searched[: validation_start(searched)], self.h * stride
        rivals, judged = [], partial(self._judged, series=searched, factors=NOISE_FACTORS[:1])
        for fit in self._quadratic_fits(part, h):
            rivals.append(judged(fit))
            if _is_exact(rivals[-1]):
                held = _winner(rivals, searched)
                return held, self._finished(held)
        guesses = self._radial_guesses(part, h, [each.fit for each in rivals])
        radial = _side_by_side(partial(self._radial_fit, part, h), guesses)
        rivals += _side_by_side(judged, radial)
        linear_dim = min(self.max_dim, part.shape[1] + LINEAR_LATENTS)
        linear = linear_candidate(part, searched, linear_dim, h)
        best = min(rivals, key=lambda each: each.score)
        # A filter that errs far more than the likelihood promised goes astray at rare events.
        astray = best.next_error > CLEARLY * best.fit.innovation
        if astray and radial and stride == 1 and FAULTY * best.score < linear.score:
            likeliest = sorted(radial, key=lambda fit: fit.innovation)[:2]
            rivals += map(judged, _side_by_side(self._trained, likeliest, self.rng.spawn(2)))
        held = _winner(rivals, searched)
        if self.nonlinearity != "rbf" and linear.score < held.score:
            return linear, linear_candidate(self.series, self.series, linear_dim, self.h)
        return held, self._finished(held)

    def _finished(self, held: Candidate) -> Candidate:
        """The winner, fitted to the whole series, or to as much of it as MAX_ENTRIES allows."""
        size = held.fit.field.weights.size * held.states.shape[1]
        series, last = liveliest(self.series, MAX_ENTRIES // size), held.fit.observation_weight
        fit = _extended(held.fit, series, self.h)
        if fit.gain is not None:
            for _ in range(ROUNDS):
                fit = self._trained(fit, self.rng)
        else:
            weights = np.unique(np.geomspace(max(CAUTIOUS, last), last, 4))[::-1]
            fit = self._polished(self._anneal(fit, weights))
        if fit.parameters is not None and not self.bounded:
            fit = self._polished(replace(fit, parameters=None))
        best = self._judged(fit, series, NOISE_FACTORS if fit.misfit > EXACT else EXACT_FACTORS)
        if best.score < FAULTY * held.score:
            return best
        unchanged = judge(held.fit, held.model._replace(h=self.h), series)  # the rest led it astray
        return min(best, unchanged, key=lambda each: each.score)

    def _trained(self, fit: Fit, rng: np.random.Generator) -> Fit:
        from evalkit.models.nbeddyn.dense.training import train  # optax is slow to import

        return train(fit, UPDATES_PER_ITERATION * self.iterations, rng, self.bar)

    def _quadratic_fits(self, part: Array, h: float) -> Iterator[Fit]:
        """Yield fits to `part`, the simplest first."""
        n, (window, stride) = part.shape[1], thinned(part, h, WINDOW)
        sizes = sorted({min(self.max_dim, dim) for dim in (max(3, n), n + 2, n + 3)})[:2]
        forced = self.bounded and self.nonlinearity == "quadratic"
        for larger, dim in enumerate(sizes * (self.nonlinearity != "rbf")):
            best = self._best_start(window, dim, h * stride, self.starts // (1 + larger))
            # The trapping family has fewer flat valleys, so it helps an unbounded fit too.
            if forced or not larger:
                trapped = self._briefly(_trapped(best))
                if forced or trapped.innovation < FAULTY * best.innovation + COARSE_ERROR:
                    yield self._anneal(_extended(trapped, part, h), WEIGHTS[2:])
            if not forced:
                yield self._anneal(_extended(best, part, h), WEIGHTS[2:])

    def _best_start(self, window: Array, dim: int, h: float, count: int) -> Fit:
        """The best brief quadratic fit from up to `count` first guesses."""
        n, fits = window.shape[1], list[Fit]()
        for turn in range(max(1, count * (dim > n))):
            states = starts.filtered_guess(window, dim, h, turn, self.rng)
            if turn % 4 == 3:  # every fourth shakes the best so far out of its local minimum
                states = starts.whitened(states[:, :n], fits[0].states.T[n:])
            strength = np.exp(self.rng.uniform(*np.log(START_PRIORS)))
            fit = starts.first_fit(window, states, h, Prior(strength, strength))
            fits = sorted([*fits, self._briefly(fit)], key=lambda each: each.innovation)
            if _at_noise(fits[0]):
                break
        return replace(fits[0], prior=QUADRATIC_PRIOR)

    def _radial_guesses(self, part: Array, h: float, fits: list[Fit]) -> list[Array]:
        """States from delay coordinates, and those of the best of the quadratic `fits`."""
        n, best = part.shape[1], sorted(fits, key=lambda fit: fit.innovation)[:1]
        shapes = [(min(self.max_dim, n + latents), reach / h) for latents, reach in EMBEDDINGS]
        guesses = [starts.delay_guess(part, *shape) for shape in shapes]
        guesses += [starts.whitened(fit.states[:, :n], fit.states.T[n:]) for fit in best]
        return guesses * (self.nonlinearity != "quadratic")

    def _radial_fit(self, part: Array, h: float, states: Array) -> Fit:
        centers = min(CENTERS, max(1, int(np.sum(~np.isnan(part))) // (10 * states.shape[1])))
        prior = Prior(RADIAL_PRIOR, RADIAL_PRIOR * max(h, FINE))
        fit = starts.first_fit(part, states, h, prior, centers)
        return self._anneal(fit, min(1, h) ** 0.5 * WEIGHTS[:6])

    def _briefly(self, fit: Fit) -> Fit:
        for weight in BRIEF_WEIGHTS:
            fit = _resolved(replace(fit, observation_weight=weight), BRIEF_SUBSTEPS)
            fit = refine(fit, self.iterations // 3 + 1, 0.01)
        self.bar.update()
        return fit

    def _anneal(self, fit: Fit, weights: Array) -> Fit:
        """Trust the data less and the ODE more, step by step, as long as the likelihood rises."""
        fits, costly = [], len(fit.field.centers) > 0
        rounds, tolerance = self.iterations // (5 if costly else 2) + 1, 0.04 if costly else 0.01
        for weight in weights:
            fit = _resolved(replace(fit, observation_weight=weight), ANNEALING_SUBSTEPS)
            fit = refine(fit, rounds, tolerance)
            fits.append(fit)
            self.bar.update()
            if fit.misfit < EXACT or not fit.innovation < TIE * min(f.innovation for f in fits):
                break
        return min(fits, key=lambda each: each.innovation)

    def _polished(self, fit: Fit) -> Fit:
        """Iterate to the end, with a finer integrator whenever the present one is in the way."""
        tolerance = 0.1 if fit.misfit < EXACT else 1 / fit.count  # one residual's worth
        fit = refine(fit, self.iterations // (5 if len(fit.field.centers) else 2) + 1, tolerance)
        while (finer := _resolved(fit, MAX_SUBSTEPS)) is not fit:
            fit = refine(finer, self.iterations, 0.1)
        return fit

    def _judged(self, fit: Fit, series: Array, factors: Sequence[float]) -> Candidate:
        """The fit with the best of the filters that these noise `factors` give."""
        fading = self.bounded and fit.parameters is None
        weight = max(fit.observation_weight, MIN_NOISE)
        models = (state_space(fit, k * weight, fading) for k in factors)
        return min((judge(fit, model, series) for model in models), key=lambda each: each.score)


def _side_by_side(job: Callable[..., Any], *arguments: Sequence[Any]) -> list[Any]:
    """Run two jobs at a time. Most of their time is spent outside Python."""
    with ThreadPoolExecutor(2, initializer=partial(np.seterr, all="ignore")) as pool:
        return list(pool.map(job, *arguments))


def _winner(rivals: list[Candidate], series: Array) -> Candidate:
    """A tie goes to the paper's form, and a rival whose free run fails must be clearly better."""

    def handicapped(rival: Candidate) -> float:
        score = rival.score * (FAULTY if judging.free_run_fault(rival, series) else 1)
        if rival.fit.parameters is None:
            return TIE * score
        weights = rival.fit.field.weights
        metric, center = trapping.metric_and_center(rival.fit.parameters, len(weights))
        proof = trapping.certify(weights, metric, trapping.tighten(weights, metric, center))
        return score * (FAULTY if proof.radius > MAX_RADIUS else 1)

    return min(rivals, key=handicapped) if len(rivals) > 1 else rivals[0]


def _at_noise(fit: Fit) -> bool:
    """Whether a brief fit is as good as the noise, or on clean data its coarse steps, allow."""
    return fit.innovation < TIE * noise_ceiling(fit.observed) + COARSE_ERROR


def _is_exact(rival: Candidate) -> bool:
    """Whether the ODE needs next to no error of its own, leaves only white noise, and forecasts
    the next sample to within that noise. An overfitted series fails only the last test."""
    fit, errors = rival.fit, rival.fit.residuals[1]
    forecasts = rival.next_error < FAULTY * fit.misfit
    correlations = [np.sum(errors[k:] * errors[:-k]) / np.sum(errors**2) for k in LAGS]
    white = fit.count * np.sum(np.square(correlations)) < BOX_PIERCE
    return fit.misfit < EXACT or (white and forecasts and fit.observation_weight <= WEIGHTS[-2])


def _extended(fit: Fit, series: Array, h: float) -> Fit:
    """The same ODE on other samples, with the states that a cautious filter finds in them."""
    substeps = max(fewest_substeps(h), round(_resolved(fit, MAX_SUBSTEPS).substeps * h / fit.h))
    model = state_space(fit, max(CAUTIOUS, fit.observation_weight), fit.parameters is None)
    states = model._replace(h=h, substeps=substeps).filter(series).states
    damping = min(Fit.damping, fit.misfit**2)
    new = replace(fit, observed=series, h=h, substeps=substeps, states=states, damping=damping)
    if fit.parameters is None:
        return new
    # The trapping family is slow to move in, so keep the filter's transient away from the weights.
    return replace(smoothed(new), parameters=trapping.recenter(fit.parameters, states.shape[1]))


def _trapped(fit: Fit) -> Fit:
    """The nearest quadratic ODE that the trapping theorem proves to be bounded."""
    terms, dim = quadratic.terms(fit.states), fit.states.shape[1]
    weights, parameters = trapping.project(fit.field.weights, np.kron(np.eye(dim), terms.T @ terms))
    return replace(fit, field=fit.field._replace(weights=weights), parameters=parameters)


def _resolved(fit: Fit, most: int) -> Fit:
    """Take enough sub-steps, up to `most`, that RK4's own error is far below the misfit."""
    if len(fit.field.centers) or fit.substeps >= most:  # basis functions absorb that error
        return fit
    rough, fine = (step_all(fit.field, fit.states[::8], fit.h, k * fit.substeps) for k in (1, 2))
    excess = np.std(rough - fine) / max(1e-3 * fit.misfit, ROUNDING)
    if not 2 < excess < np.inf:
        return fit
    return replace(fit, substeps=min(most, int(np.ceil(fit.substeps * excess ** (1 / 4)))))


def thinned(series: Array, h: float, length: int) -> tuple[Array, int]:
    """At most `length` samples, and their stride at which the step is still fine."""
    stride = max(1, min(int(FINE / h), len(series) // length))
    parts = (series[k::stride] for k in range(stride))  # one is out of step with regular gaps
    return liveliest(max(parts, key=lambda part: np.sum(part == part)), length), stride


def liveliest(series: Array, length: int) -> Array:
    """The stretch with most variation, which is likeliest to cover the attractor."""
    windows = [slice(t, t + length) for t in range(0, max(1, len(series) - length), length // 4)]
    filled, known = fill_gaps(series), ~np.isnan(series)
    return series[max(windows, key=lambda w: np.prod(filled[w].std(axis=0)) * known[w].mean())]


def time_step(series: Array) -> float:
    """The time between samples, in units in which the series' angular frequency is 1/2.

    The autocorrelation of an oscillation is the cosine of its phase, so the frequency is read from
    the lag at which that phase reaches half a radian. White noise is left out: its level is the
    median of the power spectrum, and it may account for up to half of the variance.
    """
    y = fill_gaps(series)[gap_lengths(series) <= LONG_GAP]  # a line across one would seem slow
    tapered = (y - y.mean(axis=0)) * np.hanning(len(y))[:, None]
    power = np.sum(np.abs(np.fft.rfft(tapered, 2 * len(y), axis=0)) ** 2, axis=1)
    covariance = np.fft.irfft(power)[: len(y) // 40 + 3]
    covariance[0] -= min(np.median(power) / np.log(2), covariance[0] / 2)
    phase = np.maximum.accumulate(np.arccos(np.clip(covariance / covariance[0], -1, 1)))
    return float(1 / max(np.interp(0.5, phase, np.arange(len(phase))), 0.5))
