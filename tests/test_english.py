"""The bundled model."""

import json

import pytest

from tagstruct import load
from tagstruct.training.config.schema import composed
from tagstruct.treebank import Sentence, read
from tagstruct.treebank.surface import paragraphs


@pytest.mark.parametrize("setting", ["accurate", "fast"])
def test_the_speaker_is_the_subject(setting):
    [result] = load("english").parse_text("'We didn't see them,' said the queen.", setting=setting)
    assert result.lemmas == ("'", "we", "do", "not", "see", "they", ",", "'", "say", "the", "queen", ".")
    assert (result.heads[10], result.relations[10], result.features[10]) == (9, "nsubj", "Number=Sing")


def test_its_card_is_its_recipes(tagstruct):
    card, printed = composed(["+experiment=english"]).card, tagstruct("info", "english")
    assert load("english")._pipeline.card.items() >= dict(card).items()
    assert "license: cc-by-sa-4.0" in printed and "agreement with that parser" in printed


def test_it_scores_from_raw_text_what_its_card_says(tagstruct, corpus, write, tmp_path):
    gold = corpus("UD_English-EWT") / "en_ewt-ud-dev.conllu"
    page = write("page.txt", "\n\n".join(paragraph.text for paragraph in paragraphs(read(gold))))
    tagstruct(
        "parse", "english", page, "--from", "text", "--setting", "fast", "-o", tmp_path / "parsed.conllu"
    )
    las = json.loads(tagstruct("evaluate", gold, tmp_path / "parsed.conllu", "--json"))["las"]
    assert las == pytest.approx(load("english")._pipeline.card["scores"]["dev_text"]["las"], abs=0.3)


def test_given_tags_guide_the_parser():
    words = ("The", "old", "man", "the", "boats", ".")
    given = Sentence(words, ("DET", "NOUN", "VERB", "DET", "NOUN", "PUNCT"))
    parser = load("english")
    [alone], [guided] = parser.parse([words]), parser.parse([given], keep_tags=True)
    assert guided.heads == (2, 3, 0, 5, 3, 3) != alone.heads
    assert (guided.relations[1], guided.relations[4]) == ("nsubj", "obj")


def test_a_word_with_only_its_upos_gets_the_other_columns(tagstruct, write):
    rows = ["1 Dogs _ NOUN _ _", "2 often often ADV RB _", "3 bark bark VERB VBP VerbForm=Fin"]
    table = "".join(row.replace(" ", "\t") + "\t_" * 4 + "\n" for row in rows)
    parsed = tagstruct("parse", "english", write("a.conllu", table), "--keep-tags")
    found = [" ".join(line.split("\t")[:6]) for line in parsed.splitlines() if line[:1].isdigit()]
    assert found == ["1 Dogs dog NOUN NNS Number=Plur", *rows[1:]]


def test_a_sentence_of_raw_text_may_be_skipped():
    texts = ["la, " * 3_000, "We left."]
    skipped, parsed = load("english").parse_text(texts, skip_bad=True)
    assert "5,000" in skipped.sentence.fault and parsed.words == ("We", "left", ".")


@pytest.mark.parametrize(
    "text", ["We met in 東京\nand left.", "We met in\n東京 and left.", "We saw 東京\n大阪 and left."]
)
def test_a_line_end_beside_a_name_is_a_space(text):
    wrapped, unwrapped = load("english").parse_text([text, text.replace("\n", " ")])
    assert wrapped.to_conllu().splitlines()[2:] == unwrapped.to_conllu().splitlines()[2:]
