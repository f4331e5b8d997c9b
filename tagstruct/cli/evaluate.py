"""`tagstruct evaluate`: bracket, attachment or span scores, and a significance test between two systems."""

import argparse
import json
import logging
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, TypeAlias

from tagstruct.cli.options import Commands, add_json_option, add_reading_options, print_table, reading_options
from tagstruct.errors import UserError

if TYPE_CHECKING:
    from tagstruct.treebank import Sentence

log = logging.getLogger(__name__)

_BRACKETS = (
    "labelled brackets as in EVALB with COLLINS.prm, "
    "punctuation deleted by the gold tags, every sentence scored"
)
_WORDS_SCORED = {
    "keep": "all words, punctuation included",
    "by-tag": "words whose gold tag is not PUNCT or one of , : . `` ''",
    "by-form": "words that are not all Unicode punctuation",
}
_ALIGNED = {"words_f1": "Words", "uas": "UAS", "las": "LAS"}  # our keys, and the shared task's

Sentences: TypeAlias = "list[Sentence]"


@dataclass
class _Result:
    """One system's scores, and for the bootstrap each sentence's numerator and denominator of some."""

    scores: dict[str, float]
    ratios: dict[str, list[tuple[int, int]]]
    conll18: dict[str, float] = field(default_factory=dict)
    by_label: dict[str, list[dict[str, Any]]] = field(default_factory=dict)

    def record(self) -> dict[str, Any]:
        return self.scores | ({"conll18": self.conll18} if self.conll18 else {}) | self.by_label


