"""What a list of lemmas says about the edits of a new word."""

from bisect import bisect
from collections.abc import Iterable
from functools import cached_property
from os.path import commonprefix

from tagstruct.components.words.dictionary import NO_CHANGE, Dictionary
from tagstruct.grammar.edits import Edit

_TELLING = 4  # letters of the word itself, at the end of a listed lemma


class Headwords:
    """The listed lemmas of one tag, in lower case."""

    def __init__(self, words: Iterable[str], tag: str, dictionary: Dictionary) -> None:
        self.words, self.tag, self.dictionary = frozenset(words), tag, dictionary

    def plausible(self, edits: list[Edit], word: str) -> list[Edit]:
        """The edits that lead to a listed lemma; or if none does, to a long ending of one: `reemerge`."""
        if not self.words:
            return edits
        if listed := [edit for edit in edits if edit.apply(word) in self.words]:
            return [NO_CHANGE, *([edit for edit in listed if not self._is_blocked(edit, word)] or listed)]
        kept = {edit: self._shared_ending(edit.apply(word)) - len(edit.new_end) for edit in edits}
        most = max(kept.values())
        if most < _TELLING:
            return edits
        return [edit for edit in edits if most - kept[edit] <= (2 if edit == NO_CHANGE else 1)]

    def _is_blocked(self, edit: Edit, word: str) -> bool:
        """A lemma has one form with each ending: `starred` keeps `stared` from `star`."""
        forms = self.dictionary.relatives(word, edit.apply(word)) if edit.old_end else []
        return any(form.tag == self.tag and form.word.endswith(edit.old_end) for form in forms)

    def _shared_ending(self, lemma: str) -> int:
        backwards = lemma[::-1]
        place = bisect(self._backwards, backwards)
        nearest = self._backwards[max(0, place - 1) : place + 1]
        return max(len(commonprefix([backwards, word])) for word in nearest)  # noqa: RUF071

    @cached_property
    def _backwards(self) -> list[str]:
        return sorted(word[::-1] for word in self.words)
