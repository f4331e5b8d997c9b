"""A parser as a spaCy component: `nlp.add_pipe("tagstruct", config={"model": FOLDER})`.

spaCy finds `make` through the package's entry point, so nothing else imports spaCy.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np
from spacy.language import Language
from spacy.parts_of_speech import IDS as UNIVERSAL_TAGS
from spacy.tokens import Doc, Token
from spacy.util import minibatch

import tagstruct
from tagstruct.for_spacy import phrases
from tagstruct.pipeline.result import Result
from tagstruct.treebank.conll import EMPTY
from tagstruct.treebank.reading import read_text

_DOCS_AT_ONCE = 256


@Language.factory(
    "tagstruct",
    default_config={"setting": "accurate", "device": "cpu", "threads": None},
    assigns=["token.tag", "token.pos", "token.morph", "token.lemma", "token.head", "token.dep", "doc.sents"],
)
def make(nlp: Language, name: str, model: str, setting: str, device: str, threads: int | None) -> "Pipe":
    phrases.register()
    return Pipe(model, setting, device, threads)


class Pipe:
    """Keeps spaCy's tokens, and its sentences if it has any, so that other components' work stays valid."""

    def __init__(self, model: str, setting: str, device: str, threads: int | None) -> None:
        self.parser, self.setting, self.threads = tagstruct.load(model, device), setting, threads

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int = _DOCS_AT_ONCE) -> Iterator[Doc]:
        for batch in minibatch(docs, batch_size):
            by_doc = [self._sentences(doc) for doc in batch]
            words = [[token.text for token in tokens] for sentences in by_doc for tokens in sentences]
            results = self.parser.parse(words, setting=self.setting, threads=self.threads)
            for doc, sentences in zip(batch, by_doc, strict=True):
                _fill(doc, [(tokens, next(results)) for tokens in sentences])
                yield doc

    def _sentences(self, doc: Doc) -> list[list[Token]]:
        """The tokens of each, but for those that are white space."""
        if doc.has_annotation("SENT_START"):
            starts = [sentence.start for sentence in doc.sents]
        else:
            places = [token.idx for token in doc]
            found = read_text(doc.text, self.parser.tokenisation)
            starts = sorted({0, *(bisect_right(places, s.offsets[0][0]) - 1 for s in found if s.offsets)})
        sentences = ([t for t in doc[i:j] if not t.is_space] for i, j in pairwise([*starts, len(doc)]))
        return [tokens for tokens in sentences if tokens]


def _fill(doc: Doc, parses: Sequence[tuple[list[Token], Result]]) -> None:
    """A TAG model's dependencies do not replace those of an earlier component."""
    if not parses:
        return
    has_phrases = parses[0][1].tree is not None
    if not (has_phrases and doc.has_annotation("DEP")):
        _set_arcs(doc, parses)
    if has_phrases:
        doc.user_data[phrases.PHRASES] = [
            (tokens[phrase.start].i, tokens[phrase.end - 1].i + 1, phrase.label)
            for tokens, result in parses
            for phrase in result.phrases()
        ]
    for tokens, result in parses:
        for i, token in enumerate(tokens):
            token.tag_ = (result.fine_tags or result.tags)[i]
            if result.tags[i] in UNIVERSAL_TAGS and not has_phrases:
                token.pos_ = result.tags[i]
            if result.lemmas:
                token.lemma_ = result.lemmas[i]
            if result.features:
                features = result.features[i] if "=" in result.features[i] else EMPTY
                token.set_morph(features)  # type: ignore[attr-defined]


def _set_arcs(doc: Doc, parses: Sequence[tuple[list[Token], Result]]) -> None:
    """White space hangs from the word before it, or at the start from the first word."""
    heads = np.maximum(np.arange(len(doc)) - 1, parses[0][0][0].i)
    relations = ["dep"] * len(doc)
    for tokens, result in parses:
        for i, (token, head) in enumerate(zip(tokens, result.heads, strict=True)):
            heads[token.i] = tokens[head - 1].i if head else token.i
            relations[token.i] = (result.relations[i] if result.relations else "dep") if head else "ROOT"
    distances = (heads - np.arange(len(doc))).astype(np.uint64)
    numbers = np.array([doc.vocab.strings.add(relation) for relation in relations], np.uint64)
    doc.from_array(["HEAD", "DEP"], np.stack([distances, numbers], 1))  # type: ignore[arg-type]
