"""Precision and recall for each relation, phrase or kind of span, and which labels are taken for which."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from typing import Any

from tagstruct.metrics.alignment import percent

Items = Iterable[tuple[str, Hashable]]
"""A sentence's arcs, brackets or spans, each as its label and its place."""

_CONFUSIONS = 10


def scores_by_label(sentences: Iterable[tuple[Items, Items]]) -> dict[str, list[dict[str, Any]]]:
    """From each sentence's gold and predicted items. A confusion is a wrong label in the right place."""
    gold, predicted, matched, confused = (
        Counter[str](),
        Counter[str](),
        Counter[str](),
        Counter[tuple[str, str]](),
    )
    for truths, guesses in (map(Counter, pair) for pair in sentences):
        for counts, items in (gold, truths), (predicted, guesses), (matched, truths & guesses):
            counts.update(label for label, _ in items.elements())
        wrong = defaultdict(list)
        for label, place in (guesses - truths).elements():
            wrong[place].append(label)
        confused.update(
            (label, wrong[place].pop()) for label, place in (truths - guesses).elements() if wrong[place]
        )
    by_label = [
        {
            "label": label,
            "gold": gold[label],
            "predicted": predicted[label],
            "precision": percent(matched[label], predicted[label]),
            "recall": percent(matched[label], gold[label]),
            "f1": percent(2 * matched[label], gold[label] + predicted[label]),
        }
        for label in sorted({*gold, *predicted}, key=lambda label: (-gold[label], label))
    ]
    confusions = [{"gold": a, "predicted": b, "count": n} for (a, b), n in confused.most_common(_CONFUSIONS)]
    return {"by_label": by_label, "confusions": confusions}
