"""The RNN, the latent ODE and their training loop."""

import dataclasses

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evalkit as ek
from evalkit.models.latent_ode import LatentODE
from evalkit.models.rnn import RNN, Recurrent
from evalkit.series.embedding import choose_delay, delay_embed


@pytest.fixture(scope="module", params=[RNN, LatentODE])
def model(request, clean):
    return request.param().fit(clean.train, dt=clean.dt)


def error_at(lead, model, data):
    forecasts = model.forecast_each(data.observed[:-lead], len(data.train) - 1, lead)
    return ek.rmse(data.truth[lead - 1 :], forecasts[:, -1])


def test_defaults_beat_persistence_tenfold_and_climatology(model, clean):
    persistence = ek.Persistence().fit(clean.train, dt=clean.dt)
    for lead in (1, 4):
        assert error_at(lead, model, clean) < error_at(lead, persistence, clean) / 10
    assert error_at(50, model, clean) < clean.test.std()


def test_the_latent_state_goes_where_the_encoder_would_put_it(model, clean):
    if isinstance(model, LatentODE):
        states = model.track(clean.test)
        moved = np.array([model.simulate(state, 36)[-1] for state in states[:-36:10]])
        assert (ek.rmse(states[36::10], moved, keep=1) < 0.3 * states.std(axis=0)).all()


def test_the_embedding_comes_from_the_data_and_all_is_plain_arrays(model, clean):
    assert model.learned["delay"] == choose_delay(clean.train).value
    assert model.learned["dimension"] == 3
    assert all(type(v) is np.ndarray and v.dtype != object for v in model.learned.values())


def validation_rmse(model, series):
    horizon, split = int(model.learned["horizon"]), 4 * len(series) // 5
    forecasts = model.forecast_each(series[:-horizon], split - 1, horizon)
    truth = np.lib.stride_tricks.sliding_window_view(series[split:, 0], horizon)
    return ek.rmse(truth, forecasts[..., 0]) / series.std()


def test_the_weights_kept_are_those_at_the_lowest_point_of_the_curve(model, clean):
    curve = model.learning_curve
    assert curve.index[0] == 0 and curve.index[-1] == model.updates
    assert validation_rmse(model, clean.train) == pytest.approx(curve.min(), rel=1e-3)


def test_a_short_run_is_the_beginning_of_a_long_one(model, clean):
    short = dataclasses.replace(model, updates=10).fit(clean.train, dt=clean.dt)
    np.testing.assert_array_equal(short.learning_curve, model.learning_curve.loc[:10])


def test_fine_tuning_starts_from_the_earlier_weights_and_scaling(model, clean):
    other, before = 1.2 * clean.train + 1, model.forecast(clean.train, 5)
    tuned = model.fine_tune(other, updates=200, learning_rate=0.003)
    assert tuned.learning_curve[0] == pytest.approx(validation_rmse(model, other), rel=1e-3)
    assert validation_rmse(tuned, other) < tuned.learning_curve[0] / 2
    assert tuned.learned["scale"] == model.learned["scale"] and tuned.dt == model.dt
    np.testing.assert_array_equal(tuned.start, tuned.encode(other))
    np.testing.assert_array_equal(model.forecast(clean.train, 5), before)


def test_a_ruinous_learning_rate_warns_and_keeps_the_earlier_weights(model, clean):
    with pytest.warns(ek.FitWarning, match="learning_rate"):
        ruined = model.fine_tune(clean.train, updates=5, learning_rate=1e6)
    np.testing.assert_allclose(ruined.forecast(clean.test, 5), model.forecast(clean.test, 5))


def test_bad_input(model, clean):
    with pytest.raises(ValueError, match=r"shape \(time, 1\)"):
        model.fine_tune(clean.states)
    with pytest.raises(ValueError, match="too short.*Lower delay"):
        model.fine_tune(clean.train[:100])
    with pytest.raises(ek.NotFittedError):
        dataclasses.replace(model).fine_tune(clean.train)
    for name in ("delay", "dimension", "hidden", "context", "horizon", "updates", "learning_rate"):
        with pytest.raises(ValueError, match=name):
            dataclasses.replace(model, **{name: 0})


def test_several_variables_in_unlike_units():
    phase = 0.3 * np.arange(700)
    series = np.column_stack([1e6 * np.sin(phase), 5 + 1e-6 * np.cos(0.7 * phase)])
    rnn = RNN(dimension=2, delay=3, updates=400).fit(series[:600])
    assert np.abs((rnn.forecast(series[:690], 10) - series[690:]) / [1e6, 1e-6]).max() < 0.1


def test_the_latent_field_is_the_rate_of_the_step(model):
    if not isinstance(model, LatentODE):
        assert not hasattr(model, "vector_field")
        return
    path = model.simulate(model.start, 50)
    rates = np.array([model.vector_field(state) for state in path[1:-1]])
    assert ek.relative_l2(rates.ravel(), (path[2:] - path[:-2]).ravel() / (2 * model.dt)) < 0.05


@settings(derandomize=True, deadline=None, max_examples=8)
@given(st.integers(1, 3), st.integers(2, 4), st.integers(1, 5), st.integers(1, 4))
def test_a_network_reads_delay_vectors(variables, dimension, delay, context):
    network = Recurrent({"typical_change": 2.0}, dimension, delay)
    series = np.random.default_rng(0).standard_normal((network.span + context - 1, variables))
    inputs = jax.jit(Recurrent.inputs)(network, series[::-1])[::-1]
    expected = [delay_embed(series, dimension, delay), np.diff(series, axis=0)[-context:] / 2]
    np.testing.assert_allclose(inputs, np.hstack(expected), atol=1e-6)
