"""Made-up examples of what other genres have: new abbreviations, speech with its speaker, and markup.

Each changes a few of the treebank's sentences, with words from the treebank itself.
"""

import random
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from tagstruct.components.text.tokeniser.vocabulary import Vocabulary
from tagstruct.treebank.augmentation import Pieces, paragraph_of, pieces_of
from tagstruct.treebank.surface import Paragraph, Piece

# How often each change is made, where it could be.
_IN_RUNNING_TEXT, _BEFORE_A_NUMBER, _BEFORE_A_NAME, _FOR_ANOTHER, _AT_THE_END = 0.003, 0.08, 0.06, 0.15, 0.1
_QUESTIONS, _STATEMENTS, _MARKUP, _RANGES, _CLITICS = 0.15, 0.01, 0.01, 0.3, 0.05
_HOMOGRAPHS, _MOSTLY = 0.3, 10  # Such a word has no full stop so many times as often as it has one.
_LONGEST_SPEECH = 15  # tokens
_SHORTEST_CLIPPED = 6  # letters
_MARKS = "**", "**", "*", "`", "_", "__"


def in_other_genres(paragraphs: Sequence[Paragraph], vocabulary: Vocabulary) -> list[Paragraph]:
    by_paragraph = [list(pieces_of(paragraph)) for paragraph in paragraphs]
    sentences = [sentence for of_paragraph in by_paragraph for sentence in of_paragraph]
    writer = _Writer(sentences, vocabulary)
    for sentence, following in pairwise(sentences):
        writer.abbreviate(sentence)
        writer.end_in_an_abbreviation(sentence, following[0].form)
        writer.end_in_a_homograph(sentence)
        writer.add_a_clitic(sentence)
        writer.quote(sentence)
        writer.mark_up(sentence)
    return list(map(paragraph_of, by_paragraph))


def _piece(form: str, space_after: bool = True) -> Piece:
    return Piece(form, (form,), space_after)


def _is_abbreviation(form: str) -> bool:
    return len(form) > 2 and form.endswith(".") and form.replace(".", "").isalpha()


def _has_a_clitic(words: Sequence[str]) -> bool:
    return len(words) > 1 and "'" in words[-1][:-1]


