"""`tagstruct parse`: stream sentences through a saved model."""

import argparse
import io
import logging
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import tagstruct
from tagstruct.cli.options import Commands, add_reading_options, reading_options
from tagstruct.errors import UserError

log = logging.getLogger(__name__)


def add_command(commands: Commands) -> None:
    parser = commands.add_parser(
        "parse",
        help="parse sentences with a saved model",
        description="Parse each sentence of the input, in order. The output is UTF-8.",
    )
    parser.add_argument("model", metavar="MODEL", help="a model's folder, such as outputs/demo/model")
    parser.add_argument(
        "files", nargs="*", metavar="FILE", help="files, folders or patterns (default: standard input)"
    )
    add_reading_options(parser)
    output = parser.add_mutually_exclusive_group()
    output.add_argument(
        "--to",
        choices=["trees", "conllu", "json"],
        help="the output's format (default: trees from a TAG model, conllu from a dependency model)",
    )
    output.add_argument(
        "--draw", dest="to", action="store_const", const="drawing", help="draw each parse as text"
    )
    parser.add_argument(
        "--keep-tags", action="store_true", help="use the input's tags in place of the tagger's"
    )
    parser.add_argument("--threads", type=_positive, metavar="N", help="how many cores to use (default: all)")
    parser.add_argument("--device", default="cpu", metavar="D", help="a torch device (default: cpu)")
    parser.add_argument("-o", "--output", metavar="FILE", help="write here, once all has been parsed")
    parser.set_defaults(run=run)


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def run(args: argparse.Namespace) -> None:
    from tagstruct.cli.writers import format_result
    from tagstruct.treebank import read
    from tagstruct.treebank.files import STDIN, expand

    paths = expand(args.files or STDIN)
    with _output(args.output, [path for path in paths if path != STDIN]) as output:
        parser = tagstruct.load(args.model, device=args.device)
        to = args.to or parser.output
        if to == "trees" and parser.output != "trees":
            raise UserError(
                f"{args.model} is a dependency model and builds no phrases; use --to conllu or json"
            )
        sentences = read(paths, keep_heads=False, **reading_options(args))
        fallbacks, first = 0, ""
        for result in parser.parse(sentences, keep_tags=args.keep_tags, threads=args.threads):
            output.write(format_result(result, to, parser.tag_column))
            if result.fallback:
                fallbacks, first = fallbacks + 1, first or result.sentence.where
    if fallbacks:
        log.warning(
            "%d sentence(s) got a fallback parse, pieced or a last resort; first at %s", fallbacks, first
        )


@contextmanager
def _output(name: str | None, inputs: list[str]) -> Iterator[TextIO]:
    """Standard output, or a file that takes the place of `name` only if the run succeeds."""
    if name is None or name == "-":
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        yield sys.stdout
        return
    target = Path(name).expanduser()
    if target.exists() and not target.is_file():  # a device or a pipe
        with target.open("w", encoding="utf-8") as file:
            yield file
        return
    target = target.resolve()
    if target.exists() and any(map(target.samefile, inputs)):
        raise UserError(f"{name} is also an input; write the output to another file")
    if not os.access(target if target.exists() else target.parent, os.W_OK):
        raise UserError(f"{name}: cannot write there; check that its folder exists and is writable")
    partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
    try:
        with partial.open("w", encoding="utf-8") as file:
            yield file
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
