"""`tagstruct report`: the runs of a sweep, or one run, as a page of tables and plots."""

import argparse
import logging
import os
import re
from pathlib import Path

from tagstruct import writing
from tagstruct.cli.destination import destination
from tagstruct.cli.options import Commands
from tagstruct.tables import FORMATS

log = logging.getLogger(__name__)

_HTML_COMMENT = "<!-- {} -->"
_UNSEALED_PAGE = re.compile(
    r'\s*<!DOCTYPE html>\n<html lang="en">\n.*: tagstruct report</title>\n.*</body>\n</html>\s*', re.DOTALL
)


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
    from tagstruct.report import read_runs, render
    from tagstruct.report.scores import score_table
    from tagstruct.report.seeds import by_seed

    folders = [folder.expanduser() for folder in args.folders]
    runs = read_runs(folders)
    if args.table:
        table = score_table(by_seed(runs), args.baseline, numbers=args.table == "csv")
        with destination(args.output and str(args.output.expanduser())) as output:
            output.write(FORMATS[args.table](table))
        return
    page = render(runs, ", ".join(folder.resolve().name for folder in folders), args.baseline)
    path = (args.output or folders[0] / "report.html").expanduser()
    if not args.output:
        _make_room(path)
    with destination(str(path)) as output:
        output.write(writing.sealed(page, _HTML_COMMENT))
    if str(path) != "-":
        print(path)


def _make_room(path: Path) -> None:
    """The user has not named this file, so it is replaced only if it is our page, unedited."""
    if not os.path.lexists(path) or writing.is_sealed(path, _HTML_COMMENT):
        return
    # Version 0.1 did not seal its pages. Nothing shows whether such a one was edited, so a copy is kept.
    copy = path.with_suffix(".earlier.html")
    if os.path.lexists(copy) or not _UNSEALED_PAGE.fullmatch(writing.text_of(path)):
        raise writing.in_the_way(path, remedy="name the page with -o FILE")
    writing.write_file(copy, path.read_bytes())
    log.info("the earlier page is kept as %s", copy)
