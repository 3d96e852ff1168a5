"""The ring structure: `dim` sites under one local rule, of which the first are observed."""

import warnings
from dataclasses import dataclass
from operator import attrgetter

import jax
import numpy as np
from jax.tree_util import Partial
from numpy.random import Generator
from scipy.ndimage import binary_opening

from evalkit._checks import Array, check_int
from evalkit._output import progress
from evalkit.dynamics.engine import identity, rollout
from evalkit.models.base import Learned, leading
from evalkit.models.nbeddyn.ring import rule as rules
from evalkit.models.nbeddyn.ring.ensemble import Analysis, run_filter
from evalkit.models.nbeddyn.structure import Structure
from evalkit.series.statistics import autocorrelation_half_life, fill_gaps, join_runs, noise_ceiling

# Sizes are in standard deviations of the data.
FILTER_MEMBERS, FORECAST_MEMBERS = 128, 32
MAX_DIM = 100  # the filter's members must outnumber the sites
MAX_REACH = 4  # 55 terms; backward elimination is slow among more
MIN_ERROR = 1e-9  # of a sample and of a step; the weak form is little more exact than this
SUBSTEPS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64)
UNCERTAIN = 0.3  # a site with a wider spread has not been recovered
WINDOWS_PER_TERM = 3  # with fewer, the residual says nothing of the noise
# A rule is poor if its residual is half of the rates' variance, or if it is more than the error of
# the quadrature at coarse sampling and also several times what the data's noise can explain.
POOR_RESIDUAL, EXACT_RESIDUAL, NOISE_MARGIN = 0.7, 1e-3, 3
# Gaps of up to this many samples are interpolated if they exceed this share of the values, beyond
# which they would spoil most windows of the weak form.
SHORT_GAP, MANY_GAPS = 2, 0.005
# For the test of the size: the samples that are filtered at first and, if that settles nothing, the
# samples, members and block length with which sizes are compared. With fewer members, sampling
# error hides the difference. The likelihoods of blocks this long are nearly independent.
TRACKED, COMPARED, COMPARED_MEMBERS, BLOCK = 2000, 4000, 256, 100
MAX_SURPRISE = 2  # twice what a filter that follows the data has
RECOVERED = 0.1  # at a wrong size, a filter this narrow is soon surprised


class UncertainStateWarning(UserWarning):
    """The history does not pin down the hidden sites."""


