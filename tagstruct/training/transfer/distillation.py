"""Distillation: a teacher's analyses of unlabelled text, as more sentences for a student to learn from."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields, replace
from typing import Any

import torch
from torch import Tensor
from tqdm import tqdm

from tagstruct.errors import UserError
from tagstruct.grammar.derivation import Derivation, Kind
from tagstruct.models.long_lines import WHOLE_WORDS
from tagstruct.models.parser import Parser
from tagstruct.pipeline import Batch, Layer
from tagstruct.pipeline.pipeline import Pipeline
from tagstruct.pipeline.result import Result
from tagstruct.runtime import threads
from tagstruct.training.cache import Cache, State, code_version, fingerprint
from tagstruct.treebank import Sentence
from tagstruct.treebank.sentence import OTHER_COLUMNS, in_chunks, word_count

log = logging.getLogger(__name__)

_CHUNK_TOKENS = 10_000  # So much of the teacher's work is lost if the job is killed.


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
            encoder = next(
                component for component in pipeline.components.values() if "vectors" in component.gives
            )
            encoder.layers = [_Vectors()]
        self.parser, self.name, self.cache = Parser(pipeline), name, cache
        place = str(pipeline.device), pipeline.backend
        self._identity = fingerprint(code_version(), identity, place, self.with_vectors)

    def check(self, gold: Sequence[Sentence]) -> None:
        """Before it spends hours on the text, try the teacher on the treebank."""
        if not self.parser._pipeline.parses:
            raise UserError(f"{self.name} has no parser, and only a parser can teach")
        tried = [Sentence(sentence.words) for sentence in gold if len(sentence.words) <= WHOLE_WORDS][:10]
        results = self.parser.parse([sentence.words for sentence in tried], threads=1)
        found = [_restored(s, _plain(result)) for s, result in zip(tried, results, strict=True)]
        check_alike(found, gold, self.name)

    def analyse(self, text: Iterable[Sentence]) -> list[Sentence]:
        """The text with the teacher's analyses."""
        sentences = [Sentence(s.words, where=s.where) for s in text]
        log.info("the teacher has %d sentences to parse, %d words", len(sentences), word_count(sentences))
        taught = [_restored(sentence, columns) for sentence, columns in self._parsed(sentences) if columns]
        if failed := len(sentences) - len(taught):
            log.info("left out %d unlabelled sentence(s) that got only a fallback parse", failed)
        return taught

    def add_vectors(self, gold: list[Sentence]) -> list[Sentence]:
        return [sentence for sentence, _ in self._parsed(gold)] if self.with_vectors else gold

    def _parsed(self, sentences: Sequence[Sentence]) -> Iterator[tuple[Sentence, dict[str, Any] | None]]:
        """Each sentence, now with any vectors, and its analysis."""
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
                yield from zip(chunk, state["analyses"], strict=True)
                progress.update(sum(map(len, text)))

    def _parse(self, text: Sequence[Sequence[str]]) -> State:
        results = list(self.parser.parse(text, setting="fast", threads=threads.count()))
        state: State = {"analyses": [None if result.fallback else _plain(result) for result in results]}
        if self.with_vectors:
            state["vectors"] = torch.cat([result._values[_Vectors.name] for result in results])
        return state


def check_alike(taught: Sequence[Sentence], gold: Sequence[Sentence], source: str) -> None:
    """Refuse analyses that are in another scheme than the treebank's."""
    has_trees = gold[0].tree is not None
    if taught and has_trees != (taught[0].tree is not None):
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


def _plain(result: Result) -> dict[str, Any]:
    """As the plain values that the cache can hold."""
    if derivation := result.derivation:
        columns = {field.name: getattr(derivation, field.name) for field in fields(derivation)}
        return {**columns, "words": None, "kinds": tuple(map(int, derivation.kinds))}
    columns = {"tags": result.tags, result._tag_column: result.tags}
    columns |= {name: column for name, column in result._values.items() if name in OTHER_COLUMNS}
    return {**columns, "heads": result.heads, "relations": result.relations}


def _restored(sentence: Sentence, columns: dict[str, Any]) -> Sentence:
    if "spines" not in columns:
        return replace(sentence, **columns, _has_guessed_lemmas=True)
    derivation = replace(
        Derivation(**columns), words=sentence.words, kinds=tuple(map(Kind, columns["kinds"]))
    )
    return replace(sentence, tags=derivation.tags, tree=derivation.to_tree())
