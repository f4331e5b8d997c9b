"""`tagstruct info`: a model's card."""

import argparse

from tagstruct.cli.loading import add_model
from tagstruct.cli.options import Commands


def add_command(commands: Commands) -> None:
    parser = commands.add_parser(
        "info",
        help="print a model's card",
        description="Print what a model predicts, and its data, scores, version, size, language and licence, "
        "in Markdown for the Hugging Face hub.",
    )
    add_model(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from tagstruct.models import storage

    print(end=storage.card(args.model))
