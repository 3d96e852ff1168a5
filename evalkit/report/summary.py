"""Sum up a sweep's reports over its seeds: as numbers, as tables, as figures and as a page.

`rows` has a row for each run and model. A run that failed has a single row, whose model is "".
"""

import base64
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evalkit.evaluation.display import DIVERGED, METRICS, least, number, to_csv, to_latex
from evalkit.plot import style
from evalkit.report.content import REFERENCE, tables
from evalkit.report.output import with_page

SHARES = {"bounded": "bounded", "bounded_far": "bounded, far"}
RANGE = r" \(\S+ to \S+\)$"  # of a cell, which LaTeX tables leave out
# A row of saved forecasts may be named 2024 or NA.
AS_WRITTEN = {"dtype": {"model": str}, "keep_default_na": False, "na_values": [""]}


def summarise(
    labels: dict[str, dict[str, Any]], out: Path, failures: dict[str, str], **words: str
) -> dict[str, str]:
    """Return {name: text} for a sweep's own files, given each run's varied parameters."""
    parts, links = [], []
    for run, given in labels.items():
        if run in failures:
            rows = pd.DataFrame({"model": [""], "note": [f"The run failed. {failures[run]}"]})
        else:
            rows = pd.read_csv(out / run / "scores.csv", **AS_WRITTEN)
        parts.append(pd.DataFrame({"run": run, **given}, rows.index).join(rows))
        links.append((run, _label(given), list(rows["model"][rows["note"].notna()])))
    table = pd.concat(parts, ignore_index=True)
    counts = pd.DataFrame(labels.values()).nunique(dropna=False)
    varied = counts[counts > 1]
    settings = [name for name in varied.index if name not in ("seed", "models", "forecasts")]
    scores, titles = main_scores(table.fillna(dict.fromkeys(counts.index, "default")))

    numbers, latex, html, figures = [], [], [], {}
    for setting, rows in _groups(scores, settings):
        medians = _over_seeds(rows, titles)
        cells, best = _as_text(medians, rows, titles, _label(setting))
        numbers.append(medians.reset_index().assign(**setting).set_index([*settings, "model"]))
        latex.append(to_latex(cells.replace(RANGE, "", regex=True), best))
        html.append(tables(cells))
    # The parameter with the most values goes along the axis, and the others get a figure each.
    for across in varied[settings or varied.index].nlargest(1, keep="last").index:
        for setting, rows in _groups(scores, [name for name in settings if name != across]):
            caption = f"Scores by {across}, {_label(setting)}".strip(", ")
            figures[caption] = base64.b64encode(figure(rows, titles, across)._repr_png_()).decode()

    files = {"scores.csv": to_csv(table.set_index("run")), "summary.tex": "\n".join(latex)}
    files["summary.csv"] = to_csv(pd.concat(numbers)) if numbers else ""
    words.setdefault("title", f"Sweep over {', '.join(varied.index)}" if len(varied) else "Sweep")
    shown = {"tables": html, "figures": figures, "links": links, "failures": failures}
    return with_page(files, "index.html", **words, **shown)


def _label(values: dict[str, Any]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in values.items())


def _groups(rows: pd.DataFrame, names: list[str]) -> list[tuple[dict[str, Any], pd.DataFrame]]:
    """The rows of each combination of the parameters `names`, unless all its runs failed."""
    found = rows.groupby(names, sort=False) if names else [((), rows)]
    return [(dict(zip(names, key, strict=True)), part) for key, part in found if any(part["model"])]


def main_scores(rows: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, str]]:
    """The rows, with failures as the worst scores, and the titles of the main columns."""
    several = "data" in rows and rows.columns.str.contains("[", regex=False).any()
    metric = "nrmse" if several else "rmse"
    leads = sorted(rows.columns.str.extract(r"^rmse_(\d+)$")[0].dropna().astype(int))
    titles = {f"{metric}_{lead}": f"{METRICS[metric]} {lead}" for lead in leads}
    errors = rows.reindex(columns=list(titles))
    failed = errors.isna().all(axis=1)
    rows[list(titles)] = errors.mask(errors >= DIVERGED, np.inf).mask(failed, np.inf, axis=0)
    if "bounded" in rows and rows["bounded"].notna().any():
        titles |= {"lyapunov": "λ1"} | SHARES
        rows.loc[failed, list(SHARES)] = 0.0
        exponents = rows["lyapunov"].fillna(rows["lyapunov_series"])
        rows["lyapunov"] = exponents.mask(rows["bounded"] < 1, np.inf)
    return rows, titles


