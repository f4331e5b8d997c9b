"""What a treebank says about lemmas: those of its words, and the edits that lead to them."""

import json
import unicodedata
from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import repeat
from os.path import commonprefix
from typing import NamedTuple

import torch
from torch import Tensor, nn

from tagstruct.grammar.edits import Alphabet, Edit
from tagstruct.runtime.memo import Memo
from tagstruct.text.characters import plain, visible
from tagstruct.text.private import is_private
from tagstruct.treebank import Sentence
from tagstruct.treebank.sentence import UNKNOWN
from tagstruct.treebank.spelling import is_punctuation

_LONGEST_WORD = 40  # A longer one, such as an address, teaches no edit.
_LONGEST_END = 12
_EDITS_AN_END = 8
_NEAR, _SHORTEST_STEM = 4, 3
NO_CHANGE = Edit("", "", "", "")


class Entry(NamedTuple):
    """A word in lower case, with a tag and a lemma that it had so many times."""

    word: str
    tag: str
    lemma: str
    times: int


def lemmas_of(sentence: Sentence) -> list[str | None]:
    """None where the treebank gives no lemma."""
    pairs = zip(sentence.words, sentence.lemmas or repeat(UNKNOWN), strict=False)
    return [None if lemma == UNKNOWN != word else visible(lemma) or lemma for word, lemma in pairs]


def entries_of(sentences: Iterable[Sentence]) -> list[Entry]:
    """Marks are entered as they were written, since a treebank may give `«` and `"` lemmas of their own."""
    counts: Counter[tuple[str, str, str | None]] = Counter()
    for sentence in (sentence for sentence in sentences if not sentence._has_guessed_lemmas):
        counts.update(
            zip(sentence.words, sentence.tags or repeat(UNKNOWN), lemmas_of(sentence), strict=False)
        )
    merged: Counter[tuple[str, str, str]] = Counter()
    alphabet = Alphabet.of({lemma for _, _, lemma in counts if lemma})
    for (word, tag, lemma), times in counts.items():
        if lemma is not None:
            form = visible(word) if is_punctuation(word) else alphabet.lower(plain(word))
            merged[form, tag, lemma] += times
    return _to_store(merged)


def _to_store(counts: Counter[tuple[str, str, str]]) -> list[Entry]:
    """The commonest first, and then by the alphabet. The order of their coming would spell out the text."""
    entries = [Entry(*key, times) for key, times in counts.items()]
    entries = [entry for entry in entries if not is_private(entry.word) and not is_private(entry.lemma)]
    return sorted(entries, key=lambda entry: (-entry.times, entry))


def _edit_between(word: str, lemma: str) -> Edit | None:
    """Both are in lower case. None if it could serve no other word."""
    if max(len(word), len(lemma)) > _LONGEST_WORD:
        return None
    if word == lemma:
        return NO_CHANGE
    edit = Edit.between(word, lemma)
    return edit if edit.fits(word) and len(edit.old_end) <= _LONGEST_END else None


_EDITS = Memo[tuple[str, str], Edit | None](_edit_between)


def _in_capitals(word: str, alphabet: Alphabet) -> tuple[str, ...]:
    """With and without its accents, if lower case would not lead back to it."""
    if len(word) < 2 or not word.islower():
        return ()
    capitals = alphabet.upper(word)
    return capitals, _without_accents(capitals)


