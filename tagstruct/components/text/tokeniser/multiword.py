"""Rules that turn a token into several words, as they are read off a treebank.

A rule is for one token, as `du` → `de le` is, or for any with some prefix and suffix, as `*'s` → `* 's` is.
Rules only say what is possible. Whether one applies is learned, since French `des` may be one word or two.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate, pairwise
from typing import NamedTuple

from tagstruct.grammar.edits import lower
from tagstruct.text.characters import STRAIGHT
from tagstruct.text.private import is_private
from tagstruct.text.tokens import Token

_FEWEST_TOKENS = 3  # A rule has a stem only if it then serves this many different tokens.
_LONGEST_TOKEN = 100
_NO_STEM = -1


class Rule(NamedTuple):
    """In lower case. Without a stem, `prefix` is the whole token.

    Attributes:
        words: What the token becomes, but for its stem.
        stem_word, stem_place: The word into which the stem goes, and before which of its letters.
        apart: Whether the words are tokens of their own, as `do` and `n't` are in some treebanks.
    """

    prefix: str
    suffix: str
    words: tuple[str, ...]
    stem_word: int = _NO_STEM
    stem_place: int = 0
    apart: bool = False

    @property
    def has_stem(self) -> bool:
        return self.stem_word != _NO_STEM

    @property
    def is_private(self) -> bool:
        return any(map(is_private, (self.prefix, self.suffix, *self.words)))

    def stem(self, form: str) -> str:
        return form[len(self.prefix) : len(form) - len(self.suffix)]

    def words_of(self, form: str) -> tuple[str, ...]:
        """Words that spell the token keep its very letters. Otherwise the first takes its capital."""
        words = list(self.words)
        if self.has_stem:
            word, place = words[self.stem_word], self.stem_place
            words[self.stem_word] = word[:place] + self.stem(form) + word[place:]
        if folded("".join(words)) == folded(form):
            return tuple(form[i:j] for i, j in pairwise(accumulate(map(len, words), initial=0)))
        if form[0].isupper():
            words[0] = words[0].upper() if form[1:].isupper() else words[0][0].upper() + words[0][1:]
        return tuple(words)

    def tokens(self, text: str, start: int, end: int, split: Callable[[str], Sequence[str]]) -> list[Token]:
        """A stem with an apostrophe, as in `I'd've`, is `split` in its turn."""
        words, stem = self.words_of(text[start:end]), self.stem_word
        if self.has_stem and "'" in words[stem]:
            words = *words[:stem], *split(words[stem]), *words[stem + 1 :]
        token = Token(start, end, words)
        if self.apart and "".join(token.words) == text[start:end]:
            return [Token(i, j, (text[i:j],)) for i, j in token.word_spans(text)]
        return [token]


class Split(NamedTuple):
    """A token of a treebank that is several words."""

    form: str
    words: tuple[str, ...]
    apart: bool


def folded(form: str) -> str:
    """In lower case, with straight quotes and apostrophes, and every character in its place."""
    return form.lower() if form.isascii() else lower(form).translate(STRAIGHT)


def collect(splits: Iterable[Split]) -> list[Rule]:
    """For each split, the rule that serves most tokens."""
    distinct = sorted({split for split in splits if len(split.form) <= _LONGEST_TOKEN})
    served: dict[Rule, set[str]] = defaultdict(set)
    options = [list(_rules_for(split)) for split in distinct]
    for split, rules in zip(distinct, options, strict=True):
        for rule in rules:
            served[rule].add(folded(split.form))

    def worth(rule: Rule) -> float:
        return len(served[rule]) if rule.has_stem else _FEWEST_TOKENS - 0.5

    best = {max(rules, key=worth) for rules in options}
    return sorted(rule for rule in best if not rule.is_private)


def _rules_for(split: Split) -> Iterator[Rule]:
    """The rule for just this token, and one for each word, with what that shares with it as the stem."""
    form, words = folded(split.form), tuple(map(folded, split.words))
    yield Rule(form, "", words, apart=split.apart)
    for number, word in enumerate(words):
        start, place, size = SequenceMatcher(None, form, word, autojunk=False).find_longest_match()
        if size > 1 and size < len(form):
            rest = (*words[:number], word[:place] + word[place + size :], *words[number + 1 :])
            yield Rule(form[:start], form[start + size :], rest, number, place, split.apart)


class RuleIndex:
    """Finds the rules that fit a token."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self.rules = rules
        self._whole: dict[str, list[int]] = {}
        self._by_affixes: dict[str, dict[str, list[int]]] = {}
        for number, rule in enumerate(rules):
            if rule.has_stem:
                self._by_affixes.setdefault(rule.prefix, {}).setdefault(rule.suffix, []).append(number)
            else:
                self._whole.setdefault(rule.prefix, []).append(number)
        self._prefix_lengths = sorted({len(prefix) for prefix in self._by_affixes})
        self._suffix_lengths = sorted({len(rule.suffix) for rule in rules if rule.has_stem})

    def fitting(self, form: str) -> list[int]:
        """The rules' numbers. CoNLL-U allows no space in a multiword token."""
        if len(form) > _LONGEST_TOKEN or len(form.split()) > 1:
            return []
        form = folded(form)
        found = list(self._whole.get(form, ()))
        for before in self._prefix_lengths:
            if by_suffix := self._by_affixes.get(form[:before]):
                for after in self._suffix_lengths:
                    if before + after < len(form):
                        found += by_suffix.get(form[len(form) - after :], ())
        return found

    def making(self, split: Split) -> int | None:
        """The rule that gives those words. Of several, one with a stem has more examples to learn from."""
        words = list(map(folded, split.words))
        right = [
            number
            for number in self.fitting(split.form)
            if self.rules[number].apart == split.apart
            and list(map(folded, self.rules[number].words_of(split.form))) == words
        ]
        return right[-1] if right else None
