"""Nearest neighbours that are not merely neighbours in time (Theiler, Phys. Rev. A 34, 1986)."""

import numpy as np
from scipy.spatial import KDTree

from evalkit.checks import Array

BLOCK = 500_000  # candidates held at once


def nearest(points: Array, times: Array, chosen: Array, exclusion: int) -> tuple[Array, Array]:
    """For each row number in `chosen`, find the nearest point more than `exclusion` away in time.

    `times` are distinct whole numbers. Returns the distances and the row numbers; the distance
    is infinite where every point is excluded.
    """
    tree = KDTree(points, balanced_tree=False)
    distance, partner = np.full(len(chosen), np.inf), np.zeros(len(chosen), dtype=int)
    waiting, count = np.arange(len(chosen)), 1
    while waiting.size and count < len(points):
        count = min(4 * count, len(points))
        for block in np.array_split(waiting, 1 + len(waiting) * count // BLOCK):
            apart, rows = tree.query(points[chosen[block]], count)
            apart[np.abs(times[rows] - times[chosen[block], None]) <= exclusion] = np.inf
            best = np.arange(len(block)), apart.argmin(axis=1)
            distance[block], partner[block] = apart[best], rows[best]
        waiting = waiting[np.isinf(distance[waiting])]
    return distance, partner


def spread(rows: Array, most: int) -> Array:
    """At most `most` of `rows`, in order. The draw is fixed, and in step with no cycle."""
    if len(rows) <= most:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