def _without_accents(word: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFD", word) if not unicodedata.combining(c))


class Dictionary(nn.Module):
    """Its state is its entries and its edits, as the bytes of JSON. All else is worked out from them.

    Attributes:
        shared_edits: Those that serve several words, each with a tag that it had. The most used come first.
        tags_of: The tags with which each edit is tried.
    """

    def __init__(self) -> None:
        super().__init__()
        self.fill([])

    def fill(self, entries: Sequence[Entry], shared_edits: Sequence[tuple[str, Edit]] = ()) -> None:
        self.entries = entries
        for name in "_in_order", "_state":
            vars(self).pop(name, None)
        lemmas = {entry.lemma for entry in entries}
        self.alphabet = Alphabet.of(lemmas)
        self.apostrophe = max("'’ʼ", key="".join(lemmas).count)
        self.by_word: dict[str, list[Entry]] = {}
        self.by_lemma: dict[str, list[Entry]] = {}
        by_word, by_lemma = self.by_word, self.by_lemma
        for entry in entries:
            by_word.setdefault(entry.word, []).append(entry)
            by_lemma.setdefault(self.lowered(entry.lemma), []).append(entry)
        self._by_capitals = {  # The commonest word comes last, and so stays.
            capitals: word
            for word in reversed(by_word)
            if not word.isascii()
            for capitals in _in_capitals(word, self.alphabet)
        }
        self.shared_edits = shared_edits or self._count_edits()
        self._edits: dict[str, dict[str | None, list[Edit]]] = {}  # By the end that they replace, and by tag.
        self.tags_of: dict[Edit, set[str]] = {}
        for tag, edit in self.shared_edits:
            by_tag = self._edits.setdefault(edit.old_end, {None: []})
            listed = by_tag.setdefault(tag, [])
            if edit.old_start or edit.new_start or len(listed) < _EDITS_AN_END:
                listed.append(edit)
                if edit not in self.tags_of:
                    by_tag[None].append(edit)
                self.tags_of.setdefault(edit, set()).add(tag)

    def _count_edits(self) -> list[tuple[str, Edit]]:
        edits = [_edit_between(entry.word, self.lowered(entry.lemma)) for entry in self.entries]
        served = Counter(edit for _, edit in set(zip((e.word for e in self.entries), edits, strict=True)))
        uses = Counter(zip((entry.tag for entry in self.entries), edits, strict=True))
        return [(tag, edit) for (tag, edit), _ in uses.most_common() if edit and served[edit] > 1]

    def inherit(self, source: "Dictionary", extends: bool) -> bool:
        """Where the new data gives a word a lemma that it never had before, the earlier ones are dropped."""
        if extends:
            had = {entry[:3] for entry in source.entries}
            corrected = {(entry.word, entry.tag) for entry in self.entries if entry[:3] not in had}
            times = Counter({entry[:3]: entry.times for entry in self.entries})
            times.update({e[:3]: e.times for e in source.entries if (e.word, e.tag) not in corrected})
            self.fill(_to_store(times))
        return True

    def lowered(self, lemma: str) -> str:
        is_plain = lemma.isascii() and lemma.isalpha() and not self.alphabet.has_dotless_i
        return lemma.lower() if is_plain else self.alphabet.lower(plain(lemma))

    def edit_of(self, word: str, lemma: str) -> Edit | None:
        return _EDITS[word, self.lowered(lemma)]

    def look_up(self, written: str) -> tuple[str, str]:
        """A word's plain form, and the same in lower case, as an entry would have it.

        Capitals may hide a word's accents or its `ß`, so a new word in capitals is sought among the others'.
        """
        for form in (visible(written) or written, plain(written)):
            if (word := self.alphabet.lower(form)) in self.by_word:
                return form, word
        lower_case = self._by_capitals.get(form)
        return (lower_case, lower_case) if lower_case else (form, word)

    def edits(self, word: str, tag: str | None = None) -> list[Edit]:
        """The edits that fit a word, and were seen with that tag or with any. Short ends come first."""
        found: list[Edit] = []
        for length in range(min(len(word) - 1, _LONGEST_END) + 1):
            if by_tag := self._edits.get(word[len(word) - length :]):
                found += [edit for edit in by_tag.get(tag, ()) if not edit.old_start or edit.fits(word)]
        return found

    def counts(self, word: str, tag: str, but: str | None) -> tuple[dict[str, int], dict[str, int]]:
        """How often the word had each lemma with that tag, and with any. The lemma `but` counts once less."""
        with_tag: dict[str, int] = {}
        with_any: dict[str, int] = {}
        for _, its_tag, lemma, times in self.by_word.get(word, ()):
            with_any[lemma] = with_any.get(lemma, 0) + times
            if its_tag in (tag, UNKNOWN):  # A word list need not have tags.
                with_tag[lemma] = with_tag.get(lemma, 0) + times
        for counts in (with_tag, with_any) if but else ():
            if but in counts:
                counts[but] -= 1
                if not counts[but]:
                    del counts[but]
        return with_tag, with_any

    def relatives(self, word: str, lemma: str) -> list[Entry]:
        """The other words with that lemma. A training word has these just as a new word would."""
        return [entry for entry in self.by_lemma.get(lemma, ()) if entry.word != word]

    def neighbours(self, word: str, tag: str) -> list[str]:
        """The lemma of the other word with that tag which starts most like this one, if any does enough.

        With a long list, a new word is often a form of a known lemma that no edit leads to.
        """
        letters, entries = _without_accents(word), self._in_order.get(tag) or self._in_order.get(UNKNOWN, [])
        place = bisect(entries, (letters,))
        near = [entry for entry in entries[max(0, place - _NEAR) : place + _NEAR] if entry[1] != word]
        shared = {}
        for neighbour, _, lemma in near:
            shared[len(commonprefix([letters, neighbour])), -len(neighbour)] = lemma  # noqa: RUF071
        enough = max(_SHORTEST_STEM, len(letters) / 2)
        return [shared[best]] if shared and (best := max(shared))[0] >= enough else []

    @cached_property
    def _in_order(self) -> dict[str, list[tuple[str, str, str]]]:
        """By tag: each word without its accents and with them, and its lemma."""
        by_tag: dict[str, list[tuple[str, str, str]]] = {}
        for word, tag, lemma, _ in self.entries:
            by_tag.setdefault(tag, []).append((_without_accents(word), word, lemma))
        return {tag: sorted(words) for tag, words in by_tag.items()}

    @cached_property
    def _state(self) -> Tensor:
        """Training asks for it after every pass."""
        saved = {"entries": self.entries, "edits": self.shared_edits}
        return torch.frombuffer(
            bytearray(json.dumps(saved, separators=(",", ":")).encode()), dtype=torch.uint8
        )

    def get_extra_state(self) -> Tensor:
        return self._state

    def set_extra_state(self, state: Tensor) -> None:
        """Before format 4 there were only the entries."""
        saved = json.loads(state.cpu().numpy().tobytes())
        entries, edits = (saved, []) if isinstance(saved, list) else (saved["entries"], saved["edits"])
        self.fill(list(map(Entry._make, entries)), [(tag, Edit(*edit)) for tag, edit in edits])
