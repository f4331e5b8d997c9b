"""The examples of docs/extending.md, run from a folder outside the checkout."""

import json
import re
import shlex
import sys
from pathlib import Path

import pytest

from tagstruct import UserError, load
from tagstruct.treebank import format_tree
from tagstruct.treebank.reading import read_treebank

PAGE = (Path(__file__).parents[2] / "docs/extending.md").read_text("utf-8")
FILES = dict(re.findall(r"^`([\w/.]+)`:\n\n```\w+\n(.*?)```", PAGE, re.M | re.S))
COMMANDS = {
    re.search(r"output=outputs/(\w+)", command)[1]: shlex.split(command)
    for command in re.findall(r"^python -m tagstruct.train (.*)", PAGE, re.M)
}


@pytest.fixture(autouse=True)
def examples(folder, write):
    for name, text in FILES.items():
        write(name, text)


def read(output, name):
    return json.loads(Path("outputs", output, name).read_text())


def test_an_experiment_file(train):
    train(*COMMANDS["wide"])
    config = read("wide", "config.json")
    assert (config["pruner"]["alpha"], config["optimizer"]["_target_"]) == (
        2e-4,
        "tagstruct.optim.Perceptron",
    )
    assert "head.suffix2 + mod.tag[-1] + direction" in Path("outputs/wide/model/model.json").read_text()


def test_a_template_adds_to_the_others(train, weights):
    train(*COMMANDS["mine"])
    train()
    plain, mine = (
        json.loads(Path(output, "model/model.json").read_text())["components"][-1]["scorer"]["options"]
        for output in ("out", "outputs/mine")
    )
    assert mine["templates"]["arc"] == [
        *plain["templates"]["arc"],
        "head.shape + mod.tag",
        "head.tag[+1] + mod.word",
    ]
    assert weights("outputs/mine") != weights("out")


@pytest.mark.parametrize("name", ["rmsprop", "sign"])
def test_an_optimizer_learns(name, train):
    train("model.passes=3", *COMMANDS[name])
    first, *_, last = read(name, "metrics.json")["history"]["full"]
    assert last["loss"] < first["loss"]


def test_a_tagger_for_a_new_layer(train, tagstruct, write):
    assert len(FILES["my_tagger.py"].splitlines()) < 80
    train("model.passes=5", *COMMANDS["parents"])
    assert read("parents", "metrics.json")["dev"]["parent_accuracy"] > 65
    command = ["parse", "outputs/parents/model", write("page.txt", "The ferry left.\n")]
    command += ["--class", "my_tagger.ParentTagger"]
    assert tagstruct(*command).splitlines()[3].endswith("\tparent=NP")
    assert json.loads(tagstruct(*command, "--to", "json"))["layers"]["parent"][:2] == ["NP", "NP"]
    parser = load("outputs/parents/model", classes=[sys.modules["my_tagger"].ParentTagger])
    assert next(parser.parse([["The", "ferry"]])).layers == {"parent": ("NP", "NP")}
    tagstruct("report", "outputs/parents")
    assert "dev parent accuracy" in Path("outputs/parents/report.html").read_text("utf-8")
    explain = "explain", "outputs/parents/model", "We left.", "--class", "my_tagger.ParentTagger"
    assert "must define `decisions` and `structures`" in tagstruct(*explain, status=1)


def test_an_earlier_stage_takes_a_scorer(train, tagstruct):
    train("pruner.passes=2", *COMMANDS["pruner"])
    first, last = read("pruner", "metrics.json")["history"]["arcs"]
    assert last["loss"] < first["loss"]
    assert "(TOP" in tagstruct("parse", "outputs/pruner/model", "dev.mrg", "--scorer", "my_scorer.Hidden")


def test_a_scorer_is_trained_saved_and_loaded(train):
    train("model.passes=3", *COMMANDS["neural"])
    metrics = read("neural", "metrics.json")
    first, *_, last = metrics["history"]["full"]
    assert last["loss"] < first["loss"]
    with pytest.raises(UserError, match=r"my_scorer\.Hidden"):
        load("outputs/neural/model")

    names = {}
    exec(re.search(r"```python\n(import tagstruct\n.*?)```", PAGE, re.S)[1], names)
    parses = {result.words: result.tree for result in names["parser"].parse(read_treebank("dev.mrg"))}
    worst = metrics["breakdown"]["worst"]
    assert [format_tree(parses[tuple(entry["words"])]) for entry in worst] == [
        entry["predicted"]["tree"] for entry in worst
    ]

    Path("my_scorer.py").write_text(FILES["my_scorer.py"].replace("nn.Tanh()", "nn.ReLU()"))
    del sys.modules["my_scorer"]
    messages = train("model.passes=3", *COMMANDS["neural"])
    assert "labels: found in the cache" in messages
    assert "full: found in the cache" not in messages
