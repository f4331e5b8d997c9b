"""Tokens, and their places in a text."""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate, pairwise
from operator import lt
from typing import NamedTuple

from tagstruct.text.characters import has_space

Span = tuple[int, int]


class Token(NamedTuple):
    """The characters `[start, end)` of a text, and the words that they spell.

    Most tokens are one word. A multiword token is several: French `du` is `de` and `le`.
    """

    start: int
    end: int
    words: tuple[str, ...]

    def word_spans(self, text: str) -> list[Span]:
        """Words that spell their token, as `do` and `n't` do, each have their part. Others have all of it."""
        if len(self.words) > 1 and "".join(self.words) == text[self.start : self.end]:
            return list(pairwise(accumulate(map(len, self.words), initial=self.start)))
        return [(self.start, self.end)] * len(self.words)


new_token = partial(tuple.__new__, Token)
"""A token from a tuple of its fields, in half the time that the class takes."""


def moved(tokens: Sequence[Token], distance: int) -> Sequence[Token]:
    return [new_token((i + distance, j + distance, words)) for i, j, words in tokens] if distance else tokens


class Surface(NamedTuple):
    """A sentence as it was written: its text, from its first token to its last, and its tokens in that."""

    text: str
    tokens: tuple[Token, ...]
    starts_paragraph: bool = False
    space_after: bool = True
    """False if the next sentence touches this one, as in Chinese."""

    def spaces(self) -> list[bool]:
        """Whether a space follows each token."""
        starts, ends, _ = zip(*self.tokens, strict=True)
        is_on_one_line = self.text.isprintable()
        between = map(lt if is_on_one_line else partial(has_space, self.text), ends, starts[1:])
        return [*between, self.space_after]
