"""The work of `tagstruct evaluate`: the scores that suit the files, and how they are printed."""

import argparse
import json
import logging
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import Any

from tagstruct.cli.options import print_figures, reading_options
from tagstruct.errors import UserError
from tagstruct.grammar import HeadRules
from tagstruct.grammar.derivation import with_arcs
from tagstruct.metrics.alignment import Mismatch, align, f1_terms
from tagstruct.metrics.attachments import count_attachments, scored_arcs, summarise_attachments
from tagstruct.metrics.brackets import count_brackets, scored_brackets, summarise_brackets
from tagstruct.metrics.by_label import Items, confusions, scores_by_label
from tagstruct.metrics.columns import scored_column
from tagstruct.metrics.conll18 import count_conll18, is_universal, score_conll18, summarise_conll18, terms
from tagstruct.metrics.functions import score_functions
from tagstruct.metrics.labels import count_labels, items_of, summarise_labels
from tagstruct.metrics.significance import paired_bootstrap
from tagstruct.tables import as_text
from tagstruct.treebank import Sentence, read
from tagstruct.treebank.schemes import spelling_of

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
_BY_LABEL = "label", "gold", "predicted", "precision", "recall", "f1"

Sentences = list[Sentence]


@dataclass
class _Result:
    """One system's scores, and for the bootstrap each sentence's numerator and denominator of some."""

    scores: dict[str, float]
    ratios: dict[str, list[tuple[int, int]]]
    items: Callable[[Sentence, Sentence], Items] | None = None  # Those scored in a sentence, given the gold.
    conll18: dict[str, float] = field(default_factory=dict)
    by_label: dict[str, list[dict[str, Any]]] = field(default_factory=dict)

    def record(self) -> dict[str, Any]:
        return self.scores | ({"conll18": self.conll18} if self.conll18 else {}) | self.by_label


def evaluate(args: argparse.Namespace) -> None:
    options = reading_options(args)
    gold = list(read(args.gold, columns=(), **options))
    if not any(sentence.words for sentence in gold):
        raise UserError(f"{args.gold}: no sentences to score against")
    options["encoding"] = args.predicted_encoding
    options["format"] = "columns" if gold[0].columns else options["format"]
    systems = [list(read(path, **options)) for path in (args.predicted, args.second) if path]
    if args.heads:
        rules = HeadRules.collins() if args.heads == "collins" else HeadRules.load(args.heads)
        gold, *systems = (
            [replace(with_arcs(s, rules), tree=None) for s in file] for file in (gold, *systems)
        )
    score = _brackets if any(sentence.tree is not None for sentence in gold) else _attachments
    convention, results = (_labels if gold[0].columns or args.column else score)(gold, systems, args)
    if args.by_label:
        for system, result in zip(systems, results, strict=True):
            result.by_label = _by_label(gold, system, result)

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
    print_figures(*(result.scores for result in results))
    if first.conll18:
        print("The CoNLL 2018 shared task's F1 scores:")
        print_figures(*(result.conll18 for result in results))
    for path, result in zip((args.predicted, args.second), results, strict=False):
        if result.by_label:
            _print_by_label(path, result.by_label)
    for measure, test in tests.items():
        print(
            "{measure}, second less first: {difference:+.2f} (95% interval {low:+.2f} to {high:+.2f}), "
            "p = {p_value:.4f} by paired bootstrap".format(measure=measure, **test)
        )


def _brackets(
    gold: Sentences, systems: list[Sentences], args: argparse.Namespace
) -> tuple[str, list[_Result]]:
    if args.punctuation not in (None, "by-tag"):
        raise UserError("bracket scores always delete punctuation by tag; leave out --punctuation")
    if args.whole_relations:
        raise UserError("brackets have no relations; leave out --whole-relations")
    if any(sentence.heads for system in systems for sentence in system):
        raise UserError(f"{args.gold} holds trees; to score CoNLL against it, add --heads collins")
    results = []
    for system in systems:
        counts = count_brackets(gold, system)
        scores = summarise_brackets(counts) | score_functions(gold, system)
        results.append(_Result(scores, {"f1": list(map(f1_terms, counts))}, scored_brackets))
    return _BRACKETS, results


