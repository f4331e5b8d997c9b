"""Edits, and the order of features."""

import random

import pytest

from tagstruct.features.inflection import in_order
from tagstruct.grammar.edits import Edit, lower


@pytest.mark.parametrize(
    ("word", "lemma", "other", "expected"),
    [
        ("gesagt", "sagen", "gefragt", "fragen"),
        ("flies", "fly", "skies", "sky"),
        ("legnagyobb", "nagy", "legokosobb", "okos"),
    ],
)
def test_an_edit_carries_over_to_another_word(word, lemma, other, expected):
    edit = Edit.between(word, lemma)
    assert edit.fits(other) and edit.apply(other) == expected


def test_an_edit_leaves_a_stem():
    assert not Edit.between("gesagt", "sagen").fits("get")


def test_an_edit_gives_back_the_lemma_that_it_came_from():
    rng = random.Random(0)
    for _ in range(500):
        word, lemma = ("".join(rng.choices("abcé", k=rng.randint(1, 6))) for _ in range(2))
        assert Edit.between(word, lemma).apply(word) == lemma


def test_lower_case_keeps_each_letter_in_its_place():
    assert lower("İzmir") == "izmir"


@pytest.mark.parametrize(
    ("features", "expected"),
    [
        ("NumType=Card|Number=Sing|Case=Nom", "Case=Nom|Number=Sing|NumType=Card"),
        ("PronType=Rel,Int", "PronType=Int,Rel"),
        ("sg|3|nom", "sg|3|nom"),
        ("_", "_"),
    ],
)
def test_features_are_sorted_as_conllu_wants(features, expected):
    assert in_order(features) == expected
