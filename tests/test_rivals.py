"""NVAR, sparse regression, the echo state network and analogs, against known answers."""

import functools
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import odeint

import evalkit as ek
from evalkit.models.analog import Analog
from evalkit.models.esn import ESN
from evalkit.models.nvar import NVAR
from evalkit.models.sparse import SparseRegression
from evalkit.models.validation import transitions
from evalkit.models.window import Record

KINDS = [NVAR, SparseRegression, ESN, Analog]


@pytest.fixture(scope="module")
def henon():
    x = [0.1, 0.1]
    for _ in range(1300):
        x.append(1 - 1.4 * x[-1] ** 2 + 0.3 * x[-2])
    return np.array(x[-1200:])[:, None]


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(1, 5), st.integers(1, 5), st.integers(1, 3))
def test_a_window_holds_the_delay_vector_that_the_fit_saw(dimension, delay, n):
    series = np.random.default_rng(0).standard_normal((60, n))
    model = NVAR(dimension, delay, degree=1, ridge=1).fit(series)
    standard = (series - series.mean(axis=0)) / series.std(axis=0)
    vectors, changes = transitions(Record(standard, standard), model.chosen, 1)
    states = model.track(series[:-1])
    np.testing.assert_allclose(states[:, model._places], vectors, atol=1e-12)
    np.testing.assert_allclose(
        states[:, :n] + changes, standard[model.history_needed :], atol=1e-12
    )


@pytest.mark.parametrize(
    ("kind", "limit"), [(NVAR, 1e-9), (SparseRegression, 1e-7), (ESN, 1e-3), (Analog, 1e-2)]
)
def test_defaults_learn_the_henon_map_in_any_units(henon, kind, limit):
    series = 1e4 + 50 * henon
    model = kind().fit(series[:1000])
    assert ek.rmse(series[1000:], model.forecast_each(series[:-1], 999, 1)[:, 0]) < 50 * limit
    np.savez(io.BytesIO(), allow_pickle=False, **model.learned)
    again = kind(**model.chosen).fit(series[:1000])
    np.testing.assert_array_equal(again.forecast(series, 5), model.forecast(series, 5))


def test_sparse_regression_finds_the_terms_and_exponent_of_henon(henon):
    model = SparseRegression(2, 1, threshold=0.01, ridge=1e-10).fit(henon)
    kept = model.learned["terms"][model.learned["weights"][:, 0] != 0]
    assert kept.tolist() == [[0, 0, 0], [0, 0, 1], [0, 0, 2], [0, 1, 1]]  # 1, x, the x before, x²
    assert ek.lyapunov_spectrum(model).exponents[0] == pytest.approx(0.419, abs=0.02)
    with pytest.warns(ek.FitWarning, match="threshold"):
        SparseRegression(2, 1, threshold=1e6, ridge=1).fit(henon)


def test_sparse_regression_says_when_pysindy_does_not_converge(henon, monkeypatch):
    import pysindy

    monkeypatch.setattr(pysindy, "STLSQ", functools.partial(pysindy.STLSQ, max_iter=1))
    with pytest.warns(ek.FitWarning, match="did not converge"):
        SparseRegression(2, 1, threshold=0.01, ridge=1e-10).fit(henon)


def test_the_esn_forecasts_noise_free_rossler_a_period_ahead():
    def rossler(u, _):
        return -u[1] - u[2], u[0] + 0.2 * u[1], 0.2 + u[2] * (u[0] - 5.7)

    x = odeint(rossler, [1, 1, 0], 0.118 * np.arange(5500), rtol=1e-12, atol=1e-12)[1000:, 0]
    model = ESN(spectral_radius=0.7, input_scaling=0.7, leak=0.75).fit(x[:4000])
    assert ek.rmse(x[4049:], model.forecast_each(x[:-50], 3999, 50)[:, -1, 0]) < 0.01 * x.std()


def test_neighbours_limit_what_a_variable_depends_on():
    data = ek.benchmark("lorenz96")
    model = NVAR(1, 1, neighbours=2, ridge=1e-6).fit(data.train[:800])
    history = data.train[:5].copy()
    before = model.forecast(history, 1)
    history[-1, 1] += 1
    assert np.flatnonzero(model.forecast(history, 1) != before).tolist() == [0, 1, 2, 3]


def test_the_reservoir_moves_as_reservoirpy_moves_it(noisy):
    from reservoirpy.nodes import Reservoir

    options = {"spectral_radius": 0.8, "input_scaling": 0.5, "leak": 0.3, "ridge": 1e-6}
    model = ESN(60, **options).fit(noisy.train[:700])
    learned, links = model.learned, np.zeros((60, 60))
    links[np.arange(60), learned["sources"]] = learned["links"]
    assert np.abs(np.linalg.eigvals(links)).max() == pytest.approx(0.8, rel=0.05)
    peer = Reservoir(W=links, Win=learned["feed"].T, bias=learned["bias"], lr=0.3)
    expected = peer.run((noisy.test - learned["mean"]) / learned["scale"])
    np.testing.assert_allclose(model.track(noisy.test, 200)[:, 1:], expected[200:], atol=1e-12)
    other = ESN(60, **options, seed=1).fit(noisy.train[:700])
    assert not np.array_equal(other.learned["links"], learned["links"])


def test_one_analog_repeats_what_followed_it(henon):
    model = Analog(2, 1, analogs=1, ridge=1).fit(henon)
    np.testing.assert_allclose(model.forecast(henon[:500], 5), henon[500:505], atol=1e-12)


@pytest.mark.parametrize("kind", KINDS)
def test_defaults_beat_persistence_fivefold_under_noise(noisy, kind):
    model = kind().fit(noisy.train, dt=noisy.dt)
    forecasts = model.forecast_each(noisy.observed[:-4], len(noisy.train) - 1, 4)[:, -1]
    persistence = noisy.observed[len(noisy.train) - 1 : -4]
    assert ek.rmse(noisy.truth[3:], forecasts) < ek.rmse(noisy.truth[3:], persistence) / 5


@pytest.mark.parametrize(
    ("make", "shape", "words"),
    [
        (lambda: NVAR(delay=0), 100, "delay must be"),
        (lambda: NVAR(100, 100), 100, "span up to"),
        (lambda: NVAR(10, 10), 100, "too short"),
        (lambda: NVAR(neighbours=-1), 100, "neighbours must be"),
        (lambda: NVAR(degree=3), (100, 40), "over 2,000 terms"),
        (lambda: SparseRegression(threshold=-1), 100, "threshold must be"),
        (lambda: ESN(leak=2), 100, "leak must be"),
        (ESN, 20, "too short"),
        (ESN, 100_001, "up to 100,000"),
        (lambda: Analog(analogs=150), 100, "too few"),
    ],
)
def test_bad_settings_and_sizes(make, shape, words):
    with pytest.raises(ValueError, match=words):
        make().fit(np.random.default_rng(0).standard_normal(shape))
