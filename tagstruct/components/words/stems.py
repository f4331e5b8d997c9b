"""Tells the taggers of a word's relatives: a new word is often a new form of a lemma that training had."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from tagstruct.components.words.dictionary import Dictionary, entries_of
from tagstruct.features.hashing import packed_hashes
from tagstruct.features.parts import table_of
from tagstruct.grammar.edits import Edit
from tagstruct.pipeline.batch import Batch
from tagstruct.pipeline.component import Component, Request, Setup
from tagstruct.runtime.memo import Memo
from tagstruct.text.characters import plain
from tagstruct.treebank import Sentence


class _Stem(NamedTuple):
    length: int
    times: int
    lemma: str
    tag: str
    edit: Edit


class Stems(Component):
    """Tries every edit on a word, and looks for the results among other words' lemmas. It has no weights."""

    gives = frozenset({"stems"})
    attributes = "stem", "stem_tag", "stem_tags", "ending"

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.dictionary = Dictionary()
        self._rows = Memo[str, bytes](self._row)

    @classmethod
    def options_for(cls, sentences: Sequence[Sentence], options: dict[str, Any]) -> dict[str, Any] | None:
        return options if any(sentence.lemmas for sentence in sentences) else None

    @staticmethod
    def reads(entry: Sentence) -> bool:
        return entry.lemmas is not None

    def prepare(self, corpus: Batch, numbers: Sequence[int]) -> None:
        self.dictionary.fill(entries_of(corpus.sentences[number] for number in sorted(numbers)))

    def annotate(self, batch: Batch, request: Request) -> Batch:
        rows = list(map(self._rows.__getitem__, _forms(batch)))
        return batch.with_columns(table_of(rows, self.attributes, batch.tokens.lengths.device))

    def texts(self, batch: Batch) -> list[str]:
        return [text for form in _forms(batch) for text in self._analyse(form)]

    def _row(self, form: str) -> bytes:
        return packed_hashes(self._analyse(form))

    def _analyse(self, form: str) -> tuple[str, str, str, str]:
        """The likeliest stem is the longest, and then the most frequent."""
        word = plain(self.dictionary.look_up(form)[1])
        found = []
        for edit in self.dictionary.edits(word):
            if (lemma := edit.apply(word)) in self.dictionary.by_lemma:
                relatives = self.dictionary.relatives(word, lemma)
                length = len(word) - len(edit.old_start) - len(edit.old_end)
                for tag in self.dictionary.tags_of[edit].intersection(entry.tag for entry in relatives):
                    times = sum(entry.times for entry in relatives if entry.tag == tag)
                    found.append(_Stem(length, times, lemma, tag, edit))
        if not found:
            return word, "", "", ""
        best = max(found)
        return best.lemma, best.tag, " ".join(sorted({stem.tag for stem in found})), " ".join(best.edit)


def _forms(batch: Batch) -> list[str]:
    return [form for sentence in batch.sentences for form in ("", *sentence.words)]
