"""Dynamics that are given by a function which the user wrote: maps, and the base of flows."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial
from numpy.typing import ArrayLike

from evalkit._checks import Array, check_positive
from evalkit.dynamics.base import Dynamics, finite_vector

SETTLING_STEPS = 5000  # from the initial state to the attractor
PROBE_SPACING = 50  # samples between the states at which a change of the function is looked for
# A difference step is the first share of a variable's value plus the second of its typical size,
# which matters only near zero. It gives three digits even if that size is misjudged 10,000-fold.
RELATIVE_STEP, SMALLEST_STEP = 1e-6, 1e-8


class Equations(Dynamics):
    """Dynamics given by a function of the state. The base of `System` and `Map`.

    The function may read variables that change, so it is inspected afresh at every use.
    """

    def __init__(self, function: Callable[[Any], Any], state: Array, dt: float) -> None:
        self._function, self._initial = function, state
        self.dim = len(state) - self.forced
        self.dt = check_positive(dt, "dt")
        with jax.enable_x64(True):
            count = np.size(function(state.copy())) - self.forced
        if count != self.dim:
            raise ValueError(f"The function must return {self.dim} values, not {count}.")
        self._versions: dict[tuple, Partial] = {}
        self._probes, self._settled_for = state[None], b""

    @property
    def state_shape(self) -> tuple[int, ...]:
        return self._initial.shape

    @property
    def start(self) -> Array:
        """The state 5,000 steps after the initial one, or the initial one if that run diverges."""
        if self._settled_for != self._fingerprint():
            path = self.simulate(self._initial, SETTLING_STEPS)[::-PROBE_SPACING].copy()
            self._probes = path if np.isfinite(path).all() else self._initial[None]
            self._settled_for = self._fingerprint()
        return self._probes[0].copy()

    def _fingerprint(self) -> bytes:
        """The step, and the function's values along the run that led to `start`."""
        with jax.enable_x64(True), np.errstate(all="ignore"):
            values = [call_numeric(self._function, u) for u in (self._initial, *self._probes)]
        return np.append(values, self.dt).tobytes()

    def _traceable(self) -> Partial:
        """The function as it now is, in a form that JAX can compile and differentiate.

        JAX freezes the variables that a function reads, and recognises a function by its identity.
        So each distinct trace gets a function of its own, which is compiled once.
        """
        if isinstance(self._function, Partial):  # its parameters are arguments already
            return self._function

        def version(u: jax.Array) -> jax.Array:
            return jnp.asarray(self._function(u), u.dtype).reshape(u.shape)

        try:
            with jax.enable_x64(True):
                trace = jax.make_jaxpr(version)(self._initial)
            key = (str(trace), *(np.asarray(constant).tobytes() for constant in trace.consts))
        except Exception:  # it needs numbers, and each library refuses JAX's symbols in its own way
            key, version = (), _called_back(self._function, self._initial, self.dt)
        return self._versions.setdefault(key, Partial(version))

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.dim} variables, dt = {self.dt:g}>"


class Map(Equations):
    """A system in discrete time, u[n + 1] = step(u[n]).

    Parameters
    ----------
    step : callable
        Takes a state of shape (dim,) and returns the next, as a list or an array. Arithmetic and
        `jax.numpy` are compiled. NumPy, `math` and `if` work too, but far more slowly.
    state : float or array-like of shape (dim,)
        Any state that leads to the attractor.
    dt : float, default 1
        The time that one step stands for. With the default, exponents are per step.

    Attributes
    ----------
    start : ndarray of shape (dim,)
        A state on the attractor.

    Examples
    --------
    >>> logistic = ek.Map(lambda x: 4 * x * (1 - x), 0.3)
    >>> logistic.simulate([0.1], 2).round(4).tolist()
    [[0.36], [0.9216]]
    """

    def __init__(self, step: Callable, state: ArrayLike, dt: float = 1.0) -> None:
        super().__init__(step, finite_vector(state, "state"), dt)

    @property
    def step(self) -> Partial:
        return self._traceable()

    solve = Equations.simulate  # a map has no integrator, so there is nothing to do more exactly


def call_numeric(function: Callable[[Any], Any], state: Array) -> Array:
    """Call `function`. Where `math` raises and NumPy would not, as in an overflow, return NaN."""
    try:
        return np.array(function(state.copy()), np.float64).ravel()
    except (ArithmeticError, ValueError) as error:
        if isinstance(error, ValueError) and "math domain" not in str(error):
            raise
        return np.full(len(state), np.nan)


def _called_back(function: Callable[[Any], Any], initial: Array, dt: float) -> Any:
    """Return a JAX function that calls `function` back, with central differences as derivative.

    A variable's typical size is its `initial` value, or if that is 0 its first change, or else 1.
    """
    typical = np.abs(np.where(initial, initial, dt * call_numeric(function, initial)))

    # Numbers cross as raw words: JAX may call back on a thread where it would cut them to float32.
    def on_host(words: np.ndarray) -> np.ndarray:
        states = np.array(words).view(np.float64).reshape(-1, len(initial))
        with jax.enable_x64(True), np.errstate(all="ignore"):
            values = np.array([call_numeric(function, state) for state in states])
        return values.view(np.uint32).reshape(words.shape)

    @jax.custom_jvp
    def value(u: jax.Array) -> jax.Array:
        words = jax.lax.bitcast_convert_type(u, jnp.uint32)
        words = jax.pure_callback(on_host, words, words, vmap_method="expand_dims")
        return jax.lax.bitcast_convert_type(words, jnp.float64)

    @value.defjvp
    def central_differences(primals: Any, tangents: Any) -> tuple[jax.Array, jax.Array]:
        u = primals[0]
        h = RELATIVE_STEP * jnp.abs(u) + SMALLEST_STEP * np.where(typical > 0, typical, 1)
        rows = value(jnp.vstack([u + jnp.diag(h), u - jnp.diag(h), u]))
        return rows[-1], tangents[0] @ ((rows[: len(u)] - rows[len(u) : -1]) / (2 * h[:, None]))

    return value
