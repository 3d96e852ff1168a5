"""Map an npy file into memory. This module is apart so that it can be used without pandas."""

from pathlib import Path

import numpy as np

from evalkit.checks import Array


def is_npy(path: Path) -> bool:
    return path.suffix.lower() == ".npy"


def open_npy(path: Path) -> Array:
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except (ValueError, EOFError) as error:
        raise ValueError(
            f"This is not a whole npy file of numbers ({error}). Write it again with numpy.save."
        ) from None