def add_command(commands: Commands) -> None:
    parser = commands.add_parser(
        "evaluate",
        help="score parses against gold ones",
        description="Score trees by their brackets, CoNLL by its attachments, or columns by the last one. "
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
    from tagstruct.cli import by_label
    from tagstruct.metrics.significance import paired_bootstrap
    from tagstruct.treebank import read

    options = reading_options(args)
    gold = list(read(args.gold, columns=(), **options))
    if not any(sentence.words for sentence in gold):
        raise UserError(f"{args.gold}: no sentences to score against")
    options["encoding"] = args.predicted_encoding
    options["columns"] = () if gold[0].columns else None
    systems = [list(read(path, **options)) for path in (args.predicted, args.second) if path]
    if args.heads:
        gold, *systems = _dependencies([gold, *systems], args.heads)
    score = _brackets if any(sentence.tree is not None for sentence in gold) else _attachments
    convention, results = (_labels if gold[0].columns else score)(gold, systems, args)
    if args.by_label:
        for system, result in zip(systems, results, strict=True):
            result.by_label = by_label.scores(gold, system, result.scores, args)

    first, second = results[0], results[-1]
    tests = {
        measure: paired_bootstrap(first.ratios[measure], second.ratios[measure])
        for measure in ("f1", "uas", "las", "accuracy")
        if args.second and all(measure in result.scores and measure in result.ratios for result in results)
    }
    if args.json:
        comparison = {"second": second.record(), "bootstrap": tests} if args.second else {}
        print(json.dumps(first.record() | comparison | {"convention": convention}))
        return
    print(f"Scoring {convention}.")
    print_table(*(result.scores for result in results))
    if first.conll18:
        print("The CoNLL 2018 shared task's F1 scores:")
        print_table(*(result.conll18 for result in results))
    for path, result in zip((args.predicted, args.second), results, strict=False):
        if result.by_label:
            by_label.show(path, result.by_label)
    for measure, test in tests.items():
        print(
            "{measure}, second less first: {difference:+.2f} (95% interval {low:+.2f} to {high:+.2f}), "
            "p = {p_value:.4f} by paired bootstrap".format(measure=measure, **test)
        )


def _brackets(
    gold: Sentences, systems: list[Sentences], args: argparse.Namespace
) -> tuple[str, list[_Result]]:
    from tagstruct.metrics.brackets import count_brackets, summarise_brackets
    from tagstruct.metrics.functions import score_functions

    if args.punctuation not in (None, "by-tag"):
        raise UserError("bracket scores always delete punctuation by tag; leave out --punctuation")
    if args.whole_relations:
        raise UserError("brackets have no relations; leave out --whole-relations")
    if any(sentence.heads for system in systems for sentence in system):
        raise UserError(f"{args.gold} holds trees; to score CoNLL against it, add --heads collins")
    results = []
    for system in systems:
        counts = count_brackets(gold, system)
        ratios = [(2 * n["matched"], n["gold"] + n["predicted"]) for n in counts]
        results.append(_Result(summarise_brackets(counts) | score_functions(gold, system), {"f1": ratios}))
    return _BRACKETS, results


def _labels(gold: Sentences, systems: list[Sentences], args: argparse.Namespace) -> tuple[str, list[_Result]]:
    from tagstruct.metrics.alignment import align
    from tagstruct.metrics.labels import count_labels, summarise_labels
    from tagstruct.treebank.schemes import scheme_of

    if args.punctuation or args.whole_relations or args.heads:
        raise UserError("columns have no arcs; leave out --punctuation, --whole-relations and --heads")

    def last(sentence: "Sentence") -> tuple[str, ...]:
        if not sentence.columns or "label" not in sentence.columns:
            raise UserError(f"{sentence.where}: no column of labels; write predictions with --to columns")
        return sentence.columns["label"]

    are_spans, results = bool(scheme_of(list(map(last, gold)))), []
    for system in systems:
        counts = [count_labels(last(truth), last(guess), are_spans) for truth, guess in align(gold, system)]
        ratios = {"f1": [(2 * n["matched"], n["gold"] + n["predicted"]) for n in counts]}
        ratios["accuracy"] = [(n["right"], n["tokens"]) for n in counts]
        results.append(_Result(summarise_labels(counts), ratios))
    return "the last column" + ", by its spans as in conlleval" * are_spans, results


def _attachments(
    gold: Sentences, systems: list[Sentences], args: argparse.Namespace
) -> tuple[str, list[_Result]]:
    from tagstruct.metrics.alignment import Mismatch

    convention = f"attachments of {_WORDS_SCORED[args.punctuation or 'keep']}; relations match "
    convention += "in full" if args.whole_relations else "on their universal part"
    convention += f"; head rules: {args.heads}" if args.heads else ""
    if copied := {name for system in systems for sentence in system for name in sentence.copied}:
        names = ", ".join(sorted(copied)).replace("_", " ")
        convention += f"; no score for what was copied from the input ({names})"
    results = []
    for system in systems:
        try:
            results.append(_same_words(gold, system, args))
        except Mismatch as mismatch:
            if not _may_align(args):
                raise
            results.append(_other_words(gold, system, args.whole_relations, mismatch))
    if any("words_f1" in result.scores for result in results):
        convention += "; the tokens or sentences differ, so words are aligned and the scores are F1"
    return convention, results


def _may_align(args: argparse.Namespace) -> bool:
    """The shared task's scores count every word of CoNLL files."""
    return args.punctuation in (None, "keep") and not args.heads


def _same_words(gold: Sentences, system: Sentences, args: argparse.Namespace) -> _Result:
    from tagstruct.metrics.alignment import Mismatch
    from tagstruct.metrics.attachments import count_attachments, summarise_attachments
    from tagstruct.metrics.conll18 import is_universal, score_conll18

    counts = count_attachments(gold, system, args.punctuation or "keep", args.whole_relations)
    ratios = {measure: [(n[measure], n["tokens"]) for n in counts] for measure in ("uas", "las")}
    result = _Result(summarise_attachments(counts), ratios)
    if _may_align(args) and is_universal(gold):
        try:
            result.conll18 = score_conll18(gold, system, args.whole_relations)
        except Mismatch as mismatch:
            log.warning("no CoNLL 2018 scores: %s", mismatch)
    return result


def _other_words(gold: Sentences, system: Sentences, whole_relations: bool, first: UserError) -> _Result:
    """Scores of a system that made its own tokens and sentences. `first` is where they first differ."""
    from tagstruct.metrics.alignment import Mismatch
    from tagstruct.metrics.conll18 import count_conll18, f1_terms, summarise_conll18

    try:
        counts = count_conll18(gold, system, whole_relations)
    except Mismatch as mismatch:
        raise Mismatch(f"{first}\nNor can they be aligned: {mismatch}") from None
    table = summarise_conll18(counts)
    scores: dict[str, float] = {"sentences": len(counts), "tokens": sum(len(s.words) for s in gold)}
    scores |= {key: table[name] for key, name in _ALIGNED.items() if name in table}
    ratios = {key: [f1_terms(n, _ALIGNED[key]) for n in counts] for key in ("uas", "las")}
    return _Result(scores, ratios, table)


def _dependencies(files: list[Sentences], name: str) -> list[Sentences]:
    """The same sentences, with arcs in place of any trees."""
    from tagstruct.grammar import HeadRules, extract

    rules = HeadRules.collins() if name == "collins" else HeadRules.load(name)

    def convert(sentence: "Sentence") -> "Sentence":
        if sentence.tree is None:
            return sentence
        derivation = extract(sentence.tree, rules)
        return replace(sentence, tree=None, heads=derivation.heads, relations=derivation.relations())

    return [list(map(convert, sentences)) for sentences in files]
