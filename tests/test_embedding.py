import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

from evalkit.dynamics.systems import Lorenz63
from evalkit.plot.diagnostics import embedding
from evalkit.series.embedding import choose_delay, choose_dimension, delay_embed
from evalkit.series.neighbours import nearest
from evalkit.series.simulated import benchmark

quick = settings(derandomize=True, deadline=None, max_examples=25)


@quick
@given(st.integers(1, 4), st.integers(1, 5), st.integers(1, 3))
def test_rows_hold_the_newest_sample_first(dimension, delay, variables):
    series = np.arange(20.0 * variables).reshape(20, variables)
    expected = [
        np.concatenate([series[t - lag * delay] for lag in range(dimension)])
        for t in range((dimension - 1) * delay, 20)
    ]
    np.testing.assert_array_equal(delay_embed(series, dimension, delay), expected)


@quick
@given(st.integers(0, 1000), st.integers(0, 60), st.sampled_from([2, 20]))
def test_neighbours_match_a_full_search(seed, exclusion, width):
    points, times = np.random.default_rng(seed).normal(size=(80, width)).cumsum(0), np.arange(80)
    apart = np.linalg.norm(points[:, None] - points, axis=2)
    apart[np.abs(times[:, None] - times) <= exclusion] = np.inf
    np.testing.assert_allclose(nearest(points, times, times, exclusion)[0], apart.min(axis=1))


@pytest.mark.parametrize(("noise", "gaps"), [(0, 0), (0.01, 0), (0.05, 0), (0, 0.1)])
def test_lorenz(noise, gaps):
    y = benchmark(noise=noise).train.copy()
    y[np.random.default_rng(0).random(len(y)) < gaps] = np.nan
    delay, dimension = choose_delay(y), choose_dimension(y)
    assert 15 <= delay.value <= 18 and delay.clear
    assert dimension.value == 3 and dimension.clear


def test_a_long_record_in_other_units_gives_the_same_choices():
    y = 1e200 * (5 + Lorenz63().simulate(Lorenz63().start, 40_000)[:, 0])
    assert 15 <= choose_delay(y).value <= 18
    assert choose_dimension(y).value == 3


def test_henon_needs_two_consecutive_samples():
    y = [0.1, 0.1]
    for _ in range(2000):
        y.append(1 - 1.4 * y[-1] ** 2 + 0.3 * y[-2])
    assert (choose_delay(y).value, choose_dimension(y).value) == (1, 2)


def test_a_short_monthly_series_gets_a_quarter_of_a_year():
    y = np.sin(np.arange(120) * np.pi / 6) + 0.2 * np.random.default_rng(0).normal(size=120)
    assert choose_delay(y).value == 3


def test_red_noise_has_gaussian_information_and_no_clear_choice():
    y = lfilter([1], [1, -0.9], np.random.default_rng(0).normal(size=40_000))
    delay, dimension = choose_delay(y), choose_dimension(y)
    assert delay.curve[5] == pytest.approx(-0.5 * np.log(1 - 0.9**10), abs=0.03)
    assert not delay.clear and not dimension.clear and "fallback" in repr(delay)
    assert "no clear choice" in embedding(delay, dimension).axes[1].get_title()


def test_half_of_lorenz96_is_too_large_to_unfold():
    choice = choose_dimension(benchmark("lorenz96").train[:1500])
    assert choice.value >= 2 and not choice.clear


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: delay_embed(np.arange(10), 3, 5), "needs 11"),
        (lambda: delay_embed(np.arange(10), 3, 0), "delay must be"),
        (lambda: choose_delay(np.ones(100)), "constant"),
        (lambda: choose_delay(np.arange(5)), "too short"),
        (lambda: choose_dimension(np.arange(100), 95), "shorter delay"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("outliers", [[100], [1000], [-30, 1000, 12, 1e9]])
def test_outliers_change_no_choice(outliers):
    clean = benchmark().train[:, 0]
    y = clean.copy()
    y[700 * np.arange(1, len(outliers) + 1)] = y.std() * np.array(outliers)
    assert choose_delay(y).value == pytest.approx(choose_delay(clean).value, abs=1)
    assert choose_dimension(y).value == 3
