"""Scores of a label for each word: accuracy, and for spans what the CoNLL tasks' `conlleval` gives."""

from collections import Counter
from collections.abc import Sequence

from tagstruct.metrics.alignment import f_scores, percent, total
from tagstruct.treebank.schemes import spans_of
from tagstruct.treebank.sentence import Bracket

OF_GIVEN_COLUMNS = "tag_accuracy", "fine_tag_accuracy", "feature_accuracy", "lemma_accuracy"
"""The scores that mean nothing with `tags=given`."""


def items_of(labels: Sequence[str], are_spans: bool) -> list[Bracket]:
    """What is right or wrong as a whole: each span, or else each word's label, with its two gaps."""
    return spans_of(labels) if are_spans else [(label, i, i + 1) for i, label in enumerate(labels)]


def count_labels(gold: Sequence[str], predicted: Sequence[str], are_spans: bool) -> Counter[str]:
    """Of one sentence. A span is right if its type and both its ends are."""
    counts = Counter(sentences=1, tokens=len(gold), right=sum(map(str.__eq__, gold, predicted)))
    if are_spans:
        truths, guesses = set(spans_of(gold)), set(spans_of(predicted))
        counts.update(gold=len(truths), predicted=len(guesses), matched=len(truths & guesses))
    return counts


def summarise_labels(counts: Sequence[Counter[str]]) -> dict[str, float]:
    n = total(counts)
    scores = {
        "sentences": n["sentences"],
        "tokens": n["tokens"],
        "accuracy": percent(n["right"], n["tokens"]),
    }
    return scores | f_scores(n) if "gold" in n else scores
