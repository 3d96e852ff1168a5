"""Run All in a fresh kernel, and then move the lesson's widgets in that kernel."""

import json
import time
from pathlib import Path

PROBE = "from benchmarks.speed.widgets import report; report('probe.json')"
COLUMNS = ["Run All", "kernel MiB", "moves", "first", "median", "worst", "worst at", "MiB after"]


def run_all(path):
    import nbformat
    from jupyter_client import AsyncKernelManager
    from jupyter_client.kernelspec import KernelSpecManager
    from nbclient import NotebookClient

    notebook, starts = nbformat.read(path, as_version=4), []
    notebook.cells.append(nbformat.v4.new_code_cell(PROBE))
    # With no folders to search, the kernel is this interpreter.
    manager = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    client = NotebookClient(
        notebook,
        manager,
        store_widget_state=False,
        on_cell_start=lambda **_: starts.append(time.perf_counter()),
    )
    began = time.perf_counter()
    client.execute(cleanup_kc=True)
    return {"cells": [starts[-1] - began, *json.loads(Path("probe.json").read_text())]}
