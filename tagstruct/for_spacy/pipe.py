"""The spaCy component itself."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np
import srsly
from spacy.parts_of_speech import IDS as UNIVERSAL_TAGS
from spacy.tokens import Doc, Span, Token
from spacy.util import minibatch

import tagstruct
from tagstruct.for_spacy import chunks, phrases
from tagstruct.models import storage
from tagstruct.models.parser import Parser
from tagstruct.pipeline.layer import Spans
from tagstruct.pipeline.pipeline import usable_device
from tagstruct.pipeline.result import DEPENDENCIES, Result
from tagstruct.treebank import Sentence
from tagstruct.treebank.reading import read_text
from tagstruct.treebank.sentence import UNKNOWN

_DOCS_AT_ONCE = 256


class Pipe:
    """Keeps spaCy's tokens and sentence starts, so that other components' work stays valid.

    A saved pipeline holds the model itself, and is made again from a config whose path may be long gone. So
    the path is opened only when a model is needed and none has been read.
    """

    def __init__(self, model: str, setting: str, device: str, threads: int | None) -> None:
        self.model, self.setting, self.device, self.threads = model, setting, device, threads

    @cached_property
    def parser(self) -> Parser:
        return tagstruct.load(self.model, self.device)

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        storage.save(self.parser._pipeline, Path(path))

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        if Path(path).is_dir():  # Version 0.2 saved only the config.
            self.parser = tagstruct.load(path, self.device)
        return self

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        return srsly.msgpack_dumps(storage.contents(self.parser._pipeline))

    def from_bytes(self, saved: bytes, *, exclude: Iterable[str] = ()) -> Self:
        pipeline = storage.restore(srsly.msgpack_loads(saved).__getitem__, "the saved pipeline's model")
        self.parser = Parser(pipeline.place(usable_device(self.device)))
        return self

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int = _DOCS_AT_ONCE) -> Iterator[Doc]:
        for batch in minibatch(docs, batch_size):
            by_doc = [self._sentences(doc) for doc in batch]
            words = [_as_sentence(tokens) for sentences in by_doc for tokens in sentences]
            results = self.parser.parse(words, setting=self.setting, threads=self.threads)
            for doc, sentences in zip(batch, by_doc, strict=True):
                chunks.register(doc.vocab, doc)  # It may have come from another pipeline, by `source=`.
                _fill(doc, [(tokens, next(results)) for tokens in sentences])
                yield doc

    def _sentences(self, doc: Doc) -> list[list[Token]]:
        """The tokens of each, but for those that are white space."""
        starts = {0, *(token.i for token in doc if token.is_sent_start)}
        if not doc.has_annotation("SENT_START", require_complete=True):  # Ours count where nothing is set.
            places = [token.idx for token in doc]
            found = read_text(doc.text, self.parser.tokenisation)
            ours = (bisect_right(places, s.offsets[0][0]) - 1 for s in found if s.offsets)
            starts.update(i for i in ours if doc[i].is_sent_start is None)
        sentences = (
            [t for t in doc[i:j] if not t.is_space] for i, j in pairwise([*sorted(starts), len(doc)])
        )
        return [tokens for tokens in sentences if tokens]


def _as_sentence(tokens: Sequence[Token]) -> Sentence:
    """The offsets tell which way a quotation mark faces."""
    return Sentence(tuple(token.text for token in tokens), offsets=tuple(map(phrases.characters_of, tokens)))


def _fill(doc: Doc, parses: Sequence[tuple[list[Token], Result]]) -> None:
    """A TAG model's dependencies do not replace those of an earlier component."""
    if not parses:
        return
    has_phrases = parses[0][1].tree is not None
    has_only_phrases = has_phrases and not parses[0][1]._tree_of(DEPENDENCIES)
    if parses[0][1].heads and not (has_only_phrases and doc.has_annotation("DEP")):
        _set_arcs(doc, parses)
    if has_phrases:
        found = [phrase for _, result in parses for phrase in result.phrases()]
        phrases.store(doc, [(*phrase.offsets, phrase.label) for phrase in found])  # type: ignore[misc]
    for layer in parses[0][1]._layers:
        if isinstance(layer, Spans):
            doc.spans[layer.name] = [
                Span(doc, tokens[start].i, tokens[end - 1].i + 1, kind)
                for tokens, result in parses
                for kind, start, end in layer.items(layer.value(result))
            ]
    for tokens, result in parses:
        for i, token in enumerate(tokens):
            if result.tags:
                token.tag_ = (result.fine_tags or result.tags)[i]
            if result.tags and result.tags[i] in UNIVERSAL_TAGS and not has_only_phrases:
                token.pos_ = result.tags[i]
            if result.lemmas:
                token.lemma_ = result.lemmas[i]
            if result.features:
                features = result.features[i] if "=" in result.features[i] else UNKNOWN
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
