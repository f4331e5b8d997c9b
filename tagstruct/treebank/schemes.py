"""Spans as a label for each word, such as `B-NP I-NP O`, in the schemes that corpora use."""

import re
from collections.abc import Iterable, Sequence

from tagstruct.treebank.sentence import Bracket

OUTSIDE = "O"
# A label's prefix at the first word of a span, inside it, at its last word, and in a span of one word.
# IOB1 has `B` too, where a span follows another of its type.
SCHEMES = {"IOB1": "IIII", "IOB2": "BIIB", "BIOES": "BIES", "BILOU": "BILU", "BMES": "BMES"}
SPAN_LABEL = re.compile(r"O|[BIESLUM]-.+|[BIES]")


def scheme_of(sentences: Sequence[Sequence[str]]) -> str | None:
    """None if the labels are plain ones, such as parts of speech."""
    labels = {label for own in sentences for label in own}
    if not all(map(SPAN_LABEL.fullmatch, labels)):
        return None
    prefixes = {label[0] for label in labels}
    for scheme, letters in {"BILOU": "LU", "BMES": "M", "BIOES": "ES"}.items():
        if not prefixes.isdisjoint(letters):
            return scheme
    firsts = [own[start][0] for own in sentences for _, start, _ in spans_of(own)]
    return "IOB1" if firsts.count("I") > firsts.count("B") else "IOB2"


def spans_of(labels: Sequence[str]) -> list[Bracket]:
    """As `conlleval` reads them, in any scheme. A label that cannot go on with a span starts one."""
    spans, start, before = [], 0, OUTSIDE
    for position, label in enumerate([*labels, OUTSIDE]):
        if label[0] not in "IMEL" or before[0] not in "BIM" or label[2:] != before[2:]:
            if before != OUTSIDE:
                spans.append((before[2:], start, position))
            start = position
        before = label
    return spans


def labels_of(spans: Iterable[Bracket], length: int, scheme: str) -> tuple[str, ...]:
    first, inside, last, single = tuple(SCHEMES[scheme])
    labels = [OUTSIDE] * length
    for kind, start, end in spans:
        prefixes = [single] if end == start + 1 else [first, *[inside] * (end - start - 2), last]
        if scheme == "IOB1" and start and labels[start - 1] != OUTSIDE and labels[start - 1][2:] == kind:
            prefixes[0] = "B"
        labels[start:end] = [f"{prefix}-{kind}" if kind else prefix for prefix in prefixes]
    return tuple(labels)
