"""Running text as a scorer sees it: a row of attributes for each fragment, or for each token."""

import re
from collections.abc import Mapping, Sequence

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
_STOPS, _LENGTHS = np.array(list(map(ord, ".?!"))), np.array([0, 1, 2, 4, 8, 16])
_BEHIND, _LONG_WORD, _LONG_WORDS = 60, 9, np.array([0, 4])  # rows, characters, and the bins of their count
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
        self.roots = np.flatnonzero(starts == ends)
        codes = np.frombuffer((text + "x").encode("utf-32-le", "surrogatepass"), np.uint32)
        self.spaces = np.char.isspace(codes[ends].view("U1"))
        spaces = self.spaces
        if folds_quotes:  # French has spaces inside its quotes, and they say nothing.
            spaces = spaces & ~np.isin(ends, [space.start() for space in _IN_QUOTES.finditer(text)])
            text = _CLOSING_SINGLE_QUOTE.sub("”", text)
        seen = [text[start:end] for start, end in zip(self.starts, self.ends, strict=True)]
        columns = table_of(list(map(hashes.__getitem__, seen)), _OF_A_FORM, device)
        columns |= {
            "space": self.column(spaces),
            "size": self.column(np.minimum(ends - starts, _LONGEST_SIZE)),
            "capitals": self.column(_after_a_capital(text, starts)),
            "so_far": self.column(_since_a_stop(codes[starts], starts == ends)),
            "register": self.column(_long_words_nearby(ends - starts, self.roots)),
        }
        columns |= dict.fromkeys(_KNOWN, self.column(np.zeros(len(ends))))
        lengths = np.diff(self.roots, append=len(spans)) - 1
        self.tokens = Tokens.of(torch.from_numpy(lengths).to(device), columns)

    def texts(self) -> list[str]:
        return [self.text[start:end] for start, end in zip(self.starts, self.ends, strict=True)]

    def column(self, values: Sequence[int] | np.ndarray) -> Tensor:
        return torch.from_numpy(np.array(values, np.int32)).to(self.device)

    def before_gaps(self) -> Tensor:
        """For each row, whether another follows it in its paragraph."""
        return (self.tokens.position > 0) & (self.tokens.position < self.tokens.length)

    def look_up(self, known: Known) -> None:
        """Mark the longest known token that starts at each row, ends at it, and crosses the gap after it.

        In training every token is known, so there one counts only if it was also seen far from this place.
        """
        starting, ending, across = np.zeros((3, len(self.spans)), np.int32)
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
        columns = zip(_KNOWN, map(self.column, (starting, ending, across)), strict=True)
        self.tokens = self.tokens.with_columns(dict(columns))


def _after_a_capital(text: str, starts: np.ndarray) -> np.ndarray:
    """Whether the latest word after a stop, or at the start of a line, had one."""
    letters = list(_FIRST_LETTER.finditer("\n" + text))
    are_capitals = np.array([False, *(letter[1].isupper() for letter in letters)])
    return are_capitals[np.searchsorted([letter.start(1) - 1 for letter in letters], starts, "right")]


def _since_a_stop(initials: np.ndarray, is_root: np.ndarray) -> np.ndarray:
    """Roughly how many rows have come since the last stop, and whether most had capitals, as in a heading."""
    row = np.arange(len(initials))
    is_stop = is_root | (initials[:, None] == _STOPS).any(1)
    last_stop = np.maximum.accumulate(row * is_stop)
    capitals, small = (np.cumsum(has(initials.view("U1"))) for has in (np.char.isupper, np.char.islower))
    is_a_heading: np.ndarray = capitals - capitals[last_stop] > small - small[last_stop]
    return 2 * _LENGTHS.searchsorted(row - last_stop) + is_a_heading


def _long_words_nearby(sizes: np.ndarray, roots: np.ndarray) -> np.ndarray:
    """Roughly how many of the rows around each, in its paragraph, are long. Technical prose has many."""
    row, bounds = np.arange(len(sizes)), np.append(roots, len(sizes))
    paragraph = roots.searchsorted(row, "right")
    first = np.maximum(row - _BEHIND, bounds[paragraph - 1])
    end = np.minimum(row + REACH, bounds[paragraph])
    counts = np.append(0, np.cumsum(sizes >= _LONG_WORD))
    return _LONG_WORDS.searchsorted(counts[end] - counts[first])


def with_roots(paragraphs: Sequence[Sequence[Span]]) -> np.ndarray:
    """The spans of the rows, from those of each paragraph."""
    return np.array([span for spans in paragraphs for span in ((spans[0][0], spans[0][0]), *spans)])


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
