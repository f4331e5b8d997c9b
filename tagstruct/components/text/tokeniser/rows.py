"""Running text as a scorer sees it: a row of attributes for each fragment, or for each token."""

import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import regex
import torch
from torch import Tensor

from tagstruct.components.text.tokeniser.fragments import kind
from tagstruct.components.text.tokeniser.multiword import folded
from tagstruct.components.text.tokeniser.vocabulary import Vocabulary
from tagstruct.features import lexicon as lexicons
from tagstruct.features.hashing import packed_hashes
from tagstruct.features.parts import Table, Tokens, table_of
from tagstruct.runtime.jit import kernel
from tagstruct.text.tokens import Span
from tagstruct.treebank.spelling import canonical

_KNOWN = "known_start", "known_end", "known_across"
ATTRIBUTES = "space", "kind", "size", "standing", "capitals", "so_far", "register", *_KNOWN
"""What a row has besides a word's attributes. docs/raw-text.md defines them."""
LONGEST_KNOWN = 6
"""The most fragments in a token that is looked up."""
REACH = 5
"""The largest offset in a template that is sure to find its row."""

Known = Mapping[str, Span | None]
"""Tokens of several fragments. In training, each has the first and the last place at which it starts."""

_FEW_ROWS = 300
_LONGEST_SIZE = 5
_STOPS, _LENGTHS = tuple(map(ord, ".?!")), (0, 1, 2, 4, 8, 16)
_BEHIND, _LONG_WORD, _MANY_LONG_WORDS = 60, 9, 4  # rows, characters, and words
_LONGEST_FORM = 100
_ELSEWHERE = 500  # characters
_OF_A_FORM = *lexicons.ATTRIBUTES, "kind", "standing"
_FIRST_LETTER = re.compile(r"(?:\n|[.?!][^\w\s]{0,3} )[^\w\s]{0,3}([^\W\d_])")
_IN_QUOTES = regex.compile(r"“\K\s|\s(?=”)")
_CLOSING_SINGLE_QUOTE = regex.compile(r"'(?<=[.,?!]')(?!\w)")


def hashes_of(lexicon: lexicons.Lexicon, vocabulary: Vocabulary, form: str) -> bytes:
    """The attributes that a row has by its characters alone. A root has no characters."""
    if not form:
        return lexicon.root + bytes(8)
    form = form[:_LONGEST_FORM]
    return lexicon.rows[canonical(form)] + packed_hashes([kind(form[0]), vocabulary.standing(form)])


