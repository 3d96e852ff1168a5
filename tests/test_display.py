import numpy as np
import pytest

import evalkit as ek


def test_the_error_curves_are_the_scores(noisy_table):
    ax = ek.plot.errors(noisy_table).axes[0]
    assert ax.get_yscale() == "log"
    np.testing.assert_array_equal(ax.lines[1].get_ydata(), noisy_table.cards["AR"].by_lead["rmse"])


@pytest.mark.parametrize(
    "name",
    [
        "errors",
        "forecast",
        "attractors",
        "lyapunov",
        "far_starts",
        "power_spectra",
        "return_maps",
        "error_by_site",
    ],
)
def test_divergence_and_odd_names_can_be_drawn(name):
    y = 1.2 ** np.arange(60)
    data = ek.Dataset(y[:50], y[50:], dt=1, names=[r"$\oops$"])
    table = ek.compare({r"_$\bad{$": ek.AutoRegression(1)}, data)
    assert getattr(ek.plot, name)(table)._repr_png_().startswith(b"\x89PNG")


def test_widgets_redraw_one_picture_at_every_extreme(noisy_table, noisy):
    for widget in ek.widgets.forecast(noisy_table), ek.widgets.attractor({"true": noisy.states}):
        pictures = {bytes(widget.picture.value)}
        for control in widget.controls.values():
            for value in (control.max, control.min):
                control.value = value
                pictures.add(bytes(widget.picture.value))
                assert not widget.status.value
        assert len(pictures) > len(widget.controls) and widget.children.count(widget.picture) == 1


def test_a_fault_in_a_callback_is_shown(noisy):
    widget = ek.widgets.Explorer(lambda column: ek.plot.series(noisy, column), column=(0, 1, 1))
    widget.controls["column"].value = 1
    assert "Could not draw" in widget.status.value
