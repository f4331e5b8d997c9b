"""The examples of docs/recurrences.md, run from a folder outside the checkout."""

import doctest
import json
import math
import re
import shlex
import shutil
from importlib import import_module
from pathlib import Path

import pytest

from tagstruct import load
from tagstruct.models.explanation import explain
from tagstruct.treebank import read

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/recurrences.md").read_text("utf-8")
FILES = dict(re.findall(r"^`([\w/.]+)`:\n\n```\w+\n(.*?)```", PAGE, re.M | re.S))
CHUNKER = "+experiment=segments", "data.train=train.txt", "data.dev=dev.txt", "+data.columns=[word,pos,chunk]"
MINE = "--config-dir", "mine"


def rows(tree):
    if tree.height() == 2:
        return [f"{tree[0]} {tree.label()} {'B-VP' if tree.label()[0] == 'V' else 'O'}\n"]
    if tree.label() == "NP" and tree.height() == 3:
        return [f"{word} {tag} {'I' if i else 'B'}-NP\n" for i, (word, tag) in enumerate(tree.pos())]
    return [row for child in tree for row in rows(child)]


@pytest.fixture(autouse=True)
def examples(folder, write):
    for name, text in FILES.items():
        write(name, text)
    for split in "train", "dev":
        write(f"{split}.txt", "".join("".join(rows(s.tree)) + "\n" for s in read(f"{split}.mrg")))


def metrics(output="out"):
    return json.loads(Path(output, "metrics.json").read_text())


def test_the_rules():
    examples = doctest.DocTestParser().get_doctest(PAGE.replace("```", ""), {}, "recurrences.md", None, 0)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted and not failed


def test_the_chunker_gives_its_k_best_with_probabilities_and_is_explained(train, tagstruct):
    assert len(FILES["my_chunker.py"].splitlines()) < 50
    train(*CHUNKER, "model.passes=3", *MINE)
    assert metrics()["dev"]["f1"] > 80
    parser = load("out/model", classes=[import_module("my_chunker").Chunker])
    sentences = list(read("dev.txt", columns=parser.columns))
    plain, ranked = parser.parse(sentences), parser.parse(sentences, k=4, probabilities=True)
    for alone, best in zip(plain, ranked, strict=True):
        parses = best, *best.alternatives
        assert alone.layers == best.layers and len({parse.layers["chunk"] for parse in parses}) == 4
        chances = [math.exp(parse.log_probability) for parse in parses]
        assert chances == sorted(chances, reverse=True) and sum(chances) < 1.001
        for parse, chance in zip(parses, chances, strict=True):
            assert len(parse.probabilities) == len(parse.words) and min(parse.probabilities) > chance - 1e-4

    model, mine = ("out/model", "dev.txt"), ("--class", "my_chunker.Chunker")
    first, second, *_ = tagstruct("parse", *model, "-k", 2, "--probabilities", *mine).split("\n\n")
    assert first.startswith("# rank = 1") and second.startswith("# rank = 2")
    assert 0 < float(first.splitlines()[-1].split()[3]) <= 1
    record = json.loads(tagstruct("parse", *model, "-k", 2, "--to", "json", *mine).splitlines()[0])
    assert record["layers"] != record["alternatives"][0]["layers"]

    [best], explained = parser.parse(sentences[:1], k=2), explain(parser, sentences[0], against=True)
    temperature = parser._pipeline.last[1].temperature.item()
    lead = (best.log_probability - best.alternatives[0].log_probability) * temperature
    assert explained.score - explained.rival.score == pytest.approx(lead, abs=1e-3)
    text = explain(parser, sentences[0]).text(99)
    assert "has the label B-NP" in text and "label=NP + place=first" in text and "pair: previous=O" in text


def test_learners_seeds_and_folds_make_a_table(train, tagstruct):
    train("-m", *CHUNKER, "optimizer=perceptron,eg", "data.folds=2", *MINE)
    table = tagstruct("report", "out", "--table", "markdown", "--columns", "f1,dev.recall").splitlines()
    assert table[0].split(" | ")[1:] == ["dev F1", "folds F1", "dev recall |"]
    assert all(float(row.split(" | ")[1]) > 60 and "±" in row.split(" | ")[2] for row in table[2:])
    assert "folds F1" in tagstruct("report", "out", "--table", "csv")
    assert "the figures are" in tagstruct("report", "out", "--table", "csv", "--columns", "las", status=1)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"only"), 15', '"only"), 2', r"train.txt, line \d+: no rule has its gold part \('"),
        (
            "pairwise([0, ",
            "pairwise([",
            r"train.txt, line \d+: its gold parts are not those of any derivation",
        ),
        ("last - first, label)]", "last - first + 15, label)]", r"\('chunk', 1, 1, 15, 0\) is out of range"),
        ('"width": range', '"breadth": range', "points into the table 'width'"),
    ],
)
def test_faults_in_a_component_are_named(old, new, message, train, write):
    write("my_chunker.py", FILES["my_chunker.py"].replace(old, new))
    assert re.search(message, train(*CHUNKER, *MINE, status=1))


def test_a_grammar_is_induced_from_text_alone(tagstruct, write, universal):
    shutil.copytree(ROOT / "examples/induction", ".", dirs_exist_ok=True)
    write("page.txt", " ".join(" ".join(sentence.words) for sentence in read(universal / "dev.conllu")))
    command = shlex.split(re.search(r"tagstruct.train (\+experiment=induction.*)", PAGE)[1])
    tagstruct("train", *command, "model.passes=3", "model.batch_tokens=50", "cache=null", "threads=1")
    found = metrics("outputs/induced")
    first, *_, last = (record["dev log_likelihood"] for record in found["history"]["grammar"])
    assert first < last < 0 and "head_accuracy" not in found["dev"] and "dev_text" not in found
    tagstruct("report", "outputs/induced")
    mine = "--class", "valence.Grammar", "--scorer", "valence.Probabilities"
    parsed = tagstruct("parse", "outputs/induced/model", write("a.txt", "We left .\n"), *mine)
    assert "# log_likelihood = -" in parsed and parsed.count("head=") == 3 and parsed.count("head=0") == 1

    tagstruct("train", *command, f"data.dev={universal / 'test.conllu'}", "model.passes=1", "output=scored")
    assert 0 < metrics("scored")["dev"]["head_accuracy"] < 100
    refusal = tagstruct("train", *command, "optimizer=perceptron", "output=linear", status=1)
    assert "linear" in refusal or "templates" in refusal
