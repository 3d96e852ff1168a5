"""Every model on records as they really come: with gaps, and in separate runs."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evalkit as ek
from evalkit.models.window import kalman_filter, prepare

TIME = np.arange(900)
TRUTH = np.column_stack([np.sin(0.3 * TIME), 5 + 2 * np.cos(0.3 * TIME) + np.sin(0.11 * TIME)])
SEEN = TRUTH + 0.02 * np.random.default_rng(0).standard_normal(TRUTH.shape)
MODELS = [
    ek.AutoRegression(),
    ek.AutoRegression(8, period=2 * np.pi / 0.3),
    ek.NVAR(6, 2, degree=2),
    ek.SparseRegression(6, 2, degree=1, threshold=0.001),
    ek.Analog(4, 3),
    ek.ESN(60, spectral_radius=0.9, input_scaling=0.3, leak=0.5),
    ek.RNN(dimension=3, delay=4, hidden=16, context=4, horizon=8, updates=250),
    ek.LatentODE(dimension=3, delay=4, hidden=16, context=4, horizon=8, updates=250),
]


def without(*places):
    series = SEEN.copy()
    for place in places:
        series[place] = np.nan
    return series


GAPS = {
    "a few": without(np.s_[[0, 50, 51, 400, 699, 800]]),
    "a fifth": without(np.random.default_rng(1).random(SEEN.shape) < 0.2),
    "long": without(np.s_[200:420], np.s_[600:660]),
    "one column": without(np.s_[100:250, 1], np.s_[::3, 1]),
}


def error(model, history):
    """Three steps ahead over the last 200 samples, relative to persistence without gaps."""
    forecasts = model.forecast_each(history[:-3], 699, 3)[:, -1]
    return ek.rmse(TRUTH[702:], forecasts) / ek.rmse(TRUTH[702:], SEEN[699:-3])


@pytest.fixture(params=MODELS, ids=lambda model: type(model).__name__)
def model(request):
    return dataclasses.replace(request.param)


@pytest.mark.parametrize("kind", GAPS)
def test_a_model_fits_and_forecasts_through_gaps(model, kind):
    assert error(model.fit(GAPS[kind][:700]), GAPS[kind]) < 0.25


def test_a_state_depends_on_nothing_later(model):
    if hasattr(model, "updates"):
        model.updates = 20
    series = without(np.random.default_rng(1).random(SEEN.shape) < 0.2, np.s_[300:360], np.s_[380])
    states = model.fit(SEEN[:700]).track(series[:420], 290)
    assert np.isfinite(states).all()
    for end in (290, 299, 300, 330, 359, 360, 361, 380, 381, 419):
        np.testing.assert_allclose(states[end - 290], model.encode(series[: end + 1]), atol=1e-9)


def test_runs_of_any_lengths_are_not_joined(model):
    """Were they joined, their order would matter."""
    runs = [SEEN[:200], SEEN[209:213], SEEN[230:500], SEEN[513:700], SEEN[5:6]]
    if getattr(model, "period", None):
        times = [TIME[:200], TIME[209:213], TIME[230:500], TIME[513:700], TIME[5:6]]
        runs = [
            ek.Series(run, (), 1.0, times=at * 1.0) for run, at in zip(runs, times, strict=True)
        ]
        runs[0], runs[-1] = runs[-1], runs[0]  # an undated history begins where the last run does
    other = dataclasses.replace(model).fit([*runs[:-1][::-1], runs[-1]])
    assert error(model.fit(runs), SEEN) < 0.25
    np.testing.assert_allclose(model.forecast(SEEN, 3), other.forecast(SEEN, 3), atol=1e-3)


@pytest.mark.parametrize("kind", [ek.AutoRegression, ek.NVAR, ek.Analog, ek.ESN])
def test_defaults_learn_from_many_short_runs(kind):
    phases = np.random.default_rng(0).uniform(0, 7, 30)
    model = kind().fit([np.sin(phase + 0.3 * np.arange(40)) for phase in phases])
    assert ek.rmse(TRUTH[100:105, :1], model.forecast(TRUTH[:100, 0], 5)) < 0.01


def test_a_map_is_learned_exactly_from_the_samples_that_are_left():
    x = [0.1, 0.1]
    for _ in range(1500):
        x.append(1 - 1.4 * x[-1] ** 2 + 0.3 * x[-2])
    series = np.where(np.random.default_rng(0).random(1502) < 0.2, np.nan, x)
    model = ek.NVAR().fit([series[:700], series[900:]])
    np.testing.assert_allclose(model.forecast(x[:800], 5)[:, 0], x[800:805], atol=1e-8)


def test_runs_that_are_all_too_short_are_refused():
    with pytest.raises(ValueError, match="too short between its breaks.*11 samples in a row"):
        ek.AutoRegression(10).fit(np.split(SEEN[:800], 100))


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.floats(-0.95, 0.95), st.lists(st.booleans(), min_size=6, max_size=6))
def test_the_filter_gives_the_gaussian_conditional_mean(correlation, missing):
    covariance = correlation ** np.abs(np.subtract.outer(np.arange(6), np.arange(6)))
    values, gaps = np.random.default_rng(0).standard_normal(6), np.array(missing)
    series = np.where(gaps, np.nan, values)[:, None]
    list(kalman_filter(covariance, series))
    weights = np.linalg.solve(covariance[~gaps][:, ~gaps], values[~gaps])
    np.testing.assert_allclose(series[:, 0], covariance[:, ~gaps] @ weights, atol=1e-9)


def test_a_noise_free_series_with_a_repeated_column_is_filled():
    clean = np.sin(0.3 * TIME)[:, None] * [1, 1]
    series = np.where(np.random.default_rng(0).random(clean.shape) < 0.2, np.nan, clean)
    np.testing.assert_allclose(prepare([series])[0].filled, clean, atol=0.01)


def test_tuning_and_fine_tuning_take_labelled_runs_with_gaps():
    series = ek.Series(GAPS["a fifth"], ("a", "b"), 0.5)
    runs = [series[:300], series[320:700], series[700:703]]
    tuning = ek.tune(ek.AutoRegression(), {"order": [1, 12]}, runs, lead=3)
    assert tuning.best == {"order": 12} and tuning.model.dt == 0.5
    assert tuning.grid["rmse"].min() < 0.1
    early = dataclasses.replace(MODELS[-2], updates=5).fit(series[:300])
    assert error(early.fine_tune(runs, updates=250), SEEN) < error(early, SEEN) / 2
    with pytest.raises(ValueError, match="apart"):
        early.fine_tune(series[::3])
