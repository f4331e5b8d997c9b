"""Where a parser goes wrong: scores by label and by sentence length, and its worst sentences.

A tree is a multiset of labelled brackets, and a dependency parse a set of labelled arcs. Over either, the F1
of the whole corpus is the headline score: bracket F1, LAS, or UAS when there are no relations.
"""

import statistics
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from tagstruct.metrics.alignment import align, percent
from tagstruct.metrics.attachments import labelled_arcs
from tagstruct.metrics.brackets import scored_phrases
from tagstruct.metrics.by_label import scores_by_label, with_scores
from tagstruct.treebank import Sentence, format_tree
from tagstruct.treebank.sentence import TOP
from tagstruct.treebank.trees import tree_of

Item = tuple[str, int, int]
"""A bracket as (label, start, end), or an arc as (label, head, modifier)."""

_LENGTHS = {"1-10": 10, "11-20": 20, "21-30": 30, "31-40": 40, "41-60": 60, "61+": float("inf")}
_ARC_LENGTHS = {"root": 0, "1": 1, "2": 2, "3-4": 4, "5-6": 6, "7-10": 10, "11+": float("inf")}
_DEPTHS = {"1": 1, "2": 2, "3": 3, "4": 4, "5-6": 6, "7+": float("inf")}
_WORST = 10


class _Parse(NamedTuple):
    """`items` has each scored item beside its place among the sentence's words."""

    sentence: Sentence
    items: list[tuple[Item, Item]]

    @property
    def scored(self) -> Counter[Item]:
        return Counter(scored for scored, _ in self.items)

    def record(self, other: "_Parse", trees: bool) -> dict[str, Any]:
        sentence, unmatched, errors = self.sentence, self.scored - other.scored, []
        for scored, place in reversed(self.items):
            if unmatched[scored]:
                unmatched[scored] -= 1
                errors.append(place)
        if trees:
            return {"tree": sentence.tree and format_tree(sentence.tree), "errors": errors}
        return {"heads": sentence.heads, "relations": sentence.relations, "errors": errors}


def breakdown(gold: Iterable[Sentence], predicted: Iterable[Sentence], measure: str) -> dict[str, Any]:
    """The records `by_label`, `by_length` and `worst`, in which `score` is the `measure`: f1, las or uas.

    `by_sentence` has each sentence's two terms of that score and of `uas`, and a digest of the sentences.
    For `uas`, an arc's label is the gold tag of its modifier. Arcs also have `by_arc_length` and `by_depth`.
    """
    pairs = [
        [_Parse(sentence, _items(sentence, pair[0], measure)) for sentence in pair]
        for pair in align(gold, predicted)
    ]
    records = _records(pairs, measure, are_trees=measure == "f1")
    heads = [
        list(zip(truth.sentence.heads or (), guess.sentence.heads or (), strict=False))
        for truth, guess in pairs
    ]
    records["by_sentence"]["uas"] = {
        "right": " ".join(str(sum(a == b for a, b in pairs_of_heads)) for pairs_of_heads in heads),
        "of": " ".join(str(len(truth.sentence.heads or ())) for truth, _ in pairs),
    }
    return records


def breakdown_of_spans(
    sentences: Iterable[tuple[Sentence, list[Item], list[Item]]], measure: str
) -> dict[str, Any]:
    """The same for each sentence's gold and predicted spans, which are drawn as flat trees."""

    def flat(sentence: Sentence, spans: list[Item]) -> _Parse:
        tree = tree_of(TOP, [(word, "_") for word in sentence.words], spans)
        return _Parse(replace(sentence, tree=tree), [(span, span) for span in spans])

    return _records(
        [[flat(sentence, spans) for spans in both] for sentence, *both in sentences], measure, True
    )


