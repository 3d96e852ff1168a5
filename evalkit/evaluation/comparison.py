"""Several scorecards as one table, and who won."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evalkit._checks import listed
from evalkit.evaluation import display, uncertainty
from evalkit.evaluation.display import DIVERGED, INTERVAL, METRICS, Table, number
from evalkit.evaluation.scorecard import ENSEMBLE, NOT_APPLICABLE, WHOLE_STATE, Scorecard
from evalkit.evaluation.uncertainty import Difference

# Of the free runs' columns. Measured data may have no attractor, and its true λ1 is unknown.
SIMULATED = ["λ1 tangent", "λ1 series", "bounded, far", "on attractor", "on attractor, far"]
MEASURED = ["bounded"]


class Comparison(Table):
    """The result of `compare`: a DataFrame with each model's `Scorecard.summary()` as a row.

    It shows its main columns. `accuracy`, `by_variable`, `ensembles`, `long_run`, `climate` and
    `notes` give the rest as text. A sorted, copied or sliced table keeps all of these.

    Attributes
    ----------
    cards : dict
        The scorecard of each row that did not fail, by name.
    metric : str
        What the models are judged by: "rmse", or "nrmse" for several variables, so that no winner
        depends on their units.

    Examples
    --------
    >>> models = {"AR": ek.AutoRegression(), "Persistence": ek.Persistence()}
    >>> table = ek.compare(models, ek.elnino().split(), leads=[1, 3], steps=0)
    >>> list(table.sort_values("rmse_3").cards)
    ['AR', 'Persistence']
    """

    _metadata = ["_results", "_original"]
    _results: Mapping[str, Scorecard | str] = {}
    _original = pd.DataFrame()

    @classmethod
    def of(cls, results: Mapping[str, Scorecard | str]) -> "Comparison":
        """Tabulate scorecards. A string in place of one is the reason why that model failed."""
        rows = [{"note": r} if isinstance(r, str) else r.summary() for r in results.values()]
        plain = pd.DataFrame(rows, index=pd.Index(list(results), name="model"))
        table = cls(plain[[*plain.columns.drop("note"), "note"]])
        table._results, table._original = dict(results), pd.DataFrame(table, copy=True)
        return table

    @property
    def cards(self) -> dict[str, Scorecard]:
        results = {name: self._results.get(name) for name in self.index}
        return {name: card for name, card in results.items() if isinstance(card, Scorecard)}

    @property
    def metric(self) -> str:
        return "nrmse" if any(len(c.data.names) > 1 for c in self.cards.values()) else "rmse"

    @property
    def leads(self) -> list[int]:
        return sorted({lead for card in self.cards.values() for lead in card.leads})

    def difference(self, first: str, second: str, lead: int, metric: str = "") -> Difference:
        """Test whether two rows differ by more than chance, origin by origin.

        Parameters
        ----------
        first, second : str
            The names of the rows.
        lead : int
            Any lead up to the longest that both have.
        metric : {"rmse", "nrmse", "mae", "crps"}, optional
            Default: "rmse", or "nrmse" for several variables.

        Returns
        -------
        Difference
            The first's error less the second's, as `.value`, with `.interval` and `.p_value`.
        """
        cards, metric = [self._card(first, lead), self._card(second, lead)], metric or self.metric
        if metric not in ("rmse", "nrmse", "mae", "crps"):
            raise ValueError(f'metric must be "rmse", "nrmse", "mae" or "crps", not {metric!r}.')
        pair = [(card.ensemble if metric == "crps" else None) or card.scored for card in cards]
        return uncertainty.difference(pair, cards[0].data, lead, metric)

    def skill(self, reference: str) -> pd.DataFrame:
        """Return 1 - MSE / the MSE of the row `reference`, with a column for each lead.

        It is 1 for a perfect forecast, 0 for one as good as the reference and negative for a
        worse one. Several variables are each measured in their training standard deviation.

        Parameters
        ----------
        reference : str
            The name of a row.

        Returns
        -------
        DataFrame of shape (models, leads)

        Examples
        --------
        >>> table = ek.compare({"AR": ek.AutoRegression()}, ek.elnino().split(), leads=[3], steps=0)
        >>> table.skill("AR")[3].tolist()
        [0.0]
        """
        self._card(reference, 1)
        errors = self._errors()
        return 1 - (errors / errors.loc[reference]) ** 2

    def verdict(self, lead: int) -> str:
        """Say which row is the most accurate at `lead`, and whether by more than chance.

        Parameters
        ----------
        lead : int
            In samples. Rows that were not scored so far ahead are left out.

        Returns
        -------
        str

        Examples
        --------
        >>> table = ek.compare({"AR": ek.AutoRegression()}, ek.elnino().split(), leads=[3], steps=0)
        >>> table.verdict(3).startswith("AR, with RMSE")
        True
        """
        errors = pd.Series({k: c.by_lead[self.metric].get(lead) for k, c in self.cards.items()})
        errors = errors.dropna().sort_values(kind="stable")
        if not (errors < DIVERGED).any():
            return "No model has a finite error."
        best, *others = errors.index
        tests = {str(name): self.difference(best, name, lead) for name in others}
        close = [name for name, test in tests.items() if not test.p_value < uncertainty.LEVEL]
        chance = " Its advantage over every other model is more than chance." if others else ""
        if close:
            chance = f" Its advantage over {'; '.join(close)} could be chance."
        return f"{best}, with {METRICS[self.metric]} {number(errors[best])}.{chance}"

    def accuracy(self, metric: str = "rmse", intervals: bool = True) -> pd.DataFrame:
        """One metric by lead, with 95% intervals, and the valid time, as text.

        Parameters
        ----------
        metric : {"rmse", "nrmse", "mae", "relative_l2", "r2"}, default "rmse"
        intervals : bool, default True
            Whether to give each score's interval.

        Returns
        -------
        DataFrame of shape (models, leads + 1)

        Examples
        --------
        >>> table = ek.compare({"AR": ek.AutoRegression()}, ek.elnino().split(), leads=[3], steps=0)
        >>> list(table.accuracy("mae"))
        ['MAE 3', 'valid time']
        """
        if metric not in METRICS:
            raise ValueError(f"There is no metric {metric!r}. Choose from {listed(METRICS)}.")
        text = self._by_lead([METRICS[metric]]).join(self._text(Scorecard._valid_time_text))
        return text if intervals else text.replace(INTERVAL, "", regex=True)

    def by_variable(self, lead: int) -> pd.DataFrame:
        """Each variable's RMSE at `lead`, in its own unit, as text.

        Parameters
        ----------
        lead : int
            In samples.

        Returns
        -------
        DataFrame of shape (models, variables)

        Examples
        --------
        >>> table = ek.compare({"AR": ek.AutoRegression()}, ek.elnino().split(), leads=[3], steps=0)
        >>> table.by_variable(2).shape
        (1, 1)
        """

        def cells(card: Scorecard) -> dict[str, str]:
            errors = card.by_variable.loc[lead] if lead in card.by_variable.index else []
            return {card.data.label(column): number(e) for column, e in enumerate(errors)}

        return self._text(cells)

    def ensembles(self) -> pd.DataFrame:
        """CRPS, spread and the share of the truth that the 90% band holds, by lead, as text."""
        return self._by_lead(list(ENSEMBLE.values()))

    def whole_state(self) -> pd.DataFrame:
        """RMSE over observed and hidden variables together, for the models that forecast both."""
        names = [name for name, card in self.cards.items() if card.whole_state is not None]
        text = self._by_lead([WHOLE_STATE]).loc[names].rename_axis(None)
        return text.set_axis([f"RMSE {k}, all sites" for k in self.leads if names], axis=1)

    def long_run(self) -> pd.DataFrame:
        """Exponents per unit time, and the fates of the free runs, as text."""
        return self._text(Scorecard._long_run_text)

    def climate(self) -> pd.DataFrame:
        """Distances from the true climate. The last row is the floor that true runs give."""
        text = self._text(Scorecard._climate_text)
        for card in [card for card in self.cards.values() if card.runs][:1]:
            text.loc["truth against truth"] = card._climate_text("floor")
        return text

    def notes(self) -> pd.DataFrame:
        """The rows that failed or have something to note."""
        notes = self._original["note"].reindex(self.index)
        return Table(notes[notes != ""])

    def to_markdown(self, buf: Any = None, **options: Any) -> Any:
        """The errors by lead as a Markdown table, with the best of each lead in bold.

        `buf` is a path to write it to. With other options or columns, this is pandas' method.
        """
        return self._export("to_markdown", buf, options)

    def to_latex(self, buf: Any = None, **options: Any) -> Any:
        """The errors by lead as a LaTeX tabular, with the best of each lead in bold.

        `buf` is a path to write it to. With other options or columns, this is pandas' method.
        """
        return self._export("to_latex", buf, options)

    def _export(self, form: str, path: Any, options: dict[str, Any]) -> Any:
        if options or not self._unaltered() or hasattr(path, "write"):
            return getattr(pd.DataFrame(self), form)(path, **options)
        best = np.pad(display.least(self._errors()), ((0, 0), (0, 1)))  # and the valid time
        text = getattr(display, form)(self.accuracy(self.metric, intervals=False), best)
        return text if path is None else Path(path).write_text(text, encoding="utf-8") and None

    def _card(self, name: str, lead: int) -> Scorecard:
        if name not in self.cards:
            raise ValueError(f"There is no scorecard {name!r}. There are {listed(self.cards)}.")
        leads = self.cards[name].by_lead.index
        if lead not in leads:
            raise ValueError(f"{name} was scored at leads 1 to {len(leads)}, and not at {lead!r}.")
        return self.cards[name]

    def _errors(self) -> pd.DataFrame:
        errors = self._original.loc[self.index, [f"{self.metric}_{lead}" for lead in self.leads]]
        return errors.set_axis(pd.Index(self.leads, name="lead"), axis=1)

    def _by_lead(self, titles: list[str]) -> pd.DataFrame:
        def cells(card: Scorecard) -> dict[str, str]:
            text = card._lead_text().filter(titles).reindex(self.leads)
            return {f"{title} {k}": text[title][k] for k in self.leads for title in text}

        return self._text(cells)

    def _text(self, cells: Callable[[Scorecard], dict[str, str]]) -> pd.DataFrame:
        if not self.index.isin(list(self._results)).all():
            raise ValueError("These rows have no scorecards. Pass the cards to compare instead.")
        cards = self.cards
        rows = [cells(cards[name]) if name in cards else {} for name in self.index]
        text = Table(rows, self.index, [*max(rows, key=len, default={})]).astype(object)
        text.loc[~self.index.isin(list(cards))] = "failed"
        return text.fillna(NOT_APPLICABLE)

    def _unaltered(self) -> bool:
        """Whether this is still some rows of the table that `compare` returned."""
        known = bool(self._results) and self.index.isin(list(self._results)).all()
        return known and pd.DataFrame(self).equals(self._original.loc[self.index])

    def _parts(self) -> list[Any]:
        measured = all(card.data.system is None for card in self.cards.values())
        runs = self.long_run().filter([*(MEASURED if measured else SIMULATED), "fit (s)"])
        main = self.accuracy(self.metric, intervals=False).join(runs)
        fits = [f"{name}: {c.description}." for name, c in self.cards.items() if c.description]
        notes = (f"{name}: {note}" for name, note in self.notes()["note"].items())
        return [main, self.ensembles(), *fits, *notes]

    def __repr__(self) -> str:
        return super().__repr__() if self._unaltered() else repr(pd.DataFrame(self))

    def _repr_html_(self) -> str:
        return super()._repr_html_() if self._unaltered() else pd.DataFrame(self)._repr_html_()
