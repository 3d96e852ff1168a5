"""Lyapunov exponents from the tangent map (Benettin et al., Meccanica 15, 1980).

Carry a frame of tangent vectors along a trajectory, make it orthonormal again every few steps,
and average the logarithms of the stretches. The frame rides in an enlarged state, so the ordinary
rollout does the work.
"""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial

from evalkit._checks import Array, check_int
from evalkit.dynamics.base import Dynamics
from evalkit.dynamics.engine import rollout
from evalkit.dynamics.systems import System

WARMUP = 1000  # steps for the state to reach the attractor and the frame to line up
MAX_EXPONENTS = 64  # unless more are asked for
MAX_STRIDE = 10  # steps between two orthonormalisations
MAX_SPREAD = 12  # e-folds by which the vectors may part in a stride, which leaves 10 digits
RESOLVED = 30  # e-folds of stretch in one step, past which float64 loses the weaker directions
PARTS = 10  # of the run, whose spread gives the standard error
MIN_GROWTH = 0.05  # e-folds over a whole run; less may be the integrator's own damping


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Lyapunov exponents, as `lyapunov_spectrum` returns them.

    Attributes
    ----------
    exponents : ndarray of shape (count,)
        Per unit time, largest first. All are NaN if the run diverged.
    uncertainty : ndarray of shape (count,)
        Their standard errors, from the spread between ten parts of the run.
    times : ndarray of shape (blocks,)
        The times since the warm-up at which `history` is given.
    history : ndarray of shape (blocks, count)
        The running estimates.
    diverged_at : float or None
        When the run stopped being finite, warm-up included.
    complete : bool
        Whether there is an exponent for every variable.

    Examples
    --------
    >>> spectrum = ek.lyapunov_spectrum(ek.Henon())
    >>> spectrum.exponents.round(1).tolist(), round(spectrum.kaplan_yorke, 1)
    ([0.4, -1.6], 1.3)
    """

    exponents: Array
    uncertainty: Array
    times: Array
    history: Array
    diverged_at: float | None = None
    complete: bool = False

    @property
    def kaplan_yorke(self) -> float:
        """The dimension at which volumes neither grow nor shrink.

        An exponent counts as zero if the growth that it stands for over the whole run is within
        twice its largest swing about a steady rate. So a limit cycle has dimension 1 and a torus
        2. NaN if the run diverged, or the exponents that were computed do not reach far enough.
        """
        with np.errstate(invalid="ignore"):  # a direction that vanishes exactly has exponent -inf
            swings = np.abs((self.history - self.exponents).T * self.times).max(axis=1, initial=0)
            zero = np.abs(self.exponents) * self.times.max(initial=0) < 2 * swings + MIN_GROWTH
        sums = np.cumsum(np.where(zero, 0, self.exponents))
        if not sums[-1] < 0:
            return float(len(sums)) if self.complete else np.nan
        count = int(np.argmax(sums < 0))
        return float(count + sums[count - 1] / -self.exponents[count]) if count else 0.0

    def __repr__(self) -> str:
        if self.diverged_at is not None:
            return f"No Lyapunov exponents: the run diverged at t = {self.diverged_at:g}"
        pairs = zip(self.exponents[:4], self.uncertainty, strict=False)
        shown = ", ".join(f"{value:.3f} ± {error:.3f}" for value, error in pairs)
        more = ", …" if len(self.exponents) > 4 else ""
        return (
            f"Lyapunov exponents per unit time: {shown}{more}\n"
            f"Kaplan-Yorke dimension: {self.kaplan_yorke:.2f}"
        )


def lyapunov_spectrum(
    dynamics: Dynamics, steps: int = 10_000, *, state: Any = None, count: int | None = None
) -> Spectrum:
    """Compute the Lyapunov exponents of a system or a fitted model.

    Parameters
    ----------
    dynamics : System, Map or Model
    steps : int, default 10,000
        The length of the run, after a warm-up of 1,000 steps.
    state : array-like of shape (dim,), optional
        Where the run begins. Default: `dynamics.start`, which is on the attractor.
    count : int, optional
        How many of the largest exponents to compute. Default: one for each variable, up to 64.
        The time of a forced system is no variable, and has no exponent.

    Returns
    -------
    Spectrum

    Examples
    --------
    >>> damped = ek.System(lambda u: [-u[0], -3 * u[1]], state=[1, 1], dt=0.01)
    >>> ek.lyapunov_spectrum(damped).exponents.round(3).tolist()
    [-1.0, -3.0]
    """
    if not isinstance(dynamics, Dynamics):
        raise TypeError(f"Expected a model, a Map or a System(field, state, dt), not {dynamics!r}.")
    steps = check_int(steps, "steps", PARTS)
    start = dynamics.start if state is None else dynamics.as_state(state)
    dim, dt = len(start) - dynamics.forced, dynamics.dt
    count = min(dim, MAX_EXPONENTS) if count is None else check_int(count, "count", most=dim)

    def stretches(stride: int, blocks: int) -> Array:
        step = Partial(_step_with_frame, dynamics.step, dynamics.units, stride)
        readout = Partial(_last, np.zeros(count))
        return rollout(step, readout, _with_frame(start[None], dim, count), blocks)[0]

    spread = 2 * np.abs(stretches(1, WARMUP // 5)).mean(axis=0).max()
    strides = [k for k in range(1, MAX_STRIDE + 1) if steps % k == 0 and k * spread < MAX_SPREAD]
    stride = max(strides, default=1)
    logs = stretches(stride, WARMUP // stride + steps // stride)
    if np.isnan(logs).any():
        lasted, undefined = stride * (1 + int(np.isnan(logs[:, 0]).argmax())), np.nan * logs[0]
        dynamics.simulate(start, lasted)  # raises if the failure is the integrator's
        return Spectrum(undefined, undefined, np.empty(0), logs[:0], dt * lasted)

    rates = logs[WARMUP // stride :] / (stride * dt)
    if isinstance(dynamics, System) and np.abs(rates).mean(axis=0).max() * dt > RESOLVED:
        raise ValueError(f"An exponent is too large for dt={dt:g}. Use a shorter dt, or count=1.")
    rates = rates[:, np.argsort(-rates.mean(axis=0))]
    blocks = np.arange(1, len(rates) + 1)
    parts = [part.mean(axis=0) for part in np.array_split(rates, min(PARTS, len(rates)))]
    with np.errstate(invalid="ignore"):  # a direction that vanishes exactly has exponent -inf
        error = np.std(parts, axis=0) / np.sqrt(max(len(parts) - 1, 1))
    history = np.cumsum(rates, axis=0) / blocks[:, None]
    return Spectrum(history[-1], error, blocks * stride * dt, history, None, count == dim)


def stretch_along(dynamics: Dynamics, starts: Array, steps: int) -> tuple[Array, Array]:
    """Run freely from each start. Return the read-outs (runs, steps, n), and the logarithm of
    one tangent vector's growth in each step (runs, steps)."""
    step = Partial(_step_with_frame, dynamics.step, dynamics.units, 1)
    readout = Partial(_readout_and_stretch, dynamics.readout)
    rows = rollout(step, readout, _with_frame(starts, starts.shape[1], 1), steps)
    return rows[..., :-1], rows[..., -1]


