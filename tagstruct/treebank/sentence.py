"""A sentence with whatever annotation its file gave it, and the limits on its size."""

from dataclasses import dataclass, field

from nltk import Tree

TOP = "TOP"

MAX_WORDS = 5_000
MAX_DEPTH = 500
MAX_CHARACTERS = 5_000_000  # in a line, and in the lines of one sentence together


@dataclass(frozen=True)
class Sentence:
    """Words and their columns, each None when the file lacks it.

    A blank line of tokens or a failed parse is a sentence with no words, which keeps output aligned.
    """

    words: tuple[str, ...]
    tags: tuple[str, ...] | None = None
    """The tree's tags, or CoNLL's coarse column, or its fine one when the coarse is empty."""
    fine_tags: tuple[str, ...] | None = None
    lemmas: tuple[str, ...] | None = None
    morphology: tuple[str, ...] | None = None
    heads: tuple[int, ...] | None = None
    """As in CoNLL: words count from 1, and 0 is the root."""
    relations: tuple[str, ...] | None = None
    tree: Tree | None = field(default=None, hash=False)
    """Under a `TOP` root, without traces or function tags."""
    where: str = field(default="", compare=False)
    """File and line, for messages."""
    conll_lines: tuple[str, ...] | None = field(default=None, compare=False, repr=False)
    """The comments and ten-column rows it was read from, so that output can keep what is not predicted."""
    offsets: tuple[tuple[int, int], ...] | None = field(default=None, compare=False, repr=False)
    """For raw text, the characters `[start, end)` of each word in its file."""
