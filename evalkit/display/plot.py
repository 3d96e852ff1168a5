"""Figures of data and scorecards. Each function returns a Matplotlib figure."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from evalkit.checks import Array, as_series, whole
from evalkit.display.style import (
    BLUE,
    GREEN,
    GREY,
    RED,
    TRUTH,
    Cards,
    Figure,
    coloured,
    figure,
    legend,
    panels,
    text,
)
from evalkit.measures.boundedness import ESCAPE
from evalkit.measures.lyapunov import Spectrum
from evalkit.scorecard import METRICS
from evalkit.series.dataset import Dataset
from evalkit.series.memory import memory

__all__ = [
    *["BLUE", "COLOURS", "GREEN", "GREY", "ORANGE", "RED", "TRUTH", "figure"],
    *["attractor", "attractors", "errors", "far_starts", "forecast", "lyapunov", "series"],
]


def series(data: Dataset, column: int = 0) -> Figure:
    """One observed variable, with its training and test parts."""
    fig, ax = figure(size=(8, 2.4))
    time, split = data.dt * np.arange(len(data.observed)), len(data.train)
    ax.plot(time[:split], data.train[:, column], color=TRUTH, lw=0.7, label="training")
    ax.plot(time[split:], data.test[:, column], color=GREY, lw=0.7, label="test")
    ax.set(xlabel="time", ylabel=text(data.names[column]))
    legend(fig, ax)
    return fig


def attractor(
    trajectories: dict[str, ArrayLike], angle: float = -60, labels: list[str] | None = None
) -> Figure:
    """The first three variables of each {title: states}, side by side, seen from `angle` degrees.

    `labels` holds three axis names for each, like ["x y z", "x h1 h2"].
    """
    size = (3.8 * len(trajectories), 3.6)
    fig, axes = figure(1, len(trajectories), size, squeeze=False, subplot_kw={"projection": "3d"})
    for index, (title, states) in enumerate(trajectories.items()):
        points, ax = as_series(states, title), axes[0, index]
        if points.shape[1] < 3:
            raise ValueError(
                f"{title} needs three variables to be drawn, and has {points.shape[1]}."
            )
        ax.plot(*points.T[:3], lw=0.35, color=(TRUTH, BLUE, RED, GREEN)[index % 4])
        x, y, z = (labels[index] if labels else "u1 u2 u3").split()
        ax.set(title=text(title), xlabel=x, ylabel=y, zlabel=z)
        ax.view_init(elev=18, azim=angle)
        ax.set_box_aspect(None, zoom=0.85)
        ax.locator_params(nbins=3)
    return fig


def errors(cards: Cards, metric: str = "rmse") -> Figure:
    """One metric against the lead. A cross marks the lead at which a model's forecasts blow up."""
    if metric not in METRICS:
        raise ValueError(f"There is no metric {metric!r}. Choose from {', '.join(METRICS)}.")
    fig, ax = figure(size=(7.5, 3.6))
    for card, colour in coloured(cards):
        values, spread = card.by_lead[metric], np.sqrt(np.nanvar(card.data.train, axis=0).mean())
        sane = (card.by_lead["rmse"] < 100 * spread).cummin()
        ax.plot(values[sane], color=colour, label=text(card.name) + ", blows up" * (not sane.all()))
        if sane.any() and not sane.all():
            ax.plot(values[sane][-1:], "X", color=colour, ms=8)
    if metric == "rmse":
        ax.axhline(spread, color=TRUTH, ls=":", lw=1, label="spread of the data")
    units = f" (units of {text(card.data.names[0])})" * (metric in ("rmse", "mae"))
    ax.set(xlabel=f"lead (steps of {card.data.dt:.3g})", ylabel=METRICS[metric] + units)
    ax.set(ylim=(-1, 1.05)) if metric == "r2" else ax.set(yscale="log")
    legend(fig, ax)
    return fig


