"""`tagstruct evaluate`: bracket or attachment scores, and a significance test between two systems."""

import argparse
import json
from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from tagstruct.cli.options import Commands, add_json_option, add_reading_options, print_table, reading_options
from tagstruct.errors import UserError

if TYPE_CHECKING:
    from tagstruct.treebank import Sentence

_BRACKETS = (
    "labelled brackets as in EVALB with COLLINS.prm, "
    "punctuation deleted by the gold tags, every sentence scored"
)
_WORDS_SCORED = {
    "keep": "all words, punctuation included",
    "by-tag": "words whose gold tag is not PUNCT or one of , : . `` ''",
    "by-form": "words that are not all Unicode punctuation",
}


def add_command(commands: Commands) -> None:
    parser = commands.add_parser(
        "evaluate",
        help="score parses against gold ones",
        description="Score trees by their brackets, or CoNLL by its attachments. "
        "Each argument may be a file, a folder, a quoted pattern, or - for standard input.",
    )
    parser.add_argument("gold", metavar="GOLD", help="the right parses")
    parser.add_argument("predicted", metavar="PREDICTED", help="a system's parses of the same sentences")
    parser.add_argument(
        "second", nargs="?", metavar="SECOND", help="another system's, to compare by a paired bootstrap test"
    )
    parser.add_argument(
        "--punctuation",
        choices=list(_WORDS_SCORED),
        help="for attachments: score it (the default), or leave it out by gold tag or by its characters",
    )
    parser.add_argument(
        "--heads",
        metavar="RULES",
        help="score trees by their attachments, under the head rules in this file, or `collins`",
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
    from tagstruct.metrics.attachments import count_attachments, summarise_attachments
    from tagstruct.metrics.brackets import count_brackets, summarise_brackets
    from tagstruct.metrics.significance import paired_bootstrap
    from tagstruct.treebank import read

    options = reading_options(args)
    gold = list(read(args.gold, **options))
    if not any(sentence.words for sentence in gold):
        raise UserError(f"{args.gold}: no sentences to score against")
    options["encoding"] = args.predicted_encoding
    systems = [list(read(path, **options)) for path in (args.predicted, args.second) if path]
    if args.heads:
        gold, *systems = _dependencies([gold, *systems], args.heads)

    if any(sentence.tree is not None for sentence in gold):
        if args.punctuation not in (None, "by-tag"):
            raise UserError("bracket scores always delete punctuation by tag; leave out --punctuation")
        if any(sentence.heads for system in systems for sentence in system):
            raise UserError(f"{args.gold} holds trees; to score CoNLL against it, add --heads collins")
        convention = _BRACKETS
        counts = [count_brackets(gold, system) for system in systems]
        scores = [summarise_brackets(system) for system in counts]
    else:
        punctuation = args.punctuation or "keep"
        convention = f"attachments of {_WORDS_SCORED[punctuation]}; relations match on their universal part"
        convention += f"; head rules: {args.heads}" if args.heads else ""
        counts = [count_attachments(gold, system, punctuation) for system in systems]
        scores = [summarise_attachments(system) for system in counts]

    tests = {
        measure: paired_bootstrap(_ratios(measure, counts[0]), _ratios(measure, counts[1]))
        for measure in ("f1", "uas", "las")
        if args.second and all(measure in system for system in scores)
    }
    if args.json:
        comparison: dict[str, Any] = {"second": scores[1], "bootstrap": tests} if args.second else {}
        print(json.dumps(scores[0] | comparison | {"convention": convention}))
        return
    print(f"Scoring {convention}.")
    print_table(*scores)
    for measure, test in tests.items():
        print(
            "{measure}, second less first: {difference:+.2f} (95% interval {low:+.2f} to {high:+.2f}), "
            "p = {p_value:.4f} by paired bootstrap".format(measure=measure, **test)
        )


def _dependencies(files: list[list["Sentence"]], name: str) -> list[list["Sentence"]]:
    """The same sentences, with arcs in place of any trees."""
    from tagstruct.grammar import HeadRules, extract

    rules = HeadRules.collins() if name == "collins" else HeadRules.load(name)

    def convert(sentence: "Sentence") -> "Sentence":
        if sentence.tree is None:
            return sentence
        derivation = extract(sentence.tree, rules)
        return replace(sentence, tree=None, heads=derivation.heads, relations=derivation.relations())

    return [list(map(convert, sentences)) for sentences in files]


def _ratios(measure: str, counts: list[Counter[str]]) -> list[tuple[int, int]]:
    if measure == "f1":
        return [(2 * n["matched"], n["gold"] + n["predicted"]) for n in counts]
    return [(n[measure], n["tokens"]) for n in counts]
