"""The grid search, its heat map, and the ridge regression that self-tuning models share."""

from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evalkit as ek
from evalkit.models.least_squares import ridge_path
from evalkit.models.tuning import tune
from evalkit.plot import heatmap

RAMP = np.arange(100.0)


@dataclass
class Drift:
    slope: float = 0.0
    offset: float | None = None

    def fit(self, series, dt):
        if self.slope < 0:
            raise RuntimeError("downhill")
        self.seen = len(series)

    def forecast(self, history, steps):
        assert len(history) >= self.seen
        return history[-1, 0] + (self.offset or 0) + self.slope * np.arange(1, steps + 1)


@pytest.fixture(scope="module")
def tuning():
    return tune(Drift(), {"slope": [-1, 0, 1, 1e99], "offset": [None, 2]}, RAMP, lead=5)


def test_the_whole_grid_is_kept_and_the_winner_refitted(tuning):
    assert tuning.grid["rmse"].tolist() == [np.inf, np.inf, 5, 3, 0, 2, np.inf, np.inf]
    assert "downhill" in tuning.grid["note"][0] and "Diverged" in tuning.grid["note"][7]
    assert tuning.grid["offset"][0] is None
    assert tuning.best == {"slope": 1, "offset": None} and tuning.model.seen == len(RAMP)


def test_a_built_in_model_is_scored_on_the_last_fifth(noisy):
    model, train = ek.AutoRegression(), noisy.train
    result = tune(model, {"order": np.array([1, 12])}, train, dt=noisy.dt, lead=3)
    early = ek.AutoRegression(12).fit(train[:3200])
    forecasts = [early.forecast(train[:end], 3)[-1] for end in range(3200, 3998)]
    assert result.grid["rmse"][1] == pytest.approx(ek.rmse(train[3202:], forecasts))
    assert result.best == {"order": 12} and result.model.dt == noisy.dt and not model.fitted


@pytest.mark.parametrize(
    ("grid", "lead", "words"),
    [
        ({}, 1, "grid must map"),
        ({"slop": [1]}, 1, "no setting 'slop'"),
        ({"slope": 1}, 1, "one or more"),
        ({"slope": range(10**12)}, 1, "over 10,000"),
        ({"slope": [1]}, 21, "lead must be"),
        ({"slope": [-1]}, 1, "No setting.*downhill"),
    ],
)
def test_bad_searches(grid, lead, words):
    with pytest.raises(ValueError, match=words):
        tune(Drift(), grid, RAMP, lead=lead)


def test_the_heat_map_shows_every_cell(tuning):
    fig = heatmap(tuning)
    ax = fig.axes[0]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("slope", "offset")
    assert [label.get_text() for label in ax.texts] == ["×", "5", "0", "×", "×", "3", "2", "×"]
    assert ax.patches[0].get_xy() == (1.5, -0.5) and fig._repr_png_()
    with pytest.raises(ValueError, match="two different settings"):
        heatmap(tuning, "delay")


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(1, 20), st.integers(1, 8), st.floats(1e-3, 1e3))
def test_ridge_path_solves_the_normal_equations(rows, columns, ridge):
    rng = np.random.default_rng(0)
    inputs, targets = rng.standard_normal((rows, columns)), rng.standard_normal((rows, 2))
    expected = np.linalg.solve(inputs.T @ inputs + ridge * np.eye(columns), inputs.T @ targets)
    np.testing.assert_allclose(ridge_path(inputs, targets, [ridge])[0], expected, atol=1e-9)
