"""Run the report notebook, and turn the result into files."""

from collections.abc import Mapping
from typing import Any

import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbconvert import HTMLExporter
from nbformat import NotebookNode, writes

from evalkit.report.settings import Settings
from evalkit.resources import folder

CELL_SECONDS = 3600

PAGE = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><title>evalkit report</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
body {{ font: 16px/1.5 system-ui, sans-serif; color: #222; max-width: 66em; margin: 2em auto;
       padding: 0 1em }}
p, li {{ max-width: 48em }} h2 {{ margin-top: 1.8em }} img {{ max-width: 100% }}
table {{ border-collapse: collapse; font-size: 14px; margin: 1em 0 }}
th, td {{ padding: .3em .6em; text-align: right; border-bottom: 1px solid #ddd }}
th:first-child {{ text-align: left }} .output_subarea {{ overflow-x: auto }}
td:not(:last-child) {{ white-space: nowrap }} .anchor-link {{ display: none }}
</style></head><body>{body}</body></html>
"""


class OwnKernel(AsyncKernelManager):
    """Starts this interpreter, whatever other kernels are installed under the name python3."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options, kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))


def run_report(parameters: Mapping[str, Any], *, progress: bool = True) -> dict[str, str]:
    """Return {file name: text} for report.ipynb, report.html and scores.csv."""
    settings = Settings.read(parameters)
    checked = {name.lower(): getattr(settings, name.lower()) for name in parameters}
    try:
        notebook = papermill.execute_notebook(
            folder("notebooks") / "report.ipynb",
            None,
            {name: list(v) if isinstance(v, tuple) else v for name, v in checked.items()},
            progress_bar=progress,
            execution_timeout=CELL_SECONDS,
            kernel_manager_class=OwnKernel,
            extra_arguments=["--IPKernelApp.log_level=ERROR"],
        )
    except papermill.PapermillExecutionError as error:
        raise ValueError(f"The report failed with {error.ename}: {error.evalue}") from None
    del notebook.metadata.papermill["input_path"]
    for cell in notebook.cells:  # what remains of progress bars
        if cell.cell_type == "code":
            cell.outputs = [out for out in cell.outputs if "\r" not in out.get("text", "")]
    return {
        "report.ipynb": writes(notebook),
        "report.html": _page(notebook),
        "scores.csv": _scores(notebook),
    }


def _page(notebook: NotebookNode) -> str:
    exporter = HTMLExporter(template_name="basic", exclude_input=True, exclude_output_prompt=True)
    return PAGE.format(body=exporter.from_notebook_node(notebook)[0])


def _scores(notebook: NotebookNode) -> str:
    """The table travels inside the notebook, so the notebook itself writes no file."""
    bundles = (out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", []))
    return next(bundle["text/csv"] for bundle in bundles if "text/csv" in bundle)
