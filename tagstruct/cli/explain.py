"""`tagstruct explain`: draw one sentence's analysis, and name the features behind it."""

import argparse

from tagstruct.cli.loading import add_model_options, load_model
from tagstruct.cli.options import Commands, positive


def add_command(commands: Commands) -> None:
    parser = commands.add_parser(
        "explain",
        help="draw a sentence's analysis and name the features behind it",
        description="Draw a sentence's spines and adjunctions, or its arcs, "
        "and list the heaviest features of each decision.",
    )
    add_model_options(parser)
    parser.add_argument("sentence", nargs="+", metavar="SENTENCE", help="one sentence of raw text")
    parser.add_argument(
        "--tokens", action="store_true", help="the sentence is tokenised: split only at spaces"
    )
    parser.add_argument(
        "--top", type=positive, default=5, metavar="N", help="features to list for each decision (default: 5)"
    )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from tagstruct.models.explanation import explain
    from tagstruct.treebank.text import split_at_spaces

    parser, text = load_model(args), " ".join(args.sentence)
    words = split_at_spaces(text) if args.tokens else parser.tokenisation.words(text)
    print(explain(parser, words, setting=args.setting).text(args.top))
