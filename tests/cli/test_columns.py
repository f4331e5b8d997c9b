"""XPOS, LEMMA and FEATS in a parser's output."""

import json

from tagstruct.models.writers import format_result
from tagstruct.pipeline.result import Result
from tagstruct.treebank import Sentence

COLUMNS = {"fine_tags": ("NNS", "VBP"), "lemmas": ("dog", "bark"), "features": ("Number=Plur", "_")}


def parsed(sentence, **columns):
    return Result(sentence, ("NOUN", "VERB"), (2, 0), _relations=("nsubj", "root"), **columns)


def test_conllu_has_the_predicted_columns():
    text = parsed(Sentence(("Dogs", "bark"), lemmas=("x", "y")), **COLUMNS).to_conllu()
    assert "1\tDogs\tdog\tNOUN\tNNS\tNumber=Plur\t2\tnsubj" in text
    assert "copied" not in text


def test_kept_columns_are_marked_as_copied_and_the_others_filled_in():
    sentence = Sentence(("Dogs", "bark"), ("NOUN", "VERB"), lemmas=("dog", "bark"))
    text = parsed(sentence, **COLUMNS, _kept_tags=True).to_conllu()
    assert "# copied = LEMMA UPOS\n" in text
    assert "\tNNS\tNumber=Plur\t" in text


def test_json_has_only_the_columns_that_the_model_has():
    result = parsed(Sentence(("Dogs", "bark")), lemmas=COLUMNS["lemmas"])
    record = json.loads(format_result(result, "json"))
    assert record["lemmas"] == ["dog", "bark"]
    assert not {"fine_tags", "features"} & set(record)