def _over_seeds(rows: pd.DataFrame, titles: dict[str, str]) -> pd.DataFrame:
    """Each model's median score, or mean share of bounded runs, with the least and the greatest."""
    models = rows[rows["model"] != ""].groupby("model", sort=False)
    columns = {"runs": models.size(), "told_of": models["told_of"].first()}
    for name in titles:
        columns[name] = models[name].agg("mean" if name in SHARES else "median")
        columns |= {f"{name}_{end}": models[name].agg(end) for end in ("min", "max")}
    return pd.DataFrame(columns | {REFERENCE[0]: rows[REFERENCE[0]].median()})


def _as_text(
    medians: pd.DataFrame, rows: pd.DataFrame, titles: dict[str, str], label: str
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table of one setting as text, and which of its cells hold the least error."""
    scored = medians[list(titles)].dropna(axis=1, how="all")
    cells = pd.DataFrame({name: medians.apply(_cell, axis=1, name=name) for name in scored})
    cells["told of"] = medians["told_of"]
    if rows[REFERENCE[0]].notna().any():
        reference = rows[REFERENCE].median()
        cells.loc["reference", "lyapunov"] = "{:.3g} ({:.3g} to {:.3g})".format(*reference)
    if lost := (rows["model"] == "").sum():
        label += f" ({lost} of {rows['run'].nunique()} runs failed)"
    cells = cells.dropna(axis=1, how="all").fillna("").rename_axis(label.strip() or None)
    errors = scored.filter(like="rmse")
    best = least(errors).reindex_like(cells).eq(True)
    return cells.rename(columns=titles), best


def _cell(row: pd.Series, name: str) -> str:
    if np.isnan(row[name]):
        return "n/a"
    if name in SHARES:
        return f"{row[name]:.0%}"
    low, high = (number(row[f"{name}_{end}"], 2) for end in ("min", "max"))
    return number(row[name]) if low == high else f"{number(row[name])} ({low} to {high})"


def figure(rows: pd.DataFrame, titles: dict[str, str], across: str) -> style.Figure:
    """The first and last error, λ1 and the far starts, against the parameter `across`."""
    errors = [name for name in titles if "rmse" in name]
    names = [n for n in titles if n in (errors[0], errors[-1], "lyapunov", "bounded_far")]
    ordered = across != "seed" and rows[across].dtype.kind in "if"
    places, values = pd.factorize(rows[across], sort=ordered)
    models = rows.assign(place=places).groupby("model", sort=False)
    colours = style.colours(list(rows["model"].unique()))
    fig, axes = style.figure(len(names), 1, (8, 0.6 + 1.7 * len(names)), sharex=True, squeeze=False)
    for ax, name in zip(axes.flat, names, strict=True):
        at_top = {"transform": ax.get_xaxis_transform(), "clip_on": False, "in_layout": False}
        for index, (model, own) in enumerate(models):
            colour = colours[index] if model else style.TRUTH
            x = own["place"] + 0.3 * ((index + 0.5) / len(models) - 0.5)  # side by side
            if model:
                ax.plot(x, own[name], ".", color=colour, label=style.text(model))
            if model and ordered:
                ax.plot(own[name].groupby(x).median(), color=colour)
            lost = x[np.isinf(own[name]) | (model == "")]
            ax.plot(lost, np.ones(len(lost)), "X", color=colour, **at_top)
        if name == "lyapunov" and rows[REFERENCE[0]].notna().any():
            ends = [places - 0.3, places + 0.3], [rows[REFERENCE[0]]] * 2
            ax.plot(*ends, ":", color=style.TRUTH, label="reference λ1")
        ax.set(ylabel=titles[name], yscale="log" if name in errors else "linear")
    ax.set_xticks(range(len(values)), map(style.text, values))
    ax.set(xlabel=across, xlim=(-0.5, len(values) - 0.5))
    lines = {h.get_label(): h for ax in fig.axes for h in ax.get_legend_handles_labels()[0]}
    fig.legend(handles=list(lines.values()), loc="outside right upper", frameon=False)
    return fig
