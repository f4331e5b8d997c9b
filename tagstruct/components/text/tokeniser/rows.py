"""Running text as a scorer sees it: a row of attributes for each fragment, or for each token."""

from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np
import regex
import torch
from torch import Tensor

from tagstruct.components.text.tokeniser.fragments import kind
from tagstruct.components.text.tokeniser.multiword import folded
from tagstruct.features.hashing import hash_text
from tagstruct.features.lexicon import Lexicon
from tagstruct.features.parts import Table, Tokens
from tagstruct.runtime.memo import Memo
from tagstruct.text.tokens import Span
from tagstruct.treebank.spelling import canonical_words

ATTRIBUTES = "space", "kind", "size", "known_start", "known_end", "known_across"
"""What a row has besides a word's attributes. docs/raw-text.md defines them."""
LONGEST_KNOWN = 6
"""The most fragments in a token that is looked up."""
REACH = 5
"""The largest offset in a template that is sure to find its row."""

Known = Mapping[str, Span | None]
"""Tokens of several fragments. In training, each has the first and the last place at which it starts."""

_FEW_ROWS = 300
_LONGEST_SIZE = 5
_LONGEST_FORM = 100
_ELSEWHERE = 500  # characters
_IN_QUOTES = regex.compile(r"“\K\s|\s(?=”)")
_KINDS = Memo[str, int](lambda initial: hash_text(kind(initial)) if initial else 0)
_CLOSING_SINGLE_QUOTE = regex.compile(r"(?<=[.,?!])'(?!\w)")


class Rows:
    """Each paragraph is a "sentence" of `tokens`, so its first row is a root, whose span is empty."""

    def __init__(
        self, text: str, paragraphs: Sequence[Sequence[Span]], lexicon: Lexicon, device: torch.device
    ) -> None:
        self.text, self.device = text, device
        self.spans = [span for spans in paragraphs for span in ((spans[0][0], spans[0][0]), *spans)]
        curled = _CLOSING_SINGLE_QUOTE.sub("”", text) if lexicon.folds_quotes else text
        forms = [[curled[i:j][:_LONGEST_FORM] for i, j in spans] for spans in paragraphs]
        self.forms = [form for of_paragraph in forms for form in ("", *of_paragraph)]
        starts, ends = np.fromiter(chain.from_iterable(self.spans), np.int64).reshape(-1, 2).T
        codes = np.frombuffer((curled + "x").encode("utf-32-le", "surrogatepass"), np.uint32)
        self.spaces = np.char.isspace(codes[ends].view("U1"))
        spaces = self.spaces
        if lexicon.folds_quotes:  # French has spaces inside its quotes, and they say nothing.
            spaces = spaces & ~np.isin(ends, [space.start() for space in _IN_QUOTES.finditer(text)])
        self.tokens = lexicon.tokens_of(list(map(canonical_words, forms)), device).with_columns(
            {
                "space": self.column(spaces),
                "kind": self.column(list(map(_KINDS.__getitem__, [form[:1] for form in self.forms]))),
                "size": self.column(np.minimum(ends - starts, _LONGEST_SIZE)),
                **dict.fromkeys(ATTRIBUTES[3:], self.column(np.zeros(len(ends)))),
            }
        )

    def column(self, values: Sequence[int] | np.ndarray) -> Tensor:
        return torch.from_numpy(np.array(values, np.int32)).to(self.device)

    def before_gaps(self) -> Tensor:
        """For each row, whether another follows it in its paragraph."""
        return (self.tokens.position > 0) & (self.tokens.position < self.tokens.length)

    def look_up(self, known: Known) -> None:
        """Mark the longest known token that starts at each row, ends at it, and crosses the gap after it.

        In training every token is known, so there one counts only if it was also seen far from this place.
        """
        starting, ending, across = ([0] * len(self.spans) for _ in range(3))
        spaces = self.spaces.tolist()
        for first in np.flatnonzero(~self.spaces).tolist():
            start = self.spans[first][0]
            for last in range(first + 1, min(first + LONGEST_KNOWN, len(self.spans))):
                if spaces[last - 1] or not self.forms[last - 1]:
                    break
                form = folded(self.text[start : self.spans[last][1]])
                if form in known and _is_elsewhere(known[form], start):
                    length = last + 1 - first
                    starting[first], ending[last] = length, max(ending[last], length)
                    across[first:last] = [max(other, length) for other in across[first:last]]
        columns = zip(ATTRIBUTES[3:], map(self.column, (starting, ending, across)), strict=True)
        self.tokens = self.tokens.with_columns(dict(columns))


def _is_elsewhere(places: Span | None, start: int) -> bool:
    return places is None or places[0] < start - _ELSEWHERE or start + _ELSEWHERE < places[1]


def excerpt(tokens: Tokens, parts: Table) -> tuple[Tokens, Table]:
    """Only the rows within reach of some parts, and the parts as they then point at those."""
    row = parts["token"]
    if len(tokens) < max(_FEW_ROWS, len(row) * 2 * REACH):  # It would cost more than it saves.
        return tokens, parts
    near = row[:, None] + torch.arange(-REACH, REACH + 1, device=row.device)
    kept = near.clamp(0, len(tokens) - 1).unique()
    columns = {name: column.index_select(0, kept) for name, column in tokens.columns.items()}
    places = tokens.sentence[kept], tokens.position[kept], tokens.length[kept]
    return Tokens(tokens.lengths, columns, *places), {**parts, "token": torch.searchsorted(kept, row)}
