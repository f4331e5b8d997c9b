"""`tagstruct parse`: stream sentences through a saved model."""

import argparse
import importlib
import logging
import os
import pkgutil
import sys
import traceback
from collections.abc import Callable
from functools import partial
from typing import Any

import tagstruct
from tagstruct.cli.destination import destination
from tagstruct.cli.options import Commands, add_model_options, add_reading_options, positive, reading_options
from tagstruct.errors import UserError

log = logging.getLogger(__name__)


def add_command(commands: Commands) -> None:
    parser = commands.add_parser(
        "parse",
        help="parse sentences with a saved model",
        description="Parse each sentence of the input, in order. The output is UTF-8.",
    )
    add_model_options(parser)
    parser.add_argument(
        "files", nargs="*", metavar="FILE", help="files, folders or patterns (default: standard input)"
    )
    add_reading_options(parser)
    parser.add_argument(
        "--skip-bad", action="store_true", help="mark the place of a malformed sentence, and go on"
    )
    output = parser.add_mutually_exclusive_group()
    output.add_argument(
        "--to",
        choices=["trees", "conllu", "json"],
        help="the output's format (default: conllu from a dependency model; from a TAG model, trees, "
        "or json with --probabilities)",
    )
    output.add_argument(
        "--draw", dest="to", action="store_const", const="drawing", help="draw each parse as text"
    )
    parser.add_argument(
        "--keep-tags", action="store_true", help="use the input's tags in place of the tagger's"
    )
    parser.add_argument(
        "-k", type=positive, default=1, metavar="K", help="write up to K distinct parses of each, best first"
    )
    parser.add_argument(
        "--probabilities", action="store_true", help="write each arc's probability, in conllu or json"
    )
    parser.add_argument(
        "--shard",
        type=_shard,
        metavar="I/N",
        help="parse only the Ith of N consecutive parts of the files, counting from 1",
    )
    parser.add_argument(
        "--scorer", metavar="MODULE.CLASS", help="the class of your own scorer, if the model has one"
    )
    parser.add_argument("--threads", type=positive, metavar="N", help="how many cores to use (default: all)")
    parser.add_argument("--device", default="cpu", metavar="D", help="a torch device (default: cpu)")
    parser.add_argument("-o", "--output", metavar="FILE", help="write here, once all has been parsed")
    parser.set_defaults(run=run)


def _shard(text: str) -> tuple[int, int]:
    index, _, count = text.partition("/")
    if not (index.isdecimal() and count.isdecimal() and 1 <= int(index) <= int(count)):
        raise argparse.ArgumentTypeError(f"{text!r} is not I/N with I from 1 to N, such as 1/8")
    return int(index), int(count)


def run(args: argparse.Namespace) -> None:
    from tagstruct.cli.writers import format_result
    from tagstruct.treebank import read
    from tagstruct.treebank.files import STDIN, expand

    paths = expand(args.files or STDIN)
    with destination(args.output, inputs=paths) as output:
        parser = tagstruct.load(
            args.model, args.device, scorer=_imported(args.scorer) if args.scorer else None
        )
        to = args.to or ("json" if args.probabilities and parser.output == "trees" else parser.output)
        if to == "trees" and parser.output != "trees":
            raise UserError(
                f"{args.model} is a dependency model and builds no phrases; use --to conllu or json"
            )
        if args.probabilities and to not in ("conllu", "json"):
            raise UserError("only conllu and json have room for probabilities; use --to conllu or json")
        if STDIN in paths and os.isatty(0):
            log.info("type the sentences, then Ctrl-D")
        sentences = read(
            paths,
            skip_bad=args.skip_bad,
            keep_places=True,
            keep_heads=False,
            tokenisation=parser.tokenisation,
            shard=args.shard,
            **reading_options(args),
        )
        options = {
            name: getattr(args, name) for name in ("keep_tags", "threads", "setting", "k", "probabilities")
        }
        formatted = partial(
            format_result,
            to=to,
            tag_column=parser.tag_column,
            scores=args.k > 1 or args.probabilities,
            kept_tags=args.keep_tags,
            name_file=len(paths) > 1,
        )
        fallbacks, first = 0, ""
        for result in parser.parse(sentences, **options):
            output.write(formatted(result))
            if result.fallback:
                fallbacks, first = fallbacks + 1, first or result.sentence.where
    if fallbacks:
        log.warning(
            "%d sentence(s) got a fallback parse, pieced or a last resort; first at %s", fallbacks, first
        )


def _imported(name: str) -> Callable[..., Any]:
    sys.path.append(os.getcwd())  # `python -m tagstruct.train` looks there too.
    try:
        scorer = _resolved(name)
    except Exception as error:  # Importing runs the user's code, which may raise anything.
        raise UserError(f"--scorer: cannot import {name}: {_cause(error)}") from error
    if not callable(scorer):
        raise UserError(f"--scorer: {name} is not a class; write MODULE.CLASS")
    return scorer


def _resolved(name: str) -> object:
    try:
        return pkgutil.resolve_name(name)
    except AttributeError:
        # `resolve_name` takes a module that fails to import for a missing attribute of its package.
        module = name.rpartition(".")[0]
        if module and ":" not in name:
            importlib.import_module(module)
        raise


def _cause(error: Exception) -> str:
    """What went wrong, and where if that was in the user's code."""
    cause = f"{type(error).__name__}: {error}"
    frames = traceback.extract_tb(error.__traceback__)
    module_lines = [frame for frame in frames if frame.name == "<module>"]
    if module_lines:
        return f"{cause} ({module_lines[0].filename}, line {module_lines[0].lineno})"
    return f"{cause}; check the name and PYTHONPATH" if isinstance(error, ImportError) else cause
