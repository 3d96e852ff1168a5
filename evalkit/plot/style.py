"""What all figures share: their look, and words in the data's own names and units.

Figures are made without pyplot, so no setting is global.
"""

import io
import itertools
import textwrap
from collections.abc import Iterable, Mapping
from typing import Any

import matplotlib.figure
import numpy as np
from matplotlib import ticker

from evalkit._checks import Array, check_int, listed
from evalkit.evaluation.comparison import Comparison
from evalkit.evaluation.display import plural
from evalkit.evaluation.scorecard import Scorecard
from evalkit.series.data import Dataset

__all__ = ["BLUE", "COLOURS", "GREEN", "GREY", "ORANGE", "RED", "TRUTH", "figure"]

Cards = Scorecard | Comparison | Iterable[Scorecard] | Mapping[str, Scorecard]

# Okabe and Ito's palette, extended with Paul Tol's; both suit colour-blind readers.
BLUE, RED, GREEN, ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
TRUTH, GREY = "#222222", "#999999"
COLOURS = {
    "NbedDyn": BLUE,
    "NbedDyn, unconstrained": RED,
    "Persistence": GREY,
    "Climatology": "#117733",
    "AutoRegression": ORANGE,
    "AutoRegression, seasonal": "#661100",
    "ESN": GREEN,
    "NVAR": "#CC79A7",
    "SparseRegression": "#56B4E9",
    "Analog": "#999933",
    "RNN": "#882255",
    "LatentODE": "#332288",
}
SPARE = ["#AA4499", "#44AA99", "#DDCC77", "#CC6677"]
NEEDS = {
    "runs": "This figure needs free runs, which saved forecasts and steps=0 do not give.",
    "ensemble": "This figure needs ensembles. Evaluate a model that has them with members=50.",
}
LINE = 0.22  # inches that an entry of a legend takes
FAR_OUT = 100  # standard deviations from the data, beyond which a value would ruin an axis


class Figure(matplotlib.figure.Figure):
    """A Matplotlib figure that shows itself in a notebook."""

    def draw(self, renderer: Any) -> None:
        """Short logarithmic axes get a few plain numbers, such as 60 in place of 6 × 10¹."""
        for axis in (axis for ax in self.axes for axis in (ax.xaxis, ax.yaxis)):
            automatic = isinstance(axis.get_major_locator(), ticker.LogLocator)
            if automatic and (decades := np.ptp(np.log10(axis.get_view_interval()))) < 3:
                even = ticker.MaxNLocator(5, steps=[1, 2, 5, 10])
                spaced = ticker.LogLocator(subs=(1, 2, 5) if decades < 2 else (1, 3))
                axis.set_major_locator(even if decades < 1 else spaced)
                axis.set_major_formatter("{x:g}")
                axis.set_minor_formatter(ticker.NullFormatter())
        super().draw(renderer)

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png", pil_kwargs={"compress_level": 1})
        return buffer.getvalue()


def figure(
    rows: int = 1, columns: int = 1, size: tuple[float, float] = (7.5, 3.2), **options: Any
) -> tuple[Figure, Any]:
    """Like `pyplot.subplots`, in the workbook's style. End a cell with the figure to show it.

    Parameters
    ----------
    rows, columns : int, default 1
    size : (float, float), default (7.5, 3.2)
        The width and the height, in inches.
    **options
        Passed to `Figure.subplots`, such as `sharex=True`.

    Returns
    -------
    Figure, and an Axes or an array of them

    Examples
    --------
    >>> fig, (left, right) = ek.plot.figure(1, 2)
    """
    fig = Figure(figsize=size, dpi=96, layout="constrained")
    axes = fig.subplots(rows, columns, **options)
    for ax in np.ravel(axes):
        ax.spines[["top", "right"]].set_visible(False)
    return fig, axes


