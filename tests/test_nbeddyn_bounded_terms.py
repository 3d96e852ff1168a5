"""Dense NbedDyn on systems that the trapping family of quadratic ODEs does not hold."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evalkit as ek
from evalkit.models.nbeddyn import trapping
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
