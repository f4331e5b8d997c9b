"""Sentences too long for the chart are parsed in pieces, and the analyses joined."""

from collections.abc import Sequence
from itertools import accumulate, chain, pairwise

from tagstruct.grammar import Derivation, Kind
from tagstruct.models.inventory import Analysis
from tagstruct.treebank import TOP, Sentence

WHOLE_WORDS = 400
_PIECE_WORDS = 60
_STOPS = frozenset(".!?;。")


def cut(sentence: Sentence) -> list[Sentence]:
    """The sentence itself, no piece if it has no words, or pieces that end at a full stop where they can."""
    words = sentence.words
    if len(words) <= WHOLE_WORDS:
        return [sentence] if words else []
    ends = [0]
    while (limit := ends[-1] + _PIECE_WORDS) < len(words):
        ends.append(next((end for end in range(limit, ends[-1], -1) if words[end - 1] in _STOPS), limit))
    columns = words, sentence.tags, sentence.fine_tags, sentence.lemmas, sentence.morphology
    return [
        Sentence(*(column and column[start:end] for column in columns))  # type: ignore[arg-type]
        for start, end in pairwise([*ends, len(words)])
    ]


def join(pieces: Sequence[Analysis]) -> Analysis:
    """One analysis, in which the later pieces hang from the first one's root, at a new level `TOP`."""
    derivations = [piece.derivation for piece in pieces]
    words, tags, spines, levels, kinds = (
        list(chain.from_iterable(getattr(derivation, name) for derivation in derivations))
        for name in ("words", "tags", "spines", "levels", "kinds")
    )
    starts = accumulate((len(derivation.words) for derivation in derivations), initial=0)
    heads = [head and head + start for d, start in zip(derivations, starts, strict=False) for head in d.heads]
    relations = [relation for piece in pieces for relation in piece.relations or ()]
    root, *others = (m for m, head in enumerate(heads) if head == 0)
    spines[root] += (TOP,)
    for m in others:
        heads[m], levels[m], kinds[m] = root + 1, len(spines[root]) - 1, Kind.SISTER
        if relations:
            relations[m] = "dep"
    derivation = Derivation(*map(tuple, (words, tags, spines, heads, levels, kinds)))  # type: ignore[arg-type]
    probabilities = [
        0.0 if head == 0 and piece is not pieces[0] else p
        for piece in pieces
        for p, head in zip(piece.probabilities or (), piece.derivation.heads, strict=False)
    ]
    return Analysis(derivation, tuple(relations) or None, tuple(probabilities) or None, fallback=True)
