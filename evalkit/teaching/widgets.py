"""Controls that redraw one picture. Each widget wraps a plain function, which tests can call."""

import base64
import gc
import html
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ipywidgets
from IPython.display import display
from ipywidgets import Button, FloatSlider, IntSlider
from numpy.typing import ArrayLike

from evalkit import plot
from evalkit.plot.style import Cards, Figure, coloured
from evalkit.teaching.snapshot import snapshot


class Explorer(ipywidgets.VBox):
    """Controls above a picture that is redrawn whenever one of them moves.

    The widget keeps the data that it was made with, even if their names are reused later. Where
    it cannot run, as in a notebook that was saved and reopened, its first picture is shown.

    Parameters
    ----------
    draw : function
        Takes the controls' values by name, and returns a Matplotlib figure.
    button : str, optional
        The label of a button. Slow work then waits for a click, and shows its progress bars.
    **controls
        Each is an ipywidgets widget, a list of choices, or a slider given as (low, high, step) or
        (low, high, step, first value). A value typed into such a slider goes to the nearest step.

    Examples
    --------
    >>> def wave(frequency):
    ...     fig, ax = ek.plot.figure()
    ...     ax.plot(np.sin(frequency * np.linspace(0, 6, 200)))
    ...     return fig
    >>> ek.widgets.Explorer(wave, frequency=(1, 10, 1, 3)).controls["frequency"].value
    3
    """

    def __init__(self, draw: Callable[..., Figure], *, button: str = "", **controls: Any) -> None:
        self.draw = snapshot(draw)
        self.controls = {name: _control(name, spec) for name, spec in controls.items()}
        self.button = Button(description=button, button_style="primary") if button else None
        self.picture = ipywidgets.Image(format="png", layout={"max_width": "100%"})
        self.status, self.printed = ipywidgets.HTML(), ipywidgets.Output()
        self.redraw()
        row = list(self.controls.values())
        if self.button:
            self.button.on_click(self._on_click)
            row.append(self.button)
        else:
            for control in row:
                control.observe(self._on_move, "value")
        top = ipywidgets.HBox(row, layout={"flex_flow": "row wrap", "width": "100%"})
        parts = [top, self.status, self.printed, self.picture]
        super().__init__(parts, layout={"align_items": "flex-start"})

    def redraw(self) -> None:
        """Draw the picture for the controls' present values, and let any error through."""
        values = {name: control.value for name, control in self.controls.items()}
        self.picture.value = Figure._repr_png_(self.draw(**values))

    def _on_move(self, _: Any) -> None:
        # A figure that outlives a collection needs a full one, which takes longer than drawing it.
        collecting = gc.isenabled()
        gc.disable()
        self._show()
        if collecting:
            gc.enable()

    def _show(self) -> None:
        try:
            self.redraw()
            self.status.value = ""
        except KeyboardInterrupt:
            self.status.value = "Stopped. The picture is the one from before."
        except Exception as error:  # Jupyter would hide it in a log
            self.status.value = f"<b>Could not draw this:</b> {html.escape(repr(error))}"

    def _on_click(self, button: Button) -> None:
        button.disabled, self.status.value, self.printed.outputs = True, "Working…", ()
        with self.printed:
            self._show()
        button.disabled = False

    def _ipython_display_(self) -> None:
        page = Path(__file__).with_name("still.html").read_text(encoding="utf-8")
        still = page.replace("PICTURE", base64.b64encode(self.picture.value).decode())
        picture = {"image/png": bytes(self.picture.value), "text/plain": "<interactive figure>"}
        display(self._repr_mimebundle_() | picture, {"text/html": still}, raw=True)


def _control(name: str, spec: Any) -> ipywidgets.ValueWidget:
    if isinstance(spec, ipywidgets.ValueWidget):
        return spec
    label = {"description": name.replace("_", " "), "style": {"description_width": "initial"}}
    if isinstance(spec, list):
        return ipywidgets.Dropdown(options=spec, **label)
    low, high, step, *first = spec
    kind = IntSlider if all(isinstance(v, int) for v in spec) else FloatSlider
    slider = kind(*first or [low], min=low, max=high, step=step, continuous_update=False, **label)

    def snap(change: Any) -> None:  # a value typed beside the slider may lie between its steps
        nearest = low + step * round((change.new - low) / step)
        if abs(change.new - nearest) > 1e-6 * step and change.new not in (high, *first):
            slider.value = round(nearest, 12)

    slider.observe(snap, "value")
    return slider


def forecast(cards: Cards) -> Explorer:
    """Drag a forecast's origin through the test part, and stretch its lead.

    Parameters
    ----------
    cards : Scorecard, Comparison, or a list or dict of scorecards
        The models to show, as `evaluate` or `compare` returned them.

    Returns
    -------
    Explorer
        Two sliders above the picture of `plot.forecast`.

    Examples
    --------
    >>> card = ek.evaluate(ek.Persistence(), ek.benchmark("lorenz63"), steps=0)
    >>> list(ek.widgets.forecast(card).controls)
    ['origin', 'lead']
    """
    data, pairs = coloured(cards)
    listed, length = [card for card, _ in pairs], len(data.test)
    return Explorer(
        lambda origin, lead: plot.forecast(listed, origin, lead),
        origin=(0, length * 3 // 4, 1),
        lead=(1, length, 1, max(1, length // 2)),
    )


def attractor(
    trajectories: dict[str, ArrayLike], labels: list[str] | None = None, angle: int = -60
) -> Explorer:
    """Turn one or more attractors.

    Parameters
    ----------
    trajectories : dict of str to array_like, each of shape (samples, 3)
        A title and a trajectory for each panel.
    labels : list of str, optional
        For each panel, the names of its three axes, with spaces between.
    angle : int, default -60
        The direction from which they are first seen, in degrees.

    Returns
    -------
    Explorer
        A slider above the picture of `plot.attractor`.

    Examples
    --------
    >>> states = ek.benchmark("lorenz63").states
    >>> list(ek.widgets.attractor({"Lorenz-63": states}, ["x y z"]).controls)
    ['angle']
    """
    kept = {title: snapshot(path) for title, path in trajectories.items()}
    return Explorer(lambda angle: plot.attractor(kept, angle, labels), angle=(-180, 180, 5, angle))