class Rows:
    """Each paragraph is a "sentence" of `tokens`, so its first row is a root, whose span is empty.

    Attributes:
        spans: `[row, 2]`: where each row starts and ends in the text.
        before_gap: Whether another row follows each in its paragraph.
    """

    def __init__(
        self,
        text: str,
        spans: np.ndarray,
        hashes: Mapping[str, bytes],
        folds_quotes: bool,
        device: torch.device,
    ) -> None:
        self.text, self.spans, self.device = text, spans, device
        self.starts, self.ends = spans.T.tolist()
        starts, ends = spans.T
        is_root = starts == ends
        self.roots, self.before_gap = is_root.nonzero()[0], ~is_root
        self.before_gap[self.roots - 1] = False
        codes = np.frombuffer((text + "x").encode("utf-32-le", "surrogatepass"), np.uint32)
        self.spaces = np.char.isspace(codes[ends].view("U1"))
        spaces = self.spaces
        if folds_quotes and ("“" in text or "”" in text):  # French has spaces inside them, which say nothing.
            spaces = spaces & ~np.isin(ends, [space.start() for space in _IN_QUOTES.finditer(text)])
        if folds_quotes:
            text = _CLOSING_SINGLE_QUOTE.sub("”", text)
        seen = [text[start:end] for start, end in zip(self.starts, self.ends, strict=True)]
        columns = table_of(list(map(hashes.__getitem__, seen)), _OF_A_FORM, device)
        initials = codes[starts]
        cases = np.char.isupper(initials.view("U1")), np.char.islower(initials.view("U1"))
        bounds = np.array([*self.roots.tolist(), len(spans)])
        of_places = _by_paragraph(bounds, ends - starts, initials, *cases)
        others = np.array([spaces, _after_a_capital(text, starts), *of_places], np.int32)
        columns |= zip(("space", "capitals", "size", "so_far", "register"), self.column(others), strict=True)
        columns |= dict.fromkeys(_KNOWN, torch.zeros_like(columns["space"]))
        self.tokens = Tokens.of(self.column(bounds[1:] - bounds[:-1] - 1), columns)

    def texts(self) -> list[str]:
        return [self.text[start:end] for start, end in zip(self.starts, self.ends, strict=True)]

    def column(self, values: Sequence[int] | np.ndarray) -> Tensor:
        return torch.from_numpy(np.asarray(values)).to(self.device)

    def with_known(self, known: Known) -> Tokens:
        """Mark the longest known token that starts at each row, ends at it, and crosses the gap after it.

        In training every token is known, so there one counts only if it was also seen far from this place.
        """
        starting, ending, across = marks = np.zeros((3, len(self.spans)), np.int32)
        starts, ends, is_open = self.starts, self.ends, ~self.spaces
        is_open[self.roots] = is_open[-1] = False
        touches = is_open.tolist()
        for first in np.flatnonzero(is_open).tolist():
            start, last = starts[first], first
            while touches[last] and last + 1 - first < LONGEST_KNOWN:
                last += 1
                form = folded(self.text[start : ends[last]])
                if form in known and _is_elsewhere(known[form], start):
                    length = last + 1 - first
                    starting[first], ending[last] = length, max(ending[last], length)
                    across[first:last] = np.maximum(across[first:last], length)
        return self.tokens.with_columns(dict(zip(_KNOWN, self.column(marks), strict=True)))


def _after_a_capital(text: str, starts: np.ndarray) -> np.ndarray:
    """Whether the latest word after a stop, or at the start of a line, had one."""
    letters = list(_FIRST_LETTER.finditer("\n" + text))
    are_capitals = np.array([False, *(letter[1].isupper() for letter in letters)])
    return are_capitals[np.searchsorted([letter.start(1) - 1 for letter in letters], starts, "right")]


@kernel
def _by_paragraph(
    bounds: np.ndarray, sizes: np.ndarray, initials: np.ndarray, is_upper: np.ndarray, is_lower: np.ndarray
) -> np.ndarray:
    """The columns `size`, `so_far` and `register`.

    `so_far` is roughly how many rows have come since the last stop, and whether most had capitals, as in a
    heading. `register` is roughly how many of the rows around are long, as many are in technical prose.
    """
    columns, long_before = np.zeros((3, len(sizes)), np.int32), np.zeros(len(sizes) + 1, np.int32)
    for row, size in enumerate(sizes):
        long_before[row + 1] = long_before[row] + (size >= _LONG_WORD)
    for paragraph in range(len(bounds) - 1):
        root, end, last_stop, capitals = bounds[paragraph], bounds[paragraph + 1], 0, 0
        for row in range(root, end):
            capitals += int(is_upper[row]) - int(is_lower[row])
            if row == root or initials[row] in _STOPS:
                last_stop, capitals = row, 0
            long_words = long_before[min(row + REACH, end)] - long_before[max(row - _BEHIND, root)]
            columns[0, row] = min(sizes[row], _LONGEST_SIZE)
            columns[1, row] = capitals > 0
            for length in _LENGTHS:
                columns[1, row] += 2 * (row - last_stop > length)
            columns[2, row] = int(long_words > 0) + int(long_words > _MANY_LONG_WORDS)
    return columns


def with_roots(paragraphs: Iterable[Sequence[Span] | np.ndarray]) -> np.ndarray:
    """The spans of the rows, from those of each paragraph."""
    return np.concatenate([rows for spans in paragraphs for rows in ([[spans[0][0]] * 2], spans)])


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