def forecast(cards: Cards, origin: int = 0, steps: int = 300, column: int = 0) -> Figure:
    """Each model's forecast, made after seeing `origin` samples of the test part."""
    pairs = coloured(cards)
    data = pairs[0][0].data
    seen = len(data.train) + whole(origin, "origin", 0, len(data.test) - 1)
    past = data.observed[max(0, seen - max(20, steps // 4)) : seen, column]
    future = data.truth[origin : origin + steps, column]
    fig, ax = figure(size=(8, 3))
    ahead = data.dt * np.arange(1, steps + 1)
    ax.plot(data.dt * np.arange(1 - len(past), 1), past, ".", color=TRUTH, ms=2, label="observed")
    ax.plot(ahead[: len(future)], future, color=TRUTH, lw=4, alpha=0.25, label="truth")
    for card, colour in pairs:
        path = card.model.forecast(data.observed[:seen], steps)
        ax.plot(
            ahead, _drawable(path, data)[:, column], color=colour, lw=1.2, label=text(card.name)
        )
    ax.axvline(0, color=GREY, lw=0.8)
    ax.set(xlabel="time since the origin", ylabel=text(data.names[column]))
    ax.set_ylim(_limits(data.train[:, column]))
    legend(fig, ax)
    return fig


def attractors(cards: Cards, column: int = 0) -> Figure:
    """The data, and the second half of each model's free run, each against its own past."""
    pairs = coloured(cards)
    data = pairs[0][0].data
    seen, name = data.train[:, column], text(data.names[column])
    delay = max(1, round(memory(data.train[:, [column]]) / 2))
    fig, axes = panels(1 + len(pairs), sharex=True, sharey=True)
    axes[0].plot(seen[:-delay], seen[delay:], color=TRUTH, lw=0.35)
    axes[0].set(title="training data", xlim=_limits(seen), ylim=_limits(seen))
    for ax, (card, colour) in zip(axes[1:], pairs, strict=True):
        runs = card.runs
        path = _drawable(runs.paths[0], data)[runs.paths.shape[1] // 2 :, column]
        ax.plot(path[:-delay], path[delay:], color=colour, lw=0.35)
        ax.set_title(text(card.name), fontsize=11)
        if not runs.bounded[0]:
            _remark(ax, f"diverged at t = {runs.diverged_at[0]:.3g}")
        elif not np.isfinite(path).any():
            _remark(ax, "far outside this frame")
        elif np.nanstd(path) < 0.01 * np.nanstd(seen):
            ax.plot(path[-1], path[-1], "o", color=colour)
            _remark(ax, "comes to rest")
    fig.supxlabel(f"{name}, {delay} steps earlier", fontsize=10)
    fig.supylabel(name, fontsize=10)
    return fig


def lyapunov(source: Cards | Spectrum, reference: float | None = None) -> Figure:
    """Running estimates of λ1: one spectrum's, or each model's over its runs on the attractor."""
    fig, ax = figure()
    if isinstance(source, Spectrum):
        if source.diverged_at is not None:
            raise ValueError(repr(source))
        curves = [(source.times, source.history[:, :1].T, BLUE, "λ1")]
    else:
        curves = []
        for card, colour in coloured(source):
            history = card.runs.lyapunov_history[~card.runs.far]
            times = card.data.dt * np.arange(1, history.shape[1] + 1)
            curves.append((times, history, colour, text(card.name)))
    finals = np.array([history[:, -1].mean() for _, history, _, _ in curves])
    top = 1.8 * (abs(reference or 0) or np.abs(finals[np.isfinite(finals)]).max(initial=0) or 1)
    for (times, history, colour, name), final in zip(curves, finals, strict=True):
        verdict = "undefined" if np.isnan(final) else f"{round(final, 8) + 0.0:.3g}"
        ax.fill_between(times, history.min(0), history.max(0), color=colour, alpha=0.12, lw=0)
        ax.plot(times, history.mean(axis=0), color=colour, label=f"{name}: {verdict}")
    if reference is not None:
        ax.axhline(reference, color=TRUTH, ls=":", label=f"true system: {reference:.3g}")
    low = -top if (finals < -0.1 * top).any() else -0.15 * top
    ax.set(xlabel="length of the free run (time)", ylabel="λ1 (per unit time)", ylim=(low, top))
    legend(fig, ax)
    return fig


def far_starts(cards: Cards) -> Figure:
    """How far each model's runs from far starts are from the data. A cross is a divergence."""
    pairs = coloured(cards)
    fig, axes = panels(len(pairs), sharex=True, sharey=True)
    for ax, (card, colour) in zip(axes, pairs, strict=True):
        runs = card.runs
        edges = np.unique(np.geomspace(1, runs.paths.shape[1], 60).astype(int))[:-1] - 1
        for run in np.flatnonzero(runs.far):
            reach = np.maximum.reduceat(runs.excursions[run], edges)
            ax.plot(runs.dt * (edges + 1), np.clip(reach, 1e-9, 1e9), color=colour, lw=0.8)
            ax.plot(runs.diverged_at[run], ESCAPE, "X", color=colour)
        ax.axhspan(0.1, 3, color=GREY, alpha=0.2, lw=0)
        title = f"{text(card.name)}\n{runs.bounded[runs.far].sum()} of {runs.far.sum()} bounded"
        ax.set_title(title, fontsize=10)
        ax.set(xscale="log", yscale="log", ylim=(0.1, 5 * ESCAPE))
    fig.supxlabel("time since release (the grey band is the range of the data)", fontsize=10)
    fig.supylabel("distance (std. dev.)", fontsize=10)
    return fig


def _limits(values: Array) -> tuple[float, float]:
    low, high = np.nanmin(values), np.nanmax(values)
    return low - 0.15 * (high - low), high + 0.15 * (high - low)


def _drawable(path: Array, data: Dataset) -> Array:
    """Blank the values that are too far out to draw."""
    near = np.abs(path - np.nanmean(data.train, axis=0)) < 100 * np.nanstd(data.train, axis=0)
    return np.where(near, path, np.nan)


def _remark(ax: Any, words: str) -> None:
    ax.text(0.5, 0.88, words, transform=ax.transAxes, ha="center", color="#555555")
