import json

import pytest


def test_dependency_statistics(tagstruct, write):
    path = write("a.dp", "a X 3 p\nb X 0 q\nc Y 0 r\n. Z 3 p\n\na X 0 q\n")
    assert json.loads(tagstruct("check", path, "--json")) == {
        "sentences": 2,
        "tokens": 5,
        "tokens_per_sentence": 2.5,
        "longest_sentence": 4,
        "word_types": 4,
        "tags": 3,
        "fine_tags": 3,
        "relations": 3,
        "root_relations": 2,
        "punctuation_relations": 1,
        "percent_on_root": 60,
        "percent_head_left": 20,
        "percent_head_right": 20,
        "roots_per_sentence": 1.5,
        "percent_nonprojective_arcs": 20,
        "percent_nonprojective_sentences": 50,
        "percent_punctuation_on_root": 0,
    }
    assert "tokens per sentence 2.50" in " ".join(tagstruct("check", path).split())


def test_spine_statistics(tagstruct, write):
    path = write("a.mrg", "(S (NP (NN a) (NN b)) (VP (VB c)))\n(())\n(S (NN\n")
    assert "a.mrg, line 3" in tagstruct("check", path, status=1)
    figures = json.loads(tagstruct("check", path, "--skip-bad", "--json"))
    assert [figures[key] for key in ("sentences", "phrase_labels", "spines", "adjunction_labels")] == [
        1,
        3,
        3,
        2,
    ]
    assert figures["spines_per_token"] == pytest.approx(5 / 3)
    heads = write("heads.yaml", "heads: {rules: {S: [left NP]}}")
    figures = json.loads(tagstruct("check", path, "--skip-bad", "--json", "--heads", heads))
    assert figures["percent_with_head_rule"] == pytest.approx(100 / 3)


def test_sentences_that_training_would_not_take_are_named(tagstruct, write, caplog):
    tagstruct("check", write("a.mrg", "(S (NN a))\n(())\n"), write("b.dp", "a X 0\n\nb _ _\n\nc _ _\n"))
    first, second = caplog.messages[:2]
    assert first.startswith("1 sentence(s) with no words") and first.endswith("a.mrg, line 2")
    assert second.startswith("2 sentence(s) with no tree and no heads") and second.endswith("b.dp, line 3")


def test_nothing_to_check(tagstruct, write):
    assert "no sentences" in tagstruct("check", write("a.mrg", ""), status=1)


def test_the_basque_column_of_the_conll_2007_table(tagstruct, corpus):
    files = corpus("nltk_data/corpora/conll2007") / "eus.*"
    figures = json.loads(tagstruct("check", files, "--encoding", "latin-1", "--json"))
    expected = {
        "sentences": 3175,
        "tokens_per_sentence": 15.8,
        "relations": 35,
        "morphological_features": 359,
        "percent_on_root": 9.7,
        "percent_head_left": 44.5,
        "percent_nonprojective_arcs": 2.9,
        "percent_nonprojective_sentences": 26.1,
    }
    assert {key: round(figures[key], 1) for key in expected} == expected


def test_a_rare_label_one_slip_from_a_common_one_is_named(tagstruct, write, caplog):
    rows = "1\ta\t_\t{}\t_\t_\t2\t{}\t_\t_\n2\tb\t_\t{}\t_\t_\t0\troot\t_\t_\n\n".format
    usual = rows("DET", "det", "NOUN") * 6 + rows("PRON", "nsubj:pass", "VERB") * 6
    rare = rows("DET", "dte", "NUON") + rows("det", "csubj:pass", "PROPN") + rows("INTJ", "nsubj:pas", "VERB")
    tagstruct("check", path := write("a.conllu", usual + rare))
    found = [message.removeprefix(f"{path}, line ") for message in caplog.messages if "slip" in message]
    assert found == [
        "38: the tag NUON occurs 1 time(s); is it a slip for NOUN (6)?",
        "40: the tag det occurs 1 time(s); is it a slip for DET (7)?",
        "37: the relation dte occurs 1 time(s); is it a slip for det (6)?",
        "43: the relation nsubj:pas occurs 1 time(s); is it a slip for nsubj:pass (6)?",
    ]
