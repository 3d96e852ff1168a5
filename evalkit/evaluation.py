"""Model and data in, scorecard out."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from evalkit.checks import whole
from evalkit.dynamics.engine import rollout
from evalkit.measures import skill
from evalkit.measures.boundedness import judge_runs, near_and_far
from evalkit.measures.lyapunov import stretch_along
from evalkit.scorecard import Comparison, Scorecard
from evalkit.series.dataset import Dataset

LEADS = (1, 4, 50, 100)
VALID_ORIGINS, VALID_STEPS = 32, 5000


def evaluate(
    model: Any,
    data: Dataset,
    *,
    leads: Sequence[int] | None = None,
    steps: int = 10_000,
    name: str | None = None,
) -> Scorecard:
    """Score `model` on the test part of `data`, first fitting it if it is not yet fitted.

    Forecasts start from the last training sample and from every test sample, and see only the
    past. The free runs are `steps` long. The default leads are 1, 4, 50 and 100 samples, as far as
    the test part allows.
    """
    leads, steps = _check(data, leads, steps)
    if not model.fitted:
        model.fit(data.train, dt=data.dt)
    if not math.isclose(model.dt, data.dt, rel_tol=1e-9):
        raise ValueError(
            f"The model was fitted with dt={model.dt:g}, but the data has dt={data.dt:g}. "
            "Fit it with dt=data.dt."
        )

    truth = data.truth
    states = model.track(data.observed[:-1])
    origins = states[-len(truth) :]
    forecasts = rollout(model.step, model.readout, origins, max(leads))

    some = np.unique(np.linspace(0, len(truth), VALID_ORIGINS, endpoint=False).astype(int))
    length = min(len(truth), VALID_STEPS)
    valid, reached = skill.valid_steps(
        [truth[i : i + length] for i in some],
        rollout(model.step, model.readout, origins[some], length),
        np.nanstd(data.train, axis=0),
    )

    starts, distances = near_and_far(states[: len(states) - len(truth) + 1])
    runs = judge_runs(*stretch_along(model, starts, steps), distances, data.train, data.dt)
    return Scorecard(
        name=name or type(model).__name__,
        model=model,
        data=data,
        leads=leads,
        forecasts=forecasts,
        by_lead=skill.by_lead(truth, forecasts),
        valid_time=valid * data.dt,
        valid_time_reached=reached,
        runs=runs,
        fit_seconds=model.fit_seconds,
        note=model.fit_warning,
    )


def compare(
    models: Mapping[str, Any],
    data: Dataset,
    *,
    leads: Sequence[int] | None = None,
    steps: int = 10_000,
) -> Comparison:
    """Evaluate each of {name: model}. A model that fails is a row with the reason."""
    if not isinstance(models, Mapping) or not models:
        raise ValueError('models must map names to models, like {"AR": AutoRegression()}.')
    leads, steps = _check(data, leads, steps)
    results: dict[str, Scorecard | str] = {}
    for name, model in models.items():
        try:
            results[name] = evaluate(model, data, leads=leads, steps=steps, name=name)
        except Exception as error:
            results[name] = f"Failed with {type(error).__name__}: {error}"
    return Comparison.of(results)


def _check(data: Dataset, leads: Sequence[int] | None, steps: int) -> tuple[tuple[int, ...], int]:
    if not isinstance(data, Dataset):
        raise TypeError(
            f"data must be a Dataset, not a {type(data).__name__}. "
            "Use benchmark(...) or Dataset(train, test, dt)."
        )
    if leads is None:
        leads = [lead for lead in LEADS if lead == 1 or 2 * lead <= len(data.test)]
    checked = sorted(
        {whole(lead, "A lead", most=len(data.test)) for lead in np.ravel(leads).tolist()}
    )
    if not checked:
        raise ValueError("leads is empty. Give at least one, like [1, 4].")
    return tuple(checked), whole(steps, "steps", 100, 1_000_000)
