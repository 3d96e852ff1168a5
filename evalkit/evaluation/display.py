"""How results show themselves: as text, HTML, CSV, Markdown and LaTeX. Users' text stays text."""

import html
import re
import sys
from typing import Any

import numpy as np
import pandas as pd

METRICS = {"rmse": "RMSE", "mae": "MAE", "relative_l2": "relative L2", "r2": "R²", "nrmse": "nRMSE"}
INTERVAL = r" (\(\S+ to \S+\))"  # the pattern of one that follows a score
DIVERGED = 1e100  # a score beyond it is on its way to overflow
NO_MATHJAX = "tex2jax_ignore mathjax_ignore"  # classes in which dollar signs stay text
_SPELLED = str.maketrans({"λ": "lambda", "∞": "inf"})  # which Windows consoles lack
_LATEX = str.maketrans(
    {sign: "\\" + sign for sign in "&%$#_{}"}
    | {sign: f"${sign}$" for sign in "<>|"}
    | {sign: "{" + sign + "}" for sign in "[*"}  # these would be read as options of a line break
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"λ": r"$\lambda$", "²": "$^2$", "\n": " "}
)


class Shown:
    """A result that shows itself as paragraphs and tables, in a notebook and on any console."""

    def _parts(self) -> list[Any]:
        raise NotImplementedError

    def _filled(self) -> list[Any]:
        return [part for part in self._parts() if getattr(part, "size", len(part))]

    def __repr__(self) -> str:
        def plain(label: Any) -> str:
            return str(label).translate(_SPELLED)

        parts = (
            part if isinstance(part, str) else part.rename(plain, axis=1).to_string()
            for part in self._filled()
        )
        encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
        return plain("\n".join(parts)).encode(encoding, "replace").decode(encoding)

    def _repr_html_(self) -> str:
        return "".join(
            f'<p class="{NO_MATHJAX}">{html.escape(p)}</p>' if isinstance(p, str) else to_html(p)
            for p in self._filled()
        )


class Table(Shown, pd.DataFrame):
    """A DataFrame of formatted cells."""

    @property
    def _constructor(self) -> type:
        return type(self)

    def _parts(self) -> list[Any]:
        return [pd.DataFrame(self)]


def number(value: float, digits: int = 3) -> str:
    if np.isnan(value):
        return "undefined"
    if not abs(value) < DIVERGED:
        return "diverged"
    plain = value == 0 or 1e-3 <= abs(value) < 1e4
    return f"{float(f'{value:.{digits}g}'):g}" if plain else f"{value:.1e}"


def plural(unit: str) -> str:
    """Months for a month. A symbol such as ms stays as it is."""
    return unit if len(unit) <= 2 or unit.endswith("s") else f"{unit}s"


def least(errors: pd.DataFrame) -> pd.DataFrame:
    """Which cells hold the least error of their column, unless even that one has diverged."""
    return (errors == errors.min()) & (errors < DIVERGED)


def estimate(metric: str, value: float, low: float, high: float) -> str:
    """A score, and its interval in brackets."""
    # An R² near 1 says something only by how far it falls short.
    nines = int(-np.log10(1 - value + 1e-17)) if metric == "r2" and value > 0 else 0
    if nines > 4:
        return f"1 - {number(1 - value)}".removesuffix(" - 0")
    if nines:
        return f"{value:.{nines + 2}f} ({low:.{nines + 2}f} to {high:.{nines + 2}f})"
    interval = f" ({number(low, 2)} to {number(high, 2)})" if abs(value) < DIVERGED else ""
    return number(value) + interval


def to_html(table: pd.DataFrame, *classes: str) -> str:
    if table.empty:
        return ""
    flat = table.rename_axis(index=None, columns=table.index.name)
    markup = flat.to_html(border=0, classes=[*classes, *NO_MATHJAX.split()])
    markup = re.sub(f"{INTERVAL}</td>", r"<br><small>\1</small></td>", markup)
    return markup if classes else markup.replace("<td>", '<td style="white-space: nowrap">')


def to_csv(table: pd.DataFrame) -> str:
    """The table as CSV, with a quote before any text that a spreadsheet would run."""

    def as_text(value: Any) -> Any:
        risky = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{value}" if risky else value

    return table.reset_index().map(as_text).to_csv(index=False, lineterminator="\n")


def to_markdown(table: pd.DataFrame, bold: Any = False) -> str:
    """A table of text as a pipe table. `bold` marks the cells to stress."""

    def escape(text: str) -> str:
        return re.sub(r"([\\`*_|<>\[\]$&~])", r"\\\1", " ".join(text.split()))

    head, *rows = _cells(table, escape, "**{}**", bold)
    rule = [":---"] + ["---:"] * table.shape[1]
    return "".join(f"| {' | '.join(row)} |\n" for row in (head, rule, *rows))


def to_latex(table: pd.DataFrame, bold: Any = False) -> str:
    """A table of text as a tabular that needs no package. `bold` marks the cells to stress."""
    cells = _cells(table, lambda text: text.translate(_LATEX), r"\textbf{{{}}}", bold)
    head, *rows = (" & ".join(row) + r" \\" for row in cells)
    opening = r"\begin{tabular}{l" + "r" * table.shape[1] + "}"
    return "\n".join([opening, r"\hline", head, r"\hline", *rows, r"\hline", "\\end{tabular}\n"])


def _cells(table: pd.DataFrame, escape: Any, stress: str, bold: Any) -> list[list[str]]:
    text = pd.DataFrame(table).astype(str).map(escape)
    text = text.mask(np.broadcast_to(bold, text.shape), text.map(stress.format))
    head = [escape(str(title)) for title in (table.index.name or "", *table.columns)]
    return [head, *([escape(str(name)), *row] for name, row in text.iterrows())]
