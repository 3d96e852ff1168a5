"""One progress bar for all slow work."""

import os
import sys
from typing import Any

from tqdm import tqdm


def progress(description: str, total: int, show: bool = True) -> Any:
    """Return a plain-text tqdm bar that clears itself. EVALKIT_PROGRESS=0 turns all bars off."""
    hidden = not show or os.environ.get("EVALKIT_PROGRESS") == "0"
    layout = "{desc} {percentage:3.0f}% |{bar:20}| {elapsed}{postfix}"
    stream = sys.stdout if "ipykernel" in sys.modules else sys.stderr  # Jupyter paints stderr red
    return tqdm(
        desc=description, total=total, disable=hidden, leave=False, bar_format=layout, file=stream
    )