@dataclass(frozen=True)
class Ring(Structure):
    """The ring structure of NbedDyn, which documents these settings."""

    dim: int = 0
    reach: int = 2

    axis = None  # sites that share a rule must share their units

    def __post_init__(self) -> None:
        if not self.dim:
            raise ValueError("A ring must be told its number of sites. Pass it as dim.")
        check_int(self.dim, "dim", most=MAX_DIM)
        check_int(self.reach, "reach", most=MAX_REACH)

    def widened(self, observed: Array, neutral: float) -> Array:
        return np.full(self.dim, observed[0])

    def wording(self) -> tuple[str, list[str], slice]:
        names = [f"x[i{k - self.reach:+}]".replace("+0", "") for k in range(self.dim)]
        one_site = slice(self.reach, self.reach + 1)  # stands for all
        return f"on a ring of {self.dim} sites", names, one_site

    def check_spread(self, spread: Array) -> None:
        if lost := np.sum(spread > UNCERTAIN):
            message = (
                f"This history leaves {lost} of the {self.dim} sites uncertain by over {UNCERTAIN} "
                "standard deviations. A longer or cleaner one helps; estimate() gives the spreads."
            )
            warnings.warn(message, UncertainStateWarning, stacklevel=3)

    def step(self) -> Partial:
        return rules.stepper(self.learned)

    def estimate(self, series: Array, first: int) -> tuple[Array, Array]:
        return run_filter(self.learned, series, first, attrgetter("mean", "spread"))

    def launch(self, series: Array, first: int) -> tuple[Partial, Partial, Array]:
        """Forecast with an ensemble and read out its mean, which hedges where one run is lost."""
        members = run_filter(self.learned, series, first, _forecast_members)
        step = Partial(_step_members, self.step())
        return step, Partial(_mean_of_members), members.reshape(len(members), -1)

    def sample(self, series: Array, ends: Array, steps: int, members: int, rng: Generator) -> Array:
        """Draw states from the filter's mean and covariance at each end, and step each of them."""
        draws, ensemble, done = np.empty((len(ends), members, steps, series.shape[1])), None, 0
        keep = attrgetter("members")
        for end in np.unique(ends):
            rows, done = series[done : end + 1], end + 1
            ensemble = run_filter(self.learned, rows, len(rows) - 1, keep, ensemble)[0]
            starts = rng.multivariate_normal(ensemble.mean(axis=1), np.cov(ensemble), members)
            draws[ends == end] = rollout(self.step(), Partial(leading, series[0]), starts, steps)
        return draws

    def learn(self, runs: list[Array], rng: Generator, show: bool) -> Learned:
        with progress("Fitting NbedDyn", 2, show) as bar:
            learned = self._fit_rule(join_runs(runs))
            learned["prior"] = rng.standard_normal((self.dim, FILTER_MEMBERS))
            bar.update()
            longest = max(reversed(runs), key=lambda run: np.isfinite(run).sum())
            supported, state = self._test_size(learned, longest, rng)
        if not supported and not learned["warning"]:
            learned["warning"] = (
                "The fit is poor: the rule holds, but the data do not single out a ring of "
                f"{self.dim} sites. Check `dim`. If it is right, pass a longer run or more sites."
            )
        if longest is not runs[-1]:
            state = run_filter(learned, runs[-1], len(runs[-1]) - 1, attrgetter("mean"))[0]
        return learned | {"start": state}

    def _fit_rule(self, series: Array) -> Learned:
        """Learn the ODE and the noise levels. No window of the weak form spans a break."""
        width, n = 2 * self.reach + 1, series.shape[1]
        if n < width:
            raise ValueError(
                f"A rule with reach={self.reach} spans {width} sites, so at least {width} must be "
                f"observed, but the series has {n}. Observe more, or lower `reach`."
            )
        short = np.isnan(series) & ~binary_opening(np.isnan(series), np.ones((SHORT_GAP + 1, 1)))
        if short.mean() > MANY_GAPS:
            series = np.where(short, fill_gaps(series), series)
        lag = autocorrelation_half_life(series)
        h = 2 / lag  # the unit of time that makes the rates about 1
        sites = np.hstack([series, series[:, : width - 1]]) if n == self.dim else series
        terms, rates, gain = rules.weak_form(sites, width, lag, h)
        if len(rates) < WINDOWS_PER_TERM * terms.shape[1]:
            raise ValueError(
                "The training series is too short, or has too many gaps, to learn a rule of "
                f"{terms.shape[1]} terms. Pass more samples or sites, or lower `reach`."
            )
        rule, level = rules.regress(terms, rates, self.bounded), 0.0
        if self.bounded:
            rule, level = rules.damp(rule, self.dim)
        residual = np.sqrt(np.mean((terms @ rule - rates) ** 2))
        noise, share = max(residual / gain, MIN_ERROR), residual / np.sqrt(np.mean(rates**2))
        beyond_noise = share > EXACT_RESIDUAL and noise > NOISE_MARGIN * noise_ceiling(series)
        warning = (
            f"The fit is poor: the best local rule misses {share:.1%} of the rates of change. "
            "Check `dim`, and that the columns are neighbouring sites in order, or raise `reach`."
        )
        learned = {
            "rule": rule,
            "weights": rules.to_dense(rule, self.dim),
            "h": h,
            "data_noise": noise**2,
            # The standard error that the regression leaves in one step.
            "model_error": max(h * residual * np.sqrt(np.sum(rule != 0) / len(rates)), MIN_ERROR),
            "metric": np.eye(self.dim),
            "center": np.full(self.dim, level),
            "converged": True,  # a regression has nothing to converge
            "warning": warning if share > POOR_RESIDUAL or beyond_noise else "",
        }
        return learned | {"substeps": self._substeps(learned, series)}

    def _test_size(self, learned: Learned, run: Array, rng: Generator) -> tuple:
        """Return whether one run supports `dim`, and the state at its end.

        The rule is local, so it fits at any size. A filter that recovers the hidden sites settles
        the matter, by whether it is surprised. One that stays wide can follow the data at many
        sizes. Then `dim` must be clearly likelier than `dim` - 1, and `dim` + 1 not clearly
        likelier still.
        """
        recent, keep = run[-TRACKED:], attrgetter("mean", "spread", "surprise")
        states, spread, surprise = run_filter(learned, recent, len(recent) // 2, keep)
        supported = surprise.sum() < MAX_SURPRISE * np.count_nonzero(surprise)
        # Several copies of a smaller ring, side by side, obey the rule too.
        for size in (size for size in range(run.shape[1], self.dim) if self.dim % size == 0):
            supported &= np.median(np.std(states - np.roll(states, size, 1), axis=1)) > UNCERTAIN
        if supported and spread[:, run.shape[1] :].max(axis=1, initial=0).mean() > RECOVERED:
            priors = (rng.standard_normal((self.dim + k, COMPARED_MEMBERS)) for k in (-1, 0, 1))
            recent, keep = run[-COMPARED:], attrgetter("log_likelihood")
            less, own, more = (run_filter(learned | {"prior": p}, recent, 0, keep) for p in priors)
            supported = _likelier(own, less) and not _likelier(more, own)
        return supported, states[-1]

    def _substeps(self, learned: Learned, series: Array) -> int:
        """The fewest that keep RK4's error below the rule's, on 32 states tiled from the data."""
        rows = fill_gaps(series)[np.linspace(0, len(series) - 1, 32).astype(int)]
        states = np.pad(rows, ((0, 0), (0, self.dim - rows.shape[1])), mode="wrap")
        steps = (rules.stepper(learned | {"substeps": count}) for count in SUBSTEPS)
        ends = np.array([rollout(step, Partial(identity), states, 1).ravel() for step in steps])
        return SUBSTEPS[np.argmax(np.std(ends - ends[-1], axis=1) < learned["model_error"])]


def _likelier(first: Array, second: Array) -> bool:
    """Whether `first` wins twice as many blocks as it loses.

    A sum would be ruled by the few blocks in which either filter loses the state.
    """
    gains = np.add.reduceat(first - second, np.arange(0, len(first), BLOCK))
    return bool(np.sum(gains > 0) > 2 * np.sum(gains < 0))


def _forecast_members(analyses: Analysis) -> jax.Array:
    """Some of the filter's members at each sample, centred on the mean of them all."""
    members = analyses.members[..., :FORECAST_MEMBERS]
    return members + (analyses.mean - members.mean(axis=-1))[..., None]


def _step_members(step: Partial, members: jax.Array) -> jax.Array:
    return step(members.reshape(-1, FORECAST_MEMBERS)).ravel()


def _mean_of_members(members: jax.Array) -> jax.Array:
    return members.reshape(-1, FORECAST_MEMBERS).mean(axis=1)
