import numpy as np
import pytest

import evalkit as ek
from evalkit.metrics.boundedness import judge_runs


def test_lorenz63():
    spectrum = ek.lyapunov_spectrum(ek.Lorenz63(), steps=200_000)
    np.testing.assert_allclose(spectrum.exponents, [0.906, 0, -14.572], atol=0.02)
    assert spectrum.exponents.sum() == pytest.approx(-41 / 3, abs=1e-3)
    assert spectrum.kaplan_yorke == pytest.approx(2.062, abs=0.003)
    assert 0 < spectrum.uncertainty[0] < 0.02
    assert spectrum.times[-1] == pytest.approx(2000)


def test_lorenz96():
    spectrum = ek.lyapunov_spectrum(ek.Lorenz96(), steps=20_000)
    assert spectrum.exponents[0] == pytest.approx(1.69, abs=0.15)
    assert spectrum.exponents.sum() == pytest.approx(-40, abs=0.01)
    assert spectrum.kaplan_yorke == pytest.approx(27.1, abs=0.7)


def test_rossler_contracts_fast_enough_to_need_frequent_orthonormalising():
    spectrum = ek.lyapunov_spectrum(ek.Rossler(), steps=50_000)
    np.testing.assert_allclose(spectrum.exponents, [0.071, 0, -5.39], atol=0.02)


@pytest.mark.parametrize("wrap", [list, np.array], ids=["compiled", "called back"])
def test_a_decaying_linear_system_gives_its_eigenvalues(wrap):
    system = ek.System(lambda u: wrap([-u[0] + 5 * u[1], -3 * u[1]]), [1, 1], dt=0.01)
    spectrum = ek.lyapunov_spectrum(system, steps=101, state=[1, 1])
    np.testing.assert_allclose(spectrum.exponents, [-1, -3], atol=1e-5)
    assert spectrum.kaplan_yorke == 0


def test_a_stable_fixed_point_is_not_chaotic():
    exponents = ek.lyapunov_spectrum(ek.Lorenz63(rho=0.5)).exponents
    assert exponents[0] == pytest.approx((-11 + np.sqrt(101)) / 2, abs=1e-4)


def test_divergence_leaves_the_exponents_undefined():
    spectrum = ek.lyapunov_spectrum(ek.System(lambda u: u**2, [1.0], dt=0.01), state=[1.0])
    assert np.isnan(spectrum.exponents).all()
    assert spectrum.diverged_at == pytest.approx(1, abs=0.15)


def test_verdicts_on_free_runs():
    t = np.arange(1000.0)
    wave = np.sin(t / 3)
    paths = [wave, 0 * t, 1e7 * np.exp(-t / 20) + wave, 0 * t + 500, t, np.where(t < 9, t, np.nan)]
    runs = judge_runs(np.array(paths)[..., None], np.ones((6, 1000)), np.zeros(6), wave[:, None], 2)
    assert list(runs.bounded) == [True, True, True, True, False, False]
    assert list(runs.on_attractor) == [True, False, True, False, False, False]
    np.testing.assert_array_equal(runs.lyapunov, [0.5] * 4 + [np.nan] * 2)
    assert runs.diverged_at[-1] == 20


def test_far_starts_do_not_depend_on_units(clean):
    units = np.array([1e-6, 1, 1e6])
    starts = ek.far_starts(clean.states, [10, 1000])
    np.testing.assert_allclose(ek.far_starts(clean.states * units, [10, 1000]), starts * units)
    standard = (starts - clean.states.mean(axis=0)) / clean.states.std(axis=0)
    np.testing.assert_allclose(np.sqrt(np.mean(standard**2, axis=1)), [10, 1000])


@pytest.mark.parametrize("steps", [3000, 5000, 7000, 10_000, 20_000])
def test_a_limit_cycle_has_dimension_one(steps):
    assert ek.lyapunov_spectrum(ek.Rossler(c=3), steps).kaplan_yorke == 1


def test_a_torus_has_dimension_two():
    def field(u):  # two Van der Pol oscillators
        return [u[1], (1 - u[0] ** 2) * u[1] - u[0], u[3], (1 - u[2] ** 2) * u[3] - 2 * u[2]]

    system = ek.System(field, [1, 0, 1, 0], dt=0.05)
    spectra = [ek.lyapunov_spectrum(system, steps) for steps in range(3000, 3200, 20)]
    assert {spectrum.kaplan_yorke for spectrum in spectra} == {2}
    assert min(spectrum.exponents[1] for spectrum in spectra) < 0


def test_too_few_exponents_give_no_dimension():
    assert np.isnan(ek.lyapunov_spectrum(ek.Lorenz63(), count=2).kaplan_yorke)


def bounded(paths, train):
    paths = np.array(paths)[..., None]
    return judge_runs(paths, paths[..., 0], np.zeros(len(paths)), train[:, None], 1).bounded


@pytest.mark.parametrize("steps", [100, 1000, 30_000])
def test_a_run_that_is_still_growing_is_not_bounded(steps):
    t, wave = np.linspace(0, 1, steps), np.sin(np.arange(steps))
    growing = [2 * t, -1 - t / 5, np.exp(t / 4), 3 * np.sqrt(t), 500 + t, (1 + t) * wave]
    growing += [np.exp(2 * t) * np.sin(14 * t), 327 + 1200 * t - 60 * t**2]
    assert not bounded(growing, np.sin(np.arange(500))).any()
    settling = [50 * (1 - np.exp(-2 * t)), 500 * (1 - np.exp(-3 * t)), 1000 * np.exp(-t / 9)]
    settling += [1000 * np.exp(-t) * wave, 1000 - t, 0.9 * t, 5 * wave, 5 * np.tanh(4 * t) * wave]
    assert bounded(settling, np.sin(np.arange(500))).all()


@pytest.mark.parametrize("steps", [100, 10_000])
def test_a_run_that_continues_a_trend_is_not_bounded(steps):
    line = np.arange(1000) + 0.01 * np.random.default_rng(0).standard_normal(1000)
    continued = [start + np.arange(steps) for start in (100, 500, 1000)]
    assert not bounded(continued, line).any()


def test_autoregression_on_a_seasonal_trend_is_not_bounded_from_far_starts():
    t = np.arange(600.0)
    y = t + 30 * np.sin(t / 2) + 3 * np.random.default_rng(1).standard_normal(600)
    card = ek.evaluate(ek.AutoRegression(), ek.Dataset(y[:500], y[500:]), leads=[1], steps=1000)
    assert not card.runs.bounded.any()


@pytest.mark.parametrize("steps", [100, 300, 1000, 10_000])
def test_bursty_chaos_is_bounded(steps):
    z = ek.Rossler(c=14, a=0.1, b=0.1).simulate([1, 1, 0], 205_000)[1000:, 2]
    assert bounded(z[4000:][: 200 * steps].reshape(-1, steps), z[:4000]).all()
