"""Run All in a fresh kernel, and then move the lesson's widgets in that kernel."""

import json
import time
from pathlib import Path

PROBE = "from benchmarks.speed.widgets import report; report('probe.json')"
COLUMNS = ["Run All", "kernel MiB", "moves", "first", "median", "worst", "worst at", "MiB after"]


def run_all(path):
    import nbformat
    from nbclient import NotebookClient

    from evalkit.report.runner import OwnKernel

    notebook, starts = nbformat.read(path, as_version=4), []
    notebook.cells.append(nbformat.v4.new_code_cell(PROBE))
    client = NotebookClient(
        notebook,
        kernel_manager_class=OwnKernel,
        store_widget_state=False,
        on_cell_start=lambda **_: starts.append(time.perf_counter()),
    )
    began = time.perf_counter()
    client.execute()
    return {"cells": [starts[-1] - began, *json.loads(Path("probe.json").read_text())]}
