"""Distillation: a teacher's analyses of unlabelled text, as more sentences for a student to learn from."""

import copy
import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from tqdm import tqdm

from tagstruct.errors import UserError
from tagstruct.models.long_lines import WHOLE_WORDS
from tagstruct.models.parser import Parser
from tagstruct.pipeline import Batch, Column, Component, Layer
from tagstruct.pipeline.pipeline import Pipeline
from tagstruct.pipeline.result import DEPENDENCIES, Result
from tagstruct.runtime import threads
from tagstruct.training.cache import Cache, State, code_version, fingerprint
from tagstruct.treebank import Sentence
from tagstruct.treebank.sentence import OTHER_COLUMNS, TOP, in_chunks, word_count
from tagstruct.treebank.trees import phrase_spans, tree_of

log = logging.getLogger(__name__)

_CHUNK_TOKENS = 10_000  # So much of the teacher's work is lost if the job is killed.
_TABLE = "tags", *OTHER_COLUMNS, "heads", "relations"

Layers = dict[str, Any]
"""A result's layers by the fields of `Sentence`, as the plain values that the cache can hold."""


class _Vectors(Layer):
    """What the encoder gave each word, in half precision."""

    name = "(vectors)"

    def predicted(self, batch: Batch) -> list[Tensor]:
        assert batch.vectors is not None
        return [vectors[1:] for vectors in batch.tokens.split(batch.vectors.half())]

    def joined(self, pieces: Sequence[Tensor]) -> Tensor:
        return torch.cat(list(pieces))


class Teacher:
    """Its work is filed a chunk at a time, and its vectors stay on disk.

    Args:
        name, identity: For messages, and to tell it from any other model.
        with_vectors: Whether the student imitates vectors. A linear teacher has none to give.
    """

    def __init__(
        self, pipeline: Pipeline, name: str, identity: object, cache: Cache, with_vectors: bool
    ) -> None:
        self.with_vectors = with_vectors and pipeline.has_networks
        if self.with_vectors:
            pipeline = copy.copy(pipeline)
            vectors = Component(pipeline.last[1].setup)
            vectors.layers = [_Vectors()]
            pipeline.components = {_Vectors.name: vectors} | pipeline.components
        self.parser, self.name, self.cache = Parser(pipeline), name, cache
        place = str(pipeline.device), pipeline.backend
        self._identity = fingerprint(code_version(), identity, place, self.with_vectors)
        self._unwanted: set[str] = set()

    def suit(self, gold: Sequence[Sentence]) -> None:
        """Keep to the student's kinds of tree. Before it spends hours on the text, try it on the treebank."""
        self._unwanted = set() if gold[0].heads else set(_TABLE)
        self._unwanted |= set() if any(sentence.tree for sentence in gold) else {"tree"}
        tried = [Sentence(s.words) for s in gold if len(s.words) <= WHOLE_WORDS][:10]
        results = self.parser.parse(tried, threads=1)
        found = [labelled(s, self._wanted(layers_of(r))) for s, r in zip(tried, results, strict=True)]
        columns = {name for sentence in gold if sentence._is_aside for name in sentence.columns or ()}
        teaches_another_layer = (found[0].tree and gold[0].heads) or columns & set(found[0].columns or ())
        if teaches_another_layer and not found[0].heads:
            return
        if not self.parser._pipeline.parses:
            raise UserError(f"{self.name} has no parser, and only a parser can teach")
        check_alike(found, gold, self.name)

    def _wanted(self, layers: Layers) -> Layers:
        return {name: value for name, value in layers.items() if name not in self._unwanted}

    def analyse(self, sentences: Sequence[Sentence]) -> Iterator[tuple[Sentence, Layers | None]]:
        """Each sentence, now with any vectors; and its layers, unless it got only a fallback parse."""
        words = word_count(sentences)
        with tqdm(desc="teacher", total=words, unit="word", leave=False, disable=None) as progress:
            for chunk in in_chunks(sentences, _CHUNK_TOKENS):
                text = [sentence.words for sentence in chunk]
                key = fingerprint(self._identity, repr(text))
                state = self.cache.mapped(key, lambda text=text: self._parse(text))  # type: ignore[misc]
                if self.with_vectors:
                    vectors = state["vectors"].split(list(map(len, text)))
                    chunk = [
                        replace(s, _vectors=of_sentence)
                        for s, of_sentence in zip(chunk, vectors, strict=True)
                    ]
                for sentence, layers in zip(chunk, state["analyses"], strict=True):
                    yield sentence, layers and self._wanted(layers)
                progress.update(sum(map(len, text)))

    def _parse(self, text: Sequence[Sequence[str]]) -> State:
        results = list(self.parser.parse(text, setting="fast", threads=threads.count()))
        state: State = {"analyses": [None if result.fallback else layers_of(result) for result in results]}
        if self.with_vectors:
            state["vectors"] = torch.cat([result._values[_Vectors.name] for result in results])
        return state


def check_alike(taught: Sequence[Sentence], gold: Sequence[Sentence], source: str) -> None:
    """Refuse analyses that are in another scheme than the treebank's."""
    has_trees = not gold[0].heads
    if taught and not (taught[0].tree if has_trees else taught[0].heads):
        wanted = "model=tag" if has_trees else "model=mst2, on CoNLL"
        raise UserError(f"{source} does not give what the treebank has; a teacher for it needs {wanted}")
    for name in () if has_trees else (*OTHER_COLUMNS, "relations"):
        if taught and any(getattr(s, name) for s in gold) and not any(getattr(s, name) for s in taught):
            raise UserError(f"{source} gives no {name.replace('_', ' ')}, which the treebank has")
    known = {tag for sentence in gold for tag in sentence.tags or ()}
    tags = [tag for sentence in taught for tag in sentence.tags or ()]
    unknown = [tag for tag in tags if tag not in known]
    if known and 2 * len(unknown) > len(tags):
        raise UserError(f"{source} has tags such as {unknown[0]}, which are not the treebank's")


def layers_of(result: Result) -> Layers:
    layers: Layers = {}
    if result._tree_of(DEPENDENCIES):
        layers = {"tags": result.tags, result._tag_column: result.tags}
        layers |= {name: column for name, column in result._values.items() if name in OTHER_COLUMNS}
        layers |= {"heads": result.heads, "relations": result.relations}
    if derivation := result.derivation:
        layers["tree"] = derivation.tags, phrase_spans(derivation.to_tree())
    labellers = [layer.name for layer in result._layers if isinstance(layer, Column) and layer.labels]
    return layers | {"columns": {name: result._values[name] for name in labellers}}


def labelled(sentence: Sentence, layers: Layers) -> Sentence:
    """With those of the layers that it lacks."""
    table = {name: column for name, column in layers.items() if name in _TABLE}
    new: dict[str, Any] = {}
    if table and not sentence.heads:
        new = table | {"_has_guessed_lemmas": True}
    if "tree" in layers and not sentence.tree:
        tags, phrases = layers["tree"]
        new["tree"] = tree_of(TOP, list(zip(sentence.words, tags, strict=True)), phrases)
        new.setdefault("tags", sentence.tags or tags)
    if layers["columns"]:
        new["columns"] = layers["columns"] | dict(sentence.columns or {})
    return replace(sentence, **new)