class _Writer:
    def __init__(self, sentences: Sequence[Pieces], vocabulary: Vocabulary) -> None:
        self.rng, self.vocabulary = random.Random(0), vocabulary
        pairs = [(a.form, b.form) for sentence in sentences for a, b in pairwise(sentence)]
        self.inside = inside = Counter(form for _, form in pairs)  # A sentence's first word is left out.
        self.names = [form for form in inside.elements() if form.istitle() and self._is_name(form)]
        self.long_words = [form for form in inside if form.isalpha() and len(form) >= _SHORTEST_CLIPPED]
        self.final = [
            a for a, b in pairs if _is_abbreviation(a) and not b[0].isupper() and not b[0].isdigit()
        ]
        self.clitics = sorted({p.words[-1] for s in sentences for p in s if _has_a_clitic(p.words)})
        self.homographs = [
            form[:-1]
            for form, _ in pairs
            if _is_abbreviation(form) and inside[form[:-1].lower()] > _MOSTLY * inside[form]
        ]
        self.verbs = [form for form in inside if form in vocabulary.reporting]

    def _is_name(self, form: str) -> bool:
        return form[0].isupper() and self.inside[form] >= self.inside[form.lower()]

    def _happens(self, chance: float) -> bool:
        return self.rng.random() < chance

    def abbreviate(self, sentence: Pieces) -> None:
        for i, (piece, following) in enumerate(pairwise(sentence)):
            form, after = piece.form, following.form
            if _is_abbreviation(form) and "." not in form[:-1]:
                chance, form = _FOR_ANOTHER, self.rng.choice(self.long_words or [form])
            elif not (form.isalpha() and len(form) >= _SHORTEST_CLIPPED and piece.space_after):
                continue
            elif after[0].isupper():
                chance = _BEFORE_A_NAME * (form.istitle() and self._is_name(after))
            else:
                chance = _BEFORE_A_NUMBER if after[0].isdigit() else _IN_RUNNING_TEXT
            if self._happens(chance) and (short := self._clipped(form.lower())):
                short = short.capitalize() if piece.form[0].isupper() else short
                sentence[i] = _piece(short + ".", piece.space_after)

    def _clipped(self, word: str) -> str | None:
        """Its first letters, or its first consonants. None if that is a word."""
        length = self.rng.choice([2, 3, 3, 3, 4, 4, 5])
        consonants = word[0] + "".join(letter for letter in word[1:] if letter not in "aeiouy")
        short = word[:length] if self._happens(0.7) else consonants[: min(length, 4)]
        return short if self.vocabulary.standing(short) in ("clipped", "consonants") else None

    def end_in_an_abbreviation(self, sentence: Pieces, following: str) -> None:
        """Only before a word whose capital shows that it starts a sentence."""
        ends_in_a_name = len(sentence) > 3 and sentence[-1].form == "." and sentence[-2].form.istitle()
        is_clear = following.istitle() and not self._is_name(following)
        if ends_in_a_name and is_clear and self.final and self._happens(_AT_THE_END):
            sentence[-2:] = [_piece(self.rng.choice(self.final), sentence[-1].space_after)]

    def end_in_a_homograph(self, sentence: Pieces) -> None:
        """`No.` is an abbreviation only before a number."""
        if len(sentence) == 2 and sentence[1].form == "." and self.homographs and self._happens(_HOMOGRAPHS):
            sentence[0] = _piece(self.rng.choice(self.homographs).capitalize(), space_after=False)

    def add_a_clitic(self, sentence: Pieces) -> None:
        """To a word that has one already, as in `I'd've`."""
        for i, (form, words, space_after) in enumerate(sentence):
            if _has_a_clitic(words) and self._happens(_CLITICS):
                clitic = self.rng.choice(self.clitics)
                sentence[i] = Piece(form + clitic, (form, clitic), space_after)

    def quote(self, sentence: Pieces) -> None:
        """Half of the quoted sentences go on with their speaker."""
        is_a_question = sentence[-1].form in ("?", "!")
        has_quotes = any(piece.form in '“”"' for piece in sentence)
        if has_quotes or len(sentence) > _LONGEST_SPEECH or not (self.verbs and self.names):
            return
        if self._happens(_QUESTIONS if is_a_question else _STATEMENTS * (sentence[-1].form == ".")):
            sentence[-1] = sentence[-1]._replace(space_after=False)
            sentence[:] = _piece("“", False), *sentence, _piece("”")
            if is_a_question and self._happens(0.5):
                sentence += map(_piece, self.rng.choices(self.names, k=self.rng.choice([1, 1, 2])))
                sentence += _piece(self.rng.choice(self.verbs), False), _piece(".")

    def mark_up(self, sentence: Pieces) -> None:
        """Some words get the marks of emphasis or of code, and some ranges an en dash."""
        for i, (before, dash, after) in enumerate(zip(sentence, sentence[1:], sentence[2:], strict=False), 1):
            if dash.form == "-" and before.form.isdigit() and after.form.isdigit() and self._happens(_RANGES):
                sentence[i] = _piece("–", dash.space_after)
        if self._happens(_MARKUP):
            words = [
                i
                for i, piece in enumerate(sentence)
                if i and piece.form.isalpha() and sentence[i - 1].space_after
            ]
            mark = self.rng.choice(_MARKS)
            for i in sorted(self.rng.sample(words, min(len(words), 3)), reverse=True):
                word = sentence[i]
                sentence[i : i + 1] = (
                    _piece(mark, False),
                    word._replace(space_after=False),
                    _piece(mark, word.space_after),
                )
