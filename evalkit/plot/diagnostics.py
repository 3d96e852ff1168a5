"""Figures of dynamics: attractors, embeddings, exponents, and what models do in free runs."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from evalkit._checks import Array, as_series
from evalkit.evaluation.display import number
from evalkit.metrics.boundedness import ESCAPE
from evalkit.metrics.fidelity import power_spectrum, return_map, segment_length
from evalkit.metrics.lyapunov import Spectrum
from evalkit.metrics.rosenstein import SeriesExponent
from evalkit.plot import style
from evalkit.plot.style import BLUE, GREY, RED, TRUTH, Cards, Figure, coloured, curve, panels, text
from evalkit.series.embedding import EmbeddingChoice
from evalkit.series.statistics import autocorrelation_half_life

__all__ = ["attractor", "divergence", "embedding", "lyapunov", "lyapunov_spectra"]
__all__ += ["attractors", "far_starts", "power_spectra", "return_maps"]

CYCLE = [TRUTH, BLUE, RED, style.GREEN]  # for a truth and its imitations
AT_REST = 0.01  # the spread of a run that has stopped, as a share of the data's


def attractor(
    trajectories: dict[str, ArrayLike], angle: float = -60, labels: list[str] | None = None
) -> Figure:
    """Draw trajectories in three dimensions, side by side.

    Parameters
    ----------
    trajectories : dict
        A title for each array of shape (time, variables). The first three variables are drawn.
    angle : float, default -60
        The direction from which they are seen, in degrees.
    labels : list of str, optional
        Three axis names for each, like ["x y z", "x h1 h2"].

    Returns
    -------
    Figure

    Examples
    --------
    >>> fig = ek.plot.attractor({"Lorenz-63": ek.benchmark().states}, labels=["x y z"])
    """
    count = len(trajectories)
    size = (3.8 * count, 3.6) if count > 1 else (5.5, 4.8)
    fig, axes = style.figure(1, count, size, squeeze=False, subplot_kw={"projection": "3d"})
    for index, (title, states) in enumerate(trajectories.items()):
        points, ax = as_series(states, title), axes[0, index]
        if points.shape[1] < 3:
            raise ValueError(f"{title} needs three variables to be drawn, not {points.shape[1]}.")
        ax.plot(*points.T[:3], lw=0.35, color=CYCLE[index % len(CYCLE)])
        x, y, z = (labels[index] if labels else "u1 u2 u3").split()
        ax.set(title=text(title), xlabel=x, ylabel=y, zlabel=z)
        ax.view_init(elev=18, azim=angle)
        ax.set_box_aspect(None, zoom=0.85)
        ax.locator_params(nbins=3)
    return fig


def embedding(delay_choice: EmbeddingChoice, dimension_choice: EmbeddingChoice) -> Figure:
    """Draw the curves behind a choice of delay and of dimension, with the choices marked.

    Parameters
    ----------
    delay_choice, dimension_choice : EmbeddingChoice
        The results of `choose_delay` and of `choose_dimension`.

    Returns
    -------
    Figure

    Examples
    --------
    >>> x = ek.benchmark().train
    >>> delay = ek.choose_delay(x)
    >>> fig = ek.plot.embedding(delay, ek.choose_dimension(x, delay.value))
    """
    choices = delay_choice, dimension_choice
    if [getattr(choice, "name", None) for choice in choices] != ["delay", "dimension"]:
        raise TypeError("Pass the result of choose_delay, then that of choose_dimension.")
    fig, (left, right) = style.figure(1, 2)
    for ax, choice in zip((left, right), choices, strict=True):
        label = f"{choice.name} {choice.value}" + ("" if choice.clear else " (no clear choice)")
        ax.plot(choice.candidates, choice.curve, color=TRUTH, marker="o", ms=4 * (ax is right))
        ax.axvline(choice.value, color=BLUE if choice.clear else RED, ls="--")
        ax.locator_params(axis="x", integer=True)
        ax.set(title=label, ylim=(0, None))
    left.set(xlabel="delay (samples)", ylabel="mutual information (nats)")
    right.set(xlabel="dimension (delays)", ylabel="false nearest neighbours")
    right.yaxis.set_major_formatter("{x:.0%}")
    return fig


def divergence(estimate: SeriesExponent) -> Figure:
    """Draw how neighbours in a series move apart, with the fit range and the fitted line.

    Parameters
    ----------
    estimate : SeriesExponent
        The result of `lyapunov_from_series`.

    Returns
    -------
    Figure

    Examples
    --------
    >>> fig = ek.plot.divergence(ek.lyapunov_from_series(ek.benchmark().train, 0.01))
    """
    fig, ax = style.figure(size=(6, 3.4))
    ax.plot(estimate.times, estimate.curve, color=TRUTH, label="mean over pairs of neighbours")
    if np.isfinite(estimate.exponent):
        first, last = estimate.fit_range
        inside = (estimate.lags >= first) & (estimate.lags <= last)
        times, (low, high) = estimate.times[inside], estimate.interval
        line = estimate.curve[inside].mean() + estimate.exponent * (times - times.mean())
        ends = f"{low:.3g} to {high:.3g}" if np.isfinite(high) else f"at least {low:.3g}"
        label = text(f"slope {estimate.exponent:.3g} {estimate.rate_unit} ({ends})")
        ax.plot(times, line, color=RED, ls="--", lw=2, label=label)
        ax.axvspan(times[0], times[-1], color=BLUE, alpha=0.1, lw=0, label="fit range")
    # A least height keeps a flat curve looking flat.
    bottom, top = ax.get_ylim()
    spare = max(0, 2 - (top - bottom)) / 2
    ax.set(ylabel="ln(distance / standard deviation)", ylim=(bottom - spare, top + spare))
    ax.set_xlabel(style.timed("time since the closest approach", estimate))
    ax.set_title("Chaotic" if estimate.chaotic else "No evidence of chaos")
    ax.legend(loc="lower right", frameon=False, fontsize="small")
    return fig


def lyapunov(source: Cards | Spectrum, reference: float | None = None) -> Figure:
    """Draw the running estimate of λ1 against the length of the run.

    Parameters
    ----------
    source : Spectrum, Scorecard, Comparison, or a list or dict of scorecards
        For a card, the line is the mean over its runs on the attractor, and a band spans them.
    reference : float, optional
        A known exponent, which is drawn as a dotted line and sets the scale.

    Returns
    -------
    Figure

    Examples
    --------
    >>> card = ek.evaluate(ek.Persistence(), ek.elnino().split(), leads=[1], steps=100)
    >>> fig = ek.plot.lyapunov(card)
    """
    fig, ax = style.figure()
    curves, length, unit = [], "length of the free run", "unit time"
    if isinstance(source, Spectrum):
        if source.diverged_at is not None:
            raise ValueError(repr(source))
        curves.append((source.times, source.history[:, :1].T, BLUE, "λ1"))
    else:
        data, pairs = coloured(source, "runs")
        for card, colour in pairs:
            history = card.runs.lyapunov_history[~card.runs.far]
            times = card.data.dt * np.arange(1, history.shape[1] + 1)
            if np.isfinite(history).any() or not card.runs.bounded.all():
                curves.append((times, history, colour, text(card.name)))
            else:
                ax.plot([], label=f"{text(card.name)} (no derivatives)")
        length, unit = style.timed(length, data), text(data.unit or unit)
    finals = np.array([history[:, -1].mean() for _, history, _, _ in curves]).round(8) + 0.0
    # The axis is set by the reference or the largest estimate, and reaches down only if need be.
    top = 1.8 * (abs(reference or 0) or np.abs(finals[np.isfinite(finals)]).max(initial=0) or 1)
    for (times, history, colour, name), final in zip(curves, finals, strict=True):
        shown = history if abs(final) < top else np.full_like(history, np.nan)
        ax.fill_between(times, shown.min(0), shown.max(0), color=colour, alpha=0.12, lw=0)
        curve(ax, times, shown.mean(axis=0), colour, f"{name} ({number(final)})")
    if reference is not None:
        ax.axhline(reference, color=TRUTH, ls=":", label=f"reference ({reference:.3g})")
    low = -top if ((-top < finals) & (finals < -0.1 * top)).any() else -0.15 * top
    return style.finish(ax, xlabel=length, ylabel=f"λ1 (per {unit})", ylim=(low, top))


def lyapunov_spectra(spectra: dict[str, Spectrum]) -> Figure:
    """Draw whole Lyapunov spectra, with their standard errors.

    Parameters
    ----------
    spectra : dict
        A name for each result of `lyapunov_spectrum`. The first is drawn as the reference.

    Returns
    -------
    Figure

    Examples
    --------
    >>> fig = ek.plot.lyapunov_spectra({"true": ek.lyapunov_spectrum(ek.Lorenz63(), 1000)})
    """
    fig, ax = style.figure()
    for index, (name, spectrum) in enumerate(spectra.items()):
        rank = np.arange(1, len(spectrum.exponents) + 1)
        label = f"{text(name)}, dimension {number(spectrum.kaplan_yorke)}"
        look = {"color": CYCLE[index % len(CYCLE)], "fmt": "." if index else "-"}
        ax.errorbar(rank, spectrum.exponents, spectrum.uncertainty, lw=1, label=label, **look)
    ax.axhline(0, color=GREY, lw=0.8)
    ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    return style.finish(ax, xlabel="rank", ylabel="Lyapunov exponent (per unit time)")


def attractors(cards: Cards, column: int | str = 0) -> Figure:
    """Draw the data, and the second half of each model's free run, each against its own past.

    Parameters
    ----------
    cards : Scorecard, Comparison, or a list or dict of scorecards
        Those without free runs are left out.
    column : int or str, default 0
        The variable, by number or by name.

    Returns
    -------
    Figure

    Examples
    --------
    >>> card = ek.evaluate(ek.Persistence(), ek.elnino().split(), leads=[1], steps=100)
    >>> fig = ek.plot.attractors(card)
    """
    data, pairs = coloured(cards, "runs")
    column, name = style.variable(data, column)
    longest = max(data.runs, key=len).values
    delay = max(1, round(autocorrelation_half_life(longest[:, [column]]) / 2))
    earlier = f"{name}, {text(style.duration(delay * data.dt, data))} earlier"
    fig, axes = panels(["training data", *_titles(pairs)], earlier, name)
    for run in data.runs:
        axes[0].plot(run.values[:-delay, column], run.values[delay:, column], color=TRUTH, lw=0.35)
    span = style.limits(data.pooled[:, column])
    axes[0].set(xlim=span, ylim=span)
    for ax, (card, colour) in zip(axes[1:], pairs, strict=True):
        path, fate = _late_run(card)
        end = {"marker": "o" if fate else "", "markevery": [-1]}  # a run at rest is only a point
        ax.plot(path[:-delay, column], path[delay:, column], color=colour, lw=0.35, **end)
    return fig


def far_starts(cards: Cards) -> Figure:
    """Draw how far from the data each run from a far start is. A cross marks a divergence.

    Parameters
    ----------
    cards : Scorecard, Comparison, or a list or dict of scorecards
        Those without free runs are left out.

    Returns
    -------
    Figure

    Examples
    --------
    >>> card = ek.evaluate(ek.Persistence(), ek.elnino().split(), leads=[1], steps=100)
    >>> fig = ek.plot.far_starts(card)
    """
    data, pairs = coloured(cards, "runs")
    fates = [(card.name, card.runs.bounded[card.runs.far]) for card, _ in pairs]
    titles = [f"{name}\n{bounded.sum()} of {len(bounded)} bounded" for name, bounded in fates]
    since = style.timed("time since release", data)
    fig, axes = panels(titles, f"{since}; grey: the range of the data", "distance (std. dev.)")
    for ax, (card, colour) in zip(axes, pairs, strict=True):
        runs = card.runs
        # The farthest point in each of some ever longer stretches stands for the whole stretch.
        edges = np.unique(np.geomspace(1, runs.paths.shape[1], 60).astype(int))[:-1] - 1
        for run in np.flatnonzero(runs.far):
            reach = np.maximum.reduceat(runs.excursions[run], edges)
            ax.plot(runs.dt * (edges + 1), np.clip(reach, 0.11, 1e9), color=colour, lw=0.8)
            ax.plot(runs.diverged_at[run], ESCAPE, "X", color=colour)
        ax.axhspan(0.1, 3, color=GREY, alpha=0.2, lw=0)
        ax.set(xscale="log", yscale="log", ylim=(0.1, 5 * ESCAPE))
    return fig


def power_spectra(cards: Cards) -> Figure:
    """Draw the power spectrum of the training data, and of each model's first free run.

    With several variables, each one's share of its own power is averaged.

    Parameters
    ----------
    cards : Scorecard, Comparison, or a list or dict of scorecards
        Those without free runs are left out.

    Returns
    -------
    Figure

    Examples
    --------
    >>> card = ek.evaluate(ek.Persistence(), ek.elnino().split(), leads=[1], steps=100)
    >>> ek.plot.power_spectra(card).axes[0].get_xlabel()
    'frequency (cycles per month)'
    """
    data, pairs = coloured(cards, "runs")
    train = max(data.runs, key=len).values
    shortest = min(len(train), *(card.runs.paths.shape[1] // 2 for card, _ in pairs))
    segment, scale = segment_length(train, shortest), np.nanstd(data.pooled, axis=0)
    fig, ax = style.figure()
    frequencies, true = power_spectrum(train / scale, segment)
    frequencies, true = frequencies[1:] / data.dt, true[1:].mean(axis=1)
    ax.loglog(frequencies, true, color=TRUTH, lw=5, alpha=0.25, label="training data")
    for card, colour in pairs:
        path, fate = _late_run(card)
        power = true * np.nan if fate else power_spectrum(path / scale, segment)[1][1:].mean(axis=1)
        remark = f" ({fate})" if fate else ""
        curve(ax, frequencies, power, colour, text(card.name + remark), lw=1)
    ax.set_xlabel(text(f"frequency (cycles per {data.unit or 'unit time'})"))
    return style.finish(ax, ylabel="share of the power", ylim=(max(true.min() / 100, 1e-12), 2))


def return_maps(cards: Cards, column: int | str = 0) -> Figure:
    """Draw each maximum against the one before: the truth in grey, and each model in colour.

    Parameters
    ----------
    cards : Scorecard, Comparison, or a list or dict of scorecards
        Those without free runs are left out.
    column : int or str, default 0
        The variable, by number or by name.

    Returns
    -------
    Figure

    Examples
    --------
    >>> card = ek.evaluate(ek.Persistence(), ek.elnino().split(), leads=[1], steps=100)
    >>> fig = ek.plot.return_maps(card)
    """
    data, pairs = coloured(cards, "runs")
    column, name = style.variable(data, column)
    spread = float(np.nanstd(data.pooled[:, column]))
    true = np.concatenate([return_map(run[:, column], spread) for run in data.true_runs(10_000)])
    varied = np.unique(true[np.isfinite(true)].round(6)).size > 2
    span = style.limits(true if varied else data.pooled[:, column])
    fig, axes = panels(_titles(pairs), f"a maximum of {name}; grey: the truth", "the next maximum")
    for ax, (card, colour) in zip(axes, pairs, strict=True):
        ax.plot(*true.T, "o", color=GREY, ms=4, alpha=0.4, mew=0)
        for path in card.runs.paths[card.runs.bounded & ~card.runs.far][:3]:
            ax.plot(*return_map(path[:, column], spread).T, ".", color=colour, ms=2.5)
        ax.set(xlim=span, ylim=span)
    return fig


def _titles(pairs: list[Any]) -> list[str]:
    return [f"{card.name}\n{_late_run(card)[1]}" for card, _ in pairs]


def _late_run(card: Any) -> tuple[Array, str]:
    """The second half of a card's first free run, and why it has nothing to show, if so."""
    runs, data = card.runs, card.data
    late = style.drawable(runs.paths[0, runs.paths.shape[1] // 2 :], data)
    if not runs.bounded[0]:
        return late, f"diverged at t = {style.duration(runs.diverged_at[0], data)}"
    if np.isnan(late).mean() > 0.5:
        return late, "far from the data"
    resting = late.std(axis=0) < AT_REST * np.nanstd(data.pooled, axis=0)
    return late, "comes to rest" if resting.all() else ""
