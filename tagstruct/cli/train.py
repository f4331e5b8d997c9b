"""`tagstruct train`: hand the arguments to Hydra."""

import argparse

from tagstruct.cli.options import Commands


def add_command(commands: Commands) -> None:
    # With no prefix that a user can type, every option is left for Hydra, --help included.
    parser = commands.add_parser("train", help="train a parser", add_help=False, prefix_chars="\0")
    parser.add_argument("overrides", nargs="*", help="Hydra's overrides and options")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from tagstruct.training.run.launch import main

    main(args.overrides)
