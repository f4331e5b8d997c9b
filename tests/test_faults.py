"""The sample inputs that version 0.1 got wrong. Demo models stand in for those of real treebanks."""

import json
import logging

import pytest

from tagstruct.treebank import read


@pytest.fixture(autouse=True)
def in_the_folder(cases_folder, monkeypatch):
    if not (cases_folder / "faults").is_dir():
        pytest.skip("needs the folder `cases/faults` beside TAGSTRUCT_DATA")
    monkeypatch.chdir(cases_folder / "faults")


@pytest.fixture
def parsed(tagstruct, tag_model):
    return lambda *arguments: [
        json.loads(line) for line in tagstruct("parse", tag_model, *arguments, "--to", "json").splitlines()
    ]


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("id_nodes.psd", {"sentences": 2, "tokens": 9}),
        ("empty_elements.psd", {"tokens": 7}),
        ("leading_comment.psd", {"sentences": 1, "tokens": 2}),
        ("global_columns.conllu", {"lemmas": 3, "fine_tags": 2}),
        ("extra_columns.conll", {"sentences": 1, "tokens": 2}),
    ],
)
def test_counts(tagstruct, name, counts):
    assert counts.items() <= json.loads(tagstruct("check", name, "--json")).items()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("spaced_words.mrg", "--spaced-words"),
        ("discbracket.discbracket", "discontinuous brackets"),
        ("unknown_format.export", "no treebank format"),
        ("encoding_message.mrg --encoding latin-1", "NUL bytes"),
    ],
)
def test_refusals(tagstruct, arguments, cause):
    assert cause in tagstruct("check", *arguments.split(), status=1)


@pytest.mark.parametrize(
    ("name", "options", "measure", "score"),
    [
        ("root_label.{}.mrg", [], "f1", 100),
        ("sud_las.{}.conllu", ["--whole-relations"], "las", 50),
        ("function_separator.{}.mrg", ["--function-separator", "*"], "f1", 100),
    ],
)
def test_scores(tagstruct, name, options, measure, score):
    scores = tagstruct("evaluate", name.format("gold"), name.format("pred"), *options, "--json")
    assert json.loads(scores)[measure] == score


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("word_lemma.psd --lemma-leaves", "Geese|flew|home|."),
        ("spaced_words.mrg --spaced-words", "học sinh|vẽ|bản đồ|."),
    ],
)
def test_words(parsed, arguments, words):
    assert [parse["words"] for parse in parsed(*arguments.split())] == [words.split("|")]


def test_penn_tokens_stay_whole(parsed):
    [parse] = parsed("penn_tokens.txt", "--from", "text")
    assert parse["words"][:9] == ["AT&T", "said", "the", "S&P", "500", "fell", "by", "US$", "3"]


def test_the_heads_among_extra_columns():
    assert [sentence.heads for sentence in read("extra_columns.conll")] == [(2, 0)]


@pytest.mark.parametrize("name", ["guessed_format.txt", "opening_bracket.txt"])
def test_a_guessed_format_is_named(parsed, caplog, name):
    caplog.set_level(logging.INFO, "tagstruct")
    assert len(parsed(name)) == 2
    assert "guessed" in caplog.text


def test_kept_tags_are_those_of_the_model(parsed):
    [parse] = parsed("keep_tags.conllu", "--keep-tags")
    assert parse["tags"] == ["DT", "NN", "VBD", "DT", "NN", "."]


def test_a_known_arc_is_kept(tagstruct, mst2_model):
    parse = json.loads(tagstruct("parse", mst2_model, "known_arcs.conllu", "--keep-arcs", "--to", "json"))
    assert (parse["heads"][4], parse["relations"][4]) == (4, "nmod:tmod")


def test_one_stray_root_and_a_copied_column(tagstruct, tmp_path, briefly):
    data = "data=files", "data.train=one_stray_root.conllu", "data.dev=one_stray_root.conllu"
    tagstruct("train", *data, "model=mst2", f"output={tmp_path}", *briefly)
    parse = json.loads(tagstruct("parse", tmp_path / "model", "one_stray_root.tok", "--to", "json"))
    assert parse["heads"].count(0) == 1

    tagstruct("parse", tmp_path / "model", "copied_fine_tags.conllu", "-o", tmp_path / "parsed.conllu")
    scores = json.loads(
        tagstruct("evaluate", "copied_fine_tags.conllu", tmp_path / "parsed.conllu", "--json")
    )
    assert "las" in scores and "fine_tag_accuracy" not in scores
