"""The stored form of the lessons. nbval runs them, and tests/audit.py tries their exercises."""

import re
from pathlib import Path

import nbformat
import pytest

LESSONS = sorted((Path(__file__).parents[1] / "notebooks").glob("[0-9]*.ipynb"))


@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
def test_a_lesson_reads_well_without_a_kernel(path):
    notebook, stored = nbformat.read(path, as_version=4), path.read_text(encoding="utf-8")
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    outputs = [output for cell in code for output in cell.outputs]
    assert path.stat().st_size < 550_000, "run make notebooks"
    assert "widgets" not in notebook.metadata and "widget-view" not in stored
    assert all(cell.execution_count for cell in code), "run make notebooks"
    assert sum("image/png" in output.get("data", {}) for output in outputs) >= 3
    assert not any(o.get("name") == "stderr" or "\r" in o.get("text", "") for o in outputs)
    assert any("claims" in cell.metadata.get("tags", []) for cell in code)


def test_the_workbook_is_whole():
    sources = [cell.source for path in LESSONS for cell in nbformat.read(path, 4).cells]
    text = "\n".join(sources)
    assert len(LESSONS) == 12
    assert len(re.findall(r"^#+ Exercise \d", text, re.M)) >= 60
    assert text.count("ek.Exercise(") >= 40
