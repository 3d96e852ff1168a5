"""What every built-in model promises."""

import dataclasses
import warnings

import jax
import numpy as np
import pandas as pd
import pytest

import evalkit as ek

MODELS = [ek.Persistence(), ek.AutoRegression(period=7), ek.AutoRegression(), ek.NbedDyn(starts=2)]
MODELS += [ek.NVAR(), ek.SparseRegression(), ek.Analog(), ek.ESN(neurons=100)]
MODELS += [ek.RNN(updates=20), ek.LatentODE(updates=20)]


def fresh(model):
    return dataclasses.replace(model)


def fit(model, data):
    with warnings.catch_warnings(action="ignore", category=ek.FitWarning):
        return fresh(model).fit(data.train[:1500], dt=data.dt)


@pytest.fixture(scope="module", params=MODELS, ids=lambda model: type(model).__name__)
def model(request, noisy):
    return fit(request.param, noisy)


def test_shapes_and_types(model, noisy):
    forecast, state = model.forecast(noisy.train[:, 0], 7), model.encode(noisy.train)
    assert type(forecast) is np.ndarray and forecast.dtype == np.float64
    assert forecast.shape == (7, 1) and model.simulate(state, 5).shape == (5, len(state))
    assert model.start.shape == state.shape


def test_the_same_seed_gives_the_same_model(model, noisy):
    again = fit(model, noisy)
    np.testing.assert_array_equal(again.forecast(noisy.test, 9), model.forecast(noisy.test, 9))


def test_future_samples_change_no_forecast(model, noisy):
    test = noisy.test[:200]
    changed = np.concatenate([test[:120], 5 - test[120:]])
    first, second = (
        ek.evaluate(model, ek.Dataset(noisy.train[-500:], part, noisy.dt), steps=100).forecasts
        for part in (test, changed)
    )
    np.testing.assert_array_equal(first[:121], second[:121])
    assert not np.array_equal(first[121], second[121])
    alone = model.forecast(np.concatenate([noisy.train[-500:], test[:120]]), 4)
    np.testing.assert_allclose(first[120, :4], alone, atol=1e-6)


def test_new_lengths_compile_nothing(model, noisy):
    model.forecast(noisy.train[:300], 5)
    with jax.no_tracing():
        assert len(model.forecast(noisy.train[:1777], 33)) == 33


@pytest.mark.parametrize(
    ("series", "dt", "words"),
    [
        (np.ones((500, 1, 1)), 1, "shape"),
        ([1.0], 1, "too short"),
        (np.ones(500), 1, "constant"),
        (np.append(np.arange(500), np.inf), 1, "infinite at sample 500"),
        (["a", "b"], 1, "numbers"),
        (np.arange(500), 0, "dt must be"),
        (np.arange(500), -1, "dt must be"),
    ],
)
def test_bad_training_input_leaves_the_model_as_it_was(model, series, dt, words):
    before = model.learned
    with pytest.raises(ValueError, match=words):
        model.fit(series, dt=dt)
    assert model.learned is before


def test_an_interrupt_at_the_end_of_a_fit_leaves_the_model_as_it_was(noisy, monkeypatch):
    def interrupted(*arguments):
        raise KeyboardInterrupt

    model = ek.AutoRegression().fit(noisy.train)
    before = model.learned
    monkeypatch.setattr(ek.AutoRegression, "_track", interrupted)
    with pytest.raises(KeyboardInterrupt):
        model.fit(noisy.test)
    assert model.learned is before


def test_a_changed_setting_undoes_the_fit_until_it_is_set_back_or_refitted(noisy, tmp_path):
    model = ek.AutoRegression(4).fit(noisy.train)
    before = model.forecast(noisy.test, 3)
    model.order = 24
    assert not model.fitted
    for use in (lambda: model.forecast(noisy.test, 3), lambda: model.save(tmp_path / "model")):
        with pytest.raises(ek.NotFittedError, match="order=4"):
            use()
    assert not list(tmp_path.iterdir())
    model.order = 4
    np.testing.assert_array_equal(model.forecast(noisy.test, 3), before)
    model.order = 24
    assert model.fit(noisy.train).history_needed == 24


FRAME = pd.DataFrame(
    np.random.default_rng(0).standard_normal((60, 2)),
    pd.date_range("2020-01-01", periods=60, freq="6h"),
    ["wind", "rain"],
)


def test_the_step_is_the_datas_own_unless_it_is_given():
    assert ek.Persistence().fit(ek.Series(FRAME.to_numpy(), (), 0.25)).dt == 0.25
    assert ek.Persistence().fit(FRAME).dt == 6
    assert ek.Persistence().fit(FRAME.to_numpy()).dt == 1
    in_days = ek.Persistence().fit(FRAME, dt=0.25)
    assert in_days.dt == 0.25
    np.testing.assert_allclose(in_days.forecast(FRAME, 1), FRAME[-1:])


@pytest.mark.parametrize(
    ("history", "words"),
    [
        (FRAME[["rain", "wind"]], "order of the training series"),
        (FRAME[::2], "6 hour.*12 hour"),
        (FRAME.set_axis(pd.date_range("2020", periods=60, freq="6D")), "6 hour.*6 day"),
        (ek.Series(FRAME.to_numpy(), (), 0.5), "apart"),
    ],
)
def test_a_history_whose_labels_disagree_is_refused(history, words):
    with pytest.raises(ValueError, match=words):
        ek.Persistence().fit(FRAME).forecast(history, 1)


def test_bad_forecast_input(model, noisy):
    with pytest.raises(ek.NotFittedError, match="fit"):
        fresh(model).forecast(noisy.train, 3)
    with pytest.raises(ValueError, match=r"shape \(time, 1\)"):
        model.forecast(noisy.states, 3)
    with pytest.raises(ValueError, match="steps"):
        model.forecast(noisy.train, 0)
    with pytest.raises(ValueError, match="too short"):
        model.forecast([], 3)


def test_a_gap_at_the_end_of_a_history_lengthens_the_lead(model, noisy):
    history = noisy.train.copy()
    history[-3:] = np.nan
    np.testing.assert_allclose(
        model.forecast(history, 1), model.forecast(noisy.train[:-3], 4)[3:], atol=1e-6
    )


def test_a_saved_model_forecasts_identically(model, noisy, tmp_path):
    model.save(tmp_path / "model")
    again = ek.load_model(tmp_path / "model")
    np.testing.assert_array_equal(again.forecast(noisy.test, 9), model.forecast(noisy.test, 9))
