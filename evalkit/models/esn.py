"""An echo state network (Jaeger and Haas, Science 304, 2004). reservoirpy draws the reservoir."""

from dataclasses import KW_ONLY, dataclass
from functools import lru_cache

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial

from evalkit._checks import Array
from evalkit.dynamics.engine import scan
from evalkit.models.base import Learned, Settings, integer, positive
from evalkit.models.least_squares import ridge_path
from evalkit.models.validation import SelfTuning, combinations
from evalkit.models.window import Record
from evalkit.series.statistics import autocorrelation_half_life

LINKS = 5  # into each neuron
WARMUP = 250  # samples, or a tenth of the longest training run if that is less
BIAS = 0.3  # the largest; it lets the read-out form even functions too
# Noise that is added to the training series, in standard deviations. Exact data says nothing of
# states just off the attractor, and the read-out then amplifies its own errors, whatever the ridge.
# A strong drive is left exact, since it can forecast to better than this.
DITHER = 1e-7

# (spectral radius, input scaling, leak rate times the autocorrelation half-life). A strong drive
# and a short memory suit clean data; a gentle drive and a long memory average out noise.
REGIMES = ((0.5, 1.5, 10), (0.5, 1.5, 6), (0.7, 0.7, 6), (0.9, 0.3, 5), (0.9, 0.1, 5))


@dataclass(eq=False)
class ESN(SelfTuning):
    """A fixed random network of `neurons` that the series drives, and a fitted linear read-out.

    With input u, the activity r becomes (1 - leak) r + leak tanh(W r + V u + b). Ridge regression
    gives the change of u from u and r, which together are the state.

    Parameters
    ----------
    neurons : int, default 500
        The size of the reservoir, from 10 to 2,000.
    spectral_radius : float, optional
        That of W.
    input_scaling : float, optional
        The size of V.
    leak : float, optional
        The leak rate, above 0 and at most 1.
    ridge : float, optional
        The penalty on the squared weights of the read-out.
    seed : int, default 0
        Draws W, V and b.
    progress : bool, default True
        Show a progress bar.

    Attributes
    ----------
    chosen : dict
        The settings of the fit. Those left as None are chosen by forecasts of the last fifth of
        the training series.

    Examples
    --------
    >>> x = np.sin(np.arange(310) / 5)
    >>> model = ek.ESN(50, spectral_radius=0.5, input_scaling=0.5, leak=1.0).fit(x[:300])
    >>> bool(ek.rmse(x[300:], model.forecast(x[:300], 10)[:, 0]) < 0.01)
    True
    """

    neurons: int = integer(500, 10, 2000)
    _: KW_ONLY
    spectral_radius: float | None = positive()
    input_scaling: float | None = positive()
    leak: float | None = positive(most=1)
    ridge: float | None = positive(or_zero=True)
    seed: int = integer(0, least=0)
    progress: bool = True

    penalties = {"ridge": [10.0**power for power in range(-16, 1, 2)]}

    def _designs(self, record: Record) -> list[Settings]:
        half_life, designs = autocorrelation_half_life(record.filled), []
        for radius, scaling, rate in REGIMES:
            leak = [min(1.0, rate / half_life)]
            new = combinations(self, spectral_radius=[radius], input_scaling=[scaling], leak=leak)
            designs += [design for design in new if design not in designs]
        warmup = int(np.clip(record.unbroken.max() // 10, 1, WARMUP))
        return [design | {"warmup": warmup} for design in designs]

    def _fits(self, record: Record, design: Settings, penalties: list[Settings]) -> list[Learned]:
        noise = np.random.default_rng([self.seed, 1]).standard_normal(record.filled.shape)
        series = record.filled + DITHER * (design["input_scaling"] < 1) * noise
        sources, links, bias, feed = _draw(self.neurons, series.shape[1], self.seed)
        learned = {"sources": sources, "links": design["spectral_radius"] * links, "bias": bias}
        learned["feed"] = design["input_scaling"] * feed
        times = record.rows(1, 1, self.neurons, past=design["warmup"] + 1)
        inputs = np.insert(self._with(learned | design)._encode(series, times), 0, 1, axis=1)
        changes = series[times + 1] - series[times]
        path = ridge_path(inputs, changes, [penalty["ridge"] for penalty in penalties])
        return [learned | {"weights": weights} for weights in path]

    @property
    def history_needed(self) -> int:
        return int(self.learned["warmup"])

    def _encode(self, series: Array, ends: Array) -> Array:
        """Feed the series to a reservoir at rest."""
        listen = Partial(_listen, _reservoir(self.learned))
        rest, first = np.zeros(series.shape[1] + self.neurons), ends.min()
        return scan(listen, rest, series[: ends.max() + 1], first, chunk=256)[ends - first]

    @property
    def step(self) -> Partial:
        return Partial(_step, _reservoir(self.learned), self.learned["weights"])


@lru_cache(maxsize=1)  # every trial of a search scales the same network
def _draw(size: int, variables: int, seed: int) -> tuple[Array, ...]:
    """Each neuron's sources, links, bias and input weights, at spectral radius and scaling 1."""
    from reservoirpy.mat_gen import normal, uniform

    rng = np.random.default_rng(seed)
    matrix = normal(size, size, sr=1.0, degree=LINKS, direction="in", seed=rng)
    sources, links = (part.reshape(size, LINKS).T for part in (matrix.indices, matrix.data))
    feed = uniform(size, 1 + variables, seed=rng).T
    return sources, links, BIAS * feed[0], feed[1:] / np.sqrt(variables)


def _reservoir(learned: Learned) -> Learned:
    names = ("sources", "links", "feed", "bias")
    return {"leak": np.float64(learned["leak"])} | {name: learned[name] for name in names}


def _absorb(reservoir: Learned, state: jax.Array, sample: jax.Array) -> jax.Array:
    """The state after `sample` has arrived."""
    activity = state[len(sample) :]
    pairs = zip(reservoir["links"], reservoir["sources"], strict=True)
    echo = sum(links * activity[sources] for links, sources in pairs)
    aim = jnp.tanh(echo + sample @ reservoir["feed"] + reservoir["bias"])
    return jnp.concatenate([sample, activity + reservoir["leak"] * (aim - activity)])


def _step(reservoir: Learned, weights: jax.Array, state: jax.Array) -> jax.Array:
    return _absorb(reservoir, state, state[: weights.shape[1]] + weights[0] + state @ weights[1:])


def _listen(reservoir: Learned, state: jax.Array, sample: jax.Array) -> tuple:
    """A break between runs is NaN, and puts the reservoir back at rest."""
    state = jnp.where(jnp.isnan(sample[0]), 0, _absorb(reservoir, state, sample))
    return state, state
