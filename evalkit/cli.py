"""The `evalkit` command. Each subcommand imports what it needs, so that --help is instant."""

import argparse
import sys
from pathlib import Path

from evalkit import __version__
from evalkit.resources import folder


def main(argv: list[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    try:
        return arguments.run(arguments) or 0
    except (ValueError, OSError) as error:
        print(f"evalkit: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("evalkit: interrupted.", file=sys.stderr)
        return 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="evalkit", description="Evaluate forecasts of partially observed chaotic systems."
    )
    parser.add_argument("--version", action="version", version=f"evalkit {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    lab = commands.add_parser("lab", help="open the workbook in JupyterLab")
    lab.set_defaults(run=_lab)

    report = commands.add_parser("report", help="train and score models, and write a report")
    report.add_argument("--out", type=Path, required=True, metavar="DIR", help="where to write it")
    report.add_argument(
        "-p",
        dest="parameters",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="set a parameter: system, noise, seed, models, leads or steps",
    )
    report.set_defaults(run=_report)

    _add_score(commands.add_parser("score", help="score a forecast file against a truth file"))
    return parser


def _lab(arguments: argparse.Namespace) -> None:
    from jupyterlab.labapp import LabApp

    lessons = folder("notebooks")
    LabApp.launch_instance(
        [f"--ServerApp.root_dir={lessons}", "--LabApp.default_url=/lab/tree/00_start_here.ipynb"]
    )


def _report(arguments: argparse.Namespace) -> None:
    from evalkit.report.settings import Settings

    parameters = dict(arguments.parameters)
    Settings.read(parameters)  # refuse a mistake before the slow imports
    arguments.out.mkdir(parents=True, exist_ok=True)

    from evalkit.atomic import write_files
    from evalkit.report.runner import run_report

    write_files(run_report(parameters), arguments.out)
    print(f"Wrote {arguments.out / 'report.html'}, report.ipynb and scores.csv")


def _add_score(score: argparse.ArgumentParser) -> None:
    for name in ("truth", "forecast"):
        score.add_argument(name, type=Path, metavar=name.upper(), help="a table or an npy file")
    score.add_argument("--json", action="store_true", help="print JSON instead of a table")
    score.add_argument("--channel-axis", type=int, metavar="N", help="sum errors along this axis")
    for option, value, meaning in (
        ("--columns", "NAMES", "the columns to score, with commas between"),
        ("--forecast-columns", "NAMES", "the forecast's columns, if it names them otherwise"),
        ("--time", "NAMES", "the time columns, or none to pair the rows in order"),
        ("--missing", "CODES", "further codes for a missing value, or none"),
        ("--decimal", "MARK", "the decimal mark: . or ,"),
        ("--date-format", "FORMAT", "the form of the dates, such as %%d/%%m/%%Y"),
        ("--encoding", "NAME", "that of text files, if not UTF-8"),
        ("--sheet", "NAME", "the sheet of a workbook"),
    ):
        score.add_argument(option, metavar=value, help=meaning, default=argparse.SUPPRESS)
    score.set_defaults(run=_score)


def _score(arguments: argparse.Namespace) -> None:
    import warnings

    from evalkit.score import as_json, as_table, score_files

    options = {key: value for key, value in vars(arguments).items() if key not in ("run", "json")}
    with warnings.catch_warnings(record=True, action="always", category=RuntimeWarning) as caught:
        found, remarks = score_files(**options)
    for remark in [*remarks, *(warning.message for warning in caught)]:
        print(f"evalkit: {remark}", file=sys.stderr)
    print(as_json(found) if arguments.json else as_table(found))
