"""A series split in time into a training and a test part."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from evalkit.checks import Array, as_series, positive, require_variation, whole
from evalkit.dynamics.systems import System


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """`train` and `test` are consecutive observations (time, variables), `dt` apart.

    Forecasts are scored against `truth`: the test part without its observation noise, where that
    is known. For simulated data, `states` holds the whole true state over both parts, observed
    variables first, and `system` is what made it. Neither is ever shown to a model.
    """

    train: Array
    test: Array
    dt: float
    names: tuple[str, ...] = ()
    states: Array | None = None
    system: System | None = None
    columns: tuple[int, ...] = ()  # which of the system's variables are observed

    def __post_init__(self) -> None:
        train, test = as_series(self.train, "train"), as_series(self.test, "test")
        width = train.shape[1]
        if test.shape[1] != width:
            raise ValueError(f"train has shape {train.shape} but test has {test.shape}.")
        require_variation(train, "train")
        names = tuple(self.names) or tuple(f"u{index + 1}" for index in range(width))
        if len(names) != width:
            raise ValueError(f"There are {len(names)} names for {width} variables.")
        checked = {"train": train, "test": test, "dt": positive(self.dt, "dt"), "names": names}
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    @property
    def observed(self) -> Array:
        """Both parts, joined."""
        return np.concatenate([self.train, self.test])

    @property
    def truth(self) -> Array:
        if self.states is None:
            return self.test
        return self.states[len(self.train) :, : self.train.shape[1]]

    def true_runs(self, steps: int) -> list[Array]:
        """A reference series for the climate, and others like it that show how far chance goes.

        They are fresh runs of the true system if there is one, and else the training part's halves.
        """
        if self.system is None:
            return np.array_split(self.train, 2)
        return np.split(self.system.simulate(self.system.start, 5 * steps)[:, self.columns], 5)

    def __repr__(self) -> str:
        return (
            f"<Dataset: {len(self.train):,} training and {len(self.test):,} test samples "
            f"of {self.train.shape[1]} variable(s), dt = {self.dt:g}>"
        )


def require_dataset(data: object) -> None:
    if not isinstance(data, Dataset):
        raise TypeError(
            f"data must be a Dataset, not a {type(data).__name__}. "
            "Use benchmark(...) or Dataset(train, test, dt)."
        )


def observe(
    system: System,
    columns: ArrayLike = 0,
    *,
    noise: float = 0.0,
    seed: int = 0,
    train: int = 4000,
    test: int = 1000,
) -> Dataset:
    """Solve `system` along a fresh trajectory, and show only the variables numbered in `columns`.

    `seed` picks both the trajectory and the noise, which is Gaussian, with a standard deviation
    of `noise` times that of each variable's training part.
    """
    shown = [whole(column, "a column", 0, system.dim - 1) for column in np.ravel(columns)]
    if not shown or len(set(shown)) < len(shown):
        raise ValueError(f"columns must name each observed variable once, but is {columns!r}.")
    train, test = whole(train, "train", 2), whole(test, "test")
    nudge = np.random.default_rng([whole(seed, "seed", 0), 1]).standard_normal(system.dim)
    start = system.simulate(system.start * (1 + 0.01 * nudge), 3000)[-1]
    return from_states(system.solve(start, train + test), system, shown, train, noise, seed)


def from_states(
    states: Array, system: System, shown: list[int], train: int, noise: float, seed: int
) -> Dataset:
    """Split true states, keep the `shown` columns and add observation noise."""
    clean = states[:, shown]
    size = positive(noise, "noise", or_zero=True) * clean[:train].std(axis=0)
    draws = np.random.default_rng(whole(seed, "seed", 0)).standard_normal(clean.shape)
    seen = clean + size * draws
    names = tuple("xyz"[index] if system.dim == 3 else f"x{index + 1}" for index in shown)
    order = shown + [index for index in range(system.dim) if index not in shown]
    return Dataset(
        seen[:train], seen[train:], system.dt, names, states[:, order], system, tuple(shown)
    )
