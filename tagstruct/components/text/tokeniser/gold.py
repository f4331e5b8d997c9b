"""What a treebank's raw text teaches, put in terms of fragments."""

from collections.abc import Sequence

from tagstruct.components.text.tokeniser.fragments import fragments
from tagstruct.components.text.tokeniser.multiword import Split, folded
from tagstruct.components.text.tokeniser.rows import LONGEST_KNOWN
from tagstruct.grammar.edits import lower
from tagstruct.text.addresses import addresses
from tagstruct.text.characters import visible
from tagstruct.text.identifiers import KINDS, identifiers
from tagstruct.text.normal_text import NormalText
from tagstruct.text.private import is_private
from tagstruct.text.tokens import Span, Token, moved
from tagstruct.treebank.spelling import is_punctuation
from tagstruct.treebank.surface import Paragraph

_STRAY = 2  # So few examples make no convention.


def in_normal_text(paragraph: Paragraph) -> Paragraph:
    """A token that is wholly invisible is left out."""
    normal, sentences = NormalText(paragraph.text), []
    for tokens in paragraph.sentences:
        moved = [
            Token(*normal.span_of(start, end), tuple(map(visible, words))) for start, end, words in tokens
        ]
        sentences.append([token for token in moved if token.start < token.end and all(token.words)])
    return Paragraph(normal.text, list(filter(None, sentences)))


class GoldText:
    """The paragraphs as one text, with a line for each.

    Tokens that part inside a fragment, as `do` and `n't` may, are one token here, and a rule splits it.

    Attributes:
        fragments, tokens: For each paragraph, their spans.
        splits: The tokens that are several words, by their first characters.
        known: The tokens of several fragments, with the first and the last place at which each starts.
        sentence_starts: Each sentence's first character.
    """

    def __init__(self, paragraphs: Sequence[Paragraph], unspaced: frozenset[str]) -> None:
        self.text = "".join(paragraph.text + "\n" for paragraph in paragraphs)
        self.fragments: list[list[Span]] = []
        self.tokens: list[list[Span]] = []
        self.splits: dict[int, Split] = {}
        self.known: dict[str, Span] = {}
        self.sentence_starts: list[int] = []
        offset = 0
        for text, sentences in paragraphs:
            self.sentence_starts += [offset + tokens[0].start for tokens in sentences]
            if spans := [
                (offset + i, offset + j) for i, j in fragments(text, unspaced, addresses(text)).tolist()
            ]:
                self._add(spans, moved([token for tokens in sentences for token in tokens], offset))
            offset += len(text) + 1

    def _add(self, spans: list[Span], tokens: Sequence[Token]) -> None:
        self.fragments.append(spans)
        self.tokens.append([])
        fragments_through = {end: count for count, (_, end) in enumerate(spans, 1)}
        done, together = 0, []
        for token in tokens:
            together.append(token)
            if token.end not in fragments_through:
                continue
            start, end = spans[done][0], token.end
            self.tokens[-1].append((start, end))
            if len(together) > 1 or len(token.words) > 1:
                words = tuple(word for part in together for word in part.words)
                self.splits[start] = Split(self.text[start:end], words, apart=len(together) > 1)
            if 1 < fragments_through[end] - done <= LONGEST_KNOWN and not is_private(self.text[start:end]):
                form = folded(self.text[start:end])
                self.known[form] = (self.known.get(form, (start,))[0], start)
            done, together = fragments_through[end], []
        if not self.tokens[-1]:
            self.tokens.pop()

    def has_spaces_in_tokens(self) -> bool:
        return any(len(self.text[i:j].split()) > 1 for spans in self.tokens for i, j in spans)

    def kinds_of_identifier(self) -> list[str]:
        """Those that the treebank does not mostly split."""
        ends = {end for spans in self.tokens for _, end in spans}
        kinds = []
        for kind in KINDS:
            are_split = [not ends.isdisjoint(range(i + 1, j)) for i, j in identifiers(self.text, [kind])]
            if sum(are_split) <= max(_STRAY, len(are_split) / 2):
                kinds.append(kind)
        return kinds

    def without_punctuation(self) -> tuple[str, list[Span]]:
        """The text with half of its paragraphs in lower case, and its tokens that are words."""
        lines = enumerate(self.text.split("\n"))
        text = "\n".join(lower(line) if number % 2 else line for number, line in lines)
        return text, [(i, j) for spans in self.tokens for i, j in spans if not is_punctuation(text[i:j])]

    def runs_of_tokens(self) -> list[list[Span]]:
        """Paragraphs that end in punctuation run on, or else those of one sentence would teach no ends."""
        runs: list[list[Span]] = []
        for spans in self.tokens:
            if runs and is_punctuation(self.text[slice(*runs[-1][-1])]):
                runs[-1] += spans
            else:
                runs.append(list(spans))
        return runs
