"""The results of an evaluation, and how they show themselves."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from evalkit.checks import Array
from evalkit.measures.boundedness import FreeRuns
from evalkit.series.dataset import Dataset

METRICS = {"rmse": "RMSE", "mae": "MAE", "relative_l2": "relative L2", "r2": "R²"}
HEADINGS = {
    "valid_time": "valid time",
    "lyapunov": "λ1",
    "lyapunov_far": "λ1, far",
    "bounded": "bounded",
    "bounded_far": "bounded, far",
    "on_attractor": "on attractor",
    "on_attractor_far": "on attractor, far",
    "fit_seconds": "fit (s)",
}


@dataclass(frozen=True, eq=False)
class Scorecard:
    """How one model did on one data set. docs/protocol.md defines every entry."""

    name: str
    model: Any
    data: Dataset
    leads: tuple[int, ...]
    forecasts: Array  # (origins, leads, n); [i, k] is the forecast of test sample i + k
    by_lead: pd.DataFrame  # the four metrics at every lead up to the longest
    valid_time: float
    valid_time_reached: bool  # if not, the test part ended first and `valid_time` is a lower bound
    runs: FreeRuns
    fit_seconds: float
    note: str

    def summary(self) -> dict[str, Any]:
        """The card as one row of a table."""
        row: dict[str, Any] = {
            f"{metric}_{lead}": float(self.by_lead[metric][lead])
            for metric in self.by_lead
            for lead in self.leads
        }
        row |= {"valid_time": self.valid_time, "valid_time_reached": self.valid_time_reached}
        for name in ("lyapunov", "bounded", "on_attractor"):
            values = getattr(self.runs, name)
            row[name] = float(values[~self.runs.far].mean())
            row[f"{name}_far"] = float(values[self.runs.far].mean())
        return row | {"fit_seconds": self.fit_seconds, "note": self.note}

    def _tables(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        errors = self.by_lead.loc[list(self.leads)].map(_number)
        errors = errors.rename(columns=METRICS)
        rest = Comparison.of({self.name: self}).formatted()
        return errors, rest.loc[:, ~rest.columns.str.startswith("RMSE")]

    def __repr__(self) -> str:
        errors, rest = self._tables()
        return f"{self.name}\n{errors.to_string()}\n{rest.T.to_string(header=False)}"

    def _repr_html_(self) -> str:
        return "".join(_html(table) for table in reversed(self._tables()))


class Comparison(pd.DataFrame):
    """A DataFrame with a row of scores for each model. `cards` holds the full scorecards."""

    _metadata = ["cards"]
    cards: dict[str, Scorecard]

    @classmethod
    def of(cls, results: Mapping[str, Scorecard | str]) -> "Comparison":
        """Tabulate scorecards. A string in place of one is the reason why that model failed."""
        rows = [{"note": r} if isinstance(r, str) else r.summary() for r in results.values()]
        plain = pd.DataFrame(rows, index=pd.Index(list(results), name="model"))
        table = cls(plain[[*plain.columns.drop("note"), "note"]])
        table.cards = {name: r for name, r in results.items() if not isinstance(r, str)}
        return table

    def formatted(self) -> pd.DataFrame:
        """The main columns, as text for reading."""
        rows = [
            _format_row(row) if name in self.cards else {"note": row["note"]}
            for name, row in self.iterrows()
        ]
        text = pd.DataFrame(rows, index=self.index).fillna("")
        notes = text.pop("note")
        return text.assign(note=notes) if notes.str.len().any() else text

    def __repr__(self) -> str:
        return self.formatted().to_string()

    def to_safe_csv(self) -> str:
        """The table as CSV, with a quote before any text that a spreadsheet would run."""

        def as_text(value: Any) -> Any:
            risky = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
            return f"'{value}" if risky else value

        return self.reset_index().map(as_text).to_csv(index=False, lineterminator="\n")

    def _repr_html_(self) -> str:
        return _html(self.formatted())


def _format_row(row: pd.Series) -> dict[str, str]:
    text = {
        f"RMSE {key[5:]}": _number(value) for key, value in row.items() if key.startswith("rmse_")
    }
    for key, heading in HEADINGS.items():
        value = row[key]
        if key == "valid_time":
            text[heading] = "> " * (not row["valid_time_reached"]) + f"{value:.3g}"
        elif key == "fit_seconds":
            text[heading] = f"{value:.1f}" if np.isfinite(value) else ""
        elif key.startswith("lyapunov"):
            text[heading] = "undefined" if np.isnan(value) else _number(round(value, 8) + 0.0)
        else:
            text[heading] = f"{value:.0%}"
    return text | {"note": row["note"]}


def _number(value: float) -> str:
    if np.isnan(value):
        return "undefined"
    if not abs(value) < 1e100:
        return "diverged"
    return f"{value:.3g}" if value == 0 or 1e-3 <= abs(value) < 1e3 else f"{value:.1e}"


def _html(table: pd.DataFrame) -> str:
    # MathJax skips elements of these classes, so a name with dollar signs stays text.
    classes = ["tex2jax_ignore", "mathjax_ignore"]
    return table.rename_axis(index=None, columns=table.index.name).to_html(
        border=0, classes=classes
    )
