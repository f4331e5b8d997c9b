"""`tagstruct report`: the runs of a sweep, or one run, as a page of tables and plots."""

import argparse
from pathlib import Path

from tagstruct.cli.options import Commands


def add_command(commands: Commands) -> None:
    parser = commands.add_parser(
        "report",
        help="compare runs in one HTML file",
        description="Write the runs' scores, pruning figures, learning curves and worst parses to one "
        "self-contained HTML file, and print its path.",
    )
    parser.add_argument(
        "folders", nargs="+", type=Path, metavar="RUN_OR_SWEEP", help="the output folder of a run or a sweep"
    )
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="default: report.html in the first folder"
    )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from tagstruct.report import read_runs, render

    folders = [folder.expanduser() for folder in args.folders]
    page = render(read_runs(folders), ", ".join(folder.resolve().name for folder in folders))
    path = (args.output or folders[0] / "report.html").expanduser()
    path.write_text(page, encoding="utf-8", errors="replace")
    print(path)
