"""Models or forecasts in, scorecards out."""

import copy
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np

from evalkit._checks import check_int
from evalkit.evaluation.adapters import Adapter, BuiltInAdapter, UserModelAdapter
from evalkit.evaluation.comparison import Comparison
from evalkit.evaluation.forecasts import Forecasts
from evalkit.evaluation.scorecard import Scorecard
from evalkit.models.base import Model
from evalkit.series.data import Dataset, check_dataset

LEADS = (1, 4, 50, 100)
MIN_STEPS, MAX_STEPS = 100, 1_000_000  # of a free run


def evaluate(
    model: Any,
    data: Dataset,
    *,
    leads: Sequence[int] | None = None,
    steps: int = 10_000,
    name: str | None = None,
    fit: bool | None = None,
    members: int | None = None,
) -> Scorecard:
    """Score a model, or saved forecasts, on the test part of `data`.

    A model forecasts from the last training sample and from every test sample, and sees only the
    past. A built-in model that was fitted on any of the test part is refused.

    Parameters
    ----------
    model : Model, Forecasts, Scorecard, or an object with `fit` and `forecast`
        What to score. docs/models.md shows how to write a model of your own.
    data : Dataset
    leads : sequence of int, optional
        In samples. Default: 1, 4, 50 and 100, leaving out any longer than half of the test part.
    steps : int, default 10000
        The length of each free run, at least 100. With 0, the free runs are skipped.
    name : str, optional
        The name on the card. Default: that of the model's class.
    fit : bool, optional
        True always fits, and False never does. By default a built-in model that you have fitted
        is scored as it is, and any other model is fitted on the training part. Training is never
        lost: a model that may have some is fitted as a copy, which is the card's `model`.
    members : int, optional
        Also draw and score ensembles of this size, if the model gives them.

    Returns
    -------
    Scorecard

    Examples
    --------
    >>> card = ek.evaluate(ek.AutoRegression(), ek.elnino().split(), leads=[1, 6], steps=0)
    >>> card.forecasts.shape
    (146, 6, 1)
    """
    wanted, steps = check_request(data, leads, steps, members)
    source = _adapt(model, data, fit)
    if leads is not None and wanted[-1] > source.max_lead:
        raise ValueError(f"The forecasts have {source.max_lead} leads, and {wanted[-1]} is asked.")
    name = name or (model.name if isinstance(model, Scorecard) else type(model).__name__)
    return Scorecard(name, source, wanted, steps, members)


def compare(
    models: Mapping[str, Any],
    data: Dataset,
    *,
    leads: Sequence[int] | None = None,
    steps: int = 10_000,
    fit: bool | None = None,
    members: int | None = None,
) -> Comparison:
    """Score several models, saved forecasts or finished scorecards side by side.

    All are scored on the origins that they share. One that fails is a row with the reason.

    Parameters
    ----------
    models : mapping
        A name for each thing that `evaluate` takes.
    data, leads, steps, fit, members
        As in `evaluate`.

    Returns
    -------
    Comparison
        A DataFrame with a row for each name.

    Examples
    --------
    >>> models = {"AR": ek.AutoRegression(), "Persistence": ek.Persistence()}
    >>> ek.compare(models, ek.elnino().split(), leads=[3], steps=0)["rmse_3"].idxmin()
    'AR'
    """
    if not isinstance(models, Mapping) or not models:
        raise ValueError('models must map names to models, like {"AR": AutoRegression()}.')
    leads, steps = check_request(data, leads, steps, members)

    def attempt(job: Any, *arguments: Any) -> Any:
        try:
            return job(*arguments)
        except Exception as error:
            return f"Failed with {type(error).__name__}: {error}"

    results = {name: attempt(_adapt, model, data, fit) for name, model in models.items()}
    sources = {name: source for name, source in results.items() if not isinstance(source, str)}
    origins = reduce(
        np.intersect1d, [s.origins for s in sources.values()], np.arange(len(data.test))
    )
    if not origins.size:
        raise ValueError("The saved forecasts share no origin, so they cannot be compared.")
    for name, source in sources.items():
        if len(origins) < len(source.origins):
            source.remark(f"Scored on the {len(origins):,} origins that all rows share.")
            source.origins = origins
        results[name] = attempt(Scorecard, name, source, leads, steps, members)
    return Comparison.of(results)


def check_request(
    data: Dataset, leads: Sequence[int] | None, steps: int, members: int | None = None
) -> tuple[tuple[int, ...], int]:
    """Return the leads and the steps to use, or say why this data cannot be scored so."""
    check_dataset(data)
    if np.isnan(data.truth).all():
        raise ValueError("Every value of the test part is missing. Split the series earlier.")
    if leads is None:
        leads = [lead for lead in LEADS if lead == 1 or 2 * lead <= len(data.test)]
    checked = {check_int(lead, "A lead", most=len(data.test)) for lead in np.ravel(leads).tolist()}
    if not checked:
        raise ValueError("leads is empty. Give at least one, like [1, 4].")
    if members is not None:
        check_int(members, "members", 2)
    steps = 0 if steps == 0 else check_int(steps, "steps, if not 0,", MIN_STEPS, MAX_STEPS)
    return tuple(sorted(checked)), steps


def _adapt(thing: Any, data: Dataset, fit: bool | None) -> Adapter:
    # With its own copy, a card stays as it is if the user later writes to the data's arrays.
    data = copy.deepcopy(data, {id(data.system): data.system})
    if isinstance(thing, Forecasts):
        return Adapter(thing, data)
    if not isinstance(thing, Scorecard):
        return (BuiltInAdapter if isinstance(thing, Model) else UserModelAdapter)(thing, data, fit)
    if not np.array_equal([thing.data.test, thing.data.truth], [data.test, data.truth], True):
        raise ValueError(
            f"The scorecard {thing.name!r} was made on another test part. "
            "Pass its data, or evaluate its model on this one."
        )
    source = copy.copy(thing.source)
    source.data, source.earlier = data, thing
    return source
