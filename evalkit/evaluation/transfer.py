"""Sim-to-real: what pretraining on a simulator is worth. docs/sim-to-real.md gives the method."""

import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import repeat
from typing import Any

import joblib
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from evalkit._checks import Array, as_series, check_int, check_positive, check_variation
from evalkit._output import progress
from evalkit.dynamics.systems import Lorenz63
from evalkit.evaluation.transfer_result import FINE_TUNED, SCRATCH, SIMULATION, GapSweep, Transfer
from evalkit.metrics.errors import scores
from evalkit.models.base import FitWarning
from evalkit.models.neural import Neural
from evalkit.models.rnn import RNN
from evalkit.series.data import Dataset, check_dataset
from evalkit.series.simulated import observe

LEARNING_RATES = (0.001, 0.003, 0.01)
MAX_GAP = 10  # the simulator's twenty substeps are enough up to here
MAX_THREADS = 4  # more would only wait for the interpreter's lock


def sim_to_real(
    simulated: ArrayLike,
    data: Dataset,
    model: Neural | None = None,
    *,
    seeds: int = 5,
    learning_rates: Sequence[float] = LEARNING_RATES,
) -> Transfer:
    """Train on `simulated` alone, on `data.train` from scratch, and on one and then the other.

    Parameters
    ----------
    simulated : array-like of shape (time, variables)
        A simulation in the units and at the sampling of the real data.
    data : Dataset
        The real data. Its test part serves only for the final scores.
    model : RNN or LatentODE, default RNN(updates=3000)
        The settings of every run. Its `updates` are their budget, and its `seed` is the first.
    seeds : int, default 5
    learning_rates : sequence of float, default (0.001, 0.003, 0.01)
        Both real-data runs try each with the first seed, and keep the best on validation data.

    Returns
    -------
    Transfer

    Examples
    --------
    >>> simulated = ek.LorenzHaken(2, 16, 0.25, 0.4).intensity(2000)
    >>> result = ek.sim_to_real(simulated, ek.laser(), seeds=1)  # doctest: +SKIP
    >>> result.update_ratio  # doctest: +SKIP
    """
    return _compare([simulated], data, model or RNN(updates=3000), seeds, learning_rates)[0]


def gap_sweep(
    gaps: Sequence[float] = (0.0, 0.3, 10.0),
    model: Neural | None = None,
    *,
    seeds: int = 3,
    learning_rates: Sequence[float] = LEARNING_RATES,
) -> GapSweep:
    """Run `sim_to_real` with simulators that are wrong by each of `gaps`.

    Reality is x of Lorenz-63, every 0.05, with 5% noise: 600 samples to train and 2,000 to test.
    The simulator has the same sampling and noise, but its sigma, rho and beta are 1 + gap times
    the true ones.

    Parameters
    ----------
    gaps : sequence of float, default (0, 0.3, 10)
        The simulators' relative errors, from 0 to 10.
    model : RNN or LatentODE, default RNN(updates=1000)
    seeds : int, default 3
    learning_rates : sequence of float, default (0.001, 0.003, 0.01)

    Returns
    -------
    GapSweep

    Examples
    --------
    >>> ek.gap_sweep([0, 0.3], seeds=1).summary()  # doctest: +SKIP
    """
    checked = _sorted_numbers(gaps, "gaps", or_zero=True)
    if checked[-1] > MAX_GAP:
        raise ValueError(f"gaps must lie between 0 and {MAX_GAP}, but is {gaps!r}.")
    dt, noise, rng = 0.05, 0.05, np.random.default_rng(0)
    data = observe(Lorenz63(dt=dt), noise=noise, train=600, test=2000)
    simulations = []
    for gap in checked:
        sigma, rho, beta = (1 + gap) * np.array([10, 28, 8 / 3])
        system = Lorenz63(sigma, rho, beta, dt, substeps=20)
        x = system.simulate(system.start, 20_000)[:, 0]
        simulations.append(x + noise * x.std() * rng.standard_normal(len(x)))
    results = _compare(simulations, data, model or RNN(updates=1000), seeds, learning_rates)
    return GapSweep(zip(checked, results, strict=True))


