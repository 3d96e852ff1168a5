"""Write files so that a failure or an interruption leaves the earlier ones whole."""

import tempfile
from collections.abc import Mapping
from pathlib import Path


def write_files(files: Mapping[str, str | bytes], directory: Path) -> None:
    """Write all of {name: content} aside first, and only then move each into place."""
    directory.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=directory, prefix=".writing-") as aside:
        for name, content in files.items():
            Path(aside, name).write_bytes(content.encode() if isinstance(content, str) else content)
        for name in files:
            Path(aside, name).replace(directory / name)
