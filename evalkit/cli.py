"""The `evalkit` command. Each subcommand imports what it needs, so that --help is instant."""

import argparse
import io
import json
import re
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import evalkit as ek

_DESCRIPTION = "Evaluate forecasts of partially observed chaotic systems."


def main(argv: list[str] | None = None) -> int:
    """Run the command with these arguments, by default the program's, and return its status."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may lack a symbol or a user's name
        sys.stdout.reconfigure(errors="backslashreplace")
    parser = _parser()
    arguments, others = parser.parse_known_args(argv)
    if others and arguments.run is not _lab:
        parser.error(f"unrecognized arguments: {' '.join(others)}")
    options = {name: value for name, value in vars(arguments).items() if value is not None}
    try:
        return options.pop("run")(*others, **options) or 0
    except (ValueError, OSError) as error:
        print(f"evalkit: {_with_flags(error) if 'as_json' in options else error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("evalkit: interrupted.", file=sys.stderr)
        return 130


def _with_flags(error: Exception) -> str:
    """Spell the options in a message of the reader's as the command line does."""
    keyword = r"\b(columns|time|missing|decimal|date_format|encoding|sheet)=(?=(\"|\d)?)"
    return re.sub(keyword, lambda m: "--" + m[1].replace("_", "-") + " " * bool(m[2]), str(error))


def _parser() -> argparse.ArgumentParser:
    """Each subcommand's `run` is called with the options that were given, as keywords."""
    parser = argparse.ArgumentParser(prog="evalkit", description=_DESCRIPTION)
    parser.add_argument("--version", action="version", version=f"evalkit {ek.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, run: Callable[..., Any], purpose: str, epilog: str = "") -> Any:
        subparser = commands.add_parser(name, help=purpose, epilog=epilog)
        subparser.set_defaults(run=run)
        return subparser.add_argument

    epilog = "Other options, written as --port=8899, go to JupyterLab."
    lab = command("lab", _lab, "open the workbook in JupyterLab", epilog)
    lab("directory", nargs="?", type=Path, metavar="DIR", help="for your own copy")

    epilog = "-p sets a parameter, such as system, noise, seed, models, leads, data or columns."
    report = command("report", _report, "train and score models, and write a report", epilog)
    report("--out", type=Path, required=True, metavar="DIR", help="where to write it")
    report("-p", dest="parameters", nargs=2, action="append", default=[], metavar=("NAME", "VALUE"))

    sweep = command("sweep", _sweep, "run the report over a grid of parameters")
    sweep("grid", type=Path, metavar="GRID.yaml", help="each parameter's values")
    sweep("--out", type=Path, required=True, metavar="DIR", help="where to write it")
    sweep("--jobs", type=int, metavar="N", help="local runs at once; one a core, up to 8")
    sweep("--scheduler", metavar="ADDRESS", help="use this Dask cluster instead")

    score = command("score", _score, "score a forecast file against a truth file")
    score("truth", type=Path, metavar="TRUTH", help="the truth file")
    score("forecast", type=Path, metavar="FORECAST", help="the forecast file")
    score("--by", metavar="AXIS", help="score each place along this axis, by number or by name")
    score("--channel-axis", metavar="AXIS", help="sum the errors along this axis")
    score("--weights", help="cos-latitude, a variable of the truth's file, or a file")
    score("--variable", help="that of a NetCDF or npz file, or the truth's and forecast's: a,b")
    score("--columns", metavar="NAMES", help="the columns of a table to score, with commas between")
    score("--forecast-columns", metavar="NAMES", help="the forecast's, if it names them otherwise")
    score("--time", metavar="NAMES", help="the time columns, or none to pair the rows in order")
    score("--missing", metavar="CODES", help="further codes for a missing value, or none")
    score("--date-format", metavar="FORMAT", help="the form of the dates, such as %%d/%%m/%%Y")

    ratio = command("update-ratio", _ratio, "compare two training logs")
    ratio("finetune", type=Path, metavar="FINETUNE", help="the log of fine-tuning")
    ratio("scratch", type=Path, metavar="SCRATCH", help="the log of training from scratch")
    ratio("--column", metavar="NAME", help="the column of RMSEs, if there are several")
    ratio("--step", metavar="NAME", help="the column that counts the updates, if that is unclear")
    ratio("--plot", metavar="FILE", help="draw both curves in this PNG, SVG or PDF file")

    for both in (score, ratio):
        both("--json", dest="as_json", action="store_true", help="print JSON instead of a table")
        both("--decimal", metavar="MARK", help="the decimal mark: . or ,")
        both("--encoding", metavar="NAME", help="that of text files, if not UTF-8")
        both("--sheet", metavar="NAME", help="the sheet of a workbook")
    return parser


def _lab(*for_jupyter: str, directory: Path | None = None) -> None:
    from evalkit.teaching.lab import open_lab

    open_lab(directory, list(for_jupyter))


def _report(out: Path, parameters: list[tuple[str, str]]) -> None:
    from evalkit.report.settings import ReportParameters

    settings = ReportParameters.read(dict(parameters))  # refuse a mistake before the slow imports

    from evalkit.report.runner import write_report

    write_report(settings, out)
    print(f"Wrote {out / 'report.html'}, report.ipynb and scores.csv")


def _sweep(grid: Path, out: Path, jobs: int | None = None, scheduler: str | None = None) -> int:
    from evalkit.report.sweep import sweep

    failures = sweep(grid, out, jobs, scheduler)
    for run, reason in failures.items():
        print(f"evalkit: {run} failed. {reason}", file=sys.stderr)
    print(f"Wrote {out / 'index.html'}, scores.csv, summary.csv and summary.tex")
    return int(bool(failures))


def _score(as_json: bool, **options: Any) -> None:
    from evalkit.evaluation.score_files import score_files

    with warnings.catch_warnings(record=True) as caught:
        found, remarks = score_files(**options)
    _print(found, remarks + [str(item.message) for item in caught], as_json, options.get("by"))


def _ratio(finetune: Path, scratch: Path, as_json: bool, plot: str = "", **options: Any) -> None:
    from evalkit.evaluation.score_tables import read_log

    curves = {"fine-tuned": read_log(finetune, **options), "scratch": read_log(scratch, **options)}
    with warnings.catch_warnings(record=True) as caught:
        found = ek.update_counts(*curves.values())._asdict()
    if plot:
        ek.plot.learning_curves(curves).savefig(plot)
    remarks = [f"{run}: RMSE from {curve.name!r}" for run, curve in curves.items()]
    _print(found, remarks + [str(item.message) for item in caught], as_json)


def _print(found: dict[str, Any], remarks: list[str], as_json: bool, by: str | None = None) -> None:
    """Print remarks to standard error, and figures, of which each is a list if `by` is given."""
    for remark in remarks:
        print(f"evalkit: {remark}", file=sys.stderr)
    if as_json:  # JSON has no infinity or NaN, so a failed or undefined figure is null
        print(json.dumps(json.loads(json.dumps(found, default=str), parse_constant=lambda _: None)))
        return
    labels = {"at": by, "relative_l2": "relative L2", "ratio": "ratio"}
    rows = [[labels.get(key, key.upper()), *(x if by else [x])] for key, x in found.items()]
    for row in zip(*rows, strict=True) if by else rows:
        cells = (f"{x:.6g}".replace("nan", "undefined") if isinstance(x, float) else x for x in row)
        print(" ".join(f"{cell!s:<12}" for cell in cells).rstrip())
