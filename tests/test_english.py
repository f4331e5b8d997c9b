"""The bundled model."""

import json

import pytest

from tagstruct import load
from tagstruct.training.config import composed
from tagstruct.treebank import read
from tagstruct.treebank.surface import paragraphs


@pytest.mark.parametrize("setting", ["accurate", "fast"])
def test_the_speaker_is_the_subject(setting):
    [result] = load("english").parse_text("'We didn't see them,' said the queen.", setting=setting)
    assert result.lemmas == ("'", "we", "do", "not", "see", "they", ",", "'", "say", "the", "queen", ".")
    assert (result.heads[10], result.relations[10], result.features[10]) == (9, "nsubj", "Number=Sing")


def test_its_card_is_its_recipes(tagstruct):
    card, printed = composed(["+experiment=english"]).card, tagstruct("info", "english")
    assert load("english")._pipeline.card.items() >= dict(card).items()
    assert "license: cc-by-sa-4.0" in printed and "agreement with a model, and not accuracy" in printed


def test_it_scores_from_raw_text_what_its_card_says(tagstruct, corpus, write, tmp_path):
    gold = corpus("UD_English-EWT") / "en_ewt-ud-dev.conllu"
    page = write("page.txt", "\n\n".join(paragraph.text for paragraph in paragraphs(read(gold))))
    tagstruct(
        "parse", "english", page, "--from", "text", "--setting", "fast", "-o", tmp_path / "parsed.conllu"
    )
    las = json.loads(tagstruct("evaluate", gold, tmp_path / "parsed.conllu", "--json"))["las"]
    assert las == pytest.approx(load("english")._pipeline.card["scores"]["dev_text"]["las"], abs=0.3)
