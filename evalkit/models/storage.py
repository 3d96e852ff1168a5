"""Save and load fitted models, without pickle. docs/model-files.md describes the format."""

import dataclasses
import io
import json
import zipfile
import zlib
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

import evalkit
from evalkit.atomic import write_files

FORMAT = 1
HEADER = "evalkit_header"
MOST_BYTES = 2**31  # unpacked


def save(model: Any, path: str | PathLike[str]) -> None:
    name, target = type(model).__name__, Path(path)
    if _model_class(name) is not type(model):
        raise TypeError(f"Only evalkit's own models can be saved this way, and {name} is not one.")
    header = {
        "format": FORMAT,
        "written_by": f"evalkit {evalkit.__version__}",
        "model": name,
        "settings": dataclasses.asdict(model),
        "arrays": sorted(model.learned),
    }
    text = json.dumps(header, default=lambda value: value.tolist())
    buffer = io.BytesIO()
    np.savez_compressed(buffer, allow_pickle=False, **model.learned, **{HEADER: np.array(text)})
    write_files({target.name: buffer.getvalue()}, target.parent)


def load_model(path: str | PathLike[str]) -> Any:
    """Return the model that `model.save(path)` wrote. It forecasts exactly as it did."""
    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                if sum(entry.file_size for entry in archive.infolist()) > MOST_BYTES:
                    raise ValueError(f"it unpacks to more than {MOST_BYTES:,} bytes")
            file.seek(0)
            with np.load(file, allow_pickle=False) as arrays:
                header = json.loads(str(arrays[HEADER]))
                if header["format"] <= FORMAT and (kind := _model_class(header["model"])):
                    model = kind(**header["settings"])
                    model._learned = {name: arrays[name] for name in header["arrays"]}
                    return model
        except (
            zipfile.BadZipFile,
            zlib.error,
            KeyError,
            ValueError,
            TypeError,
            EOFError,
            OSError,
            RuntimeError,
        ) as error:
            raise ValueError(
                f"{path} is damaged, or is not an evalkit model ({error}). "
                "Restore it from a copy, or fit and save the model again."
            ) from None
    raise ValueError(
        f"{path} was written by a newer version, {header.get('written_by')}, in format "
        f"{header['format']}. Upgrade evalkit to open it."
    )


def _model_class(name: str) -> Any:
    kind = getattr(evalkit, name) if name in evalkit.__all__ else None
    return kind if hasattr(kind, "learned") else None
