"""Run the report over a grid of parameters, on local processes or a Dask cluster."""

import hashlib
import itertools
import json
import math
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from contextlib import ExitStack, chdir
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from joblib import cpu_count

from evalkit._checks import check_int
from evalkit._output import progress, write_files
from evalkit.evaluation.evaluate import check_request
from evalkit.report.content import as_text, file_checksum, versions
from evalkit.report.output import REPORT_FILES, SWEEP_FILES, guard, run_apart
from evalkit.report.settings import ReportParameters
from evalkit.report.summary import summarise
from evalkit.resources import folder

MAX_RUNS = 10_000
MAX_JOBS = 8  # by default, since each run has its own copy of the libraries in memory
LISTS = ("models", "forecasts", "leads", "columns", "time", "missing")  # each value is a list
WORDS = ("title", "description")  # for the index page


class Run(NamedTuple):
    """One report of a sweep."""

    parameters: dict[str, Any]  # with short names in place of paths
    inputs: dict[str, Path]  # the file that each short name stands for
    labels: dict[str, Any]  # the parameters that the grid names


def sweep(
    grid: Path, out: Path, jobs: int | None = None, scheduler: str | None = None
) -> dict[str, str]:
    """Do the runs that `out` lacks, write its tables and index, and return {failed run: reason}."""
    jobs = min(MAX_JOBS, cpu_count()) if jobs is None else check_int(jobs, "--jobs")
    runs, words = read_grid(grid)
    paths = {path for run in runs.values() for path in run.inputs.values()}
    contents = {path: path.read_bytes() for path in paths}
    check = guard(out, SWEEP_FILES, [grid, *paths])
    todo = [name for name in runs if not all((out / name / f).exists() for f in REPORT_FILES)]
    checks = {name: guard(out / name, REPORT_FILES, paths) for name in todo}
    print(f"{len(runs)} runs: {len(runs) - len(todo)} done already, {len(todo)} to do.", flush=True)
    pending, failures = {}, {}
    with ExitStack() as stack, progress("Sweep", len(todo)) as bar:
        pool = _executor(jobs, scheduler if todo else None, stack)
        for name in todo:
            files = {short: contents[path] for short, path in runs[name].inputs.items()}
            pending[pool.submit(run_apart, runs[name].parameters, files)] = name
        for future in as_completed(pending):
            name = pending.pop(future)
            try:
                write_files(future.result(), out / name, checks[name])
            except Exception as error:  # the other runs go on
                failures[name] = str(error) or type(error).__name__
            bar.update()
    labels = {name: run.labels for name, run in runs.items()}
    write_files(summarise(labels, out, failures, **words), out, check)
    return failures


def read_grid(path: Path) -> tuple[dict[str, Run], dict[str, str]]:
    """Return every combination in the file, checked against its data, and the file's WORDS.

    A run is named by a digest of all that decides its result.
    """
    axes = _axes(path)
    words = {name: as_text(axes.pop(name)) for name in WORDS if name in axes}
    if (count := math.prod(map(len, axes.values()))) > MAX_RUNS:
        raise ValueError(f"{path} asks for {count:,} runs, and the limit is {MAX_RUNS:,}.")
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    code = [*map(file_checksum, [*sources, folder("notebooks") / "report.ipynb"]), versions()]

    runs = {}
    for values in itertools.product(*axes.values()):
        try:
            with chdir(path.parent):  # which the grid's paths are relative to
                given = ReportParameters.read(dict(zip(axes, values, strict=True)))
                inputs = {name: Path(file).absolute() for file, name in given.inputs().items()}
                data = given.dataset()
                check_request(data, given["leads"], given["steps"], given["members"])
                given.build_models(data)
        except ValueError as error:
            raise ValueError(f"In {path}: {error}") from None
        causes = json.dumps([given, code, *map(file_checksum, inputs.values())], sort_keys=True)
        name = "run-" + hashlib.sha256(causes.encode()).hexdigest()[:12]
        labels = {k: as_text(given[k]) if k in LISTS else given[k] for k in axes if k in given}
        runs[name] = Run(given.portable(), inputs, labels)
    return runs, words


def _axes(path: Path) -> dict[str, list[Any]]:
    """The values that the file gives each name."""
    try:
        loader = yaml.SafeLoader(path.read_bytes())
        root = loader.get_single_node()  # a dict would hide a repeated name
        pairs = loader.construct_pairs(root, deep=True) if root and root.id == "mapping" else []
    except yaml.YAMLError as error:
        raise ValueError(f"{path} is not valid YAML: {error}") from None
    if not pairs:
        raise ValueError(f"{path} must have a line for each parameter, like: noise: [0, 0.01]")
    axes = {}
    for key, value in pairs:
        name, values = str(key).lower(), value if isinstance(value, list) else [value]
        if name in axes:
            raise ValueError(f"{path} sets {name} twice. Put all its values in one list.")
        if not values:
            raise ValueError(f"{path} gives no value for {name}.")
        single = name in LISTS and not any(isinstance(item, list) for item in values)
        axes[name] = [value] if single else values
    return axes


def _executor(jobs: int, scheduler: str | None, stack: ExitStack) -> Executor:
    """Local threads or a Dask cluster. Runs that have not begun when `stack` closes never do."""
    if scheduler is None:
        pool = ThreadPoolExecutor(jobs)  # each thread only waits for its process
        stack.callback(pool.shutdown, cancel_futures=True)
        return pool
    try:
        from distributed import Client
    except ImportError:
        raise ValueError('--scheduler needs Dask. In a checkout: pip install ".[dask]"') from None
    return stack.enter_context(Client(scheduler, timeout=10)).get_executor(pure=False)
