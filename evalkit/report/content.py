"""The parts of a report that are text: its verdict, its data, its tables and its provenance."""

import hashlib
import html
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evalkit import __version__
from evalkit.evaluation.comparison import Comparison
from evalkit.evaluation.display import NO_MATHJAX, to_csv, to_html
from evalkit.metrics.lyapunov import lyapunov_spectrum
from evalkit.metrics.rosenstein import lyapunov_from_series
from evalkit.plot.style import duration
from evalkit.report.settings import ReportParameters
from evalkit.series.calendar import show
from evalkit.series.data import Dataset

LIBRARIES = "numpy scipy jax jaxlib optax pandas scikit-learn pysindy reservoirpy"
CLOSE = 0.1  # a model reproduces λ1 if it is within this share of it
STUDENT = 2.26  # standard errors in a 95% interval, when they come from ten parts of a run
MAX_COLUMNS = 6  # of scores with their intervals, across a printed page
REFERENCE = ["reference_lyapunov", "reference_lyapunov_low", "reference_lyapunov_high"]

Exponent = tuple[float, float, float]  # a value, and the ends of its 95% interval


def reference_exponent(data: Dataset) -> Exponent | None:
    """λ1 of the true system or, if they show chaos and pin it down, of the observations."""
    if data.system is not None:
        spectrum = lyapunov_spectrum(data.system, 100_000, count=1)
        value, margin = spectrum.exponents[0], STUDENT * spectrum.uncertainty[0]
        return value, value - margin, value + margin
    try:
        found = lyapunov_from_series(data.series)
    except ValueError:  # too short, or too many gaps
        return None
    reliable = found.chaotic and np.isfinite(found.interval).all()
    return (found.exponent, *found.interval) if reliable else None


def scores(table: Comparison, reference: Exponent | None) -> str:
    """The text of scores.csv: the table, what each model was told, and the reference λ1."""
    more = dict(zip(REFERENCE, reference or [np.nan] * 3, strict=True))
    return to_csv(pd.DataFrame(table).assign(told_of=_told_of(table), **more))


def _told_of(table: Comparison) -> pd.Series:
    def told(model: Any) -> str:
        local = "neighbours" if getattr(model, "neighbours", None) else ""
        return "ring" if getattr(model, "structure", "") == "ring" else local

    return pd.Series({name: told(card.model) for name, card in table.cards.items()})


def verdict(table: Comparison, reference: Exponent | None) -> str:
    """What the scores say, as an HTML list."""
    if not table.cards:
        reasons = (f"{name}: {note}" for name, note in table["note"].items())
        raise ValueError(f"Every model failed. {' '.join(reasons)}")
    data, lines = next(iter(table.cards.values())).data, {}
    for lead in (table.leads[0], table.leads[-1]):
        ahead = duration(lead * data.dt, data) if data.unit else f"{lead} step{'s' * (lead > 1)}"
        lines[f"Most accurate {ahead} ahead"] = table.verdict(lead)
    if table["bounded"].notna().any():
        bounded = table["bounded"] == 1
        lines["Bounded from every start"] = _names(bounded & (table["bounded_far"] == 1))
        lines["Back on the attractor from every far start"] = _names(table["on_attractor_far"] == 1)
    if reference:
        source = "the true" if data.system else "the data's estimated"
        value = "λ1, {:.3g} (95% interval {:.3g} to {:.3g})".format(*reference)
        error = abs(table["lyapunov"].fillna(table["lyapunov_series"]) / reference[0] - 1)
        lines[f"Within {CLOSE:.0%} of {source} {value}"] = _names(bounded & (error <= CLOSE))
    remarks = {
        "Told that the sites form a ring under one rule": _told_of(table) == "ring",
        "Told only which sites are neighbours": _told_of(table) == "neighbours",
        "Failed, or has a note under the table of errors": table["note"] != "",
    }
    lines |= {words: _names(chosen) for words, chosen in remarks.items() if chosen.any()}
    items = (f"<li><b>{html.escape(k)}:</b> {html.escape(v)}</li>" for k, v in lines.items())
    return f'<ul class="{NO_MATHJAX}">{"".join(items)}</ul>'


def _names(chosen: pd.Series) -> str:
    return ("; ".join(chosen.index[chosen]) or "none") + "."


def about(data: Dataset) -> pd.DataFrame:
    """The variables, the step, the two periods, the gaps, and what the reader assumed."""
    rows = {"variables": as_text([data.label(column) for column in range(len(data.names))])}
    rows["step"] = f"dt = {duration(data.dt, data)}"
    for name, part in ("training", data.runs[-1]), ("test", data.series[len(data.train) :]):
        span = "" if part.times is None else f"{show(part.times[0])} to {show(part.times[-1])}: "
        gaps = np.count_nonzero(np.isnan(part.values))
        rows[f"{name} period"] = f"{span}{len(part):,} samples, with {gaps:,} values missing"
    counts = zip(data.names, np.isnan(data.series.values).sum(axis=0), strict=True)
    rows["missing values"] = as_text([f"{n:,} in {name}" for name, n in counts if n]) or "none"
    rows |= {f"read as missing in {k}": as_text(codes) for k, codes in data.series.codes.items()}
    if data.series.notes:
        rows["notes on reading the file"] = " ".join(data.series.notes)
    return pd.DataFrame({"value": rows})


def provenance(parameters: ReportParameters, data: Dataset, models: dict[str, Any]) -> pd.DataFrame:
    """The parameters, checksums, models and versions that reproduce a report."""
    rows = parameters.portable()  # the page is for others, who have other folders
    rows |= {f"{name}, SHA-256": file_checksum(path) for path, name in parameters.inputs().items()}
    observed = data.observed.astype("<f8").tobytes()
    rows["observations, SHA-256"] = hashlib.sha256(observed).hexdigest()
    rows |= {f"row {name}": repr(model) for name, model in models.items()}
    return pd.DataFrame({"value": rows | {"versions": versions()}}).map(as_text)


def tables(table: pd.DataFrame) -> str:
    """A table of text as HTML. A wide one is split into several, so that it prints on A4."""
    parts = np.array_split(np.arange(table.shape[1]), -(-table.shape[1] // MAX_COLUMNS) or 1)
    return "".join(to_html(table.iloc[:, columns]) for columns in parts)


def versions() -> str:
    """The versions of evalkit, of the numerical libraries and of Python."""
    libraries = ", ".join(f"{name} {version(name)}" for name in LIBRARIES.split())
    python = f"Python {platform.python_version()} on {platform.system()}"
    return f"evalkit {__version__}, {libraries}, {python}"


def file_checksum(path: str | Path) -> str:
    """The SHA-256 of a file, in hexadecimal."""
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def as_text(value: Any) -> str:
    """A value, or a list with commas between its items."""
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)
