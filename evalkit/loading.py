"""Open a model file: settings and arrays, without pickle. docs/model-files.md gives the format."""

import json
import zlib
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

import evalkit
from evalkit.models.base import FORMAT, HEADER, Learned, Model

MAX_BYTES = 2**31  # unpacked
DAMAGE = (BadZipFile, zlib.error, EOFError, OSError, RuntimeError, KeyError, TypeError, ValueError)


def load_model(path: str | Path) -> Any:
    """Open a model that `model.save(path)` wrote, in this release or an earlier one.

    Parameters
    ----------
    path : str or path-like
        The model file. No code in it is run.

    Returns
    -------
    Model
        The fitted model. It forecasts as it did when it was saved.

    Examples
    --------
    >>> ek.Persistence().fit([1.0, 2.0]).save("model.npz")
    >>> ek.load_model("model.npz")
    Persistence()
    """
    with open(path, "rb") as file:
        try:
            if sum(entry.file_size for entry in ZipFile(file).infolist()) > MAX_BYTES:
                raise ValueError(f"it unpacks to more than {MAX_BYTES:,} bytes")
            file.seek(0)
            with np.load(file, allow_pickle=False) as arrays:
                header = json.loads(str(arrays[HEADER]))
                if header["format"] <= FORMAT:
                    return _restore(header, {name: arrays[name] for name in header["arrays"]})
        except DAMAGE as error:
            raise ValueError(
                f"{path} is damaged, or is not an evalkit model ({error}). "
                "Restore it from a copy, or fit and save the model again."
            ) from None
    raise ValueError(
        f"{path} was written by a newer version, {header.get('written_by')}, in format "
        f"{header['format']}. Upgrade evalkit to open it."
    )


def _restore(header: dict[str, Any], learned: Learned) -> Model:
    kind, settings = getattr(evalkit, header["model"], None), header["settings"]
    if not (isinstance(kind, type) and issubclass(kind, Model)):
        raise ValueError(f"there is no model {header['model']!r}")
    if header["format"] == 1:
        settings, learned = kind._from_format_1(settings, learned)
    return kind(**settings)._with(learned)
