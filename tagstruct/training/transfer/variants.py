"""Kinds of writing that edited prose lacks, made from a teacher's sentences by dropping words.

The analysis of the other words is kept. All go by the tags and relations of Universal Dependencies.
"""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any

from tagstruct.treebank.sentence import OTHER_COLUMNS, TOP, Sentence
from tagstruct.treebank.trees import phrase_spans, tree_of

_LONGEST_TERSE = 14  # words
_NOT_IN_AN_ORDER = "nsubj", "csubj", "aux", "cop", "mark", "expl", "parataxis", "ccomp"
_IMPERATIVE = "Mood=Imp|VerbForm=Fin"


def with_variants(sentences: list[Sentence], shares: Mapping[str, float]) -> list[Sentence]:
    """And after them, for each kind, up to that share as many again."""
    rng, variants = random.Random(0), []
    for kind, share in shares.items():
        tables = [s for s in sentences if s.relations and s.morphology] if share else []
        found = [variant for sentence in tables for variant in VARIANTS[kind](sentence, rng)]
        variants += rng.sample(found, min(len(found), round(share * len(sentences))))
    return sentences + variants


def _unpunctuated(sentence: Sentence, rng: random.Random) -> Iterator[Sentence]:
    """As in chat, or in a transcript of speech."""
    yield from _without(sentence, [tag == "PUNCT" for tag in sentence.tags or ()])


def _terse(sentence: Sentence, rng: random.Random) -> Iterator[Sentence]:
    """As in a headline or a note: short, with no articles, and often with no full stop."""
    dropped = ["PronType=Art" in features for features in sentence.morphology or ()]
    dropped[-1] |= sentence.words[-1] == "." and rng.random() < 0.7
    if any(dropped) and dropped.count(False) <= _LONGEST_TERSE:
        yield from _without(sentence, dropped)


def _imperative(sentence: Sentence, rng: random.Random) -> Iterator[Sentence]:
    """An infinitive with what follows it, as an instruction. It suits languages that spell the two alike."""
    heads, relations, features = sentence.heads or (), sentence.relations or (), sentence.morphology or ()
    for verb, tag in enumerate(sentence.tags or (), 1):
        if tag != "VERB" or features[verb - 1] != "VerbForm=Inf":
            continue
        end = verb  # The words [verb, end], counting from 1, are under it.
        while end < len(heads) and _is_under(end + 1, verb, heads):
            end += 1
        while sentence.tags and sentence.tags[end - 1] == "PUNCT":
            end -= 1
        after = zip(heads[verb:end], relations[verb:end], strict=True)
        is_plain = not any(head == verb and name.startswith(_NOT_IN_AN_ORDER) for head, name in after)
        if not (is_plain and 0 < end - verb < _LONGEST_TERSE and sentence.words[-1] == "."):
            continue
        drops_articles = rng.random() < 0.5
        dropped = [
            not verb <= m <= end or (drops_articles and "PronType=Art" in cell)
            for m, cell in enumerate(features, 1)
        ]
        dropped[-1] = rng.random() < 0.15
        yield from _without(_as_an_order(sentence, verb, end), dropped)


def _is_under(word: int, ancestor: int, heads: Sequence[int]) -> bool:
    while word not in (0, ancestor):
        word = heads[word - 1]
    return word == ancestor


def _as_an_order(sentence: Sentence, verb: int, end: int) -> Sentence:
    """The verb is the root, of its words up to `end` and of the last word."""
    words, heads = list(sentence.words), list(sentence.heads or ())
    relations, features = list(sentence.relations or ()), list(sentence.morphology or ())
    words[verb - 1] = words[verb - 1].capitalize()
    heads[-1], heads[verb - 1], relations[verb - 1] = verb, 0, "root"
    for m in range(verb, end + 1):
        if m == verb or (heads[m - 1], relations[m - 1], features[m - 1]) == (verb, "conj", "VerbForm=Inf"):
            features[m - 1] = _IMPERATIVE
    tree = sentence.tree
    if tree:
        inside = [
            (label, i, min(j, end))
            for label, i, j in phrase_spans(tree)
            if verb <= i < end or (i == verb - 1 and label == "VP" and j < end)
        ]
        tagged = [(word, tag) for word, (_, tag) in zip(words, tree.pos(), strict=True)]
        tree = tree_of(TOP, tagged, [("S", verb - 1, len(words)), ("VP", verb - 1, end), *inside])
    sentence = replace(sentence, words=tuple(words), morphology=tuple(features), tree=tree)
    return replace(sentence, heads=tuple(heads), relations=tuple(relations))


def _without(sentence: Sentence, dropped: Sequence[bool]) -> Iterator[Sentence]:
    """Nothing, if a word would lose its head. The teacher's vectors were for other words, and go too."""
    kept = [m for m, is_dropped in enumerate(dropped) if not is_dropped]
    heads = [(sentence.heads or ())[m] for m in kept]
    if not kept or any(head and dropped[head - 1] for head in heads):
        return
    place = list(accumulate((not is_dropped for is_dropped in dropped), initial=0))

    def thinned(column: Sequence[Any] | None) -> Any:
        return column and tuple(column[m] for m in kept)

    columns = {
        name: thinned(getattr(sentence, name)) for name in ("words", "tags", "relations", *OTHER_COLUMNS)
    }
    if dropped[0] and sentence.words[0][0].isupper():
        first, *others = columns["words"]
        columns["words"] = first[0].upper() + first[1:], *others
    if tree := sentence.tree:
        phrases = [(label, place[i], place[j]) for label, i, j in phrase_spans(tree) if place[i] < place[j]]
        tags = thinned([tag for _, tag in tree.pos()])
        columns["tree"] = tree_of(TOP, list(zip(columns["words"], tags, strict=True)), phrases)
    yield replace(
        sentence, **columns, heads=tuple(place[head] for head in heads), columns=None, _vectors=None
    )


VARIANTS: Mapping[str, Callable[[Sentence, random.Random], Iterator[Sentence]]] = {
    "unpunctuated": _unpunctuated,
    "terse": _terse,
    "imperative": _imperative,
}
