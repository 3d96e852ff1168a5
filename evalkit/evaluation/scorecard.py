"""How one forecaster did on one data set."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from evalkit._checks import Array, check_int
from evalkit.evaluation import skill, uncertainty
from evalkit.evaluation.adapters import Adapter
from evalkit.evaluation.display import METRICS, Shown, estimate, number, plural
from evalkit.evaluation.forecasts import Forecasts
from evalkit.metrics.ensemble import ensemble_scores, rank_histogram
from evalkit.metrics.fidelity import DISTANCES

MAX_ENSEMBLE_VALUES = 20_000_000  # beyond it, ensembles are drawn from only every few origins
ENSEMBLE = {"crps": "CRPS", "spread": "spread", "coverage": "90% band holds"}
WHOLE_STATE, NOT_APPLICABLE = "RMSE, whole state", "n/a"


class Scorecard(Shown):
    """The result of `evaluate`. It never changes. docs/protocol.md defines every entry.

    Attributes
    ----------
    name, data, leads
        What was scored, on what, and at which leads.
    origins : ndarray of shape (origins,)
        The first test sample that each forecast covers.
    model : object or None
        A copy of the model as it was scored. None for saved forecasts.
    forecasts : ndarray of shape (origins, leads, variables)
        `forecasts[i, k]` is the forecast of test sample `origins[i] + k`.
    by_lead : DataFrame
        "rmse", "mae", "relative_l2", "r2" and "nrmse" at every lead up to the longest.
    intervals : DataFrame
        Their 95% intervals at `leads`, in columns such as ("rmse", "low").
    by_variable, by_site : DataFrame
        RMSE by lead: of each observed variable by name, and of each forecast one by number.
    whole_state : DataFrame or None
        Like `by_lead`, with the hidden variables included, if they were forecast.
    ensemble : Forecasts or None
        The ensembles, if there are any.
    ensemble_scores : DataFrame or None
        "crps", "spread", "rmse" of the ensemble mean and "coverage" of the 90% band, by lead.
    valid_time : float
        The median time for which a forecast stays close, in the unit of `data.dt`. It is only a
        lower bound unless `valid_time_reached`.
    runs : FreeRuns or None
        The free runs. None for saved forecasts, and with `steps=0`.
    lyapunov_series : float
        Rosenstein's estimate of λ1 from the first free run. NaN if that shows no chaos.
    fidelity : DataFrame or None
        Three distances from the true climate, each with the floor that chance gives.
    fit_seconds : float
    description : str
        What kind of model the fit arrived at, if it had a choice.
    note : str
        What to know before trusting the scores.

    Examples
    --------
    >>> card = ek.evaluate(ek.Persistence(), ek.elnino().split(), leads=[1, 12], steps=0)
    >>> card.by_lead.loc[[1, 12], "rmse"].round(2).tolist()
    [1.17, 1.14]
    """

    def __init__(
        self, name: str, source: Adapter, leads: Sequence[int], steps: int, members: int | None
    ) -> None:
        self.name, self.source = name, source
        self.data, self.origins = source.data, source.origins
        self.model, self.fit_seconds = source.model, source.fit_seconds
        self.description = str(getattr(self.model, "description", ""))
        self.leads = tuple(k for k in leads if k <= source.max_lead) or (int(source.max_lead),)
        self._score(members)
        self.valid_time, self.valid_time_reached = skill.valid_time(source)
        self.runs, self.lyapunov_series, self.fidelity = skill.long_run(source, steps)
        self.note = source.note  # last, since a forecast that fails adds to it

    def _score(self, members: int | None) -> None:
        """Make the forecasts and ensembles, unless an earlier card has them, and their errors."""
        data, origins, last, earlier = self.data, self.origins, self.leads[-1], self.source.earlier
        if earlier and earlier.leads[-1] >= last:
            made, ensemble = earlier.predicted.select(origins, last), earlier.ensemble
        else:
            made = self.source.forecasts(origins, last)
            ensemble = None if made.members is None else made
        width = len(data.names)
        if members and not ensemble:
            stride = 1 + len(origins) * last * width * members // MAX_ENSEMBLE_VALUES
            ensemble = self.source.ensembles(origins[::stride], last, members)
        self.ensemble: Forecasts | None = ensemble and ensemble.select(origins, last, slice(width))
        self.predicted: Forecasts = made  # the observed variables, and then any hidden ones
        hidden = made.values.shape[2] > width
        self.scored = made.select(origins, last, slice(width)) if hidden else made
        self.forecasts = self.scored.values
        scale = np.nanstd(data.pooled, axis=0)
        self.by_lead, self.by_site = skill.errors(self.scored, data.truth, scale)
        self.by_variable = self.by_site.set_axis(data.names, axis=1)
        self.whole_state = None
        if hidden and data.states is not None and made.values.shape[2] == data.states.shape[1]:
            states = data.states[len(data.train) :]
            self.whole_state, self.by_site = skill.errors(made, states, states.std(axis=0))

    @cached_property
    def intervals(self) -> pd.DataFrame:
        return pd.concat({metric: self.band(metric, self.leads) for metric in METRICS}, axis=1)

    def band(self, metric: str = "rmse", leads: Any = None) -> pd.DataFrame:
        """The 95% interval of a metric, by a block bootstrap.

        Parameters
        ----------
        metric : {"rmse", "nrmse", "mae", "relative_l2", "r2"}, default "rmse"
        leads : sequence of int, optional
            Default: every lead up to the longest.

        Returns
        -------
        DataFrame
            The columns "low" and "high", by lead.

        Examples
        --------
        >>> card = ek.evaluate(ek.AutoRegression(), ek.elnino().split(), steps=0)
        >>> card.band("mae", [1, 6]).shape
        (2, 2)
        """
        index = self.by_lead.index if leads is None else pd.Index(leads, name="lead")
        ends = uncertainty.intervals(self.scored, self.data, list(index), metric)
        return pd.DataFrame(ends, index, ["low", "high"])

    @cached_property
    def ensemble_scores(self) -> pd.DataFrame | None:
        if self.ensemble is None:
            return None
        leads = self.by_lead.index
        return pd.DataFrame([ensemble_scores(*self._ensemble_at(lead)) for lead in leads], leads)

    def rank_histogram(self, lead: int = 1) -> Array:
        """How often the truth took each rank within the ensemble.

        Parameters
        ----------
        lead : int, default 1

        Returns
        -------
        ndarray of shape (members + 1,)
            The counts, which are level if the ensemble is calibrated.

        Examples
        --------
        >>> card = ek.evaluate(ek.AutoRegression(), ek.elnino().split(), steps=0, members=9)
        >>> card.rank_histogram().shape
        (10,)
        """
        return rank_histogram(*self._ensemble_at(check_int(lead, "lead", most=self.leads[-1])))

    def _ensemble_at(self, lead: int) -> tuple[Array, Array]:
        if self.ensemble is None or self.ensemble.members is None:
            raise ValueError(f"{self.name} has no ensemble. Evaluate it with members=50.")
        return self.ensemble.targets(self.data.truth, lead), self.ensemble.members[:, :, lead - 1]

    def path(self, origin: int, steps: int) -> Array:
        """One forecast, of any length.

        Parameters
        ----------
        origin : int
            The first test sample that it covers.
        steps : int
            Its length.

        Returns
        -------
        ndarray of shape (steps, variables)
            Hidden variables follow the observed ones if they are forecast. It is NaN where saved
            forecasts have no such origin or lead.

        Examples
        --------
        >>> card = ek.evaluate(ek.AutoRegression(), ek.elnino().split(), steps=0)
        >>> card.path(0, 24).shape
        (24, 1)
        """
        origins = np.array([check_int(origin, "origin", 0, len(self.data.test) - 1)])
        path = np.full((check_int(steps, "steps"), self.by_site.shape[1]), np.nan)
        for values in self.source.forecasts(origins, steps).values:
            path[: len(values)] = values[:, : path.shape[1]]
        return path

    def summary(self) -> dict[str, Any]:
        """The card as one row of a table. What does not apply is NaN."""

        def at_leads(table: pd.DataFrame, form: str) -> dict[str, float]:
            return {form.format(c, k): float(x[k]) for c, x in table.items() for k in self.leads}

        row: dict[str, Any] = at_leads(self.by_lead, "{}_{}")
        row |= at_leads(self.intervals, "{0[0]}_{1}_{0[1]}")
        if len(self.data.names) > 1:
            row |= at_leads(self.by_variable, "rmse_{1}[{0}]")
        if self.whole_state is not None:
            row |= at_leads(self.whole_state[["rmse"]], "whole_{}_{}")
        if self.ensemble_scores is not None:
            row |= at_leads(self.ensemble_scores[list(ENSEMBLE)], "{}_{}")
        row |= {"valid_time": self.valid_time, "valid_time_reached": self.valid_time_reached}
        row["lyapunov_series"] = self.lyapunov_series
        runs = self.runs
        for name in ("lyapunov", "bounded", "on_attractor"):
            for key, far in ((name, False), (f"{name}_far", True)):
                row[key] = getattr(runs, name)[runs.far == far].mean().item() if runs else np.nan
        for column in ("distance", "floor"):
            values = {} if self.fidelity is None else self.fidelity[column]
            row |= {f"{name}_{column}": values.get(name, np.nan) for name in DISTANCES}
        row |= {"fit_seconds": self.fit_seconds, "description": self.description}
        return row | {"note": self.note}

    def _lead_text(self) -> pd.DataFrame:
        """Every score that has a value for each lead, as text."""
        text = pd.DataFrame(index=self.intervals.index)
        for metric, title in METRICS.items():
            ends = self.intervals[metric].T
            text[title] = [estimate(metric, self.by_lead[metric][k], *ends[k]) for k in self.leads]
        if self.whole_state is not None:
            text[WHOLE_STATE] = self.whole_state["rmse"].map(number)
        if self.ensemble_scores is not None:
            for key, title in ENSEMBLE.items():
                form = "{:.0%}".format if key == "coverage" else number
                text[title] = self.ensemble_scores[key].map(form)
        return text

    def _valid_time_text(self) -> dict[str, str]:
        unit = self.data.unit if self.valid_time == 1 else plural(self.data.unit)
        bound = "" if self.valid_time_reached else "> "
        return {"valid time": f"{bound}{number(self.valid_time)} {unit}".strip()}

    def _long_run_text(self) -> dict[str, str]:
        row, text = self.summary(), {}
        if self.runs:
            for far, title in (("", "λ1 tangent"), ("_far", "λ1 tangent, far")):
                value = round(row[f"lyapunov{far}"], 12) + 0.0
                no_tangent = np.isnan(value) and row[f"bounded{far}"] == 1
                text[title] = NOT_APPLICABLE if no_tangent else number(value)
            unknown = "no evidence" if self.runs.bounded[0] else "undefined"
            text["λ1 series"] = number(self.lyapunov_series).replace("undefined", unknown)
            for key in ("bounded", "bounded_far", "on_attractor", "on_attractor_far"):
                text[key.replace("_far", ", far").replace("_", " ")] = f"{row[key]:.0%}"
        return text | {"fit (s)": f"{self.fit_seconds:.1f}".replace("nan", NOT_APPLICABLE)}

    def _climate_text(self, column: str = "distance") -> dict[str, str]:
        if self.runs is None or self.fidelity is None:
            return {}
        bounded = column == "floor" or self.runs.bounded[~self.runs.far].all()
        text = self.fidelity[column].rename(DISTANCES).map(number)
        return dict(text.replace("diverged", "no maxima") if bounded else text)

    def _parts(self) -> list[Any]:
        several = len(self.data.names) > 1
        parts = [self._lead_text().drop(columns=[] if several else "nRMSE")]
        if several and self.data.system is None:
            parts.append(self.by_variable.loc[list(self.leads)].map(number).add_prefix("RMSE of "))
        parts.append(pd.DataFrame([self._valid_time_text() | self._long_run_text()], [self.name]))
        climates = [self._climate_text(), self._climate_text("floor")]
        parts.append(pd.DataFrame(climates, [self.name, "truth against truth"]))
        return [*parts, self.description and f"Fitted: {self.description}.", self.note]