def _records(pairs: Sequence[Sequence[_Parse]], measure: str, are_trees: bool) -> dict[str, Any]:
    by_length = {name: Counter[str]() for name in _LENGTHS}
    counts = []
    for truth, guess in pairs:
        sets = {"gold": truth.scored, "predicted": guess.scored, "matched": truth.scored & guess.scored}
        counts.append(Counter({name: items.total() for name, items in sets.items()}))
        by_length[_range_of(len(truth.sentence.words), _LENGTHS)].update(counts[-1], sentences=1)
    labelled = ([[(item[0], item) for item, _ in parse.items] for parse in pair] for pair in pairs)
    wrong = [(n, truth, guess) for n, (truth, guess) in zip(counts, pairs, strict=True) if _errors(n)]
    wrong.sort(key=lambda entry: (_scores(entry[0])["score"], -_errors(entry[0])))
    return {
        "measure": measure,
        "by_sentence": {
            "right": " ".join(str(2 * n["matched"]) for n in counts),
            "of": " ".join(str(n["gold"] + n["predicted"]) for n in counts),
            "digest": zlib.crc32(repr([truth.sentence.words for truth, _ in pairs]).encode()),
            "gold_digest": zlib.crc32(repr([sorted(truth.scored.items()) for truth, _ in pairs]).encode()),
        },
        "by_label": scores_by_label(labelled, "score"),
        "by_length": [
            {"length": name, "sentences": n["sentences"], **_scores(n)} for name, n in by_length.items() if n
        ],
        **({} if are_trees else _by_shape(pairs)),
        "worst": [
            {
                "where": truth.sentence.where,
                "words": truth.sentence.words,
                "score": _scores(n)["score"],
                "gold": truth.record(guess, are_trees),
                "predicted": guess.record(truth, are_trees),
            }
            for n, truth, guess in wrong[:_WORST]
        ],
    }


def _by_shape(pairs: Sequence[Sequence[_Parse]]) -> dict[str, list[dict[str, Any]]]:
    """As in McDonald and Nivre (2011), precision goes by the predicted tree, and recall by the gold one."""
    records = {}
    for key, ranges, sizes in ("arc_length", _ARC_LENGTHS, _arc_lengths), ("depth", _DEPTHS, _depths):
        counts = {name: Counter[str]() for name in ranges}
        for truth, guess in pairs:
            for side, parse, other in ("gold", truth, guess.scored), ("predicted", guess, truth.scored):
                for (arc, _), size in zip(parse.items, sizes(parse.sentence.heads or ()), strict=True):
                    counts[_range_of(size, ranges)].update({side: 1, f"{side} matched": other[arc]})
        records[f"by_{key}"] = [{key: name, **_two_sided_scores(n)} for name, n in counts.items() if n]
    return records


def _arc_lengths(heads: Sequence[int]) -> list[int]:
    return [abs(head - mod) if head else 0 for mod, head in enumerate(heads, 1)]


def _depths(heads: Sequence[int]) -> list[int]:
    """How many arcs lead from the root to each word."""
    depths = []
    for head in heads:
        depths.append(1)
        while head > 0 and depths[-1] <= len(heads):
            head, depths[-1] = heads[head - 1], depths[-1] + 1
    return depths


def _range_of(size: int, ranges: Mapping[str, float]) -> str:
    return next(name for name, most in ranges.items() if size <= most)


def _two_sided_scores(n: Counter[str]) -> dict[str, float]:
    precision, recall = (percent(n[f"{side} matched"], n[side]) for side in ("predicted", "gold"))
    score = statistics.harmonic_mean([precision, recall])
    return _scores(n) | {"precision": precision, "recall": recall, "score": float(score)}


def _items(sentence: Sentence, truth: Sentence, measure: str) -> list[tuple[Item, Item]]:
    if measure == "f1":
        return scored_phrases(sentence.tree, truth.tree) if sentence.tree else []
    arcs: Sequence[tuple[int, str]] = labelled_arcs(sentence) or []
    if measure == "uas":
        arcs = list(zip(sentence.heads or (), truth.tags or "_" * len(truth.words), strict=False))
    return [((label, head, mod),) * 2 for mod, (head, label) in enumerate(arcs, 1)]


def _scores(n: Counter[str]) -> dict[str, float]:
    return with_scores(n, "score")


def _errors(n: Counter[str]) -> int:
    return n["gold"] + n["predicted"] - 2 * n["matched"]
