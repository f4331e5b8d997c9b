"""Distillation: a teacher's analyses of unlabelled text, as more sentences for a student to learn from."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from tagstruct import threads
from tagstruct.errors import UserError
from tagstruct.grammar import Derivation, Kind
from tagstruct.models import storage
from tagstruct.models.parser import Parser
from tagstruct.models.pieces import WHOLE_WORDS
from tagstruct.pipeline.analysis import COLUMNS
from tagstruct.pipeline.result import Result
from tagstruct.training.cache import Cache, State, code_version, fingerprint
from tagstruct.treebank import Sentence, Splits, canonical_words
from tagstruct.treebank.sentence import in_chunks

log = logging.getLogger(__name__)

_CHUNK_TOKENS = 10_000  # So much of the teacher's work is lost if the job is killed.


class Teacher:
    def __init__(self, folder: Path, device: str, backend: str | None) -> None:
        self.folder = folder
        self.parser = Parser(storage.load(folder).place(torch.device(device), backend))
        self._identity = fingerprint(code_version(), storage.identity(folder), device, backend)

    def analyse(self, text: Iterable[Sentence], splits: Splits, cache: Cache) -> list[Sentence]:
        """The text with the teacher's analyses, which are filed a chunk at a time."""
        self._check(splits.train)
        sentences = [Sentence(s.words, where=s.where) for s in unseen(text, splits)]
        taught: list[Sentence] = []
        words = sum(len(sentence.words) for sentence in sentences)
        log.info("the teacher has %d sentences to parse, %d words", len(sentences), words)
        with tqdm(desc="teacher", total=words, unit="word", leave=False, disable=None) as progress:
            for chunk in in_chunks(sentences, _CHUNK_TOKENS):
                key = fingerprint(self._identity, repr([sentence.words for sentence in chunk]))
                state, _ = cache.fetch(key, lambda _, chunk=chunk: self._parse(chunk))  # type: ignore[misc]
                pairs = zip(chunk, state["analyses"], strict=True)
                taught += (_restored(sentence, columns) for sentence, columns in pairs if columns)
                progress.update(sum(len(sentence.words) for sentence in chunk))
        if failed := len(sentences) - len(taught):
            log.info("left out %d unlabelled sentence(s) that got only a fallback parse", failed)
        return taught

    def _parse(self, chunk: Sequence[Sentence]) -> State:
        results = self.parser.parse(chunk, setting="fast", threads=threads.count())
        return {"analyses": [None if result.fallback else _plain(result) for result in results]}

    def _check(self, gold: Sequence[Sentence]) -> None:
        """Before it spends hours on the text, try the teacher on the treebank."""
        tried = [sentence for sentence in gold if len(sentence.words) <= WHOLE_WORDS][:10]
        results = self.parser.parse([sentence.words for sentence in tried], threads=1)
        found = [_restored(s, _plain(result)) for s, result in zip(tried, results, strict=True)]
        check_alike(found, gold, f"the teacher {self.folder}")


def unseen(text: Iterable[Sentence], splits: Splits) -> Iterator[Sentence]:
    """Without the treebank's own sentences. A student would otherwise be scored on what it has been shown."""

    def spelling(sentence: Sentence) -> str:
        return "".join(canonical_words(sentence.words))

    known = {
        spelling(sentence) for split in (splits.train, splits.dev, splits.test or []) for sentence in split
    }
    repeated = 0
    for sentence in text:
        if spelling(sentence) in known:
            repeated += 1
        elif sentence.words:
            yield sentence
    if repeated:
        log.info("left out %d unlabelled sentence(s) that the treebank has too", repeated)


def check_alike(taught: Sequence[Sentence], gold: Sequence[Sentence], source: str) -> None:
    """Refuse analyses that are in another scheme than the treebank's."""
    has_trees = gold[0].tree is not None
    if taught and has_trees != (taught[0].tree is not None):
        wanted = "model=tag" if has_trees else "model=mst2, on CoNLL"
        raise UserError(f"{source} does not give what the treebank has; a teacher for it needs {wanted}")
    for name in () if has_trees else (*COLUMNS, "relations"):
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
        return {**vars(derivation), "words": None, "kinds": tuple(map(int, derivation.kinds))}
    columns = {"tags": result.tags, result._tag_column: result.tags, **result._columns()}
    return {**columns, "heads": result.heads, "relations": result.relations}


def _restored(sentence: Sentence, columns: dict[str, Any]) -> Sentence:
    if "spines" not in columns:
        return Sentence(sentence.words, where=sentence.where, **columns)
    derivation = replace(
        Derivation(**columns), words=sentence.words, kinds=tuple(map(Kind, columns["kinds"]))
    )
    return Sentence(sentence.words, derivation.tags, tree=derivation.to_tree(), where=sentence.where)
