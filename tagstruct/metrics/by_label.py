"""Precision and recall for each relation, phrase or kind of span, and which labels are taken for which."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from typing import Any

from tagstruct.metrics.alignment import f_scores

Items = Iterable[tuple[str, Hashable]]
"""A sentence's arcs, brackets or spans, each as its label and its place."""

_CONFUSIONS = 10


def scores_by_label(sentences: Iterable[Iterable[Items]], f1: str = "f1") -> list[dict[str, Any]]:
    """From each sentence's gold and predicted items. The commonest label comes first."""
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for truths, guesses in (map(Counter, pair) for pair in sentences):
        for side, items in {"gold": truths, "predicted": guesses, "matched": truths & guesses}.items():
            for label, _ in items.elements():
                counts[label][side] += 1
    in_order = sorted(counts.items(), key=lambda pair: (-pair[1]["gold"], pair[0]))
    return [{"label": label, **with_scores(n, f1)} for label, n in in_order]


def with_scores(n: Counter[str], f1: str) -> dict[str, float]:
    return {"gold": n["gold"], "predicted": n["predicted"], **f_scores(n, f1)}


def confusions(sentences: Iterable[tuple[Items, Items]]) -> list[dict[str, Any]]:
    """The commonest wrong labels in the right place."""
    confused = Counter[tuple[str, str]]()
    for truths, guesses in (map(Counter, pair) for pair in sentences):
        wrong = defaultdict(list)
        for label, place in (guesses - truths).elements():
            wrong[place].append(label)
        for label, place in (truths - guesses).elements():
            if wrong[place]:
                confused[label, wrong[place].pop()] += 1
    return [{"gold": a, "predicted": b, "count": n} for (a, b), n in confused.most_common(_CONFUSIONS)]
