"""The files of reports and sweeps: how they travel, and how they are told from a user's.

A page ends with the checksums of itself and of the files that were written with it. A notebook
holds its own and that of its table. A file may be replaced only if its checksum is found there, so
one that has been edited since is the user's.
"""

import hashlib
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

import jinja2

from evalkit._output import write_files

REPORT_FILES = ("report.ipynb", "report.html", "scores.csv")
SWEEP_FILES = ("scores.csv", "summary.csv", "summary.tex", "index.html")
STAMP = "<!-- evalkit_checksum"
TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader("evalkit", "report"), autoescape=True)


def run_apart(parameters: dict[str, Any], files: dict[str, bytes]) -> dict[str, str]:
    """Make one report in a process and folder of its own. All goes in and out by value.

    A Dask worker imports this module to call it, so the module must stay quick to import.
    """
    with tempfile.TemporaryDirectory(prefix="evalkit-") as scratch:
        for name, content in files.items():
            write_files({Path(name).name: content}, Path(scratch, name).parent)
        command, given = [sys.executable, "-m", "evalkit.report.runner"], json.dumps(parameters)
        done = subprocess.run(command, input=given, cwd=scratch, capture_output=True, text=True)
    if done.returncode:
        raise ValueError((done.stderr.strip().splitlines() or ["The process was killed."])[-1])
    return json.loads(done.stdout.splitlines()[-1])


def with_page(files: dict[str, str], name: str, **values: Any) -> dict[str, str]:
    """Add to {name: text} the page that the template `name` makes of `values` and those files."""
    page = TEMPLATES.get_template(name).render(values, files=files)
    checksums = [checksum(*file) for file in (files | {name: page}).items()]
    return files | {name: f"{page}{STAMP} {' '.join(checksums)} -->\n"}


def checksum(name: str, text: str) -> str:
    """That of a page leaves out its stamp. That of a notebook survives a Run All."""
    if name.endswith(".ipynb"):
        with suppress(ValueError, LookupError, TypeError):
            text = "".join("".join(cell["source"]) for cell in json.loads(text)["cells"])
    text = re.sub(rf"\r|{STAMP}[ 0-9a-f]*-->\s*\Z", "", text)
    return hashlib.sha256(text.encode()).hexdigest()


def guard(out: Path, names: Collection[str], inputs: Collection[Any]) -> Callable[[], None]:
    """Refuse now if `names` may not be written in `out`. Return the check, to repeat it later."""

    def check() -> None:
        paths = [out / name for name in names if (out / name).exists()]
        texts = {path: path.read_bytes().decode(errors="replace") for path in paths}
        for path, text in texts.items():
            if any(Path(source).exists() and path.samefile(source) for source in inputs):
                raise FileExistsError(f"{path} is an input. Choose another folder for --out.")
            if checksum(path.name, text) not in "".join(texts.values()):
                raise FileExistsError(
                    f"{path} was not written by this command, has been edited since, or dates "
                    "from evalkit 0.1. Move the old files, or choose another folder for --out."
                )

    check()
    # A folder that cannot be written to should not come to light only after the work.
    tempfile.TemporaryFile(dir=next(p for p in (out, *out.parents) if p.exists())).close()
    return check
