"""What a treebank says about lemmas: those of its words, and the edits that lead to them."""

import json
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import repeat
from typing import NamedTuple

import torch
from torch import Tensor, nn

from tagstruct.grammar.edits import Edit, lower
from tagstruct.treebank import Sentence
from tagstruct.treebank.conll import EMPTY

CACHED_WORDS = 100_000
_LONGEST_WORD = 40  # A longer one, such as an address, teaches no edit.
_LONGEST_END = 12
_EDITS_AN_END = 8


class Entry(NamedTuple):
    """A word in lower case, with a tag and a lemma that it had so many times."""

    word: str
    tag: str
    lemma: str
    times: int


def composed(word: str) -> str:
    return unicodedata.normalize("NFC", word)


def lemmas_of(sentence: Sentence) -> list[str | None]:
    """None where the treebank gives no lemma."""
    pairs = zip(sentence.words, sentence.lemmas or repeat(EMPTY), strict=False)
    return [None if lemma == EMPTY != word else composed(lemma) for word, lemma in pairs]


def entries_of(sentences: Iterable[Sentence]) -> list[Entry]:
    counts: Counter[tuple[str, str, str | None]] = Counter()
    for sentence in sentences:
        counts.update(zip(sentence.words, sentence.tags or repeat(EMPTY), lemmas_of(sentence), strict=False))
    merged: Counter[tuple[str, str, str]] = Counter()
    for (word, tag, lemma), times in counts.items():
        if lemma is not None:
            merged[lower(composed(word)), tag, lemma] += times
    return [Entry(*key, times) for key, times in merged.most_common()]


@lru_cache(CACHED_WORDS)
def edit_of(word: str, lemma: str) -> Edit | None:
    """None if it could serve no other word."""
    if max(len(word), len(lemma)) > _LONGEST_WORD:
        return None
    edit = Edit.between(word, lower(lemma))
    return edit if edit.fits(word) and len(edit.old_end) <= _LONGEST_END else None


def shared_edits(entries: Iterable[Entry]) -> Counter[Edit]:
    """The edits that serve several words, and how many each serves."""
    pairs = dict.fromkeys((entry.word, edit_of(entry.word, entry.lemma)) for entry in entries)
    counts = Counter(edit for _, edit in pairs if edit)
    return Counter({edit: count for edit, count in counts.items() if count > 1})


class Dictionary(nn.Module):
    """Its state is its entries, as the bytes of JSON. All else is worked out from them."""

    def __init__(self) -> None:
        super().__init__()
        self.fill([])

    def fill(self, entries: Sequence[Entry]) -> None:
        self.entries = entries
        self.by_word: dict[str, list[Entry]] = {}
        self.by_lemma: dict[str, list[Entry]] = {}
        for entry in entries:
            self.by_word.setdefault(entry.word, []).append(entry)
            self.by_lemma.setdefault(lower(entry.lemma), []).append(entry)
        shared = shared_edits(entries)
        uses = Counter((entry.tag, edit_of(entry.word, entry.lemma)) for entry in entries)
        self._edits: dict[str, dict[str, list[Edit]]] = {}  # By the end that they replace, and by tag.
        for (tag, edit), _ in uses.most_common():
            if edit is not None and edit in shared:
                edits = self._edits.setdefault(edit.old_end, {}).setdefault(tag, [])
                if not edit.old_start and not edit.new_start and len(edits) >= _EDITS_AN_END:
                    continue
                edits.append(edit)

    def edits(self, word: str, tag: str | None = None) -> Iterator[tuple[str, Edit]]:
        """The edits that fit a word, each with a tag that it was seen with. Short ends come first."""
        for length in range(min(len(word) - 1, _LONGEST_END) + 1):
            by_tag = self._edits.get(word[len(word) - length :])
            if by_tag:
                for its_tag in by_tag if tag is None else (tag,):
                    for edit in by_tag.get(its_tag, ()):
                        if not edit.old_start or edit.fits(word):
                            yield its_tag, edit

    def counts(self, word: str, tag: str, but: str | None) -> tuple[Counter[str], Counter[str]]:
        """How often the word had each lemma with that tag, and with any. The lemma `but` counts once less."""
        with_tag, with_any = Counter[str](), Counter[str]()
        for entry in self.by_word.get(word, ()):
            with_any[entry.lemma] += entry.times
            if entry.tag == tag:
                with_tag[entry.lemma] += entry.times
        if but is None:
            return with_tag, with_any
        return with_tag - Counter([but]), with_any - Counter([but])

    def relatives(self, word: str, lemma: str) -> list[Entry]:
        """The other words with that lemma. A training word has these just as a new word would."""
        return [entry for entry in self.by_lemma.get(lemma, ()) if entry.word != word]

    def get_extra_state(self) -> Tensor:
        return torch.frombuffer(bytearray(json.dumps(self.entries).encode()), dtype=torch.uint8)

    def set_extra_state(self, state: Tensor) -> None:
        self.fill([Entry(*entry) for entry in json.loads(state.cpu().numpy().tobytes())])
