"""Figures of data, forecasts, ensembles and their errors."""

from typing import Any

import numpy as np
from matplotlib.dates import ConciseDateFormatter

from evalkit._checks import Array, check_int
from evalkit.evaluation.display import METRICS
from evalkit.plot import style
from evalkit.plot.style import GREY, TRUTH, Cards, Figure, coloured, curve, finish, text, variable
from evalkit.series.data import Dataset, check_dataset

__all__ = ["error_by_site", "errors", "forecast", "series", "space_time"]
__all__ += ["calibration", "ensemble", "rank_histogram"]

BAND_LEADS = 16  # at which the bootstrap is run; between them a band's width is interpolated
MEMBERS = 50  # of an ensemble that is drawn only for a figure
MAX_NAMES = 12  # more variables than this are numbered
REMEDY = "It takes a model that forecasts with members, or a saved ensemble with that origin."


def series(data: Dataset, column: int | str = 0) -> Figure:
    """Draw one observed variable, with its training and test parts.

    Parameters
    ----------
    data : Dataset
        Separate training runs that have no times are laid end to end, with a line between.
    column : int or str, default 0
        The variable, by number or by name.

    Returns
    -------
    Figure

    Examples
    --------
    >>> ek.plot.series(ek.elnino().split()).axes[0].get_xlabel()
    'date'
    """
    check_dataset(data)
    column, name = variable(data, column)
    _, ax = style.figure(size=(8, 2.4))
    parts, start = [*data.runs, data.series[len(data.train) :]], 0
    untimed = any(part.times is None for part in parts)
    for index, part in enumerate(parts):
        label = "test" if part is parts[-1] else "" if index else "training"
        times: Any = data.dt * (start + np.arange(len(part))) if untimed else part.times
        curve(ax, times, part.values[:, column], GREY if label == "test" else TRUTH, label, lw=0.7)
        if not label:
            ax.axvline(times[0], color=GREY, ls=":")
        start += len(part)
    return finish(ax, xlabel=_time_axis(ax, data, times, "time"), ylabel=name)


def errors(cards: Cards, metric: str | None = None, column: int | str | None = None) -> Figure:
    """Draw a metric against the lead, with its 95% interval as a band.

    A cross marks the last lead before a model's forecasts blow up.

    Parameters
    ----------
    cards : Scorecard, Comparison, or a list or dict of scorecards
    metric : {"rmse", "nrmse", "mae", "relative_l2", "r2"}, optional
        Default: "rmse", or "nrmse" for several variables.
    column : int or str, optional
        Draw the RMSE of this variable alone, in its own unit and without a band.

    Returns
    -------
    Figure

    Examples
    --------
    >>> card = ek.evaluate(ek.Persistence(), ek.elnino().split(), leads=[12], steps=0)
    >>> ek.plot.errors(card).axes[0].get_xlabel()
    'lead (months)'
    """
    data, pairs = coloured(cards)
    pooled = column is None and len(data.names) > 1
    metric, (index, name) = metric or ("nrmse" if pooled else "rmse"), variable(data, column or 0)
    if metric not in (choices := METRICS if column is None else ["rmse"]):
        raise ValueError(f"There is no metric {metric!r} here. Choose from {', '.join(choices)}.")
    fig, ax = style.figure(size=(7.5, 3.6))
    for card, colour in pairs:
        values = card.by_lead[metric] if column is None else card.by_variable.iloc[:, index]
        values = values[~(card.by_lead["nrmse"] >= style.FAR_OUT).cummax()]
        blows_up = " (blows up)" if len(values) < len(card.by_lead) else ""
        curve(ax, values.index, values, colour, text(card.name) + blows_up)
        if blows_up:
            ax.plot(values[-1:], "X", color=colour, ms=8)
        if column is None and len(values):
            _band(ax, card, metric, values, colour)
    variances = np.nanvar(data.pooled, axis=0)
    spreads = {"rmse": np.sqrt(variances.mean() if pooled else variances[index]), "nrmse": 1}
    if metric in spreads:
        ax.axhline(spreads[metric], color=TRUTH, ls=":", lw=1, label="spread of the data")
    subject = ", all variables" if pooled else f" of {name}"
    label = METRICS[metric] + (" (standard deviations)" if metric == "nrmse" else subject)
    ax.set(ylim=(-1, 1.05)) if metric == "r2" else ax.set(yscale="log")
    return finish(ax, ylabel=label, xlabel=_lead_axis(ax, data))


