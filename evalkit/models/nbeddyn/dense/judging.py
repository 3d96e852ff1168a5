"""Judge an ODE by real forecasts, from filtered states, and say what is wrong with it."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
from jax.tree_util import Partial
from scipy.spatial import KDTree

from evalkit._checks import Array
from evalkit.dynamics.engine import identity, rollout
from evalkit.metrics.rosenstein import lyapunov_from_series
from evalkit.models.nbeddyn.dense.kalman import StateSpace, look_up, recent_past
from evalkit.models.nbeddyn.dense.smoother import Fit, longest_gap
from evalkit.models.validation import validation_start
from evalkit.series.neighbours import subsample
from evalkit.series.statistics import fill_gaps, gap_lengths

PERIOD = 4 * np.pi  # the series' typical period, in the ODE's time
MARGIN = 1.2  # the field holds this many times as far from its centres as any training state lies
# RK4 steps for the forecasts of each of the fitted and the held-back part, and the fewest origins.
BUDGET, MIN_ORIGINS = 20_000, 32
WORST = 2.0  # standard deviations; a larger error, or a diverged forecast, counts as this
CLEARLY = 1.5  # times a rival's error is clearly worse
NEGLIGIBLE = 1e-4  # standard deviations, as a difference between two errors
FREE_RUN, ROUGH = 1250, 0.5  # its steps, and their least length: so it lasts 50 periods or more
LIBRARY = 4096  # training states from which a filter that is lost may start again


@dataclass(frozen=True, eq=False)
class Candidate:
    """A fit, the filter that suits it, and its forecasts of the series."""

    fit: Fit
    model: StateSpace
    origins: Array  # the last sample that each forecast has seen
    errors: Array  # absolute, (origins, leads, n); NaN where the series has a gap
    states: Array  # at the origins

    @property
    def next_error(self) -> float:
        """The RMSE one sample ahead."""
        return float(_rms(self.errors[:, 0]))

    @property
    def score(self) -> float:
        """The geometric mean of the RMSE over leads that are spaced by a constant ratio."""
        leads = np.geomspace(1, self.errors.shape[1], 8).round().astype(int)
        return float(np.exp(np.log(_rms(self.errors[:, leads - 1], (0, 2))).mean()))


def state_space(fit: Fit, ratio: float, fading: bool = False) -> StateSpace:
    """The fit with noise shaped like its residuals. `ratio` is the ODE's noise over the data's."""
    (ode, data), variance = fit.residuals, fit.misfit**2 + 1e-30
    # The floors keep the filter open to errors in directions where the fit left none.
    shape = ode.T @ ode / (np.mean(ode**2) * len(ode) + 1e-300) + 0.1 * np.eye(ode.shape[1])
    share = np.mean(data**2, axis=0) / (np.mean(data**2) + 1e-300) + 0.01
    noise = variance * ratio**2 * shape, variance * share
    model = StateSpace(fit.field, fit.h, fit.substeps, *noise, gain=fit.gain)
    if not fading:
        return model
    kept = subsample(np.flatnonzero(fit.linked), LIBRARY)
    library = np.hstack([recent_past(fit.observed, fit.h), fit.states])[kept]
    centers = fit.field.centers if len(fit.field.centers) else 0 * fit.states[:1]
    field = fit.field._replace(reach=MARGIN * KDTree(centers).query(fit.states[kept])[0].max())
    return model._replace(field=field, library=library)


def judge(fit: Fit, model: StateSpace, series: Array) -> Candidate:
    """Forecast up to two periods ahead, and scale the noise to the filter's own errors."""
    time, n, leads = np.arange(len(series)), series.shape[1], _period(model.h, len(series)) * 2
    lost = gap_lengths(series) > longest_gap(model.h)
    since = time - np.maximum.accumulate(np.where(lost, time + 1, 0))
    locked = since >= min(2 * leads, since.max() // 5)  # the filter has had time to find the state
    parts = np.split(time[:-1], [validation_start(series)])
    count = max(MIN_ORIGINS, BUDGET // (leads * model.substeps))
    origins = np.concatenate([subsample(part[locked[part]], count) for part in parts])

    states, _, innovations, variances = model.filter(series)
    excess = np.mean((innovations**2 / variances)[locked[:, None] & ~np.isnan(series)]) + 1e-30
    paths = rollout(model.step, Partial(identity), states[origins], leads)[..., :n]
    ahead = origins[:, None] + np.arange(1, leads + 1)
    ends = ahead.clip(max=len(series) - 1)
    unbroken = since[ends] - since[origins, None] == ahead - origins[:, None]
    truth = np.where(unbroken[..., None], series[ends], np.nan)
    errors = np.where(np.isnan(truth), np.nan, np.fmin(np.abs(paths - truth), WORST))
    noise = {name: excess * getattr(model, name) for name in ("ode_noise", "data_noise")}
    return Candidate(fit, model._replace(**noise), origins, errors, states[origins])


def forecast_fault(held: Candidate, series: Array, stride: int) -> str:
    """Compare the forecasts of the held-back part with an analog forecast and with the mean."""
    split, period = validation_start(series), _period(held.model.h, len(series))
    later = (held.origins >= split) & (held.origins + period < len(series))
    origins, past = held.origins[later], recent_past(series, held.model.h)
    for lead in (max(1, period // 4), period):
        library = np.hstack([past[: split - lead], fill_gaps(series)[lead:split]])
        ours, truth = _rms(held.errors[later, lead - 1]), series[origins + lead]
        analog = _rms(look_up(library, past[origins]) - truth)
        said = f"The fit is poor: {lead * stride} samples ahead, its RMSE on held-back training"
        said += f" data is {ours:.2g} standard deviations, where"
        if ours > CLEARLY * analog + NEGLIGIBLE:
            return f"{said} an analog forecast has {analog:.2g}. Try Analog, or another `dim`."
    if CLEARLY * ours > _rms(truth) + NEGLIGIBLE:
        return f"{said} the mean has {_rms(truth):.2g}. Noise may drive the series."
    return ""


def free_run_fault(candidate: Candidate, series: Array) -> str:
    """Check that free runs keep the variation of the series, and its chaos if it has any."""
    model = candidate.model._replace(h=max(candidate.model.h, ROUGH), substeps=2)
    n, nudge = series.shape[1], 1e-8
    run = partial(rollout, model.step, Partial(identity), steps=FREE_RUN)
    starts = run(np.resize(candidate.states[::8], (32, len(model.ode_noise))))[::2, -1]
    runs = run(np.vstack([starts, starts + nudge]))
    variation = np.median(np.nan_to_num(runs[..., :n].std(axis=1).mean(axis=1), nan=np.inf))
    if not 1 / 2 < variation < 2:
        return f"Its free run has lost the series' variation: it has {variation:.2g} times as much."
    # Nearby runs of a regular motion part in proportion to time at most.
    if np.median(np.abs(runs[:16] - runs[16:]).max(axis=(1, 2))) < nudge * FREE_RUN * model.h:
        with suppress(ValueError):  # too short or unsteady to tell
            if lyapunov_from_series(series).chaotic:
                return "Its free run has lost the chaos that the series shows."
    return ""


def _period(h: float, samples: int) -> int:
    return max(1, min(round(PERIOD / h), samples // 20))


def _rms(errors: Array, axis: tuple[int, ...] | None = None) -> Array:
    return np.sqrt(np.nansum(errors**2, axis) / np.sum(~np.isnan(errors), axis).clip(1)) + 1e-300
