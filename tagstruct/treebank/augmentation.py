"""A treebank's sentences as running text, with the habits of real text that the treebank may lack.

Many treebanks make each sentence a paragraph, put spaces around all punctuation, or have no punctuation.
A tokeniser that learned only from such text would fail on any other, and its dev score would not show it.
"""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

import regex

from tagstruct.text.characters import is_unspaced, plain
from tagstruct.text.quotes import Quotation
from tagstruct.treebank.spelling import is_punctuation
from tagstruct.treebank.surface import Paragraph, Piece, joined

_TOUCHING = 0.02
_AS_THEY_WERE = 0.25  # The share of the sentences that keep the treebank's own spacing.
_FEWEST_MARKS, _MOST_ADDED = 3, 30
_MOSTLY = 0.9

# The marks of real text, by whether its script is unspaced: stops, pauses, and pairs.
_MARKS = {False: (".?!", ",;:", ['""', "()"]), True: ("。？！", "，、", ["「」", '""', "（）"])}
_STOP = regex.compile(r"\p{Sentence_Terminal}+")
_HUGS_THE_WORD_BEFORE = regex.compile(r"[\p{Terminal_Punctuation}\p{Pe}…%]+")
_HUGS_THE_WORD_AFTER = regex.compile(r"[\p{Ps}¿¡]")

Pieces = list[Piece]
"""A sentence's tokens."""


def was_tokenised(paragraphs: Sequence[Paragraph]) -> bool:
    """Whether the text has a space around all its punctuation, as no real text has."""
    marks = touching = 0
    for _, sentences in paragraphs:
        for tokens in sentences:
            marks += sum(is_punctuation(token.words[0]) for token in tokens)
            touching += sum(left.end == right.start for left, right in pairwise(tokens))
    return touching < _TOUCHING * marks


def in_unspaced_script(paragraphs: Sequence[Paragraph]) -> bool:
    initials = Counter(t.words[0][0] for _, sentences in paragraphs for tokens in sentences for t in tokens)
    return 2 * sum(count for letter, count in initials.items() if is_unspaced(letter)) > initials.total()


def running_text(paragraphs: Sequence[Paragraph]) -> str:
    """To score a tokeniser on. Paragraphs run on if they are just sentences, and no mark is added."""
    are_sentences = sum(len(sentences) == 1 for _, sentences in paragraphs) > _MOSTLY * len(paragraphs)
    pieces = [list(pieces_of(paragraph)) for paragraph in paragraphs]
    if in_unspaced_script(paragraphs):
        pieces = [list(map(_touching_the_next, sentences)) for sentences in pieces]
    return "\n\n".join(text for text, _ in map(paragraph_of, _run_on(pieces) if are_sentences else pieces))


def as_real_text(paragraphs: Sequence[Paragraph]) -> list[Paragraph]:
    """For a tokeniser to learn from: the same sentences, some of them respaced or with more punctuation."""
    rng, unspaced = random.Random(0), in_unspaced_script(paragraphs)
    pieces = [list(pieces_of(paragraph)) for paragraph in paragraphs]
    sentences = [sentence for of_paragraph in pieces for sentence in of_paragraph]
    is_tokenised = was_tokenised(paragraphs)
    for sentence in sentences:
        if rng.random() > _AS_THEY_WERE:
            if is_tokenised:
                sentence[:] = _tightened(sentence)
            if unspaced:
                sentence[:] = _touching_the_next(sentence)
    _add_missing_marks(sentences, unspaced, rng)
    return list(map(paragraph_of, _run_on(pieces) if unspaced else pieces))


def pieces_of(paragraph: Paragraph) -> Iterator[Pieces]:
    text = paragraph.text + " "
    for tokens in paragraph.sentences:
        yield [Piece(text[start:end], words, text[end].isspace()) for start, end, words in tokens]


def paragraph_of(sentences: Sequence[Pieces]) -> Paragraph:
    surface = joined([piece for sentence in sentences for piece in sentence])
    tokens = iter(surface.tokens)
    return Paragraph(surface.text, [[next(tokens) for _ in sentence] for sentence in sentences])


def _run_on(paragraphs: Sequence[list[Pieces]]) -> list[list[Pieces]]:
    """A paragraph that ends in punctuation goes on with the next."""
    longer: list[list[Pieces]] = []
    for sentences in paragraphs:
        if longer and is_punctuation(longer[-1][-1][-1].form):
            longer[-1] += sentences
        else:
            longer.append(list(sentences))
    return longer


def _touching_the_next(sentence: Pieces) -> Pieces:
    last = sentence[-1]
    return [*sentence[:-1], last._replace(space_after=False)] if is_punctuation(last.form) else sentence


def _tightened(sentence: Pieces) -> Pieces:
    """Without the spaces that only tokenising put there."""
    quotation, tight = Quotation(), list(sentence)
    for i, (form, _, _) in enumerate(sentence):
        after = sentence[i + 1].form if i + 1 < len(sentence) else ""
        is_quote = plain(form) == '"'
        opens = quotation.opens(" ", form, after and " ") if is_quote else _HUGS_THE_WORD_AFTER.match(form)
        if after and (opens or is_unspaced(form[-1]) or is_unspaced(after[0])):
            tight[i] = tight[i]._replace(space_after=False)
        if i and not opens and (is_quote or _HUGS_THE_WORD_BEFORE.fullmatch(form)):
            tight[i - 1] = tight[i - 1]._replace(space_after=False)
    return tight


def _add_missing_marks(sentences: Sequence[Pieces], unspaced: bool, rng: random.Random) -> None:
    counts = Counter(piece.form for sentence in sentences for piece in sentence)
    counts['"'] = sum(count for form, count in counts.items() if plain(form) in ('"', "``"))
    stops, pauses, pairs = _MARKS[unspaced]

    def some_sentences(mark: str) -> list[Pieces]:
        wanted = min(_MOST_ADDED, len(sentences) // 4) if counts[mark] < _FEWEST_MARKS else 0
        return rng.sample(sentences, wanted)

    def put_after(sentence: Pieces, i: int, mark: str) -> None:
        space_after = sentence[i].space_after and not unspaced
        sentence[i : i + 1] = sentence[i]._replace(space_after=False), Piece(mark, (mark,), space_after)

    def before_words(sentence: Pieces) -> list[int]:
        """The words that another word follows."""
        is_mark = [is_punctuation(piece.form) for piece in sentence]
        return [i for i, pair in enumerate(pairwise(is_mark)) if not any(pair)]

    for stop in stops:
        for sentence in some_sentences(stop):
            if _STOP.fullmatch(sentence[-1].form):
                sentence[-1] = sentence[-1]._replace(form=stop, words=(stop,))
            elif not is_punctuation(sentence[-1].form):
                put_after(sentence, len(sentence) - 1, stop)
    for pause in pauses:
        for sentence in some_sentences(pause):
            if places := before_words(sentence):
                put_after(sentence, rng.choice(places), pause)
    for opening, closing in map(tuple, pairs):
        for sentence in some_sentences(opening):  # Around the whole sentence, or around one word.
            first, last = 0, len(sentence) - 1
            if rng.random() < 0.5 and (places := before_words(sentence)):
                first = last = rng.choice(places)
            put_after(sentence, last, closing)
            sentence.insert(first, Piece(opening, (opening,), space_after=False))