def _band(ax: Any, card: Any, metric: str, values: Any, colour: str) -> None:
    """Shade the interval. Its ends are interpolated as multiples of the distance from perfect."""
    some = np.union1d(np.geomspace(1, len(values), BAND_LEADS).round(), card.leads).astype(int)
    perfect = int(metric == "r2")
    ratios = (card.band(metric, some[some <= len(values)]) - perfect).div(values - perfect, axis=0)
    ends = perfect + ratios.interpolate().mul(values - perfect, axis=0)
    ax.fill_between(values.index, *ends.T.values, color=colour, alpha=0.15, lw=6 * (len(ends) == 1))


def forecast(cards: Cards, origin: int = 0, steps: int = 300, column: int | str = 0) -> Figure:
    """Draw each card's forecast from one origin, over the truth.

    Parameters
    ----------
    cards : Scorecard, Comparison, or a list or dict of scorecards
    origin : int, default 0
        How many samples of the test part the models have seen.
    steps : int, default 300
        The length of the forecasts. Saved forecasts end at their last lead.
    column : int or str, default 0
        The variable, by number or by name.

    Returns
    -------
    Figure

    Examples
    --------
    >>> card = ek.evaluate(ek.Persistence(), ek.elnino().split(), leads=[1], steps=0)
    >>> fig = ek.plot.forecast(card, origin=24, steps=12, column="SST")
    """
    data, pairs = coloured(cards)
    ax, ahead = _backdrop(data, origin, steps, column)
    for card, colour in pairs:
        path = style.drawable(card.path(origin, steps), data)[:, variable(data, column)[0]]
        remark = " (no forecast from here)" if np.isnan(path).all() else ""
        curve(ax, ahead, path, colour, text(card.name) + remark, lw=1.2)
    return finish(ax)


def ensemble(
    card: Cards, origin: int = 0, steps: int | None = None, column: int | str = 0
) -> Figure:
    """Draw one ensemble forecast as a fan: the median, and the central 50% and 90% bands.

    Parameters
    ----------
    card : Scorecard
        If it does not hold this forecast, its model draws 50 members.
    origin : int, default 0
        How many samples of the test part the model has seen.
    steps : int, optional
        The length of the forecast. Default: the card's longest lead.
    column : int or str, default 0
        The variable, by number or by name.

    Returns
    -------
    Figure

    Examples
    --------
    >>> data = ek.Dataset([0.0, 1, 2], [3.0, 4, 5])
    >>> members = np.random.default_rng(0).normal(4, 1, (20, 2, 2))
    >>> card = ek.evaluate(ek.Forecasts(members, member_axis=0), data, leads=[1, 2])
    >>> fig = ek.plot.ensemble(card, origin=1)
    """
    data, [(scored, colour), *_] = coloured(card)
    steps, drawn = scored.leads[-1] if steps is None else steps, scored.ensemble
    ax, ahead = _backdrop(data, origin, steps, column)
    if drawn is None or origin not in drawn.origins or steps > scored.leads[-1]:
        drawn = scored.source.ensembles(np.array([origin]), steps, MEMBERS) or drawn
    if drawn is None or origin not in drawn.origins:
        raise ValueError(f"{scored.name} gives no ensemble from origin {origin}. {REMEDY}")
    members = drawn.select([origin], steps).members[:, 0, :, variable(data, column)[0]]
    ahead, look = ahead[: members.shape[1]], {"color": colour, "lw": 6 * (members.shape[1] == 1)}
    for share, alpha in ((0.9, 0.2), (0.5, 0.35)):
        ends = np.quantile(members, [0.5 - share / 2, 0.5 + share / 2], axis=0, method="weibull")
        ax.fill_between(ahead, *ends, alpha=alpha, label=f"{share:.0%} band", **look)
    curve(ax, ahead, np.median(members, axis=0), colour, f"{text(scored.name)}, median", lw=1.2)
    return finish(ax)


