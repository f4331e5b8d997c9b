"""`tagstruct parse`: stream sentences through a saved model."""

import argparse
import logging
import os
import sys

from tagstruct.cli.destination import destination
from tagstruct.cli.loading import add_model_options, load_model
from tagstruct.cli.options import Commands, add_reading_options, positive, reading_options
from tagstruct.errors import UserError

log = logging.getLogger(__name__)

_PARSING_OPTIONS = "keep_tags", "keep_arcs", "keep_brackets", "threads", "setting", "k", "probabilities"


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
        choices=["trees", "conllu", "columns", "json"],
        help="the output's format (default: conllu from a dependency model; columns from one that learned "
        "from such; from a parser of phrases, trees, "
        "or json with --probabilities)",
    )
    output.add_argument(
        "--draw", dest="to", action="store_const", const="drawing", help="draw each parse as text"
    )
    parser.add_argument(
        "--keep-tags", action="store_true", help="keep the input's tags, and fill in those that are _"
    )
    parser.add_argument(
        "--keep-arcs", action="store_true", help="keep the input's heads and relations, and fill in the rest"
    )
    parser.add_argument(
        "--keep-brackets", action="store_true", help="keep the phrases of the input's trees, and add the rest"
    )
    parser.add_argument(
        "-k", type=positive, default=1, metavar="K", help="write up to K distinct parses of each, best first"
    )
    parser.add_argument(
        "--probabilities",
        action="store_true",
        help="write the probability of each head, relation, phrase and parse, in conllu or json",
    )
    parser.add_argument(
        "--offsets",
        action="store_true",
        help="for raw text, write each token's characters as TokenRange in conllu",
    )
    parser.add_argument(
        "--shard",
        type=_shard,
        metavar="I/N",
        help="parse only the Ith of N consecutive parts of the files, counting from 1",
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
    from tagstruct.models.parser import Parser
    from tagstruct.models.writers import format_result
    from tagstruct.pipeline import Column
    from tagstruct.treebank import read
    from tagstruct.treebank.arrivals import Arrivals, is_live
    from tagstruct.treebank.files import STDIN, expand

    paths = expand(args.files or STDIN)
    with destination(args.output, inputs=paths) as output:
        parser = load_model(args, args.device)
        if args.to == "trees" and parser._pipeline.spec.phrases:
            if args.keep_arcs:
                raise UserError(f"the arcs of {args.model} do not bind its phrases; use --to conllu or json")
            parser = Parser(parser._pipeline.of_phrases())
        to = args.to or ("json" if args.probabilities and parser.output == "trees" else parser.output)
        if to == "trees" and parser.output != "trees":
            kind = "is a dependency model" if parser._pipeline.parses else "has no parser"
            raise UserError(f"{args.model} {kind} and builds no phrases; use --to conllu or json")
        if to == "columns" and parser._pipeline.parses:
            raise UserError("columns have no room for a tree; use --to conllu or json")
        if args.probabilities and to not in ("conllu", "columns", "json"):
            raise UserError("only conllu and json have room for probabilities; use --to conllu or json")
        if args.offsets and to not in ("conllu", "json"):
            raise UserError("only conllu and json have room for offsets; use --to conllu or json")
        if STDIN in paths and os.isatty(0):
            log.info("type the sentences; Ctrl-D ends")
        sentences = read(
            paths,
            skip_bad=args.skip_bad,
            keep_places=True,
            keep_heads=args.keep_arcs or args.keep_brackets,
            partial=True,
            tokenisation=parser.tokenisation,
            shard=args.shard,
            columns=parser.columns,
            labels=[
                label
                for layer in parser._pipeline.layers
                if isinstance(layer, Column)
                for label in layer.labels
            ],
            **reading_options(args),
        )
        options = {name: getattr(args, name) for name in _PARSING_OPTIONS}
        scores = args.k > 1 or args.probabilities
        fallbacks, first = 0, ""
        live = any(map(is_live, paths))
        for result in parser.parse(
            Arrivals(sentences) if live else sentences, skip_bad=args.skip_bad, **options
        ):
            if args.offsets and result.words and not result.offsets:
                raise UserError(
                    f"{result.sentence.where}: only raw text has offsets; use --from text or lines"
                )
            output.write(format_result(result, to, scores, len(paths) > 1, args.offsets))
            if live and output is sys.stdout:
                output.flush()
            if result.fallback:
                fallbacks, first = fallbacks + 1, first or result.sentence.where
    if fallbacks:
        log.warning(
            "%d sentence(s) got a fallback parse, pieced or a last resort; first at %s", fallbacks, first
        )
