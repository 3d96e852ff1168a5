"""Figures of training: learning curves, what pretraining saves, and the results of tuning."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.patches import Rectangle

from evalkit.evaluation.transfer_result import FINE_TUNED, SCRATCH, SIMULATION, GapSweep, Transfer
from evalkit.models.neural import Neural
from evalkit.models.tuning import Tuning
from evalkit.plot.style import BLUE, GREEN, RED, TRUTH, Figure, colours, figure, finish, text

__all__ = ["gaps", "heatmap", "learning_curves", "transfer"]

PLAIN = {"xlabel": "updates", "xlim": (0, None), "ylabel": "validation RMSE", "yscale": "log"}
SETTINGS = {SIMULATION: GREEN, SCRATCH: RED, FINE_TUNED: BLUE}
MAX_LABELS = 150  # cells of a heat map that can still hold their own number


def learning_curves(models: Any) -> Figure:
    """Draw validation RMSE against updates. A dot marks the lowest, whose weights a model keeps.

    Parameters
    ----------
    models : model or curve, or a list or dict of them
        A model is a fitted RNN or LatentODE. A curve is a pandas Series of RMSE, indexed by update.
        The keys of a dict are the names in the legend.

    Returns
    -------
    Figure

    Examples
    --------
    >>> import pandas as pd
    >>> fig = ek.plot.learning_curves({"mine": pd.Series([0.9, 0.4, 0.2], [0, 100, 200])})
    """
    listed = models if isinstance(models, list | tuple) else [models]
    named = [(getattr(model, "name", None) or type(model).__name__, model) for model in listed]
    named = list(models.items()) if isinstance(models, Mapping | pd.DataFrame) else named
    if not named or not all(isinstance(model, Neural | pd.Series) for _, model in named):
        raise ValueError("Pass an RNN or a LatentODE, or pandas Series of RMSE indexed by update.")
    fig, ax = figure(size=(7.5, 3.4))
    kinds = [type(model).__name__ for _, model in named]
    for (name, model), colour in zip(named, colours(kinds), strict=True):
        curve = model.learning_curve if isinstance(model, Neural) else model.dropna().sort_index()
        ax.plot(curve, color=colour, label=text(name) + " (diverges)" * bool(np.isinf(curve).any()))
        ax.plot(curve.nsmallest(1), "o", color=colour)
    return finish(ax, **PLAIN) if "Series" in kinds else _finish(ax)


def transfer(result: Transfer, seed: int | None = None) -> Figure:
    """Draw the learning curves on real data, with RMSE0, N1 and N2 of one seed.

    Parameters
    ----------
    result : Transfer
        The result of `sim_to_real`.
    seed : int, optional
        The seed to stress; the others are faint. Default: the one with the median update ratio,
        or the higher of the middle two.

    Returns
    -------
    Figure

    Examples
    --------
    >>> fig = ek.plot.transfer(result)  # doctest: +SKIP
    """
    counts = result.counts
    if seed is None:
        seed = counts["ratio"].sort_values().index[len(counts) // 2]
    if seed not in counts.index:
        raise ValueError(f"There is no seed {seed!r}. Choose from {counts.index.tolist()}.")
    fig, ax = figure(size=(8, 3.8))
    for setting in (SCRATCH, FINE_TUNED):
        for model in result.models[setting]:
            curve = model.learning_curve
            style = {"label": setting} if model.seed == seed else {"alpha": 0.25, "lw": 0.8}
            ax.plot(curve, color=SETTINGS[setting], **style)
            if setting == FINE_TUNED and model.seed == seed:
                ax.axhline(curve[0], color=SETTINGS[SIMULATION], ls="--", lw=1, label=SIMULATION)
    rmse0, n1, n2, ratio = counts.loc[seed, ["rmse0", "n1", "n2", "ratio"]]
    ax.axhline(rmse0, color=TRUTH, ls=":", lw=1, label=f"RMSE0 = {rmse0:.3g}")
    for name, count, colour in (("N1", n1, SETTINGS[FINE_TUNED]), ("N2", n2, SETTINGS[SCRATCH])):
        if np.isfinite(count):
            ax.axvline(count, color=colour, ls=":", lw=1)
            ax.plot(count, rmse0, "o", color=colour, mec="white", label=f"{name} = {count:,.0f}")
        else:
            ax.plot(0, rmse0, " ", label=f"{name}: never reached")
    ax.set_title(f"Seed {seed}: update ratio N1 / N2 = {ratio:.2g}", fontsize="medium")
    return _finish(ax)


def gaps(sweep: GapSweep) -> Figure:
    """Draw held-out RMSE and update ratio against the simulator's error, by seed and as medians.

    Parameters
    ----------
    sweep : GapSweep
        The result of `gap_sweep`.

    Returns
    -------
    Figure

    Examples
    --------
    >>> fig = ek.plot.gaps(ek.gap_sweep())  # doctest: +SKIP
    """
    fig, (left, right) = figure(1, 2, size=(9, 3.2))
    table, places = sweep.summary(), np.arange(len(sweep))
    for setting, colour in SETTINGS.items():
        left.plot(places, table[setting], color=colour, label=setting)
        left.plot(places, [r.scores["rmse"][setting] for r in sweep.values()], ".", color=colour)
    ratios = np.array([result.counts["ratio"] for result in sweep.values()])
    top = 1.3 * ratios.max(where=np.isfinite(ratios), initial=1)
    right.plot(places, np.minimum(table["update_ratio"], top), color=BLUE)
    right.plot(places, ratios, ".", color=BLUE)
    for place, never in zip(places, np.isinf(ratios).sum(axis=1), strict=True):
        if never:
            right.plot(place, top, "^", color=BLUE)
            right.text(place, 1.05 * top, f"{never} never", ha="center", fontsize="small")
    right.axhline(1, color=TRUTH, ls=":", lw=1)
    right.set(ylabel="update ratio N1 / N2", ylim=(-0.05 * top, 1.15 * top))
    for ax in (left, right):
        ax.set_xticks(places, [f"{gap:.0%}" for gap in sweep])
        ax.set(xlabel="error in the simulator's parameters", xlim=(-0.3, len(sweep) - 0.7))
    return finish(left, ylabel="held-out RMSE (units of x)", yscale="log")


def _finish(ax: Any) -> Figure:
    """Our models are validated at ever wider intervals, and in standard deviations."""
    ax.set_xscale("symlog", linthresh=1, linscale=0.3)
    return finish(ax, **PLAIN | {"ylabel": "validation RMSE (standard deviations)"})


def heatmap(tuning: Tuning, x: str | None = None, y: str | None = None) -> Figure:
    """Draw a tuning's validation RMSE against two of its settings.

    Where the grid has more settings, a cell shows the best over the others. The winner is framed,
    and a cell in which every trial failed or diverged is grey and crossed.

    Parameters
    ----------
    tuning : Tuning
        The result of `tune`.
    x, y : str, optional
        The settings to draw. Default: the first two of the grid.

    Returns
    -------
    Figure

    Examples
    --------
    >>> grid = {"dimension": [2, 3], "ridge": [1e-6, 1e-2]}
    >>> fig = ek.plot.heatmap(ek.tune(ek.NVAR(), grid, ek.elnino()))
    """
    names = list(tuning.best)
    unused = iter(name for name in names if name not in (x, y))
    x, y = x or next(unused, None), y or next(unused, None)
    if x is None or y is None or x == y or not {x, y} <= set(names):
        raise ValueError(f"A heat map needs two different settings of the grid, which has {names}.")
    (columns, across), (rows, up) = (pd.factorize(tuning.grid[n].map(text)) for n in (x, y))
    errors = np.full((len(up), len(across)), np.inf)
    np.minimum.at(errors, (rows, columns), tuning.grid["rmse"].to_numpy())

    size = (np.clip(2.2 + 0.7 * len(across), 4.5, 12), np.clip(1 + 0.45 * len(up), 3, 8))
    fig, ax = figure(size=size, subplot_kw={"facecolor": "#DDDDDD"})
    shown = np.ma.masked_invalid(np.maximum(errors, 1e-17))
    # A run on its way to infinity would flatten the colours of all the others.
    top = np.clip(shown.max(), 1.01 * shown.min(), 1e3 * np.ma.median(shown))
    image = ax.imshow(shown, "viridis", "log", vmax=top, origin="lower", aspect="auto")
    for (row, column), error in np.ndenumerate(errors):
        if np.isinf(error):
            ax.text(column, row, "×", ha="center", va="center", size=14)
        elif errors.size <= MAX_LABELS:
            ink = "white" if image.norm(shown[row, column]) < 0.6 else "black"
            ax.text(column, row, f"{error:.2g}", ha="center", va="center", size=8, color=ink)
    best = tuning.grid["rmse"].argmin()
    corner = (columns[best] - 0.5, rows[best] - 0.5)
    ax.add_patch(Rectangle(corner, 1, 1, fill=False, edgecolor=RED, linewidth=2.5, clip_on=False))
    ax.set(xlabel=text(x), xticks=range(len(across)), xticklabels=across)
    ax.set(ylabel=text(y), yticks=range(len(up)), yticklabels=up)
    crossed = " (× failed or diverged)" if np.isinf(errors).any() else ""
    ax.set_title(text(type(tuning.model).__name__) + crossed, size=10)
    label = f"validation RMSE at lead {tuning.lead}\n(data's units)"
    fig.colorbar(image, label=label, extend="max" if shown.max() > top else "neither")
    return fig
