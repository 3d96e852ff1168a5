"""A user's series, evenly spaced in time."""

from dataclasses import dataclass, field
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from evalkit.checks import Array, positive
from evalkit.interrupts import uninterrupted
from evalkit.series.files.table import listed

if TYPE_CHECKING:
    from evalkit.series.dataset import Dataset


@dataclass(frozen=True, eq=False, repr=False)
class Series:
    """`values` (time, variables) are `dt` apart, with NaN in the gaps.

    `unit` is that of `dt`, or "" if it is unknown. `times` are datetime64 or numbers, or None if
    the source had none. `codes` lists, by variable, what was taken to mean "missing".
    """

    values: Array
    names: tuple[str, ...]
    dt: float
    unit: str = ""
    times: Array | None = None
    codes: dict[str, list[str]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def split(self, test: float = 0.2) -> "Dataset":
        """Keep the end for testing: a fraction of the samples, or a whole number of them."""
        with uninterrupted():  # this imports JAX, which reading does not need
            from evalkit.series.dataset import Dataset

        size = positive(test, "test")
        count = int(size) if isinstance(test, Integral) else round(size * len(self))
        if not 1 <= count <= len(self) - 2:
            raise ValueError(
                f"test={test!r} asks for {count:,} of {len(self):,} samples. Pass a fraction or a "
                "count that leaves at least 1 to test and 2 to train on."
            )
        return Dataset(self.values[:-count], self.values[-count:], self.dt, self.names)

    def __len__(self) -> int:
        return len(self.values)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.values, dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        step = f"dt = {self.dt:g} {self.unit}".strip()
        if self.times is not None:
            step += f", from {show(self.times[0])} to {show(self.times[-1])}"
        gaps = np.count_nonzero(np.isnan(self.values))
        lines = [
            f"Series: {len(self):,} rows of {listed(self.names)}",
            step,
            f"gaps: {gaps:,} of {self.values.size:,} values" if gaps else "no gaps",
            *(f"taken as missing in {name!r}: {', '.join(c)}" for name, c in self.codes.items()),
            *self.notes,
        ]
        return "<" + "\n  ".join(lines) + ">"


def show(time: np.generic) -> str:
    if isinstance(time, np.datetime64):
        return str(np.datetime_as_string(time, unit="auto")).replace("T", " ")
    return f"{time:.12g}"
