"""Raw text as tokenisers see it, which is the same however it was typeset, and the way back to the user's."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise

import regex

from tagstruct.text.characters import IGNORABLE, STRAIGHT, WRAP, on_one_line, visible
from tagstruct.text.layout import hard_line_ends
from tagstruct.text.quotes import Quotation
from tagstruct.text.tokens import Span, Token, new_token

_ODD_SPACE = regex.compile(r"\r\n?|[[\s\x1c-\x1f]--[ \n]]", regex.V1)
_LINE_ENDS = "\r\n", "\r", "\x85", "\u2028", "\u2029"
# A character with its accents, and any invisible ones that touch it. The jamo are the ends of Korean letters.
_CLUSTER = regex.compile(rf"{IGNORABLE}*+[^ \n]?[\p{{M}}\u1160-\u11ff{IGNORABLE}]*+(?<=[^ \n])", regex.V1)
_GAP = regex.compile(r"[ \n]{2,}|\n")
_STRAIGHT_QUOTE = regex.compile('"')


class NormalText:
    """Only visible characters, with accents composed, plain apostrophes, and double quotes as `“` and `”`.

    White space is one space, or a line end where one was typed on purpose. In a script without spaces, the
    other line ends are gone. An invisible character goes with the token that it touches.

    Args:
        keeps_marks: Whether to leave curly quotes, apostrophes and hyphens as they are.
    """

    def __init__(self, written: str, keeps_marks: bool = False) -> None:
        self.written = self.text = written
        # For each character of `text`, the stretch of the written text that it stands for.
        self._starts: Sequence[int] = range(len(written))
        self._ends: Sequence[int] = range(1, len(written) + 1)

        self._rewrite(_ODD_SPACE, lambda space: "\n" if space[0] in _LINE_ENDS else " ")
        if visible(self.text) != self.text:
            self._rewrite(_CLUSTER, lambda cluster: visible(cluster[0]))
        hard_ends = hard_line_ends(self.text)

        def one_space(gap: regex.Match[str]) -> str:
            if not hard_ends.isdisjoint(range(*gap.span())):
                return "\n"
            return "" if WRAP.match(self.text, gap.start()) else " "

        self._rewrite(_GAP, one_space)
        shapes, quotation = self.text, Quotation()
        if not keeps_marks and not self.text.isascii():
            self.text = self.text.translate(STRAIGHT)

        def facing(quote: regex.Match[str]) -> str:
            i = quote.start()
            return "“" if quotation.opens(shapes[i - 1 : i], shapes[i], shapes[i + 1 : i + 2]) else "”"

        self.text = _STRAIGHT_QUOTE.sub(facing, self.text)

    def _rewrite(self, pattern: regex.Pattern[str], replacement: Callable[[regex.Match[str]], str]) -> None:
        changes = [
            (match, new) for match in pattern.finditer(self.text) if (new := replacement(match)) != match[0]
        ]
        if all(len(new) == 1 and (len(match[0]) == 1 or _is_last_space(match)) for match, new in changes):
            self.text = _with(self.text, changes)  # Nothing has moved.
            return
        starts, ends, done = list[int](), list[int](), 0
        for match, new in changes:
            starts += self._starts[done : match.start()]
            ends += self._ends[done : match.start()]
            done = match.end()
            if new:  # Its first character stands for all that was there.
                starts += [self._starts[match.start()]] + [self._ends[done - 1]] * (len(new) - 1)
                ends += [self._ends[done - 1]] * len(new)
        self.text = _with(self.text, changes)
        self._starts, self._ends = [*starts, *self._starts[done:]], [*ends, *self._ends[done:]]

    def span_of(self, start: int, end: int) -> Span:
        """The place in `text` of these characters of the written text."""
        return bisect_right(self._ends, start), bisect_left(self._starts, end)

    def as_written(self, tokens: Sequence[Token]) -> list[Token]:
        """From tokens of `text` to those of the written text. Words that spell one keep its characters."""
        found, written, starts, ends = [], self.written, self._starts, self._ends
        if not tokens:
            return []
        first, last = tokens[0].start, tokens[-1].end
        if (starts[first], ends[last - 1]) == (first, last) and written[first:last] == self.text[first:last]:
            return list(tokens)
        for first, last, words in tokens:
            start, end = starts[first], ends[last - 1]
            if len(words) == 1 and start < end and words[0] == written[start:end]:
                found.append(new_token((start, end, words)))
                continue
            if len(words) == 1:
                words = (on_one_line(written[start:end]),)
            elif "".join(words) == self.text[first:last]:
                cuts = pairwise(accumulate(map(len, words), initial=first))
                words = tuple([on_one_line(written[starts[i] : ends[j - 1]]) for i, j in cuts])
            if start < end:  # Or else it is an accent that went with the token before.
                found.append(Token(start, end, tuple(filter(None, words))))
        return found


def _is_last_space(match: regex.Match[str]) -> bool:
    return match[0].isspace() and match.end() == len(match.string)


def _with(text: str, changes: Sequence[tuple[regex.Match[str], str]]) -> str:
    pieces, done = list[str](), 0
    for match, new in changes:
        pieces += text[done : match.start()], new
        done = match.end()
    return "".join(pieces) + text[done:]