def _with_frame(states: Array, dim: int, count: int) -> Array:
    """Append to each state `count` tangent vectors, and room for their latest log stretches.

    The vectors span only the first `dim` entries, so they never perturb a forced system's time.
    """
    frame = np.linalg.qr(np.random.default_rng(0).standard_normal((dim, count)))[0]
    extra = np.pad(frame, ((0, states.shape[1] - dim + 1), (0, 0))).ravel()
    return np.hstack([states, np.tile(extra, (len(states), 1))])


def _step_with_frame(step: Partial, units: jax.Array, stride: int, full: jax.Array) -> jax.Array:
    dim = len(units)
    count = (len(full) - dim) // (dim + 1)
    frame = full[dim:-count].reshape(dim, count)

    def carry(_: int, pair: tuple) -> tuple:
        return jax.vmap(lambda v: jax.jvp(step, pair[:1], (v,)), 1, (None, 1))(pair[1])

    state, vectors = jax.lax.fori_loop(0, stride, carry, (full[:dim], units[:, None] * frame))
    frame, lengths = _orthonormal(vectors / units[:, None], frame)
    # Where there is no derivative, as for quadratic drag at rest, the frame waits.
    logs = jnp.where(jnp.isnan(lengths), 0, jnp.log(lengths))
    finite = jnp.isfinite(state).all() & (logs < jnp.inf).all()
    return jnp.concatenate([state, frame.ravel(), jnp.where(finite, logs, jnp.nan)])


def _orthonormal(vectors: jax.Array, old: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The columns made orthonormal, and their lengths. One that is 0 or NaN stays as in `old`."""
    if vectors.shape[1] > 4:
        frame, triangle = jnp.linalg.qr(vectors)
        return jnp.where(jnp.isnan(frame).any(), old, frame), jnp.abs(jnp.diag(triangle))
    # Gram-Schmidt, which unlike LAPACK's routine can be compiled into the loop.
    columns: list[jax.Array] = []
    lengths = []
    for vector, before in zip(vectors.T, old.T, strict=True):
        for column in columns:
            vector -= column * (column @ vector)
        lengths.append(jnp.linalg.norm(vector))
        columns.append(jnp.where(lengths[-1] > 0, vector / lengths[-1], before))
    return jnp.stack(columns, axis=1), jnp.stack(lengths)


def _last(like: jax.Array, full: jax.Array) -> jax.Array:
    return full[-len(like) :]


def _readout_and_stretch(readout: Partial, full: jax.Array) -> jax.Array:
    return jnp.append(readout(full[: len(full) // 2]), full[-1])
