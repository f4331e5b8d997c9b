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
from tagstruct.treebank.sentence import Bracket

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
    """Each phrase of `tree` that counts: as it is scored, and as it stands among all the words."""
    positions = list(accumulate((tag not in PENN_PUNCTUATION for tag in _flatten(gold)[0]), initial=0))
    return [(scored, phrase) for phrase in _flatten(tree)[1] for scored in _brackets([phrase], positions)]


def scored_brackets(sentence: Sentence, gold: Sentence) -> list[tuple[str, tuple[int, int]]]:
    """Each as its label and its place. A failed parse has none."""
    phrases = scored_phrases(sentence.tree, gold.tree) if sentence.words else []
    return [(label, (start, end)) for (label, start, end), _ in phrases]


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
    gold_tags, gold_phrases = _flatten(truth.tree)
    kept = [tag not in PENN_PUNCTUATION for tag in gold_tags]
    positions = list(accumulate(kept, initial=0))
    gold = _brackets(gold_phrases, positions)
    counts = Counter(sentences=1, length=len(kept), words=sum(kept), gold=gold.total())
    if not guess.words:
        counts["failed"] = 1
        return counts

    tags, phrases = _flatten(guess.tree)
    predicted = _brackets(phrases, positions)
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


def _flatten(tree: Tree) -> tuple[list[str], list[Bracket]]:
    """The tags, and each phrase as (label, start, end)."""
    tags: list[str] = []
    phrases = []
    starts = []  # of the nodes whose parent is yet to come
    for node in bottom_up(tree):
        if is_tag(node):
            starts.append(len(tags))
            tags.append(node.label())
        else:
            del starts[len(starts) - len(node) + 1 :]
            phrases.append((node.label(), starts[-1], len(tags)))
    return tags, phrases


def _brackets(phrases: Iterable[Bracket], positions: Sequence[int]) -> Counter[Bracket]:
    """The multiset that is scored, where `positions[i]` counts the undeleted words before word i."""
    return Counter(
        (_SAME_LABEL.get(label, label), positions[i], positions[j])
        for label, i, j in phrases
        if label != TOP and positions[i] < positions[j]
    )
