"""XPOS, LEMMA and FEATS in a parser's output."""

import json

from tagstruct.models.writers import format_result
from tagstruct.pipeline import Column
from tagstruct.pipeline.formalisms import Dependencies
from tagstruct.pipeline.result import Result
from tagstruct.treebank import Sentence

COLUMNS = {"fine_tags": ("NNS", "VBP"), "lemmas": ("dog", "bark"), "morphology": ("Number=Plur", "_")}


def parsed(sentence, _kept_tags=False, **columns):
    tree = Sentence(sentence.words, ("NOUN", "VERB"), heads=(2, 0), relations=("nsubj", "root"))
    values = {**columns, "dependencies": Dependencies().analysis(tree)}
    return Result(sentence, values, list(map(Column, columns)), _kept_tags=_kept_tags)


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


def test_a_column_may_have_the_name_of_a_layer_of_trees():
    result = Result(Sentence(("Dogs", "bark")), {"phrases": ("B-NP", "B-VP")}, [Column("phrases")])
    assert (result.heads, result.tree) == ((), None)
    assert json.loads(format_result(result, "json"))["layers"] == {"phrases": ["B-NP", "B-VP"]}
