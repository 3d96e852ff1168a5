"""Tell a missing-value code from a measurement: 999 is no wave height, but it is a pressure."""

from collections.abc import Iterator

import numpy as np

from evalkit.checks import Array

_NINES = [float(f"{'9' * whole}.{'9' * part}") for whole in range(2, 8) for part in range(5)]
_FILLS = [32767, 32768, 1e20, 9.999e20, 1e30, 1e33, 1e34, 1e35, 1e36, 9.96921e36, 1e37]
# In float32, so that a code is found whichever precision it was stored in.
_CODES = np.array([*_NINES, *_FILLS], np.float32)
_CODES = np.concatenate([_CODES, -_CODES, np.array([-9.9, -9.99, -9.999], np.float32)])


def is_code(values: Array, codes: Array) -> Array:
    with np.errstate(over="ignore"):
        return np.isin(values.astype(np.float32), codes.astype(np.float32))


def suspects(values: Array) -> Iterator[tuple[Array, bool]]:
    """Yield a mask for each customary code that does not fit its column, and whether it is sure."""
    coded = (values < -9.8) | (values > 98)
    coded[coded] = is_code(values[coded], _CODES)
    if not coded.any():
        return
    others = values[~coded & np.isfinite(values)]
    for code in np.unique(values[coded]):
        mask = values == code
        sure = _judge(code, int(mask.sum()), others) if others.size else True
        if sure is not None:
            yield mask, sure


def _judge(code: float, count: int, others: Array) -> bool | None:
    """Return True for a code, None for a measurement, and False if it could be either."""
    low, high = others.min(), others.max()
    span, outside = high - low, max(low - code, code - high)
    if outside > max(span, 0.2 * abs(code)):
        return True
    if code <= -99 and outside > (0 if low >= 0 else span / 4):
        return True
    if abs(code) > 10 and outside > max(span / 4, 0.02 * abs(code), 4 * span / len(others)):
        return False
    # Among or near the other values, a code gives itself away by being far commoner than they are.
    nearest = others[np.argsort(np.abs(others - code))[: 20 * count]]
    usual = np.unique(nearest, return_counts=True)[1].max()
    return False if count >= (2 if code <= -99 or code >= 999 else 5) * usual else None
