"""Labelled bracket scores, as EVALB gives them with `COLLINS.prm`.

We depart from EVALB so that every sentence counts: punctuation is deleted by the gold tags in both
trees, and a failed parse costs recall.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import TYPE_CHECKING

from tagstruct.errors import UserError
from tagstruct.metrics.alignment import align, f_scores, percent, total
from tagstruct.treebank import Sentence
from tagstruct.treebank.sentence import TOP, Bracket
from tagstruct.treebank.trees import bottom_up, is_tag, new_node, phrase_spans

if TYPE_CHECKING:
    from nltk import Tree

PENN_PUNCTUATION = frozenset({",", ":", ".", "``", "''"})
_SHORT = 40
_SAME_LABEL = {"PRT": "ADVP"}


def score_brackets(gold: Iterable[Sentence], predicted: Iterable[Sentence]) -> dict[str, float]:
    """EVALB's summary in percent. Keys that end in `_40` are for sentences of at most 40 words."""
    return summarise_brackets(count_brackets(gold, predicted))


def count_brackets(gold: Iterable[Sentence], predicted: Iterable[Sentence]) -> list[Counter[str]]:
    """For each sentence, the counts that the scores are ratios of."""
    return [_count(truth, guess) for truth, guess in align(gold, predicted)]


def summarise_brackets(counts: Sequence[Counter[str]]) -> dict[str, float]:
    short = _summary(total(count for count in counts if count["length"] <= _SHORT))
    return _summary(total(counts)) | {f"{key}_{_SHORT}": value for key, value in short.items()}


def scored_phrases(tree: Tree, gold: Tree) -> list[tuple[Bracket, Bracket]]:
    """Each phrase that counts, in the order of their ends: as it is scored, and as it is among all words."""
    return _scored_phrases(tree, [tag not in PENN_PUNCTUATION for tag in _tags(gold)])


def _scored_phrases(tree: Tree, kept: Sequence[bool]) -> list[tuple[Bracket, Bracket]]:
    place = list(accumulate(kept, initial=0))
    phrases = phrase_spans(new_node(TOP, [tree]))  # A root that is no TOP counts too.
    by_end = sorted(phrases, key=lambda phrase: (phrase[2], -phrase[1]))
    return [
        ((_SAME_LABEL.get(label, label), place[i], place[j]), (label, i, j))
        for label, i, j in by_end
        if label != TOP and place[i] < place[j]
    ]


def scored_brackets(sentence: Sentence, gold: Sentence) -> list[tuple[str, tuple[int, int]]]:
    """Each as its label and its place. A failed parse has none."""
    phrases = scored_phrases(sentence.tree, gold.tree) if sentence.words else []
    return [(label, (start, end)) for (label, start, end), _ in phrases]


def _summary(n: Counter[str]) -> dict[str, float]:
    return {
        "sentences": n["sentences"],
        "failed": n["failed"],
        **{name: f_scores(n)[name] for name in ("recall", "precision", "f1")},
        "complete_match": percent(n["complete"], n["sentences"]),
        "average_crossing": n["crossing"] / max(n["sentences"], 1),
        "no_crossing": percent(n["no_crossing"], n["sentences"]),
        "two_or_less_crossing": percent(n["two_or_less_crossing"], n["sentences"]),
        "tag_accuracy": percent(n["tagged"], n["words"]),
    }


def _count(truth: Sentence, guess: Sentence) -> Counter[str]:
    for sentence in (truth, guess):
        if sentence.words and sentence.tree is None:
            raise UserError(f"{sentence.where}: no tree to score; both files must hold bracketed trees")
    gold_tags = _tags(truth.tree)
    kept = [tag not in PENN_PUNCTUATION for tag in gold_tags]
    gold = _scored(truth.tree, kept)
    counts = Counter(sentences=1, length=len(kept), words=sum(kept), gold=gold.total())
    if not guess.words:
        counts["failed"] = 1
        return counts

    tags, predicted = _tags(guess.tree), _scored(guess.tree, kept)
    spans = {(i, j) for _, i, j in gold}
    crossing = sum(
        n
        for (_, i, j), n in predicted.items()
        if (i, j) not in spans and any(a < i < b < j or i < a < j < b for a, b in spans)
    )
    counts.update(
        predicted=predicted.total(),
        matched=(gold & predicted).total(),
        complete=int(gold == predicted),
        crossing=crossing,
        no_crossing=int(crossing == 0),
        two_or_less_crossing=int(crossing <= 2),
        tagged=sum(k and a == b for k, a, b in zip(kept, gold_tags, tags, strict=True)),
    )
    return counts


def _scored(tree: Tree, kept: Sequence[bool]) -> Counter[Bracket]:
    return Counter(scored for scored, _ in _scored_phrases(tree, kept))


def _tags(tree: Tree) -> list[str]:
    return [node.label() for node in bottom_up(tree) if is_tag(node)]
