"""Sample files in columns, each of a kind that people really have."""

import json

import pytest

from tagstruct import load
from tagstruct.treebank import read


@pytest.fixture(scope="module")
def folder(cases_folder):
    if not (cases_folder / "columns").is_dir():
        pytest.skip("needs the folder `cases/columns` beside TAGSTRUCT_DATA")
    return cases_folder / "columns"


@pytest.fixture
def train(tagstruct, folder, tmp_path):
    def run(name, columns="word,ner", status=0):
        data = "data=files", f"data.train={folder / name}", f"data.columns=[{columns}]"
        printed = tagstruct("train", *data, f"output={tmp_path / name}", "cache=null", status=status)
        return printed if status else tmp_path / name / "model"

    return run


def test_the_inner_label_is_scored(tagstruct, folder):
    files = folder / "inner_label.gold.tsv", folder / "inner_label.predicted.tsv"
    assert json.loads(tagstruct("evaluate", *files, "--json"))["f1"] == 75


@pytest.mark.parametrize("name", ["header.tsv", "quoted.tsv", "comment.txt", "lower_case.txt"])
def test_as_the_clean_file(folder, name):
    found, clean = (list(read(folder / file, columns=["word", "ner"])) for file in (name, "clean.txt"))
    assert [s.words for s in found] == [s.words for s in clean]
    assert [tuple(map(str.upper, s.columns["ner"])) for s in found] == [s.columns["ner"] for s in clean]


def test_labels_are_written_as_the_file_spells_them(train):
    model = train("lower_case.txt")
    [result] = load(model).parse([["Mira", "Holt", "sailed"]])
    assert result.layers["ner"] == ("b-per", "i-per", "o")
    assert "f1" in json.loads((model.parent / "metrics.json").read_bytes())["dev"]


def test_a_zero_for_o_is_refused(train):
    assert "line 6: the label '0'" in train("zero_for_o.txt", status=1)


@pytest.mark.parametrize(
    ("arguments", "counts"),
    [("hash_word.txt --from columns", (1, 3)), ("numbered_rows.iob2", (3, 20)), ("tab_comment.tsv", (3, 20))],
)
def test_counts(tagstruct, folder, arguments, counts):
    name, *options = arguments.split()
    figures = json.loads(tagstruct("check", folder / name, *options, "--json"))
    assert (figures["sentences"], figures["tokens"]) == counts


@pytest.mark.parametrize(
    ("name", "columns"), [("tab_comment.tsv", "_,word,ner,_"), ("offset_columns.tsv", "word,_,_,ner")]
)
def test_every_column_comes_out(tagstruct, folder, train, write, name, columns):
    parsed = write("parsed.txt", tagstruct("parse", train(name, columns), folder / name))
    given, found = (
        list(read(path, "columns", columns=columns.split(","))) for path in (folder / name, parsed)
    )
    assert len(given) == 3 and sum(len(sentence.words) for sentence in given) == 20
    for before, after in zip(given, found, strict=True):
        assert after.columns | {"ner": None} == before.columns | {"ner": None} and after.notes == before.notes


def test_short_lines_keep_their_words(tagstruct, folder, train):
    command = "parse", train("clean.txt"), folder / "short_lines.txt"
    assert "--from" in tagstruct(*command, status=1)
    assert "\nsailed " in tagstruct(*command, "--from", "lines")


def test_a_wrapped_name(folder):
    [result] = load("english").parse_text((folder / "wrapped_name.txt").read_text("utf-8"))
    assert result.words == ("We", "met", "in", "東京", "and", "left", ".")


def test_malformed_cells(tagstruct, folder, tmp_path):
    message = tagstruct("train", f"data.lexicon={folder}/malformed_cells.csv", f"output={tmp_path}", status=1)
    assert "line 2: the FEATS is 'Gender=Masc, Number=Sing'" in message


def test_listed_lemmas(tagstruct, folder, tmp_path):
    data = f"data.train={folder}/listed_lemma.train.conllu", f"data.lexicon={folder}/listed_lemma.words.tsv"
    tagstruct("train", "init=english", *data, "model.passes=2", f"output={tmp_path}", "cache=null")
    results = load(tmp_path / "model").parse_text((folder / "listed_lemma.txt").read_text("utf-8"))
    assert {"feed", "flee", "wipe", "sneeze"} <= {lemma for result in results for lemma in result.lemmas}
