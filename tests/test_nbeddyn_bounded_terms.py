"""Dense NbedDyn on systems that the trapping family of quadratic ODEs does not hold."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tqdm import tqdm

import evalkit as ek
from evalkit.models.nbeddyn import trapping
from evalkit.models.nbeddyn.dense.kalman import StateSpace, recent_past
from evalkit.models.nbeddyn.dense.smoother import Prior
from evalkit.models.nbeddyn.dense.starts import first_fit
from evalkit.models.nbeddyn.dense.training import train
from evalkit.models.nbeddyn.field import Field, step_all


def error(model, data, lead):
    forecasts = model.forecast_each(data.observed[:-lead], len(data.train) - 1, lead)
    return ek.rmse(data.truth[lead - 1 :], forecasts[:, -1]) / data.train.std()


@pytest.fixture(scope="module")
def rossler():
    return ek.observe(ek.Rossler(), 0, noise=0.01, train=2000, test=500)


@pytest.fixture(scope="module", params=["auto", "rbf"])
def model(request, rossler):
    dim = 3 if request.param == "auto" else 4
    return ek.NbedDyn(dim, nonlinearity=request.param).fit(rossler.train, dt=rossler.dt)


def test_rossler_is_forecast_and_keeps_its_chaos(model, rossler):
    assert error(model, rossler, 50) < 0.03 and not model.fit_warning
    exponent = ek.lyapunov_spectrum(model, 30_000, count=1).exponents[0]
    assert exponent == pytest.approx(0.071, rel=0.35)


def test_the_equations_say_what_was_fitted(model):
    assert ("basis functions" in model.description) == ("radial basis" in model.equations())
    assert "basis functions" in model.description or model.nonlinearity == "auto"
    assert "fade" in model.equations()


def test_far_starts_come_back(model, rossler):
    assert model.certificate().holds
    for start in ek.far_starts(model.track(rossler.train), [10, 1e3, 1e6]):
        assert abs(model.simulate(start, 1000)[-100:, 0]).max() < 3 * abs(rossler.train).max()


def test_the_vector_field_is_the_one_that_is_integrated(model):
    before, state, after = model.simulate(model.start, 3)
    slope = (after - before) / (2 * model.dt)
    assert np.linalg.norm(slope - model.vector_field(state)) < 0.1 * np.linalg.norm(slope)


def test_the_filter_recovers_from_nonsense_and_from_gaps(model, rossler):
    history = rossler.train.copy()
    history[-900:-700], history[-600:-500] = 100.0, np.nan
    assert ek.rmse(rossler.truth[:20], model.forecast(history, 20)) < 0.03 * rossler.train.std()


def test_a_saved_model_gives_the_same_ensemble(model, rossler, tmp_path):
    model.save(tmp_path / "model")
    again = ek.load_model(tmp_path / "model")
    np.testing.assert_array_equal(*(m.forecast(rossler.train, 5, 4) for m in (model, again)))


@given(st.integers(0, 10_000), st.integers(0, 5))
def test_any_weights_of_a_fading_field_are_bounded(seed, centers):
    rng = np.random.default_rng(seed)
    weights = 10 * rng.standard_normal((3, 10 + centers))
    field = Field(weights, rng.standard_normal((centers, 3)), 2.0, np.float64(3))
    quadratic, bound = field.split()
    proof = trapping.certify(quadratic, np.eye(3), np.zeros(3), bound)
    assert proof.holds
    for state in rng.standard_normal((20, 3)) * np.geomspace(0.1, 10, 20)[:, None]:
        assert (abs(field.rate(state) - quadratic[:, 1:4] @ state) <= bound).all()
        state *= 1.001 * proof.radius / np.linalg.norm(state)
        assert state @ field.rate(state) < 0


def test_the_fit_and_the_forecasts_step_the_same_field():
    rng = np.random.default_rng(0)
    field = Field(rng.random((3, 15)), rng.standard_normal((5, 3)), 2.0, np.float64(9))
    states = rng.standard_normal((4, 3))
    rates = (step_all(field, states, 1e-6, 1) - states) / 1e-6
    np.testing.assert_allclose(rates, [field.rate(state) for state in states], atol=1e-3)


def test_the_laser_is_forecast_better_than_by_analogs(tmp_path):
    data = ek.laser()
    ek.NbedDyn(nonlinearity="rbf").fit(data.train).save(tmp_path / "model")
    model = ek.load_model(tmp_path / "model")
    assert "gain" in model.learned and model.certificate().holds
    card = ek.evaluate(model, data, leads=[16], steps=0)
    assert (card.by_lead["rmse"][[1, 4, 16]] < [3.6, 11, 15]).all()  # Analog: 3.6, 11 and 19
    history = data.observed[:5000].copy()
    history[-400:-300], history[-200:-100] = 1e4, np.nan
    assert ek.rmse(data.observed[5000:5008], model.forecast(history, 8)) < 10


def test_training_on_forecasts_mends_a_wrong_ode_through_gaps():
    time = 0.5 * np.arange(400)
    states = np.column_stack([np.cos(time), np.sin(time)])
    seen = np.where(np.random.default_rng(0).random(states.shape) < 0.2, np.nan, states)
    seen[200:260] = np.nan
    fit = first_fit(seen, states, 0.5, Prior(0.05, 0.05), centers=5)
    fit = replace(fit, field=fit.field._replace(weights=0.97 * fit.field.weights))
    trained = train(fit, 400, np.random.default_rng(0), tqdm(disable=True))
    before, after = (
        ek.rmse(states[8:], step_all(each.field, states[:-8], 4, 8)) for each in (fit, trained)
    )
    assert after < before / 4 and trained.gain.shape == (2, 2)


def test_a_tiny_error_on_exact_data_does_not_restart_the_filter_from_a_false_analog():
    time = 0.3 * np.arange(300)
    circle = Field.of({"weights": np.array([[0.0, 0, -1, 0, 0, 0], [0, 1, 0, 0, 0, 0]])})
    misleading = np.hstack([np.zeros((1, 6)), [[3.0, 3.0]]])
    model = StateSpace(circle, 0.3, 50, 1e-20 * np.eye(2), np.array([1e-20]))
    seen = np.cos(time)[:, None]
    seen[200] += 1e-7
    start = model.filter(seen).states
    model = model._replace(
        library=np.vstack([misleading, np.c_[recent_past(seen, 0.3), start][:9]])
    )
    assert abs(model.filter(seen).states[150:, 1] - np.sin(time[150:])).max() < 1e-4
