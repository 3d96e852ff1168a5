"""Any ODE as a function, and the built-in systems: Lorenz-63, Lorenz-96, Rössler and Hénon."""

import inspect
import warnings
from functools import partial
from typing import Any

import jax
import numpy as np
from jax.tree_util import Partial
from numpy.typing import ArrayLike

from evalkit._checks import Array, check_int
from evalkit.dynamics.base import finite_vector
from evalkit.dynamics.equations import Equations, Map, call_numeric
from evalkit.dynamics.integrate import MAX_SUBSTEPS, advance_adaptively

MAX_SOLVED = 1_000_000  # samples from `solve`, which takes minutes over so many
SAMPLES_PER_PERIOD = 100  # of a dysts system, as in its own make_trajectory
RUNAWAY = 100  # a run that grew so many times before it outran the integrator has diverged
TOLERANCES = {"rtol": 3e-14, "atol": 1e-14}  # as exact as float64 allows
DOP853 = TOLERANCES | {"nsteps": 300}  # in one sample; a field that needs more counts as stiff
LSODA = TOLERANCES | {"mxstep": MAX_SUBSTEPS, "tfirst": True, "full_output": True}


class System(Equations):
    """An ordinary differential equation, sampled at a fixed interval.

    Parameters
    ----------
    field : callable
        `field(u)` or `field(t, u)` returns du/dt as a list or an array. A system of the dysts
        package works too. Arithmetic and `jax.numpy` are compiled. NumPy, `math` and `if` work
        as well, but far more slowly. If a variable that the field reads changes, the system
        follows.
    state : array-like of shape (dim,)
        Any state that leads to the attractor, at time 0. Optional for a dysts system.
    dt : float
        The time between samples. For a dysts system, the default is a hundredth of its period.
    substeps : int, default 1
        The least number of RK4 steps in a sample. More are taken where accuracy needs them.

    Attributes
    ----------
    start : ndarray
        A state on the attractor.
    forced : bool
        Whether the field uses the time. If so, a state may have the time as an extra last entry,
        as `start` has, and a run from it has the time as its last column. Otherwise a run begins
        at time 0.

    Examples
    --------
    >>> spring = ek.System(lambda u: [u[1], -u[0]], state=[1, 0], dt=np.pi / 100)
    >>> float(spring.simulate([1, 0], 100)[-1, 0].round(6))
    -1.0
    """

    def __init__(self, field: Any, state: Any = None, dt: Any = None, *, substeps: int = 1) -> None:
        if dt is None and getattr(field, "period", None):
            dt = field.period / SAMPLES_PER_PERIOD
        initial = finite_vector(getattr(field, "ic", []) if state is None else state, "state")
        function, self.forced = _autonomous(field, initial)
        self.substeps = check_int(substeps, "substeps", most=MAX_SUBSTEPS // 10)
        super().__init__(function, np.append(initial, [0] * self.forced), dt)

    @property
    def step(self) -> Partial:
        return Partial(advance_adaptively, self._traceable(), self.dt, self.substeps)

    def simulate(self, state: ArrayLike, steps: int) -> Array:
        """Run from a state with the compiled RK4 integrator.

        Parameters
        ----------
        state : array-like of shape (dim,)
        steps : int
            The number of samples.

        Returns
        -------
        ndarray of shape (steps, dim)
            Row 0 is one `dt` after `state`. If the solution blows up, its rows stop being finite.

        Raises
        ------
        ValueError
            If the field is too stiff for RK4 at this `dt`.

        Examples
        --------
        >>> ek.Lorenz63().simulate([1, 1, 1], 100).shape
        (100, 3)
        """
        rows = super().simulate(state, steps)[:, : np.size(state)]
        gave_up, limit = np.isinf(rows[:, 0]), RUNAWAY * np.abs(state).max(initial=1)
        if gave_up.any() and (abs(rows[: gave_up.argmax(), : self.dim][-1:]) < limit).all():
            raise ValueError(
                f"The RK4 integrator needs over {MAX_SUBSTEPS:,} steps in one sample, so the field "
                f"is too stiff or rough for dt={self.dt:g}. Use a shorter dt, or call solve."
            )
        return rows

    def vector_field(self, state: ArrayLike) -> Array:
        """Return du/dt, of shape (dim,), at a state of shape (dim,).

        Examples
        --------
        >>> ek.Lorenz63().vector_field([1, 2, 3]).tolist()
        [10.0, 23.0, -6.0]
        """
        with jax.enable_x64(True):
            return call_numeric(self._function, self.as_state(state))[: np.size(state)]

    def solve(self, state: ArrayLike, steps: int) -> Array:
        """Run from a state with SciPy's DOP853 integrator, to about 13 digits a step.

        This is the source of benchmark data, so that no model gains from sharing its integrator.
        It stops at every sample, because its interpolation is less exact than its steps. LSODA
        takes over if the field proves stiff.

        Parameters
        ----------
        state : array-like of shape (dim,)
        steps : int
            The number of samples, at most a million.

        Returns
        -------
        ndarray of shape (steps, dim)
            Row 0 is one `dt` after `state`.

        Raises
        ------
        ValueError
            If the solution blows up, or neither integrator can follow it.

        Examples
        --------
        >>> decay = ek.System(lambda u: -u, state=[1], dt=1)
        >>> bool(np.isclose(decay.solve([1], 1)[0, 0], np.exp(-1), rtol=1e-13, atol=0))
        True
        """
        from scipy.integrate import ode, odeint

        # Operations of jax.numpy are very slow one at a time.
        with jax.enable_x64(True):
            results = jax.tree.leaves(self._function(self._initial.copy()))
        uses_jax = any(isinstance(result, jax.Array) for result in results)
        function = jax.jit(self._traceable()) if uses_jax else self._function

        def field(_: float, u: Array) -> Array:
            return call_numeric(function, u)

        rows, steps = [self.as_state(state)], check_int(steps, "steps", most=MAX_SOLVED)
        solver = ode(field).set_integrator("dop853", first_step=self.dt / 2, **DOP853)
        with jax.enable_x64(True), warnings.catch_warnings(action="ignore"):
            for done in range(steps):
                try:
                    if solver.successful():
                        row = solver.set_initial_value(rows[-1]).integrate(self.dt).copy()
                except ValueError as error:  # SciPy 1.17 buries the field's errors, and Ctrl-C
                    raise _root_cause(error) from None
                if not solver.successful():
                    (_, row), info = odeint(field, rows[-1], [0, self.dt], **LSODA)
                    if not (info["tcur"][0] >= self.dt and np.isfinite(row).all()):
                        raise ValueError(
                            f"The solution diverges after {done} steps, or is too rough there for "
                            "the LSODA integrator. Check the field and the state, or call simulate."
                        )
                rows.append(row)
        return np.array(rows[1:])[:, : np.size(state)]


def _root_cause(error: BaseException) -> BaseException:
    return _root_cause(error.__cause__) if error.__cause__ else error


def _autonomous(field: Any, state: Array) -> tuple[Any, bool]:
    """Return the field as a function of the state alone, and whether that state holds the time."""
    parameters = () if isinstance(field, np.ufunc) else inspect.signature(field).parameters.values()
    names = [p.name for p in parameters if p.default is p.empty and p.kind < p.VAR_POSITIONAL]
    if len(names) < 2:
        return field, False
    # SciPy's solve_ivp passes the time first. Its odeint and dysts pass it second.
    timed = (lambda t, u: field(u, t)) if names[1] in ("t", "time") else field

    def with_clock(u: Any) -> Any:
        xp = u.__array_namespace__()
        return xp.append(xp.asarray(timed(u[-1], u[:-1])), 1.0)

    # A field ignores the time if None does as well. Distant states try its other branches.
    try:
        with jax.enable_x64(True), np.errstate(all="ignore"):
            for u in state, state + 1000, state - 1000:
                without, usual = (call_numeric(partial(timed, t), u) for t in (None, 0.0))
                np.testing.assert_equal(without, usual)
    except Exception:
        return with_clock, True
    return partial(timed, None), False


class Lorenz63(System):
    """Lorenz's (1963) model of convection.

    Parameters
    ----------
    sigma, rho, beta : float, default 10, 28 and 8/3
        At the defaults, the Lyapunov exponents are 0.906, 0 and -14.57.
    dt : float, default 0.01
        The time between samples.
    substeps : int, default 1
        The least number of RK4 steps in a sample.

    Examples
    --------
    >>> ek.Lorenz63(rho=35)
    <Lorenz63: 3 variables, dt = 0.01>
    """

    def __init__(
        self,
        sigma: float = 10.0,
        rho: float = 28.0,
        beta: float = 8 / 3,
        dt: float = 0.01,
        *,
        substeps: int = 1,
    ) -> None:
        field = Partial(_lorenz63, finite_vector([sigma, rho, beta], "[sigma, rho, beta]"))
        super().__init__(field, [8.0, 0.0, 30.0], dt, substeps=substeps)


class Lorenz96(System):
    """Lorenz's (1996) model of a quantity at sites around a circle of latitude.

    Parameters
    ----------
    sites : int, default 40
        The number of variables, from 4 to 10,000.
    forcing : float, default 8
        At the defaults, the largest Lyapunov exponent is about 1.69.
    dt : float, default 0.01
        The time between samples.
    substeps : int, default 1
        The least number of RK4 steps in a sample.

    Examples
    --------
    >>> ek.Lorenz96(sites=10).start.shape
    (10,)
    """

    def __init__(
        self, sites: int = 40, forcing: float = 8.0, dt: float = 0.01, *, substeps: int = 1
    ) -> None:
        field = Partial(_lorenz96, finite_vector([forcing], "[forcing]"))
        state = np.full(check_int(sites, "sites", 4, 10_000), float(forcing))
        state[0] += 0.01  # the uniform state is an equilibrium
        super().__init__(field, state, dt, substeps=substeps)


class Rossler(System):
    """Rössler's (1976) system, whose attractor is a folded band.

    Parameters
    ----------
    a, b, c : float, default 0.2, 0.2 and 5.7
        At the defaults, the largest Lyapunov exponent is about 0.071.
    dt : float, default 0.1
        The time between samples.
    substeps : int, default 2
        The least number of RK4 steps in a sample.

    Examples
    --------
    >>> ek.Rossler(c=3)
    <Rossler: 3 variables, dt = 0.1>
    """

    def __init__(
        self, a: float = 0.2, b: float = 0.2, c: float = 5.7, dt: float = 0.1, *, substeps: int = 2
    ) -> None:
        field = Partial(_rossler, finite_vector([a, b, c], "[a, b, c]"))
        super().__init__(field, [1.0, 1.0, 0.0], dt, substeps=substeps)


class Henon(Map):
    """Hénon's map, (x, y) -> (1 - a x² + y, b x).

    Parameters
    ----------
    a, b : float, default 1.4 and 0.3
        At the defaults, the Lyapunov exponents are 0.42 and -1.62 per step.

    Examples
    --------
    >>> ek.Henon().simulate([0, 0], 2).round(2).tolist()
    [[1.0, 0.0], [-0.4, 0.3]]
    """

    def __init__(self, a: float = 1.4, b: float = 0.3) -> None:
        super().__init__(Partial(_henon, finite_vector([a, b], "[a, b]")), [0.0, 0.0])


# These take parameters p and a state: a NumPy array from `solve`, a JAX one from the engine.
def _lorenz63(p: jax.Array, u: jax.Array) -> jax.Array:
    sigma, rho, beta, x, y, z = p[0], p[1], p[2], u[0], u[1], u[2]  # faster than unpacking
    return u.__array_namespace__().asarray([sigma * (y - x), x * (rho - z) - y, x * y - beta * z])


def _lorenz96(p: jax.Array, x: jax.Array) -> jax.Array:
    ring = x.__array_namespace__().concat([x[-2:], x, x[:1]])
    return (ring[3:] - ring[:-3]) * ring[1:-2] - x + p[0]


def _rossler(p: jax.Array, u: jax.Array) -> jax.Array:
    a, b, c, x, y, z = p[0], p[1], p[2], u[0], u[1], u[2]
    return u.__array_namespace__().asarray([-y - z, x + a * y, b + z * (x - c)])


def _henon(p: jax.Array, u: jax.Array) -> jax.Array:
    (a, b), (x, y) = p, u
    return u.__array_namespace__().asarray([1 - a * x**2 + y, b * x])
