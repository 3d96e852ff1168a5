"""The vector field of NbedDyn, one step along it, and the derivatives of that step.

Where many states are handled at once they lie along the last axis, so that the processor takes
several in one instruction.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial

from evalkit._checks import Array
from evalkit.dynamics.integrate import advance, rk4
from evalkit.models.nbeddyn import quadratic

RESTORING_RATE = 1.0  # of a state far from the data; twice the series' own angular frequency
SHARPNESS = 64  # the power of the basis functions that picks out the nearest centres


class Field(NamedTuple):
    """du/dt = weights @ features(u), as long as u is within `reach` of a centre.

    From there to twice as far, the field fades into a decay towards the nearest centres, or towards
    the origin if there are none. So with a finite reach it is linear decay plus a bounded term.
    With no centres and an infinite reach, or None, it is the linear-quadratic field.
    """

    weights: Any  # (dim, features)
    centers: Any  # (count, dim), of the radial basis functions
    width: Any = np.float64(4)  # of those functions, in standard deviations of the states
    reach: Any = np.float64(np.inf)

    @classmethod
    def of(cls, learned: dict[str, Any]) -> "Field":
        """The field of a fitted model. One that stores only its weights is purely quadratic."""
        stored = {name: learned[name] for name in cls._fields if name in learned}
        return cls(**{"centers": learned["weights"].T[:0]} | stored)

    @property
    def linear(self) -> bool:
        return not self.weights[:, len(self.weights) + 1 :].any()

    def radial(self, states: Any) -> Any:
        """1 / (1 + r²), where r is the distance to each centre in widths: (centres, time)."""
        xp = states.__array_namespace__()
        u, c = states / self.width, self.centers / self.width
        lifted = xp.concat([xp.ones_like(u[:1]), xp.sum(u * u, axis=0, keepdims=True), u])
        squares = xp.sum(c * c, axis=1, keepdims=True)
        return 1 / (xp.concat([1 + squares, xp.ones_like(squares), -2 * c], axis=1) @ lifted)

    def features(self, states: Any) -> Any:
        """The quadratic terms and then the radial basis functions: (features, time)."""
        xp, terms = states.__array_namespace__(), quadratic.terms(states, axis=0)
        return xp.concat([terms, self.radial(states)]) if len(self.centers) else terms

    def split_weights(self) -> tuple[Any, Any]:
        """The weights of the quadratic terms, and those of the radial basis functions."""
        terms = self.weights.shape[1] - len(self.centers)
        return self.weights[:, :terms], self.weights[:, terms:]

    def jacobian(self, features: Array) -> Array:
        """The derivative of weights @ features by the state: (time, rows, dim)."""
        (count, dim), (polynomial, radial) = self.centers.shape, self.split_weights()
        result = 2 * quadratic.to_tensor(polynomial, dim)[:, 1:] @ features[: dim + 1]
        if count:
            moments = 2 / self.width**2 * radial[:, None] * np.vstack([[1] * count, self.centers.T])
            sums = moments.reshape(-1, count) @ features[-count:] ** 2
            sums = sums.reshape(len(radial), dim + 1, -1)
            result += sums[:, 1:] - sums[:, :1] * features[1 : dim + 1]
        return np.ascontiguousarray(result.transpose(2, 0, 1))

    def rate(self, state: Any) -> Any:
        """du/dt at one state, in NumPy or JAX."""
        (polynomial, radial), home = self.split_weights(), 0.0
        rate, square = quadratic.polynomial(polynomial.T, state), state @ state
        if self.reach is None:
            return rate
        if len(self.centers):
            values = self.radial(state)
            shares = (values / values.max()) ** SHARPNESS
            rate, home = rate + radial @ values, shares @ self.centers / shares.sum()
            square = self.width**2 * (1 / values.max() - 1)
        kept = ((4 - square / self.reach**2) / 3).clip(0, 1)
        return kept * rate + (1 - kept) * RESTORING_RATE * (home - state)

    def step(self, h: float, substeps: int) -> Partial:
        """The JAX function from a state to the state a time `h` later."""
        plain = np.isinf(self.reach) and not len(self.centers)  # its fading need not be compiled
        return Partial(_step, self._replace(reach=None) if plain else self, float(h), int(substeps))

    def split(self) -> tuple[Array, Array]:
        """Quadratic weights, and a bound on each entry of what the field adds to them."""
        polynomial, radial = self.split_weights()
        bound = np.abs(radial).sum(axis=1)
        if np.isinf(self.reach):
            return polynomial, bound
        decay = -RESTORING_RATE * np.eye(len(bound), polynomial.shape[1], 1)
        extent = np.abs(self.centers).max(axis=0, initial=0)
        bound += np.abs(polynomial - decay) @ quadratic.terms(extent + 2 * self.reach)
        return decay, bound + RESTORING_RATE * extent


@jax.jit
def _rate(field: Field, state: jax.Array) -> jax.Array:
    # The barrier has the state computed once, and not once for each term.
    return field.rate(jax.lax.optimization_barrier(state))


@jax.jit
def _step(field: Field, h: jax.Array, substeps: jax.Array, state: jax.Array) -> jax.Array:
    dim, size, weights = len(state), jnp.linalg.norm, field.split_weights()[0]
    # With no fading, the Jacobian grows with the state, and so must the number of sub-steps. This
    # bound on its norm is a generous one, and RK4 is stable up to 2.8, so half of it will do.
    norm = size(weights[:, 1 : dim + 1]) + 2 * size(weights[:, dim + 1 :]) * size(state)
    return advance(Partial(_rate, field), state, h, substeps, norm / 2 * (field.reach is None))


def farthest_points(states: Array, count: int) -> Array:
    """Cover the states evenly, by always adding the one that is farthest from those chosen."""
    distances, chosen = np.full(len(states), np.inf), []
    for _ in range(count):
        chosen.append(distances.argmax())
        distances = np.minimum(distances, np.sum((states - states[chosen[-1]]) ** 2, axis=1))
    return states[chosen]


def step_all(field: Field, states: Array, h: float, substeps: int, stages: Any = None) -> Array:
    """The states (time, dim) after a time `h`, which must lie within reach.

    If `stages` is a list, the features at each RK4 stage are appended to it.
    """

    def rate(u: Any) -> Any:
        features = field.features(u)
        if stages is not None:
            stages.append(features)
        return field.weights @ features

    u: Any = np.ascontiguousarray(states.T)
    for _ in range(substeps):
        u = rk4(rate, u, h / substeps)
    return u.T


def linearize(field: Field, states: Array, h: float, substeps: int) -> tuple[Array, Array, Array]:
    """Differentiate `step_all`, by running its RK4 stages backwards.

    Returns the derivative by the state (time, dim, dim), the derivative by the rate at each stage
    (time, dim, dim, stages), and the features at each stage (time, stages, features). The product
    of the last two is the derivative by the weights, which is too large to be worth storing.
    """
    stages: list[Array] = []
    step_all(field, states, h, substeps, stages)
    by_state, by_rate = np.eye(states.shape[1]), list[Array]()
    for _ in range(substeps):
        after, onward = by_state, np.zeros((len(states), 1, 1))
        # Each stage's share in the result, and in the state at which the next stage is taken.
        for share, reach in ((1 / 6, 0), (1 / 3, 1), (1 / 3, 1 / 2), (1 / 6, 1 / 2)):
            by_rate.append(h / substeps * (share * after + reach * onward))
            onward = by_rate[-1] @ field.jacobian(stages[-len(by_rate)])
            by_state = by_state + onward
    return by_state, np.stack(by_rate, axis=-1), np.stack([s.T for s in stages[::-1]], axis=1)
