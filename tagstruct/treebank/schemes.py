"""Spans as a label for each word, such as `B-NP I-NP O`, in the schemes and spellings that corpora use."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from tagstruct.errors import UserError
from tagstruct.treebank.formats.conll import place_of_word
from tagstruct.treebank.sentence import Bracket, Sentence

OUTSIDE = "O"
# A label's prefix at the first word of a span, inside it, at its last word, and in a span of one word.
# Where a span touches another of its type, IOB1 starts the second with `B`, and IOE1 ends the first with `E`.
SCHEMES = {
    **{"IOB2": "BIIB", "IOB1": "IIII", "IOE2": "IIEE", "IOE1": "IIII"},
    **{"BIOES": "BIES", "BIOE": "BIEB", "BIOS": "BIIS", "BILOU": "BILU", "BMES": "BMES"},
}
_FIRST, _INSIDE, _LAST, _SINGLE = range(4)
_OUTSIDES = "O", "o", "_", "-"
_PREFIXED = re.compile(r"(?P<prefix>[BIESLUM])(?:(?P<mark>[-_:])(?P<type>.+))?", re.IGNORECASE)
_SUFFIXED = re.compile(r"(?P<type>.+)(?P<mark>[-_:])(?P<prefix>[BIESLUM])")


class Spelling(NamedTuple):
    """How a file writes its labels. `pattern` is that for the start of a span, such as `b_{}` or `{}-B`."""

    pattern: str = "B-{}"
    outside: str = OUTSIDE

    def spelt(self, label: str) -> str:
        """From the usual spelling."""
        if label == OUTSIDE:
            return self.outside
        pattern = self.pattern.replace("B", label[0]).replace("b", label[0].lower())
        return pattern.format(label[2:])


@lru_cache(4096)
def _analysed(label: str) -> tuple[str, str | None]:
    """The label in the usual spelling, and its `Spelling.pattern`, which is None if it marks no span."""
    if not (match := _PREFIXED.fullmatch(label) or _SUFFIXED.fullmatch(label)):
        return OUTSIDE, None
    prefix, start = match["prefix"].upper(), "B" if match["prefix"].isupper() else "b"
    if not match["type"]:
        return prefix, start
    pieces = start, match["mark"], "{}"
    return f"{prefix}-{match['type']}", "".join(pieces if match.re is _PREFIXED else reversed(pieces))


def is_span_label(label: str) -> bool:
    """Whether it could hardly be anything else."""
    usual, pattern = _analysed(label)
    return label in ("O", "o") or (pattern is not None and (len(usual) > 1 or label.isupper()))


def spelling_of(sentences: Sequence[Sentence], columns: Sequence[Sequence[str]]) -> Spelling | None:
    """None if these sentences' labels are plain ones, such as parts of speech.

    If most of the different labels mark spans, any other is refused: it would hide them from every score.
    """
    counts = Counter(label for column in columns for label in column)
    outside = next((label for label in _OUTSIDES if label in counts), OUTSIDE)
    marks = [label for label in counts if _analysed(label)[1] or label == outside]
    prefixes = {_analysed(label)[0][:2] for label in marks}
    if 2 * len(marks) + ("B-" in prefixes) <= len(counts) or not prefixes & {
        "B",
        "I",
        "B-",
        "I-",
        "E-",
        "S-",
    }:
        return Spelling() if set(counts) == {OUTSIDE} else None
    outside = max((label for label in ("O", "o") if label in counts), key=counts.__getitem__, default=outside)
    patterns = Counter(filter(None, (_analysed(label)[1] for label in counts.elements())))
    spelling = Spelling(patterns.most_common(1)[0][0], outside)
    strays = {label for label in counts if label != outside and _analysed(label)[1] != spelling.pattern}
    for sentence, column in zip(sentences, columns, strict=True) if strays else ():
        for position, label in enumerate(column, 1):
            if label in strays:
                examples = ", ".join([label for label, _ in counts.most_common() if label not in strays][:3])
                raise UserError(
                    f"{place_of_word(sentence, position)}: the label {label[:40]!r} is not like the others, "
                    f"such as {examples}, which mark spans; a word outside any span has {outside}"
                )
    return spelling


def scheme_of(columns: Sequence[Sequence[str]]) -> str:
    """The scheme that gives most of these labels their prefix."""
    counts: Counter[tuple[int, str]] = Counter()
    for labels in columns:
        for _, start, end in spans_of(labels):
            prefixes = [_analysed(label)[0][0] for label in labels[start:end]]
            counts.update(zip(_places(end - start), prefixes, strict=True))
    has_ends = any(prefix == "E" for _, prefix in counts)
    schemes = [scheme for scheme in SCHEMES if scheme != ("IOB1" if has_ends else "IOE1")]
    return max(schemes, key=lambda scheme: sum(counts[pair] for pair in enumerate(SCHEMES[scheme])))


def spans_of(labels: Sequence[str]) -> list[Bracket]:
    """As `conlleval` reads them, in any scheme. A label that cannot go on with a span starts one."""
    spans, start, before = [], 0, OUTSIDE
    for position, written in enumerate([*labels, OUTSIDE]):
        label = _analysed(written)[0]
        if label[0] not in "IMEL" or before[0] not in "BIM" or label[2:] != before[2:]:
            if before != OUTSIDE:
                spans.append((before[2:], start, position))
            start = position
        before = label
    return spans


def labels_of(spans: Iterable[Bracket], length: int, scheme: str) -> tuple[str, ...]:
    """In the usual spelling. The spans go from left to right."""
    labels = [OUTSIDE] * length
    for kind, start, end in spans:
        ending = f"-{kind}" if kind else ""
        labels[start:end] = [SCHEMES[scheme][place] + ending for place in _places(end - start)]
        if start and labels[start - 1] != OUTSIDE and labels[start - 1][2:] == kind:
            if scheme == "IOB1":
                labels[start] = "B" + ending
            elif scheme == "IOE1":
                labels[start - 1] = "E" + ending
    return tuple(labels)


def _places(length: int) -> list[int]:
    return [_SINGLE] if length == 1 else [_FIRST, *[_INSIDE] * (length - 2), _LAST]
