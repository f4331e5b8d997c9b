"""`tagstruct check`: validate files and print their statistics."""

import argparse
import json
import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from tagstruct.cli.options import (
    Commands,
    add_json_option,
    add_reading_options,
    print_figures,
    reading_options,
)
from tagstruct.errors import UserError

log = logging.getLogger(__name__)


def add_command(commands: Commands) -> None:
    parser = commands.add_parser(
        "check",
        help="validate a treebank and print its statistics",
        description="Read the files as one treebank. Name the first fault, or else print its statistics.",
    )
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="files, folders, patterns, or - for standard input"
    )
    add_reading_options(parser)
    parser.add_argument("--skip-bad", action="store_true", help="leave out and count malformed sentences")
    parser.add_argument(
        "--heads",
        metavar="FILE",
        help="head rules for counting spines (default: Collins's if they fit, or else induced ones)",
    )
    add_json_option(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from tagstruct.grammar import HeadRules, extract
    from tagstruct.grammar.induction import suitable_heads
    from tagstruct.metrics.statistics import describe_derivations, describe_sentences
    from tagstruct.metrics.typos import Labels
    from tagstruct.treebank import Sentence, read
    from tagstruct.treebank.schemes import spelling_of
    from tagstruct.treebank.sentence import UNKNOWN

    rules = HeadRules.load(args.heads) if args.heads else None
    trees, partial, in_columns, labels = [], [], [], Labels()
    untrainable: Counter[str] = Counter()
    first: dict[str, str] = {}

    def sentences() -> Iterator[Sentence]:
        for sentence in read(
            args.files, skip_bad=args.skip_bad, partial=True, columns=(), **reading_options(args)
        ):
            labels.add(sentence)
            is_only_tagged = sentence.conll_lines and sentence.tags and sentence.heads is None
            if sentence.is_partial or (is_only_tagged and UNKNOWN not in (sentence.tags or ())):
                partial.append(sentence.where)
                sentence = replace(sentence, heads=None, relations=None, tree=None)
            elif sentence.tree is not None:
                trees.append(sentence.tree)
            elif sentence.columns:
                in_columns.append(sentence)
            elif sentence.heads is None:
                cause = "no tree and no heads" if sentence.words else "no words"
                untrainable[cause] += 1
                first.setdefault(cause, sentence.where)
            yield sentence

    figures = describe_sentences(sentences())
    if not figures["sentences"]:
        raise UserError(f"{', '.join(args.files)}: no sentences")
    for name in (in_columns[0].columns or ()) if in_columns else ():  # A mistyped label of a span is refused.
        spelling_of(in_columns, [(sentence.columns or {}).get(name, ()) for sentence in in_columns])
    for cause, n in untrainable.items():
        log.warning("%d sentence(s) with %s cannot be trained on; first at %s", n, cause, first[cause])
    if partial:
        message = "%d sentence(s) are only partly annotated, and their trees are not counted; first at %s"
        log.warning(message, len(partial), partial[0])
    for typo in labels.typos():
        message = (
            "{where}: the {column} {label} occurs {times} time(s); is it a slip for {meant} ({its_times})?"
        )
        log.warning("%s", message.format(**typo._asdict()))
    if trees:
        rules = rules or suitable_heads(HeadRules.collins(), trees)
        figures["percent_with_head_rule"] = 100 * rules.coverage(trees)
        figures |= describe_derivations(extract(tree, rules) for tree in trees)
    if args.json:
        print(json.dumps(figures))
    else:
        print_figures(figures)
