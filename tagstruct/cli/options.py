"""Options and output that several commands share."""

import argparse
from collections.abc import Mapping
from typing import Any, TypeAlias

from tagstruct.tables import as_text

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--from",
        dest="format",
        choices=["text", "lines", "tokens", "trees", "conll", "columns"],
        help="the input's format: raw text, raw text with one sentence a line, lines of tokens, "
        "bracketed trees, CoNLL tables, or a word and its labels on each line "
        "(default: by each file's suffix and first lines)",
    )
    parser.add_argument(
        "--encoding", default="utf-8", metavar="E", help="the input's encoding (default: utf-8)"
    )
    parser.add_argument(
        "--lemma-leaves",
        action="store_true",
        help="the leaves of trees are (tag word lemma), or (tag word-lemma) in .psd files",
    )
    parser.add_argument("--spaced-words", action="store_true", help="a word in a tree may hold spaces")
    parser.add_argument(
        "--function-separator",
        metavar="S",
        help="cut the labels and tags of trees here, as at the * of NP*SUJ",
    )


def reading_options(args: argparse.Namespace) -> dict[str, Any]:
    """The keywords for `treebank.read`."""
    names = "format", "encoding", "lemma_leaves", "spaced_words", "function_separator"
    return {name: getattr(args, name) for name in names}


def add_json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object in place of the table")


def print_figures(*columns: Mapping[str, float]) -> None:
    """A row for each key of the first column."""
    print(as_text([[key.replace("_", " "), *(column.get(key) for column in columns)] for key in columns[0]]))