def _labels(gold: Sentences, systems: list[Sentences], args: argparse.Namespace) -> tuple[str, list[_Result]]:
    if args.punctuation or args.whole_relations or args.heads:
        raise UserError("columns have no arcs; leave out --punctuation, --whole-relations and --heads")

    name, truths, guesses = scored_column(gold, systems, args.column)
    are_spans, results = bool(spelling_of(gold, truths)), []
    labels = {id(s): column for s, column in zip(chain(gold, *systems), chain(truths, *guesses), strict=True)}

    def items(sentence: Sentence, truth: Sentence) -> Items:
        return [(label, (start, end)) for label, start, end in items_of(labels[id(sentence)], are_spans)]

    for system, columns in zip(systems, guesses, strict=True):
        if are_spans:
            spelling_of([*gold, *system], [*truths, *columns])
        counts = [count_labels(labels[id(a)], labels[id(b)], are_spans) for a, b in align(gold, system)]
        ratios = {"f1": list(map(f1_terms, counts)), "accuracy": [(n["right"], n["tokens"]) for n in counts]}
        results.append(_Result(summarise_labels(counts), ratios, items))
    return f"column {name}" + ", by its spans as in conlleval" * are_spans, results


def _attachments(
    gold: Sentences, systems: list[Sentences], args: argparse.Namespace
) -> tuple[str, list[_Result]]:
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
    options = {"punctuation": args.punctuation or "keep", "whole_relations": args.whole_relations}
    counts = count_attachments(gold, system, **options)
    ratios = {measure: [(n[measure], n["tokens"]) for n in counts] for measure in ("uas", "las")}
    result = _Result(summarise_attachments(counts), ratios, partial(scored_arcs, **options))
    if _may_align(args) and is_universal(gold):
        try:
            result.conll18 = score_conll18(gold, system, args.whole_relations)
        except Mismatch as mismatch:
            log.warning("no CoNLL 2018 scores: %s", mismatch)
    return result


def _other_words(gold: Sentences, system: Sentences, whole_relations: bool, first: UserError) -> _Result:
    """Scores of a system that made its own tokens and sentences. `first` is where they first differ."""
    try:
        counts = count_conll18(gold, system, whole_relations)
    except Mismatch as mismatch:
        raise Mismatch(f"{first}\nNor can they be aligned: {mismatch}") from None
    table = summarise_conll18(counts)
    scores: dict[str, float] = {"sentences": len(counts), "tokens": sum(len(s.words) for s in gold)}
    scores |= {key: table[name] for key, name in _ALIGNED.items() if name in table}
    ratios = {key: [terms(n, _ALIGNED[key]) for n in counts] for key in ("uas", "las")}
    return _Result(scores, ratios, conll18=table)


def _by_label(gold: Sentences, system: Sentences, result: _Result) -> dict[str, list[dict[str, Any]]]:
    if not result.items:
        raise UserError(
            "--by-label needs the gold words and sentences; parse the gold file, not its raw text"
        )
    if "uas" in result.scores and "las" not in result.scores:
        raise UserError("--by-label needs relations in both files")
    pairs = [(result.items(truth, truth), result.items(guess, truth)) for truth, guess in align(gold, system)]
    return {"by_label": scores_by_label(pairs), "confusions": confusions(pairs)}


def _print_by_label(name: str, found: dict[str, list[dict[str, Any]]]) -> None:
    print(f"By label, in {name}:")
    print(as_text([_BY_LABEL, *([row[key] for key in _BY_LABEL] for row in found["by_label"])]))
    if found["confusions"]:
        print("The commonest wrong labels in the right place:")
    for row in found["confusions"]:
        print("{count:7}  {gold} taken for {predicted}".format(**row))
