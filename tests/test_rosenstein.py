import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import odeint
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter

from evalkit.dynamics.systems import Lorenz63, Lorenz96, Rossler
from evalkit.metrics.rosenstein import lyapunov_from_series
from evalkit.plot.diagnostics import divergence
from evalkit.series.data import as_labelled
from evalkit.series.simulated import benchmark

TIME = np.arange(4000)
WHITE = np.random.default_rng(0).normal(size=4000)


def iterate(step, count):
    y = [0.1, 0.1234]
    for _ in range(count + 100):
        y.append(step(y[-1], y[-2]))
    return np.array(y[-count:])


@pytest.mark.parametrize(
    ("step", "truth"),
    [(lambda x, y: 1 - 1.4 * x * x + 0.3 * y, 0.419), (lambda x, _: 4 * x * (1 - x), np.log(2))],
)
def test_maps(step, truth):
    found = lyapunov_from_series(iterate(step, 10_000))
    assert found.chaotic and found.exponent == pytest.approx(truth, rel=0.05)
    assert found.interval[0] < truth < found.interval[1]


@pytest.mark.parametrize(
    ("system", "column", "truth", "within"),
    [(Lorenz63(), 0, 0.906, 0.1), (Lorenz63(), 2, 0.906, 0.1), (Rossler(), 0, 0.071, 0.2)],
)
def test_flows(system, column, truth, within):
    """The trajectory differs between machines, so judge the median of several records."""
    records = np.split(system.simulate(system.start, 50_000)[:, column], 5)
    found = [lyapunov_from_series(y, system.dt) for y in records]
    assert np.median([each.exponent for each in found]) == pytest.approx(truth, rel=within)
    assert sum(each.chaotic for each in found) >= 4


@pytest.mark.parametrize(("noise", "gaps"), [(0, 0), (0.01, 0), (0, 0.05)])
def test_the_benchmark(noise, gaps):
    y = benchmark(noise=noise).train.copy()
    y[np.random.default_rng(0).random(len(y)) < gaps] = np.nan
    found = lyapunov_from_series(y, 0.01)
    assert found.chaotic and found.interval[0] < 0.906 < found.interval[1]


@settings(derandomize=True, deadline=None, max_examples=10)
@given(st.floats(-50, 50), st.floats(-100, 100), st.floats(1e-3, 1e3))
def test_units_do_not_matter(power, offset, dt):
    y = iterate(lambda x, _: 4 * x * (1 - x), 1000)
    rescaled = lyapunov_from_series(10**power * (y + offset), dt)
    assert rescaled.exponent * dt == pytest.approx(lyapunov_from_series(y).exponent, rel=1e-3)


@pytest.mark.parametrize(
    "y",
    [np.sin(0.1 * TIME), np.sin(0.1 * TIME) + np.sin(0.1618 * TIME), TIME % 2, TIME % 50],
    ids=["sine", "two tones", "period two", "sawtooth"],
)
def test_regular_motion_has_exponent_zero(y):
    found = lyapunov_from_series(y)
    assert not found.chaotic and abs(found.exponent) < 1e-3 and "periodic" in found.reason


@pytest.mark.parametrize(
    "y",
    [WHITE, lfilter([1], [1, -0.95], WHITE), benchmark("lorenz96").train[:1500]],
    ids=["white", "red", "Lorenz-96"],
)
def test_no_close_neighbours_means_no_exponent(y):
    found = lyapunov_from_series(y)
    assert not found.chaotic and np.isnan(found.exponent) and "undefined" in repr(found)
    assert len(divergence(found).axes[0].lines) == 1


@pytest.mark.parametrize("seed", range(4))
def test_random_switching_is_not_chaos(seed):
    state = np.sign(gaussian_filter1d(np.random.default_rng(seed).normal(size=4000), 10))
    assert not lyapunov_from_series(gaussian_filter1d(state, 3)).chaotic


def test_a_short_noisy_record_is_weak_evidence():
    found = lyapunov_from_series(benchmark(noise=0.05).train[:800], 0.01)
    assert not found.chaotic and ("short" in found.reason or "longer" in found.reason)


