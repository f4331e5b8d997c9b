"""What all tokenisers share, learned or not: they split normal text, and follow its layout."""

from collections.abc import Sequence
from itertools import chain, islice

from tagstruct.runtime.garbage import uncollected
from tagstruct.text import layout
from tagstruct.text.normal_text import NormalText
from tagstruct.text.tokens import Span, Token, moved


class Tokeniser:
    """Splits raw text. Each visible character is in one token, in order.

    It takes many texts at once, since a learned one is faster so. Each is split as if it were alone.
    """

    keeps_marks = False
    """As in `NormalText`."""

    def split(self, texts: Sequence[str], find_ends: bool) -> list[list[list[Token]]]:
        """What a subclass defines: for each normal text, the tokens of its sentences, or of its only one."""
        raise NotImplementedError

    @uncollected()
    def sentences(self, paragraphs: Sequence[str]) -> list[list[list[Token]]]:
        """For each paragraph, the tokens of each of its sentences, with their places in it."""
        texts = [NormalText(paragraph, self.keeps_marks) for paragraph in paragraphs]
        blocks = [list(layout.blocks(normal.text)) for normal in texts]
        found = iter(self.split([block for _, block in chain.from_iterable(blocks)], find_ends=True))
        by_paragraph = []
        for normal, its_blocks in zip(texts, blocks, strict=True):
            sentences = [
                normal.as_written(moved(tokens, start))
                for (start, block), of_block in zip(its_blocks, islice(found, len(its_blocks)), strict=True)
                for tokens in _with_trailing_marks(block, of_block)
            ]
            by_paragraph.append(list(filter(None, sentences)))
        return by_paragraph

    def tokens(self, sentences: Sequence[str]) -> list[list[Token]]:
        """The tokens of texts that are known to be one sentence each."""
        texts = [NormalText(sentence, self.keeps_marks) for sentence in sentences]
        found = self.split([normal.text for normal in texts], find_ends=False)
        return [
            normal.as_written(sentences[0] if sentences else [])
            for normal, sentences in zip(texts, found, strict=True)
        ]

    def words(self, text: str) -> tuple[str, ...]:
        """The words of one sentence of raw text."""
        return tuple(word for token in self.tokens([text])[0] for word in token.words)

    def spans(self, text: str) -> list[Span]:
        """The characters `[start, end)` of each word in one sentence of raw text."""
        return [span for token in self.tokens([text])[0] for span in token.word_spans(text)]


def _with_trailing_marks(text: str, sentences: list[list[Token]]) -> list[list[Token]]:
    """Closing quotes and footnote marks go with the sentence before. So does `she said` after them."""
    mended = sentences[:1]
    for tokens in sentences[1:]:
        marks = layout.TRAILING.match(text, tokens[0].start)
        count = sum(token.end <= marks.end() for token in tokens) if marks else 0
        if count == len(tokens) or (count and text[tokens[count].start].islower()):
            mended[-1] += tokens
        else:
            mended[-1] += tokens[:count]
            mended.append(tokens[count:])
    return mended
