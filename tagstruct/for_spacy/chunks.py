"""`Doc.noun_chunks`. spaCy's own look for the relations of its own models, and would miss most of ours."""

from collections.abc import Callable, Iterable, Iterator

from spacy.tokens import Doc, Span, Token

from tagstruct.for_spacy import phrases

HAS_OUR_ARCS = "tagstruct arcs"
"""A key in `Doc.user_data`."""

Chunks = Iterable[tuple[int, int, int]]

_NOUNS = "NOUN", "PROPN", "PRON"
_PARTS_OF_A_NAME = "compound", "flat", "fixed", "goeswith"
_BEFORE_THE_NOUN = *_PARTS_OF_A_NAME, "det", "amod", "nummod", "clf", "nmod:poss", "nmod:desc"


def noun_chunks(earlier: Callable[[Doc | Span], Chunks] | None, text: Doc | Span) -> Chunks:
    """Noun phrases with none inside them. If another component made the arcs, `earlier` serves."""
    span = text[:] if isinstance(text, Doc) else text
    if HAS_OUR_ARCS not in span.doc.user_data:
        return earlier(text) if earlier else ()
    bounds = _of_phrases(span) if phrases.has_phrases(span.doc) else _of_arcs(span)
    return [(start, end, span.vocab.strings.add("NP")) for start, end in bounds]


def _of_phrases(span: Span) -> Iterator[tuple[int, int]]:
    found = [(start, end) for start, end, label in phrases.inside(span) if label.partition("-")[0] == "NP"]
    for (start, end), (following, _) in zip(found, [*found[1:], (span.end, span.end)], strict=False):
        if following >= end:
            yield start, end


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
