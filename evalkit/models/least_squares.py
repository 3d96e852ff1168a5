"""Linear least squares that keeps the digits of nearly dependent inputs."""

from collections.abc import Iterable

import numpy as np
from scipy.linalg.lapack import dtpqrt

from evalkit._checks import Array

BLOCK, PANEL = 8192, 16  # rows copied at a time, and columns that LAPACK factors at a time


def compress(inputs: Array, targets: Array) -> tuple[Array, Array]:
    """The same least-squares problem in as many rows as there are inputs, by a QR factorisation."""
    size, width = inputs.shape[1], inputs.shape[1] + targets.shape[1]
    triangle = np.zeros((width, width))
    for at in range(0, len(inputs), BLOCK):
        rows = np.hstack([inputs[at : at + BLOCK], targets[at : at + BLOCK]])
        triangle = dtpqrt(0, min(PANEL, width), triangle, rows)[0]
    return triangle[:size, :size], triangle[:size, size:]


def ridge_path(inputs: Array, targets: Array, ridges: Iterable[float]) -> list[Array]:
    """For each ridge, the W that minimises |inputs W - targets|² + ridge |W|².

    One SVD serves them all, and keeps the digits that the normal equations would lose.
    """
    inputs, targets = compress(inputs, targets)
    left, values, right = np.linalg.svd(inputs, full_matrices=False)
    kept = values > np.finfo(float).eps * values[0]
    values, right, projected = values[kept, None], right[kept], left[:, kept].T @ targets
    return [right.T @ (values / (values**2 + each) * projected) for each in ridges]


def ridge(inputs: Array, targets: Array, penalty: float = 1e-6) -> Array:
    """Ridge regression on standardised inputs, with a `penalty` for each sample."""
    return ridge_path(inputs, targets, [penalty * len(inputs)])[0]
