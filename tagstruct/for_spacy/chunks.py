"""`Doc.noun_chunks`. spaCy's own look for the relations of its own models, and would miss most of ours."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import zip_longest

from spacy.tokens import Doc, Span, Token
from spacy.vocab import Vocab

from tagstruct.for_spacy import phrases
from tagstruct.treebank.formats.conll import UNIVERSAL_RELATIONS

Chunks = Iterable[tuple[int, int, int]]

_NEAR = 50  # So many tokens on each side help to show whose relations a span has.
_UNIVERSAL = frozenset(UNIVERSAL_RELATIONS.split())
_NOUNS = "NOUN", "PROPN", "PRON"
_PARTS_OF_A_NAME = "compound", "flat", "fixed", "goeswith"
_BEFORE_THE_NOUN = *_PARTS_OF_A_NAME, "det", "amod", "nummod", "clf", "nmod:poss", "nmod:desc"


@dataclass(frozen=True)
class _NounChunks:
    """Noun phrases with none inside them. They follow from a `Doc`'s arcs, which every copy of it keeps.

    Attributes:
        earlier: The language's own, for the arcs of another component.
    """

    earlier: Callable[[Doc | Span], Chunks] | None

    def __call__(self, text: Doc | Span) -> Chunks:
        span = text[:] if isinstance(text, Doc) else text
        around = span.doc[max(0, span.start - _NEAR) : span.end + _NEAR]
        relations = {token.dep_ for token in around} - {"ROOT"}
        if any(relation.count("/") > 1 for relation in relations):
            has_phrases = phrases.has_phrases(span.doc)
            found = [(i, j) for i, j, label in phrases.inside(span) if _is_np(label)] if has_phrases else []
            bounds = _innermost(found or _of_adjunctions(span))
        elif self.earlier and not all(name.partition(":")[0] in _UNIVERSAL for name in relations):
            return self.earlier(text)
        else:
            bounds = _of_arcs(span)
        return [(start, end, span.vocab.strings.add("NP")) for start, end in bounds]


def register(vocab: Vocab, doc: Doc | None = None) -> None:
    if not isinstance(vocab.get_noun_chunks, _NounChunks):
        vocab.get_noun_chunks = _NounChunks(vocab.get_noun_chunks)  # type: ignore[arg-type, assignment]
    if doc is not None:
        doc.noun_chunks_iterator = vocab.get_noun_chunks  # type: ignore[attr-defined]


def _is_np(label: str) -> bool:
    return label.partition("-")[0] == "NP"


def _innermost(found: list[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """`found` go from left to right, each before those inside it."""
    for (start, end), following in zip_longest(found, found[1:]):
        if following is None or following[0] >= end:
            yield start, end


def _of_adjunctions(span: Span) -> list[tuple[int, int]]:
    """Each word's lowest noun phrase, from relations that are `parent/head child/modifier`."""
    found = []
    for word in span:
        sites = {child: child.dep_.split("/")[:2] for child in word.children if "/" in child.dep_}
        inner = [child for child, (parent, below) in sites.items() if parent == "NP" != below]
        if inner or word.dep_.endswith("/NP") or any(below == "NP" for _, below in sites.values()):
            edges = [word, *(token for child in inner for token in child.subtree if not token.is_space)]
            found.append((min(token.i for token in edges), max(token.i for token in edges) + 1))
    inside = [(start, end) for start, end in found if span.start <= start and end <= span.end]
    return sorted(inside, key=lambda bounds: (bounds[0], -bounds[1]))


def _of_arcs(span: Span) -> Iterator[tuple[int, int]]:
    """A noun with its determiners, adjectives and possessor before it, and the rest of its name after it."""
    done = span.start
    for noun in span:
        is_a_modifier = noun.head.pos_ in _NOUNS and _is(noun, _BEFORE_THE_NOUN)
        if noun.pos_ in _NOUNS and not is_a_modifier and noun.i >= done:
            starts = [word.left_edge.i for word in noun.lefts if _is(word, _BEFORE_THE_NOUN)]
            ends = [word.i for word in noun.rights if _is(word, _PARTS_OF_A_NAME)]
            start, done = max(done, min([noun.i, *starts])), min(span.end, 1 + max([noun.i, *ends]))
            yield start, done


def _is(word: Token, relations: tuple[str, ...]) -> bool:
    return word.dep_ in relations or word.dep_.partition(":")[0] in relations