def _backdrop(data: Dataset, origin: int, steps: int, column: int | str) -> tuple[Any, Array]:
    """Axes with the recent past and the true future, and the times to be forecast."""
    column, name = variable(data, column)
    seen = len(data.train) + check_int(origin, "origin", 0, len(data.test) - 1)
    times = _clock(data, seen, check_int(steps, "steps"))
    past = data.observed[max(0, seen - max(20, steps // 4)) : seen, column]
    future = data.truth[origin : origin + steps, column]
    fig, ax = style.figure(size=(8, 3))
    ax.plot(times[seen - len(past) : seen], past, ".", color=TRUTH, ms=2, label="observed")
    curve(ax, times[seen : seen + len(future)], future, TRUTH, "truth", lw=4, alpha=0.25)
    ax.axvline(times[seen - 1], color=GREY, lw=0.8)
    ax.set_ylim(style.limits(np.concatenate([data.pooled[:, column], past, future])))
    ax.set(xlabel=_time_axis(ax, data, times, "time since the origin"), ylabel=name)
    return ax, times[seen:]


def calibration(cards: Cards) -> Figure:
    """Draw CRPS, spread over error, and the coverage of the 90% band, each against the lead.

    A calibrated ensemble follows the dotted lines. One that lies below them is overconfident.

    Parameters
    ----------
    cards : Scorecard, Comparison, or a list or dict of scorecards
        Those without ensembles are left out.

    Returns
    -------
    Figure

    Examples
    --------
    >>> data = ek.Dataset([0.0, 1, 2], [3.0, 4, 5])
    >>> members = np.random.default_rng(0).normal(4, 1, (20, 2, 2))
    >>> card = ek.evaluate(ek.Forecasts(members, member_axis=0), data, leads=[1, 2])
    >>> fig = ek.plot.calibration(card)
    """
    fig, (score, spread, band) = style.figure(1, 3, (10, 3))
    data, pairs = coloured(cards, "ensemble")
    for card, colour in pairs:
        scores = card.ensemble_scores
        curve(score, scores.index, scores["crps"], colour)
        curve(spread, scores.index, scores["spread"] / scores["rmse"], colour)
        curve(band, scores.index, 100 * scores["coverage"], colour, text(card.name))
    spread.axhline(1, color=TRUTH, ls=":", lw=1)
    band.axhline(90, color=TRUTH, ls=":", lw=1, label="calibrated")
    subject = f" of {variable(data, 0)[1]}" if len(data.names) == 1 else ", all variables"
    score.set(ylabel=f"CRPS{subject}", yscale="log")
    spread.set(ylabel="spread / RMSE of the mean", ylim=(0, max(2, spread.get_ylim()[1])))
    for ax in fig.axes:
        ax.set_xlabel(_lead_axis(ax, data))
    return finish(band, ylabel="truth inside the 90% band (%)", ylim=(-2, 102))


def rank_histogram(cards: Cards, lead: int = 1) -> Figure:
    """Draw how often the truth takes each rank among an ensemble's members.

    A calibrated ensemble gives a flat histogram, too narrow a one a U, and a biased one a slope.

    Parameters
    ----------
    cards : Scorecard, Comparison, or a list or dict of scorecards
        Those without ensembles are left out.
    lead : int, default 1

    Returns
    -------
    Figure

    Examples
    --------
    >>> data = ek.Dataset([0.0, 1, 2], [3.0, 4, 5])
    >>> members = np.random.default_rng(0).normal(4, 1, (20, 2, 2))
    >>> card = ek.evaluate(ek.Forecasts(members, member_axis=0), data, leads=[1, 2])
    >>> fig = ek.plot.rank_histogram(card, lead=2)
    """
    _, pairs = coloured(cards, "ensemble")
    labels = f"rank of the truth among the members, at lead {lead}", "count / expected count"
    fig, axes = style.panels([card.name for card, _ in pairs], *labels, sharex=False)
    for ax, (card, colour) in zip(axes, pairs, strict=True):
        counts = card.rank_histogram(lead)
        ax.stairs(counts / counts.mean(), np.arange(len(counts) + 1) + 0.5, fill=True, color=colour)
        ax.axhline(1, color=TRUTH, ls=":", lw=1)
        ax.locator_params(axis="x", integer=True)
    return fig


def space_time(card: Cards, origin: int = 0, steps: int = 300) -> Figure:
    """Draw the truth, one forecast and its error, over sites and time.

    Grey marks where there is no value: a gap, a site that is not forecast, or a run that blew up.
    Measured variables are each drawn in their own training standard deviation.

    Parameters
    ----------
    card : Scorecard
    origin : int, default 0
        How many samples of the test part the model has seen.
    steps : int, default 300
        The length of the forecast. It ends where the test part does.

    Returns
    -------
    Figure

    Examples
    --------
    >>> card = ek.evaluate(ek.Persistence(), ek.benchmark("lorenz96"), leads=[4], steps=0)
    >>> fig = ek.plot.space_time(card, steps=100)
    """
    data, [(scored, _), *_] = coloured(card)
    seen = len(data.train) + check_int(origin, "origin", 0, len(data.test) - 1)
    known = data.observed if data.states is None else data.states
    truth = known[seen : seen + check_int(steps, "steps")]
    path, forecast = scored.path(origin, len(truth)), np.full(truth.shape, np.nan)
    forecast[:, : path.shape[1]] = path
    unit, middle, reach = "", float(np.nanmean(data.pooled)), 2.5 * float(np.nanstd(data.pooled))
    if data.states is None:  # measured variables need not share a unit
        mean, scale = np.nanmean(data.pooled, axis=0), np.nanstd(data.pooled, axis=0)
        truth, forecast = (truth - mean) / scale, (forecast - mean) / scale
        unit, middle, reach = " (std. dev.)", 0, 2.5

    fig, axes = style.figure(1, 3, (9.5, 3.6), sharey=True)
    extent = (0.5, truth.shape[1] + 0.5, 0, len(truth) * data.dt)
    # Sites are separate variables, not samples of a smooth field.
    frame = {"extent": extent, "origin": "lower", "aspect": "auto", "interpolation": "nearest"}
    for ax, values in zip(axes, (truth, forecast), strict=False):
        image = ax.imshow(values, cmap="RdBu_r", vmin=middle - reach, vmax=middle + reach, **frame)
    fig.colorbar(image, ax=axes[1], label=f"value{unit}")
    error = np.abs(forecast - truth).clip(1e-12)
    least = min(reach / 100, np.quantile(np.append(error[np.isfinite(error)], reach), 0.05))
    image = axes[2].imshow(error, norm="log", cmap="magma_r", vmin=least, vmax=reach, **frame)
    fig.colorbar(image, ax=axes[2], label=f"absolute error{unit}")
    axes[0].set_ylabel(style.timed("time since the origin", data))
    for ax, title in zip(axes, ("truth", text(scored.name), "error"), strict=True):
        ax.set(title=title, facecolor=GREY)  # white would pass for the mean value
        _site_axis(ax, data)
    return fig


def error_by_site(cards: Cards, lead: int | None = None) -> Figure:
    """Draw the RMSE of each site or variable at one lead. Hidden sites lie beyond a dashed line.

    Parameters
    ----------
    cards : Scorecard, Comparison, or a list or dict of scorecards
    lead : int, optional
        Default: the longest that all the cards have.

    Returns
    -------
    Figure

    Examples
    --------
    >>> card = ek.evaluate(ek.Persistence(), ek.benchmark("lorenz96"), leads=[4], steps=0)
    >>> fig = ek.plot.error_by_site(card)
    """
    data, pairs = coloured(cards)
    longest = min(card.leads[-1] for card, _ in pairs)
    lead = check_int(longest if lead is None else lead, "lead", most=longest)
    fig, ax = style.figure()
    for card, colour in pairs:
        sane = card.by_lead["nrmse"][lead] < style.FAR_OUT
        errors = card.by_site.loc[lead] * (1 if sane else np.nan)
        label = text(card.name if sane else f"{card.name} (blows up)")
        curve(ax, errors.index, errors, colour, label, marker=".", markevery=1)
    _site_axis(ax, data)
    ahead = text(style.duration(lead * data.dt, data))
    return finish(ax, ylabel=f"RMSE at a lead of {ahead}", yscale="log")


def _site_axis(ax: Any, data: Dataset) -> None:
    n = len(data.names)
    hidden = data.states is not None and data.states.shape[1] > n
    ax.set_xlabel(f"site (hidden from {n + 1} on)" if hidden else "site")
    ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    if hidden:
        ax.axvline(n + 0.5, color=TRUTH, ls="--", gapcolor="white")
    elif n <= MAX_NAMES:
        ax.set_xticks(range(1, n + 1), map(text, data.names), rotation=45, ha="right")
        ax.set_xlabel("variable")


def _lead_axis(ax: Any, data: Dataset) -> str:
    """Give an axis of leads whole-number ticks, and return its label."""
    ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    if data.dt == 1:
        return style.timed("lead", data) if data.unit else "lead (steps)"
    return text(f"lead (steps of {style.duration(data.dt, data)})")


def _time_axis(ax: Any, data: Dataset, times: Array, untimed: str) -> str:
    """Give an axis of `times` its ticks, and return its label: `untimed` if the data has none."""
    if times.dtype.kind != "M":
        return style.timed(untimed if data.times is None else "time", data)
    ax.xaxis.set_major_formatter(ConciseDateFormatter(ax.xaxis.get_major_locator()))
    return "date"


def _clock(data: Dataset, seen: int, steps: int) -> Array:
    """The times of the first `seen + steps` samples, or else their times since sample `seen`."""
    if data.times is None:
        return data.dt * np.arange(1 - seen, steps + 1)
    times = data.times.astype("M8[us]") if data.times.dtype.kind == "M" else data.times
    beyond = times[-1] + np.ptp(times) / (len(times) - 1) * np.arange(1, steps + 1)
    return np.concatenate([times, beyond])[: seen + steps]
