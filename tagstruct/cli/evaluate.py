"""`tagstruct evaluate`: bracket, attachment or span scores, and a significance test between two systems."""

import argparse

from tagstruct.cli.options import Commands, add_json_option, add_reading_options


def add_command(commands: Commands) -> None:
    parser = commands.add_parser(
        "evaluate",
        help="score parses against gold ones",
        description="Score trees by their brackets, CoNLL by its attachments, or columns by their labels. "
        "Each argument may be a file, a folder, a quoted pattern, or - for standard input.",
    )
    parser.add_argument("gold", metavar="GOLD", help="the right parses")
    parser.add_argument("predicted", metavar="PREDICTED", help="a system's parses of the same sentences")
    parser.add_argument(
        "second", nargs="?", metavar="SECOND", help="another system's, to compare by a paired bootstrap test"
    )
    parser.add_argument(
        "--column",
        metavar="NAME_OR_NUMBER",
        help="score this column of labels, counting from 1; in CoNLL-U, one such as UPOS or a key of MISC "
        "(default: in a file of columns, the one that was predicted)",
    )
    parser.add_argument(
        "--punctuation",
        choices=["keep", "by-tag", "by-form"],
        help="for attachments: score it (the default), or leave it out by gold tag or by its characters",
    )
    parser.add_argument(
        "--whole-relations",
        action="store_true",
        help="for attachments: relations must match in full, so that comp:obj is not comp:aux",
    )
    parser.add_argument(
        "--heads",
        metavar="RULES",
        help="score trees by their attachments, under the head rules in this file, or `collins`",
    )
    parser.add_argument(
        "--by-label",
        action="store_true",
        help="also give precision and recall for each label, and the commonest confusions",
    )
    add_reading_options(parser)
    parser.add_argument(
        "--predicted-encoding",
        default="utf-8",
        metavar="E",
        help="the predictions' encoding, as --encoding is the gold's (default: utf-8, which parse writes)",
    )
    add_json_option(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from tagstruct.cli.scoring import evaluate

    evaluate(args)
