"""Labelled bracket scores, as EVALB gives them with `COLLINS.prm`.

We depart from EVALB so that every sentence counts: punctuation is deleted by the gold tags in both
trees, and a failed parse costs recall.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate

from nltk import Tree

from tagstruct.errors import UserError
from tagstruct.metrics.alignment import align, percent, total
from tagstruct.treebank import TOP, Sentence, bottom_up, is_tag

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


def _summary(n: Counter[str]) -> dict[str, float]:
    return {
        "sentences": n["sentences"],
        "failed": n["failed"],
        "recall": percent(n["matched"], n["gold"]),
        "precision": percent(n["matched"], n["predicted"]),
        "f1": percent(2 * n["matched"], n["gold"] + n["predicted"]),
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
    positions = list(accumulate(kept, initial=0))
    gold = _brackets(truth.tree, positions)
    counts = Counter(sentences=1, length=len(kept), words=sum(kept), gold=gold.total())
    if not guess.words:
        counts["failed"] = 1
        return counts

    predicted = _brackets(guess.tree, positions)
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
        tagged=sum(k and a == b for k, a, b in zip(kept, gold_tags, _tags(guess.tree), strict=True)),
    )
    return counts


def _tags(tree: Tree) -> list[str]:
    return [node.label() for node in bottom_up(tree) if is_tag(node)]


def _brackets(tree: Tree, positions: Sequence[int]) -> Counter[tuple[str, int, int]]:
    """The multiset of (label, start, end), where `positions[i]` counts the undeleted words before word i."""
    brackets = []
    starts = []  # of the nodes whose parent is yet to come
    seen = 0
    for node in bottom_up(tree):
        if is_tag(node):
            starts.append(positions[seen])
            seen += 1
        else:
            del starts[len(starts) - len(node) + 1 :]
            label = node.label()
            if label != TOP and starts[-1] < positions[seen]:
                brackets.append((_SAME_LABEL.get(label, label), starts[-1], positions[seen]))
    return Counter(brackets)