def test_a_fit_range_moves_the_line_but_not_the_verdict():
    found = lyapunov_from_series(benchmark().train, 0.01, fit_range=(500, 640))
    inside = (found.lags >= 500) & (found.lags <= 640)
    slope = np.polyfit(found.times[inside], found.curve[inside], 1)[0]
    assert found.exponent == pytest.approx(slope) and slope < 0.5 and found.chaotic
    np.testing.assert_allclose(divergence(found).axes[0].lines[1].get_xdata()[[0, -1]], [5, 6.4])
    noise = lyapunov_from_series(WHITE, delay=1, dimension=2, exclusion=7, fit_range=(0, 1))
    assert (noise.delay, noise.dimension, noise.exclusion) == (1, 2, 7)
    assert noise.exponent > 1 and not noise.chaotic


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (np.ones(500), {}, "constant"),
        (np.exp(-TIME / 200) * np.sin(0.1 * TIME), {}, "fixed point"),
        (1.01**TIME, {}, "grows"),
        (WHITE[:50], {}, "needs 100"),
        (WHITE, {"dt": 0}, "dt must be"),
        (WHITE, {"fit_range": (9, 3)}, "last lag"),
        (WHITE, {"fit_range": 9}, "two lags"),
        (WHITE, {"exclusion": 4000}, "smaller settings"),
    ],
)
def test_bad_input(y, options, message):
    with pytest.raises(ValueError, match=message):
        lyapunov_from_series(y, **options)


def test_a_labelled_series_brings_its_step_and_unit():
    y = iterate(lambda x, _: 4 * x * (1 - x), 1000)
    dated = pd.Series(y, pd.date_range("2000", periods=len(y), freq="6h"))
    per_sample = lyapunov_from_series(y)
    for series in (dated, as_labelled(dated)):
        found = lyapunov_from_series(series)
        assert found.exponent == pytest.approx(per_sample.exponent / 6)
        assert "per hour" in repr(found)
    in_days = lyapunov_from_series(dated, 0.25)
    assert in_days.exponent == pytest.approx(4 * per_sample.exponent) and in_days.unit == ""


@pytest.mark.parametrize("outliers", [[100], [1000], [-30, 1000, 12, 1e9]])
def test_outliers_change_neither_the_exponent_nor_the_verdict(outliers):
    def spoiled(y):
        y = y.ravel().copy()
        y[700 * np.arange(1, len(outliers) + 1)] = y.std() * np.array(outliers)
        return y

    clean = lyapunov_from_series(benchmark().train, 0.01)
    found = lyapunov_from_series(spoiled(benchmark().train), 0.01)
    assert found.chaotic and found.exponent == pytest.approx(clean.exponent, rel=0.1)
    assert not lyapunov_from_series(spoiled(lfilter([1], [1, -1.6, 0.8], WHITE))).chaotic


def duffing():
    def field(u, t):
        return u[1], u[0] - u[0] ** 3 - 0.2 * u[1] + 0.3 * np.cos(t)

    return odeint(field, [0, 0], 0.1 * np.arange(50_000))[:, 0], 0.1, 0.16


def noisy_henon():
    y = iterate(lambda x, y: 1 - 1.4 * x * x + 0.3 * y, 50_000)
    return y + 0.01 * y.std() * np.random.default_rng(0).normal(size=len(y)), 1, 0.419


def five_sites():
    system = Lorenz96(5, dt=0.05, substeps=2)
    return system.simulate(system.start, 50_000)[:, 0], 0.05, 0.47


@pytest.mark.parametrize("make", [duffing, noisy_henon, five_sites])
def test_the_interval_covers_the_truth_where_the_slope_errs_low(make):
    y, dt, truth = make()
    low, high = np.transpose([lyapunov_from_series(part, dt).interval for part in np.split(y, 5)])
    assert np.sum((low < truth) & (truth < high)) >= 4 and np.median(low) > truth / 3


def test_a_short_rise_gives_a_lower_bound():
    y = iterate(lambda x, y: 1 - 1.4 * x * x + 0.3 * y, 4000)
    found = lyapunov_from_series(y + 0.1 * y.std() * WHITE)
    assert 0 < found.interval[0] < 0.419 and found.interval[1] == np.inf
    assert "lower bound" in repr(found)
