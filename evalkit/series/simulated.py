"""Partial, noisy observations of a true system: fresh ones, and the stored benchmark splits.

The splits are those of Ouala et al. (arXiv:2202.05750). They are stored because chaos amplifies
rounding, so that two machines soon disagree. data/README.md shows how they were made.
"""

import numpy as np
from numpy.typing import ArrayLike

from evalkit._checks import Array, check_int, check_positive
from evalkit.dynamics.equations import Equations, Map
from evalkit.dynamics.systems import Lorenz63, Lorenz96, System
from evalkit.resources import folder
from evalkit.series.data import Dataset

# A seed moves the start by this share, and the run then has so many steps to forget the old one.
# A map is moved far less, and towards zero, since its attractor may reach the edge of its domain.
FLOW_NUDGE, MAP_NUDGE, SPIN_UP = 0.01, 1e-6, 3000
BENCHMARKS = {"lorenz63": (Lorenz63, 1), "lorenz96": (Lorenz96, 20)}  # system, variables shown
TRAIN = 4000  # samples


def benchmark(name: str = "lorenz63", noise: float = 0.0, seed: int = 0) -> Dataset:
    """Load a benchmark split: 4,000 training and 1,000 test samples, 0.01 apart.

    Parameters
    ----------
    name : {"lorenz63", "lorenz96"}, default "lorenz63"
        Lorenz-63 shows only x, and Lorenz-96 the first 20 of its 40 sites.
    noise : float, default 0
        The standard deviation of Gaussian observation noise, as a fraction of that of each
        variable's training part.
    seed : int, default 0
        Picks the noise. The trajectory is always the same; `observe` makes fresh ones.

    Returns
    -------
    Dataset

    Examples
    --------
    >>> ek.benchmark("lorenz96", noise=0.01).train.shape
    (4000, 20)
    """
    key = str(name).lower().replace("-", "")
    if key not in BENCHMARKS:
        raise ValueError(f"There is no benchmark {name!r}. Choose from {', '.join(BENCHMARKS)}.")
    system, shown = BENCHMARKS[key]
    states = np.load(folder("data") / f"{key}.npy")
    return _from_states(states, system(), list(range(shown)), TRAIN, noise, seed)


def observe(
    system: System | Map,
    columns: ArrayLike = 0,
    *,
    noise: float = 0.0,
    seed: int = 0,
    train: int = 4000,
    test: int = 1000,
) -> Dataset:
    """Observe some variables of a system along a fresh trajectory.

    Parameters
    ----------
    system : System or Map
    columns : int or sequence of int, default 0
        The variables that are observed, numbered from 0.
    noise : float, default 0
        The standard deviation of Gaussian observation noise, as a fraction of that of each
        variable's training part.
    seed : int, default 0
        Picks both the trajectory and the noise.
    train, test : int, default 4000 and 1000
        The number of samples in each part.

    Returns
    -------
    Dataset
        It also holds the true `states` and the `system`, which no model is shown.

    Examples
    --------
    >>> ek.observe(ek.Henon(), noise=0.01, train=400, test=100)
    <Dataset: 400 training and 100 test samples of 1 variable(s), dt = 1>
    """
    shown = [check_int(column, "a column", 0, system.dim - 1) for column in np.ravel(columns)]
    if not shown or len(set(shown)) < len(shown):
        raise ValueError(f"columns must name each observed variable once, but is {columns!r}.")
    train, test = check_int(train, "train", 2), check_int(test, "test")
    draws = np.random.default_rng([check_int(seed, "seed", 0), 1]).normal(size=system.state_shape)
    nudge = -MAP_NUDGE * abs(draws) if isinstance(system, Map) else FLOW_NUDGE * draws
    start = system.simulate(system.start * (1 + nudge), SPIN_UP)[-1]
    if not np.isfinite(start).all():
        raise ValueError("The system diverges. Give it a state that leads to an attractor.")
    return _from_states(system.solve(start, train + test), system, shown, train, noise, seed)


def _from_states(
    states: Array, system: Equations, shown: list[int], train: int, noise: float, seed: int
) -> Dataset:
    """Split true states, keep the `shown` columns and add observation noise."""
    clean, rng = states[:, shown], np.random.default_rng(check_int(seed, "seed", 0))
    size = check_positive(noise, "noise", or_zero=True) * clean[:train].std(axis=0)
    past, future = np.split(clean + size * rng.standard_normal(clean.shape), [train])
    names = tuple("xyz"[index] if system.dim == 3 else f"x{index + 1}" for index in shown)
    order = shown + [index for index in range(system.dim) if index not in shown]
    return Dataset(past, future, system.dt, names, states[:, order], system, tuple(shown))
