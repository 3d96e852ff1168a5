import numpy as np
import pytest
from scipy.signal import lfilter

from evalkit.series.statistics import autocorrelation_half_life, noise_ceiling


@pytest.mark.parametrize("samples", [300, 400, 800, 8000])
def test_the_half_life_of_a_sine_is_a_sixth_of_its_period_in_any_record(samples):
    sine = np.sin(2 * np.pi * np.arange(samples) / 200)[:, None]
    assert autocorrelation_half_life(sine) == pytest.approx(34, abs=3)


def test_the_half_life_of_red_noise_ignores_white_noise_on_it():
    drive, white = np.random.default_rng(0).normal(size=(2, 200_000, 1))
    series = lfilter([1], [1, -(0.5 ** (1 / 20))], drive, axis=0) + 4 * white
    assert autocorrelation_half_life(series) == pytest.approx(21, abs=2)


def test_trends_and_random_walks_get_a_half_life_that_fits_the_record():
    assert autocorrelation_half_life(np.arange(1000.0)[:, None]) == 51
    walks = np.random.default_rng(0).normal(size=(200, 1000, 1)).cumsum(axis=1)
    found = [autocorrelation_half_life(walk) for walk in walks]
    assert np.median(found) <= 51 and max(found) < 1000 / 8


def test_the_noise_ceiling_is_the_noise_on_a_smooth_signal():
    noise = 0.01 * np.random.default_rng(0).normal(size=(5000, 1))
    assert noise_ceiling(np.sin(np.arange(5000) / 9)[:, None] + noise) == pytest.approx(0.01, 0.1)


@pytest.mark.parametrize("seed", range(5))
def test_gaps_do_not_lower_the_noise_ceiling(seed):
    rng = np.random.default_rng(seed)
    series = np.sin(np.arange(512) / 20) + 0.01 * rng.standard_normal(512)
    series[rng.random(512) < 0.2] = np.nan
    assert noise_ceiling(series[:, None]) == pytest.approx(0.01, rel=0.25)
