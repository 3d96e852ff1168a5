"""Every figure, under one name: `ek.plot`. Each function returns a Matplotlib figure.

`cards` is a scorecard, a comparison, or a list or dict of scorecards. Axes take their names, units
and dates from the cards' data. A curve that is out of view is named under the figure.
"""

# ruff: noqa: F403
from evalkit.plot.diagnostics import *
from evalkit.plot.forecasts import *
from evalkit.plot.learning import *
from evalkit.plot.style import *
