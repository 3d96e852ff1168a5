"""Every figure, under one name: `ek.plot`. Each function returns a Matplotlib figure."""

# ruff: noqa: F401
from evalkit.display.diagnostics import divergence, embedding
from evalkit.display.forecasts import attractor, errors, forecast, series
from evalkit.display.heatmap import heatmap
from evalkit.display.learning import gaps, learning_curves, transfer
from evalkit.display.long_runs import (
    attractors,
    far_starts,
    lyapunov,
    lyapunov_spectra,
    power_spectra,
    return_maps,
)
from evalkit.display.sites import error_by_site, space_time
from evalkit.display.style import BLUE, COLOURS, GREEN, GREY, ORANGE, RED, TRUTH, figure
