"""What lets a tokeniser read genres that its treebank lacks."""

import numpy as np
import pytest

from tagstruct.components.text.tokeniser.gold import GoldText
from tagstruct.components.text.tokeniser.pauses import likeliest_ends, unpunctuated
from tagstruct.components.text.tokeniser.vocabulary import Vocabulary, abbreviations_in, reporting_words
from tagstruct.text.identifiers import KINDS, identifiers
from tagstruct.text.tokens import Token
from tagstruct.treebank import Sentence
from tagstruct.treebank.reading import read_text
from tagstruct.treebank.surface import Paragraph


def sentences(*lines):
    return [Sentence(tuple(line.split())) for line in lines]


def test_identifiers():
    whole = ["@kim_7", "#rain2020", "2021-04-30", "v2.1", "10.0.3", "max_size", "IL6", "b12x"]
    text = f"({', '.join(whole)}), but not a@b, #1, 5km, 3.14, _so_, 12-14 or 2021-99-99."
    assert [text[i:j] for i, j in identifiers(text, list(KINDS))] == whole


def test_a_treebank_that_splits_a_kind_of_identifier_has_its_way():
    paragraph = Paragraph("A4", [[Token(0, 1, ("A",)), Token(1, 2, ("4",))]])
    assert set(KINDS) - set(GoldText([paragraph] * 3, frozenset()).kinds_of_identifier()) == {"code"}
    assert set(GoldText([paragraph], frozenset()).kinds_of_identifier()) == set(KINDS)


def test_any_treebanks_model_keeps_identifiers_whole(learned):
    for word in "@kim_7", "2021-04-30", "b12":
        assert learned.tokenisation.words(f"Eh {word} mo.") == ("Eh", word, "mo", ".")


def test_text_shows_its_abbreviations_however_it_was_split():
    text = sentences("See Sect. 2 .", "In sect. 3 it rained .", *["We met Lt ."] * 3, *["It is red ."] * 9)
    assert abbreviations_in([*text, *sentences(*["The red one is for yesterday ."] * 4)]) == ["lt", "sect"]


def test_text_shows_its_words_for_speaking():
    text = sentences(*["`` Go , '' the man begged ."] * 2, *["the man left ."] * 30)
    assert reporting_words(text) == ["begged"]


@pytest.mark.parametrize(
    ("form", "standing"),
    {
        "Lt.": "abbreviation.",
        "Depa": "clipped",
        "qtd": "consonants",
        "cat": "familiar",
        "U.N.": "initials.",
    }.items(),
)
def test_a_words_standing(form, standing):
    assert Vocabulary({"cat": 50, "department": 3}, ["lt"], []).standing(form) == standing


def test_only_long_stretches_with_no_mark_are_cut():
    def stretches(forms):
        return list(unpunctuated(forms, 0, len(forms)))

    assert not stretches(["a"] * 40) and not stretches(["a"] * 100 + ["."])
    assert stretches(["a"] * 41) == [range(41)]
    assert stretches(["a"] * 101 + [","] + ["a"] * 60) == [range(101)]


def test_a_stretch_is_cut_at_its_likeliest_places_and_never_left_long():
    scores = np.full(50, -9.0)
    scores[[0, 9, 29]] = 5, 1, -3
    assert sorted(likeliest_ends(scores)) == [9, 29]


def test_text_with_no_punctuation_is_not_refused(learned):
    lengths = [len(s.words) for s in read_text("bako mi tapa " * 2_000, learned.tokenisation)]
    assert sum(lengths) >= 6_000 and max(lengths) <= 50
