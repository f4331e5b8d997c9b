"""`tagstruct report`: the runs of a sweep, or one run, as a page of tables and plots."""

import argparse
import os
from pathlib import Path

from tagstruct.cli.destination import destination
from tagstruct.cli.options import Commands
from tagstruct.errors import UserError
from tagstruct.runtime import writing
from tagstruct.tables import FORMATS

_HTML_COMMENT = "<!-- {} -->"


def add_command(commands: Commands) -> None:
    parser = commands.add_parser(
        "report",
        help="compare runs, in an HTML file or a table",
        description="Write the runs' scores, pruning figures, learning curves and worst parses to one "
        "self-contained HTML file, and print its path.",
    )
    parser.add_argument(
        "folders", nargs="+", type=Path, metavar="RUN_OR_SWEEP", help="the output folder of a run or a sweep"
    )
    parser.add_argument(
        "--table", choices=list(FORMATS), help="print the table of scores in this format, and write no page"
    )
    parser.add_argument(
        "--columns",
        nargs="+",
        default=[],
        metavar="NAME",
        help="the table's figures, such as f1 or dev.las (default: every score of dev, test and any folds)",
    )
    parser.add_argument(
        "--baseline", metavar="KEY=VALUE", help="test each row's difference from the row with this setting"
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help="default for the page: report.html in the first folder",
    )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from tagstruct.report.page import render
    from tagstruct.report.runs import read_runs
    from tagstruct.report.scores import score_table
    from tagstruct.report.seeds import by_seed

    folders = [folder.expanduser() for folder in args.folders]
    if args.columns and not args.table:
        raise UserError("--columns are those of a table; add --table markdown, latex or csv")
    runs = read_runs(folders)
    if args.table:
        columns = " ".join(args.columns).replace(",", " ").split()
        table = score_table(by_seed(runs), args.baseline, args.table == "csv", columns)
        with destination(args.output and str(args.output.expanduser())) as output:
            output.write(FORMATS[args.table](table))
        return
    page = render(runs, ", ".join(folder.resolve().name for folder in folders), args.baseline)
    path = (args.output or folders[0] / "report.html").expanduser()
    if not args.output and os.path.lexists(path) and not writing.is_sealed(path, _HTML_COMMENT):
        raise writing.in_the_way(path, remedy="name the page with -o FILE")
    with destination(str(path)) as output:
        output.write(writing.sealed(page, _HTML_COMMENT))
    if str(path) != "-":
        print(path)
