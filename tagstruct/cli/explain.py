"""`tagstruct explain`: draw one sentence's analysis, and name the features behind it."""

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING

from tagstruct.cli.loading import add_model_options, load_model
from tagstruct.cli.options import Commands, positive
from tagstruct.errors import UserError

if TYPE_CHECKING:
    from tagstruct.treebank import Sentence


def add_command(commands: Commands) -> None:
    parser = commands.add_parser(
        "explain",
        help="draw a sentence's analysis and name the features behind it",
        description="Draw a sentence's spines and adjunctions, its arcs or its labels, "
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
    parser.add_argument(
        "--against",
        nargs="?",
        const="",
        metavar="RIVAL",
        help="list only the features that differ from a rival's: the runner-up, or the best parse with arcs "
        "such as with:man or 5:4, or with the brackets of a tree",
    )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from tagstruct.models.explanation import explain
    from tagstruct.treebank.formats.columns import input_columns, word_column
    from tagstruct.treebank.formats.text import split_at_spaces

    parser, text = load_model(args), " ".join(args.sentence)
    words = split_at_spaces(text) if args.tokens else parser.tokenisation.words(text)
    if args.against and not parser._pipeline.parses:
        raise UserError("this model has no parser; give --against alone, for the runner-up")
    sentence = _rival(args.against, tuple(words)) if args.against else words
    if parser.columns and input_columns(parser.columns):
        sentence = _with_columns(
            split_at_spaces(text), [word_column(parser.columns), *input_columns(parser.columns)]
        )
    print(explain(parser, sentence, setting=args.setting, against=args.against is not None).text(args.top))


def _with_columns(tokens: Sequence[str], names: list[str]) -> "Sentence":
    from tagstruct.treebank import Sentence

    rows = [token.rsplit("/", len(names) - 1) for token in tokens]
    if not rows or any(len(row) != len(names) or not all(row) for row in rows):
        raise UserError(f"this model reads more than words; write each token as {'/'.join(names)}")
    columns = dict(zip(names, zip(*rows, strict=True), strict=True))
    return Sentence(columns[names[0]], columns=columns)


def _rival(text: str, words: tuple[str, ...]) -> "Sentence":
    """The words with a tree, or with the heads of arcs that are written WORD:HEAD."""
    from tagstruct.treebank import Sentence
    from tagstruct.treebank.formats.brackets import Notation, read_trees
    from tagstruct.treebank.sentence import ALL_LINES, NO_HEAD

    if text.lstrip().startswith("("):
        found = [entry for _, entry in read_trees([text], "--against", ALL_LINES, Notation())]
        if isinstance(found[0], UserError):
            raise found[0]
        if len(found) > 1 or len(found[0].words) != len(words):
            raise UserError(f"--against: give one tree, with the words {' '.join(words)}")
        return Sentence(words, tree=found[0].tree)

    def position(word: str) -> int:
        if word.isdecimal() and int(word) <= len(words):
            return int(word)
        if words.count(word) != 1:
            numbered = " ".join(f"{form} [{i}]" for i, form in enumerate(words, 1))
            raise UserError(f"--against takes WORD:HEAD, and {word!r} does not name one word of: {numbered}")
        return words.index(word) + 1

    heads = {position(word): position(head) for word, _, head in (arc.partition(":") for arc in text.split())}
    return Sentence(words, heads=tuple(heads.get(m, NO_HEAD) for m in range(1, len(words) + 1)))