def panels(titles: list[str], x: str, y: str, sharex: bool = True) -> tuple[Figure, list[Any]]:
    """Axes for each title, at most four abreast, that share their scales and their labels."""
    rows = -(-len(titles) // 4)
    columns = -(-len(titles) // rows)
    size = (max(4.5, 2.4 * columns), 2.5 * rows + 0.3)
    fig, axes = figure(rows, columns, size, squeeze=False, sharex=sharex, sharey=True)
    for index in range(len(titles), axes.size):
        axes.flat[index].remove()
        axes.flat[index - columns].tick_params(labelbottom=True)
    for ax, title in zip(fig.axes, titles, strict=True):
        ax.set_title(text(title).strip(), fontsize=10)
    fig.supxlabel(x, fontsize=10)
    fig.supylabel(y, fontsize=10)
    return fig, fig.axes


def coloured(cards: Cards, having: str = "data") -> tuple[Dataset, list[tuple[Any, str]]]:
    """Return the cards' data, and each card with its model's colour, or a free one if it is taken.

    Cards that lack the attribute `having`, "runs" or "ensemble", are left out.
    """
    cards = cards.cards if isinstance(cards, Comparison) else cards
    cards = cards.values() if isinstance(cards, Mapping) else cards
    given: list[Any] = list(cards) if isinstance(cards, Iterable) else [cards]
    if not all(isinstance(card, Scorecard) for card in given):
        raise TypeError("This figure draws scorecards. Pass the result of evaluate or compare.")
    pairs = zip(given, colours([_kind(card) for card in given]), strict=True)
    if kept := [(card, colour) for card, colour in pairs if getattr(card, having) is not None]:
        return kept[0][0].data, kept
    raise ValueError(NEEDS[having] if given else "There is nothing to draw: every model failed.")


def _kind(card: Scorecard) -> str:
    variant = ", unconstrained" if getattr(card.model, "bounded", None) is False else ""
    return card.name if card.name in COLOURS else type(card.model).__name__ + variant


def colours(kinds: list[str]) -> list[str]:
    """The first of each kind in COLOURS gets its own colour, and the others get free ones."""
    own = {kind: colour for kind, colour in COLOURS.items() if kind in kinds}
    free = itertools.cycle([COLOURS[k] for k in reversed(COLOURS) if k not in own] + SPARE)
    return [own.pop(kind, "") or next(free) for kind in kinds]


def curve(ax: Any, x: Any, y: Any, colour: str, label: str = "", **look: Any) -> None:
    """Draw a line, with a dot for each value that has no neighbour to be joined to.

    The unconstrained NbedDyn is dashed, since it often lies right on top of the bounded one.
    """
    known = np.pad(np.isfinite(y), 1)
    alone = known[1:-1] & ~known[:-2] & ~known[2:]
    dots = {"marker": "o", "ms": 2 + 2 * look.get("lw", 1), "markevery": alone}
    look = {"ls": "--" if colour == RED else "-"} | (dots if alone.any() else {}) | look
    ax.plot(x, y, color=colour, label=label, **look)


def finish(ax: Any, **settings: Any) -> Figure:
    """Apply `settings` and add the legend. Curves that are out of view are named underneath."""
    ax.set(**settings)
    if ax.get_ylim()[0] <= 0 and ax.get_yscale() == "log":  # there was nothing to draw
        ax.set_ylim(0.1, 10)
    handles = ax.get_legend_handles_labels()[0]
    points = {h: h.get_transform().transform(h.get_xydata()) for h in handles if h in ax.lines}
    missing = [line for line in points if not ax.bbox.padded(1).count_contains(points[line])]
    shown = [handle for handle in handles if handle not in missing]
    ax.figure.legend(handles=shown, loc="outside right upper", frameon=False)
    ax.figure.set_figheight(max(ax.figure.get_figheight(), LINE * (len(handles) + 2)))
    if missing:
        words = f"Not in view: {'; '.join(line.get_label() for line in missing)}."
        ax.figure.supxlabel(textwrap.fill(words, 100), x=0.01, ha="left", fontsize="small")
    return ax.figure


def limits(values: Array) -> tuple[float, float]:
    """The range of `values`, with a margin on each side."""
    low, high = np.nanmin(values), np.nanmax(values)
    return low - 0.15 * (high - low), high + 0.15 * (high - low)


def drawable(path: Array, data: Dataset) -> Array:
    """The observed variables of `path`, without the values that are too far out to draw."""
    path, train = path[..., : len(data.names)], data.pooled
    near = np.abs(path - np.nanmean(train, axis=0)) < FAR_OUT * np.nanstd(train, axis=0)
    return np.where(near, path, np.nan)


def text(words: object) -> str:
    """Keep a user's name from being read as mathematics, or hidden for a leading underscore."""
    plain = str(words).replace("$", r"\$")
    return " " + plain if plain.startswith("_") else plain


def variable(data: Dataset, column: int | str) -> tuple[int, str]:
    """The index and the axis label of a variable that is given by number or by name."""
    names = data.names
    if isinstance(column, str) and column not in names:
        raise ValueError(f"There is no column {column!r}. Choose from {listed(names)}.")
    index = names.index(column) if isinstance(column, str) else column
    return index, text(data.label(check_int(index, "column", -len(names), len(names) - 1)))


def duration(time: float, data: Dataset) -> str:
    """A time with the data's unit, such as "3 months"."""
    return f"{time:g} {data.unit if time == 1 else plural(data.unit)}".strip()


def timed(words: str, data: Any) -> str:
    """An axis label with the unit of time, if `data` has one."""
    return text(f"{words} ({plural(data.unit)})" if data.unit else words)
