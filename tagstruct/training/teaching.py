"""Distillation: a teacher's analyses of unlabelled text, as more sentences for a student to learn from."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from tqdm import tqdm

from tagstruct import threads
from tagstruct.errors import UserError
from tagstruct.grammar import Derivation, Kind
from tagstruct.models.parser import Parser
from tagstruct.models.pieces import WHOLE_WORDS
from tagstruct.pipeline.pipeline import Pipeline
from tagstruct.pipeline.result import Result
from tagstruct.training.cache import Cache, State, code_version, fingerprint
from tagstruct.training.overlap import unseen
from tagstruct.treebank import Sentence, Splits
from tagstruct.treebank.sentence import OTHER_COLUMNS, in_chunks

log = logging.getLogger(__name__)

_CHUNK_TOKENS = 10_000  # So much of the teacher's work is lost if the job is killed.


class Teacher:
    """`name` is for messages, and `identity` tells it from any other model."""

    def __init__(self, pipeline: Pipeline, name: str, identity: object) -> None:
        self.parser, self.name = Parser(pipeline), name
        self._identity = fingerprint(code_version(), identity, str(pipeline.device), pipeline.backend)

    def analyse(self, text: Iterable[Sentence], splits: Splits, cache: Cache) -> list[Sentence]:
        """The text with the teacher's analyses, which are filed a chunk at a time."""
        if not self.parser._pipeline.parses:
            raise UserError(f"{self.name} has no parser, and only a parser can teach")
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
        check_alike(found, gold, self.name)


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
        return {**vars(derivation), "words": None, "kinds": tuple(map(int, derivation.kinds))}
    columns = {"tags": result.tags, result._tag_column: result.tags}
    columns |= {name: column for name, column in result._values.items() if name in OTHER_COLUMNS}
    return {**columns, "heads": result.heads, "relations": result.relations}


def _restored(sentence: Sentence, columns: dict[str, Any]) -> Sentence:
    if "spines" not in columns:
        return Sentence(sentence.words, where=sentence.where, **columns)
    derivation = replace(
        Derivation(**columns), words=sentence.words, kinds=tuple(map(Kind, columns["kinds"]))
    )
    return Sentence(sentence.words, derivation.tags, tree=derivation.to_tree(), where=sentence.where)
