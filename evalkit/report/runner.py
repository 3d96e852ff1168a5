"""Run the report notebook, and turn the result into files."""

import json
import sys
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import CellTimeoutError, DeadKernelError
from nbconvert import HTMLExporter

from evalkit._output import write_files
from evalkit.report.output import REPORT_FILES, checksum, guard, with_page
from evalkit.report.settings import ReportParameters
from evalkit.resources import folder

CELL_SECONDS = 3600


class OwnKernel(AsyncKernelManager):
    """Starts this interpreter, whatever other kernels are installed under the name python3."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options, kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))


def write_report(parameters: ReportParameters, out: Path) -> None:
    """Make the report, and put its files in the folder `out`."""
    check = guard(out, REPORT_FILES, parameters.inputs())
    write_files(run_report(parameters, progress=sys.stderr.isatty()), out, check)


def run_report(parameters: ReportParameters, progress: bool = False) -> dict[str, str]:
    """Return {file name: text} for each of REPORT_FILES."""
    try:
        notebook = papermill.execute_notebook(
            nbformat.read(folder("notebooks") / "report.ipynb", 4),  # a path would be formatted
            None,
            parameters,
            progress_bar=progress,
            execution_timeout=CELL_SECONDS,
            kernel_manager_class=OwnKernel,
            extra_arguments=["--IPKernelApp.log_level=CRITICAL"],
        )
    except papermill.PapermillExecutionError as error:
        raise ValueError(f"The report failed with {error.ename}: {error.evalue}") from None
    except (CellTimeoutError, DeadKernelError) as error:
        raise ValueError(f"The report was stopped, or ran out of memory or time: {error}") from None
    del notebook.metadata.papermill["input_path"]  # a second copy of the whole notebook
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    for cell in code:  # what remains of progress bars
        cell.outputs = [out for out in cell.outputs if "\r" not in out.get("text", "")]
    # The table travels inside the notebook, so the notebook itself writes no file.
    bundles = (out.get("data", {}) for cell in code for out in cell.outputs)
    scores = next(bundle["text/csv"] for bundle in bundles if "text/csv" in bundle)
    files = {"report.ipynb": nbformat.writes(notebook), "scores.csv": scores}
    notebook.metadata["evalkit_checksum"] = [checksum(*file) for file in files.items()]
    files["report.ipynb"] = nbformat.writes(notebook)
    return with_page(files, "report.html", title=parameters.title(), body=_body(notebook))


def _body(notebook: nbformat.NotebookNode) -> str:
    """The notebook as HTML, without its code or the prose above a cell that shows nothing."""
    pairs: Any = zip(notebook.cells, [*notebook.cells[1:], {}], strict=True)
    notebook.cells = [c for c, after in pairs if c.get("outputs", after.get("outputs", True))]
    exporter = HTMLExporter(template_name="basic", exclude_input=True, exclude_output_prompt=True)
    return exporter.from_notebook_node(notebook)[0]


if __name__ == "__main__":  # how a sweep makes one report: JSON in, JSON out
    try:
        print(json.dumps(run_report(ReportParameters(json.load(sys.stdin)))))
    except ValueError as error:
        sys.exit(" ".join(str(error).split()))
