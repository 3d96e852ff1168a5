"""The Santa Fe far-infrared laser, and the Lorenz-Haken model as its simulator.

The record is from Hübner, Abraham and Weiss (Phys. Rev. A 40, 1989). Haken (Phys. Lett. A 53, 1975)
showed that a single-mode laser obeys Lorenz's equations, with x² as its intensity.
"""

from dataclasses import dataclass
from itertools import permutations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from scipy.optimize import differential_evolution
from scipy.spatial import KDTree

from evalkit._checks import Array, as_series, check_int, check_variation
from evalkit.dynamics.systems import Lorenz63
from evalkit.series.data import Dataset

SUBSTEPS = 3  # RK4 steps in a sample; a pulse lasts only about eight samples
SPIN_UP = 1000  # samples, for a simulation to reach its attractor
RUN = 5000  # samples simulated for each candidate
SEARCH = [
    (0.1, 2.0),  # sigma - beta - 1
    (0.05, 1.0),  # beta
    (1.0, 1.5),  # rho over the value at which steady lasing turns unstable, so no run dies out
    (0.9, 1.3),  # the frequency of small oscillations there, over that of the pulses
]
BUDGET = {"popsize": 5, "maxiter": 14, "tol": 0, "polish": False}  # 300 candidates


def laser(train: int = 4000) -> Dataset:
    """Load the Santa Fe laser record, which comes with the reservoirpy package.

    Parameters
    ----------
    train : int, default 4000
        The number of training samples. The rest of the 10,093 are the test part.

    Returns
    -------
    Dataset
        The intensity, in 8-bit counts. The unit of time is one sample.

    Examples
    --------
    >>> ek.laser().test.shape
    (6093, 1)
    """
    from reservoirpy.datasets import santafe_laser

    record = santafe_laser()
    train = check_int(train, "train", 2, len(record) - 1)
    return Dataset(record[:train], record[train:], 1.0, ("intensity",))


@dataclass(frozen=True)
class LorenzHaken:
    """A simulator of the laser: a Lorenz system that is seen as `offset` + `gain` x².

    Parameters
    ----------
    sigma, rho, beta : float
        The parameters of Lorenz's equations.
    interval : float
        The time between samples.
    gain, offset : float, default 1 and 0
        From x² to the detector's counts.

    Examples
    --------
    >>> ek.LorenzHaken(sigma=2, rho=15, beta=0.25, interval=0.4).intensity(100).shape
    (100, 1)
    """

    sigma: float
    rho: float
    beta: float
    interval: float
    gain: float = 1.0
    offset: float = 0.0

    def intensity(self, samples: int = 20_000, seed: int = 0) -> Array:
        """Simulate a record.

        Parameters
        ----------
        samples : int, default 20,000
        seed : int, default 0
            Picks the trajectory.

        Returns
        -------
        ndarray of shape (samples, 1)
        """
        start = np.random.default_rng(check_int(seed, "seed", 0)).standard_normal(3)
        system = Lorenz63(self.sigma, self.rho, self.beta, self.interval, substeps=SUBSTEPS)
        x = system.simulate(start, SPIN_UP + check_int(samples, "samples"))[SPIN_UP:, :1]
        return self.offset + self.gain * x**2


def calibrate_laser(series: ArrayLike, seed: int = 0) -> LorenzHaken:
    """Find the simulator whose free run looks most like a laser record.

    Differential evolution searches sigma, rho, beta and the sampling interval. Gain and offset
    match the mean and the variance. Chaos rules out comparing runs sample by sample, so each
    stretch of one is compared with the most similar stretch of the other.

    Parameters
    ----------
    series : array-like of shape (time,) or (time, 1)
        At least 500 intensities, without gaps. Pass training data only.
    seed : int, default 0
        Seeds the search.

    Returns
    -------
    LorenzHaken

    Examples
    --------
    >>> simulator = ek.calibrate_laser(ek.laser().train)  # doctest: +SKIP
    >>> simulated = simulator.intensity(20_000)  # doctest: +SKIP
    """
    values = as_series(series, "The series", at_least=500)
    check_variation(values)
    if values.shape[1] != 1 or np.isnan(values).any():
        raise ValueError("The series must be one column of intensities, without gaps.")
    y = values[:, 0]
    pulse = 2 * np.pi * np.fft.rfftfreq(len(y))[np.abs(np.fft.rfft(y - y.mean())).argmax()]
    measured = _stretches(y)

    def candidate(point: Array) -> tuple[LorenzHaken, Array]:
        excess, beta, pump, stretch = np.exp(point).tolist()
        sigma = 1 + beta + excess
        rho = pump * sigma * (sigma + beta + 3) / excess
        interval = float(stretch * pulse / np.sqrt(beta * (sigma + rho)))
        run = LorenzHaken(sigma, rho, beta, interval).intensity(RUN)[:, 0]
        gain = float(y.std() / run.std())
        offset = float(y.mean() - gain * run.mean())
        return LorenzHaken(sigma, rho, beta, interval, gain, offset), run

    def distance(point: Array) -> float:
        """The mean distance from some 300 stretches to the nearest of the other's, both ways."""
        pairs = permutations([measured, _stretches(candidate(point)[1])])
        return sum(a.query(b.data[:: 1 + b.n // 300], eps=0.5)[0].mean() for a, b in pairs) / 2

    seed = check_int(seed, "seed", 0)
    best = differential_evolution(distance, np.log(SEARCH), **BUDGET, seed=seed)
    return candidate(best.x)[0]


def _stretches(record: Array) -> KDTree:
    """Each stretch as a point: its last 12 samples, and its strength now, 50 and 100 samples ago.

    The strength is the root-mean-square over three pulses. It varies less, so it is weighted up.
    """
    y = (record - record.mean()) / record.std()
    strength = np.sqrt(np.convolve(y**2, np.hanning(25) / 12, "valid"))
    earlier = sliding_window_view(strength, 101)[:, ::50]
    points = np.hstack([sliding_window_view(y, 12)[-len(earlier) :], 4 * earlier])
    return KDTree(points, balanced_tree=False)