def _sorted_numbers(values: Sequence[float], name: str, or_zero: bool = False) -> list[float]:
    each = np.ravel(values).tolist()
    if not each:
        raise ValueError(f"{name} is empty. Give at least one number, like [0.01].")
    return sorted({check_positive(value, f"Each of {name}", or_zero=or_zero) for value in each})


def _compare(
    simulations: list, data: Dataset, model: Neural, seeds: int, learning_rates: Sequence[float]
) -> list[Transfer]:
    """One result for each simulation. They share the runs from scratch."""
    sources = [as_series(simulated, "simulated") for simulated in simulations]
    rates = _sorted_numbers(learning_rates, "learning_rates")
    total = (len(sources) + 1) * (len(rates) + check_int(seeds, "seeds", most=1000) - 1)
    shared = _shared_settings(model, data, sources)
    untrained = [replace(shared, seed=model.seed + number) for number in range(seeds)]

    def train(start: Neural, rate: float, series: Any = data.runs) -> Neural:
        if start.fitted:
            trained = start.fine_tune(series, learning_rate=rate)
        else:
            trained = replace(start, learning_rate=rate).fit(series, data.dt)
        bar.update()
        return trained

    def tuned(starts: list[Neural]) -> tuple[list[Neural], pd.Series]:
        """Train the first start at every rate, and the rest at the best. Add each rate's RMSE."""
        trials = dict(zip(rates, pool.map(train, repeat(starts[0]), rates), strict=True))
        errors = pd.Series({rate: trial.learning_curve.min() for rate, trial in trials.items()})
        best = float(errors.idxmin())
        return [trials[best], *pool.map(train, starts[1:], repeat(best))], errors

    with (
        warnings.catch_warnings(action="ignore", category=FitWarning),  # the result carries them
        progress("Sim-to-real", total + len(sources) * seeds, model.progress) as bar,
        ThreadPoolExecutor(min(MAX_THREADS, joblib.cpu_count())) as pool,
    ):
        scratch, scratch_errors = tuned(untrained)
        results = []
        for source in sources:
            pretrained = [*pool.map(train, untrained, repeat(model.learning_rate), repeat(source))]
            fine_tuned, errors = tuned(pretrained)
            models = {SIMULATION: pretrained, SCRATCH: scratch, FINE_TUNED: fine_tuned}
            rows = {(name, m.seed): _held_out(m, data) for name in models for m in models[name]}
            table = pd.DataFrame(rows).T.rename_axis(["setting", "seed"])
            tuning = pd.DataFrame({SCRATCH: scratch_errors, FINE_TUNED: errors})
            results.append(Transfer(models, table, tuning.rename_axis("learning rate")))
    return results


def _shared_settings(model: Neural, data: Dataset, sources: list[Array]) -> Neural:
    """`model` with the embedding and horizon that the real training series calls for.

    A fit of one update finds them, and refuses unusable data before any long run.
    """
    check_dataset(data)
    if not isinstance(model, Neural):
        raise TypeError(f"model must be trained by updates, like RNN() or LatentODE(): {model!r}.")
    for source in sources:
        if source.shape[1] != data.train.shape[1]:
            raise ValueError(
                f"simulated has shape {source.shape} and the real training series "
                f"{data.train.shape}. They must have the same variables, as columns."
            )
        check_variation(source, "simulated")
        if np.isnan(source).any():
            raise ValueError("simulated holds NaN. If the simulator diverged, shorten its step.")
    with warnings.catch_warnings(action="ignore", category=FitWarning):
        probe = replace(model, updates=1, progress=False).fit(data.runs)
    chosen: dict[str, Any] = {k: int(probe.learned[k]) for k in ("dimension", "delay", "horizon")}
    as_series(data.test, "The test part", at_least=chosen["horizon"] + 1)
    probe.encode(data.observed)
    for source in sources:
        as_series(source, "simulated", at_least=5 * (probe.history_needed + chosen["horizon"]))
    return replace(model, progress=False, **chosen)


def _held_out(model: Neural, data: Dataset) -> dict[str, float]:
    """The four metrics. Each forecast of `horizon` test samples is one sample."""
    horizon = int(model.learned["horizon"])
    forecasts = model.forecast_each(data.observed[:-horizon], len(data.train) - 1, horizon)
    truth = np.lib.stride_tricks.sliding_window_view(data.truth, horizon, axis=0)
    return scores(truth.swapaxes(1, 2), forecasts)
