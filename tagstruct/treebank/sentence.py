"""A sentence with whatever annotation its file gave it, and the limits on its size."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from tagstruct.errors import UserError
from tagstruct.text.tokens import Surface
from tagstruct.treebank.trees import bottom_up, is_tag

if TYPE_CHECKING:
    from nltk import Tree

TOP = "TOP"
NO_HEAD = -1
OTHER_COLUMNS = "lemmas", "fine_tags", "morphology"
"""The fields of a sentence that go with its tags."""
PLACE = "where", "file", "document", "identifier", "starts_file"
"""The fields of a sentence that say where it is from."""
UNKNOWN = "_"
"""A tag, relation or phrase label that has not been annotated."""

TAUGHT, REHEARSED = "(taught)", "(rehearsed)"
"""The corpora of the sentences that a teacher has labelled, and of those that a source model has."""

MAX_WORDS = 5_000
MAX_DEPTH = 500
MAX_CHARACTERS = 5_000_000  # in a line, and in the lines of one sentence together

ALL_LINES = range(sys.maxsize)

Bracket = tuple[str, int, int]
"""A phrase's label, and its words `[start, end)`."""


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
    """As in CoNLL: words count from 1, and 0 is the root. An unknown head, given as None, is -1."""
    relations: tuple[str, ...] | None = None
    tree: Tree | None = field(default=None, hash=False)
    """Under a `TOP` root, without traces or function tags."""
    where: str = field(default="", compare=False)
    """File and line, for messages."""
    conll_lines: tuple[str, ...] | None = field(default=None, compare=False, repr=False)
    """The comments and ten-column rows it was read from, so that output can keep what is not predicted."""
    offsets: tuple[tuple[int, int], ...] | None = field(default=None, compare=False, repr=False)
    """For raw text, the characters `[start, end)` of each word in its file."""
    surface: Surface | None = field(default=None, compare=False, repr=False)
    """For raw text and lines of tokens. `surface_of` gives that of any sentence."""
    file: str = field(default="", compare=False, repr=False)
    document: int = field(default=0, compare=False, repr=False)
    """Which of the files or strings that were read together it is from, counting from 0."""
    identifier: str = field(default="", compare=False, repr=False)
    """Its place in the input, as CoNLL-U's `sent_id` gives it."""
    copied: frozenset[str] = field(default=frozenset(), compare=False, repr=False)
    """The fields that a parser copied from its input, and that must not be scored as its predictions."""
    fault: str = field(default="", compare=False, repr=False)
    """Why it has no words, if it keeps the place of a sentence that could not be read."""
    functions: Mapping[Bracket, str] | None = field(default=None, compare=False, repr=False)
    """The function tags of the tree's phrases, such as `-SBJ`."""
    columns: Mapping[str, tuple[str, ...]] | None = field(default=None, hash=False, repr=False)
    """From a file in columns, each of them by its name."""
    notes: tuple[str, ...] = field(default=(), compare=False, repr=False)
    """In such a file, the comments and `-DOCSTART-` lines before it."""
    lines: tuple[int, ...] = field(default=(), compare=False, repr=False)
    """In such a file, the number of each word's line."""
    starts_file: bool = field(default=False, compare=False, repr=False)
    """Whether it is the first of its file, among several that were read together."""
    _vectors: Any = field(default=None, compare=False, repr=False)
    """For a student to imitate: a tensor with its teacher's vector for each word."""
    _has_guessed_lemmas: bool = field(default=False, compare=False, repr=False)
    """Whether a model gave them. They then teach a lemmatiser to choose, but never enter its dictionary."""
    _is_entry: bool = field(default=False, compare=False, repr=False)
    """Whether it is no sentence, but a word from a list."""
    _corpus: str = field(default="", compare=False, repr=False)
    """Its corpus's name under `data.more`. The treebank itself has none."""
    _is_aside: bool = field(default=False, compare=False, repr=False)
    """Whether it lacks the treebank's kind of annotation, and so teaches only what else it has."""

    def __post_init__(self) -> None:
        if isinstance(self.words, str):
            raise UserError(
                f"A Sentence takes a list of words, not the string {self.words[:40]!r}; "
                "for raw text, use parser.parse_text(text)."
            )
        if self.heads and None in self.heads:
            object.__setattr__(self, "heads", tuple(NO_HEAD if h is None else h for h in self.heads))
        if self.relations and None in self.relations:
            object.__setattr__(self, "relations", tuple(name or UNKNOWN for name in self.relations))

    @property
    def _has_only_tags(self) -> bool:
        return bool(self.heads) and max(self.heads or ()) == NO_HEAD

    @property
    def _is_only_text(self) -> bool:
        return self._is_aside and not (self.tree or self.columns)

    @property
    def is_partial(self) -> bool:
        """Whether it lacks some of its heads, or has a phrase `_`, which marks a tree as unfinished."""
        if self.tree is None or self.heads:
            return NO_HEAD in (self.heads or ())
        return any(node.label() == UNKNOWN and not is_tag(node) for node in bottom_up(self.tree))


def word_count(sentences: Iterable[Sentence]) -> int:
    return sum(len(sentence.words) for sentence in sentences)


def in_chunks(sentences: Iterable[Sentence], tokens: int) -> Iterator[list[Sentence]]:
    """Runs of sentences, each ending as soon as it has so many tokens, counting a root for each."""
    chunk, size = [], 0
    for sentence in sentences:
        chunk.append(sentence)
        size += len(sentence.words) + 1
        if size >= tokens:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


Entry = tuple[int, Sentence | UserError]
"""What a reader finds: the line on which a sentence starts, and the sentence or its fault."""
