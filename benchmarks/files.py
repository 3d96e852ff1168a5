"""Time `load_series` against pandas on million-row CSV files: python benchmarks/files.py"""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from evalkit.series.files.load import load_series

ROWS = 1_000_000


def seconds(read: Callable[..., object], path: Path, **options: object) -> float:
    """Return the least CPU time of three runs."""
    spent = []
    for _ in range(3):
        start = time.process_time()
        read(path, **options)
        spent.append(time.process_time() - start)
    return min(spent)


def main() -> None:
    values = np.random.default_rng(0).standard_normal((ROWS, 3)).round(6)
    axes = {"numbers": np.arange(ROWS) / 100, "dates": pd.date_range("2000", None, ROWS, "min")}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "series.csv"
        for kind, times in axes.items():
            pd.DataFrame(values, pd.Index(times, name="time"), list("xyz")).to_csv(path)
            theirs = seconds(pd.read_csv, path, parse_dates=["time"] * (kind == "dates"))
            print(f"{kind}: evalkit {seconds(load_series, path):.2f} s, pandas {theirs:.2f} s")


if __name__ == "__main__":
    main()
