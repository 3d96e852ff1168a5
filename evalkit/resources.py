"""Where the data and the notebooks are."""

from pathlib import Path

from evalkit.atomic import write_files


def folder(name: str) -> Path:
    """Return "data" or "notebooks": inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent
    return package / name if (package / name).is_dir() else package.parent / name


def copy_lessons(directory: Path | None) -> Path:
    """Copy in the notebooks that `directory` lacks, and return it. None is ever overwritten.

    By default a checkout uses its own notebooks, and an installed evalkit ./evalkit-lessons.
    """
    source = folder("notebooks")
    installed = source.parent == Path(__file__).parent
    target = directory or (Path("evalkit-lessons") if installed else source)
    missing = [path for path in source.glob("*.ipynb") if not (target / path.name).exists()]
    if missing:
        write_files({path.name: path.read_bytes() for path in missing}, target)
    return target
