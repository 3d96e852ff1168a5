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

    from evalkit.report.runner import run_report, write_files

    write_files(run_report(parameters), arguments.out)
    print(f"Wrote {arguments.out / 'report.html'}, report.ipynb and scores.csv")
