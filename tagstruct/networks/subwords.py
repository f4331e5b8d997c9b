"""From words to an encoder's word pieces, in windows that it can take, and back."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from tagstruct.text.detokenising import detokenised

if TYPE_CHECKING:
    from tokenizers import Tokenizer


class Window(NamedTuple):
    """One input to the encoder, special tokens included, and the positions in it whose vectors are kept."""

    ids: list[int]
    kept: range


class Pieces(NamedTuple):
    """A sentence's windows, whose kept vectors in a row are the root's and then one for each piece.

    `tokens` has the rows of those that belong to the root and to each word.
    """

    windows: list[Window]
    tokens: list[range]


class PieceSplitter:
    """Splits sentences for an encoder that takes at most `limit` pieces at once."""

    def __init__(self, tokenizer: "Tokenizer", limit: int) -> None:
        tokenizer.no_truncation()
        tokenizer.no_padding()
        tokenizer.encode_special_tokens = True  # A word such as `[SEP]` is text like any other.
        self.tokenizer, self.limit = tokenizer, limit
        probe = tokenizer.encode("a")
        plain = [i for i, special in enumerate(probe.special_tokens_mask) if not special]
        self.opening, self.closing = probe.ids[: plain[0]], probe.ids[plain[-1] + 1 :]
        # The root's vector is that of the first token, so there must be one.
        self.opening = self.opening or tokenizer.encode(".").ids[:1]

    def __reduce__(self) -> tuple[type, tuple["Tokenizer", int]]:
        """A pickled tokenizer forgets `encode_special_tokens`."""
        return PieceSplitter, (self.tokenizer, self.limit)

    def split(self, words: Sequence[str]) -> Pieces:
        """A word has the pieces that overlap it: of `don` and `'t`, `do` has the first and `n't` both.

        A word with no piece, such as a zero-width space, borrows the one before it.
        """
        text, spans = detokenised(words)
        encoding = self.tokenizer.encode(text.encode(errors="replace").decode(), add_special_tokens=False)
        offsets = encoding.offsets
        starts, ends = [start for start, _ in offsets], [end for _, end in offsets]
        tokens = [range(1)]
        for start, end in spans:
            first, last = 1 + bisect_right(ends, start), bisect_left(starts, end)
            tokens.append(range(min(first, last), last + 1))
        return Pieces(self._windows(encoding.ids), tokens)

    def reads_nothing_of(self, sentences: Sequence[Sequence[str]]) -> bool:
        """Whether the pieces of their words spell no letter, as those for unknown words do not."""
        words = [word for words in sentences for word in words if word.isalpha()]
        known = self.tokenizer.decode(self.tokenizer.encode(" ".join(words)).ids, skip_special_tokens=True)
        return bool(words) and not any(map(str.isalpha, known))

    def _windows(self, ids: list[int]) -> list[Window]:
        """Windows overlap by half, and each keeps its middle, so every piece has context on both sides."""
        room = self.limit - len(self.opening) - len(self.closing)
        margin = room // 4
        windows: list[Window] = []
        done = 0
        while not windows or done < len(ids):
            start = max(0, done - margin)
            end = min(start + room, len(ids))
            keep_until = end if end == len(ids) else end - margin
            shift = len(self.opening) - start
            kept = range(done + shift, keep_until + shift)
            windows.append(Window([*self.opening, *ids[start:end], *self.closing], kept))
            done = keep_until
        return windows
