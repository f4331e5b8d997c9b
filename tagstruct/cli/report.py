"""`tagstruct report`: the runs of a sweep, or one run, as a page of tables and plots."""

import argparse
import logging
import os
import re
from pathlib import Path

from tagstruct import writing
from tagstruct.cli.destination import destination
from tagstruct.cli.options import Commands

log = logging.getLogger(__name__)

_HTML_COMMENT = "<!-- {} -->"
_UNSEALED_PAGE = re.compile(
    r'\s*<!DOCTYPE html>\n<html lang="en">\n.*: tagstruct report</title>\n.*</body>\n</html>\s*', re.DOTALL
)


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
