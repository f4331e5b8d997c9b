"""The examples and the public names of each release work as they stood, whatever today's manual says."""

import argparse
import doctest
import importlib
import inspect
import json
import re
import shlex
import shutil
import sys
from importlib.resources import files
from pathlib import Path

import pytest
from omegaconf import OmegaConf

from tagstruct import cli
from tagstruct.grammar import HeadRules, extract
from tagstruct.treebank import Sentence, format_conllu, read

HERE = Path(__file__).parent
TREES = (files("tagstruct.treebank") / "demo/train.mrg").read_text("utf-8").splitlines(keepends=True)
NEEDS_MORE_THAN_A_TEST_HAS = re.compile(
    r"\+experiment=(?!wide|case|chain)|data=ud|hydra/launcher|encoder=|data.unlabelled|seed=1,"
)
OF_SUCH_A_MODEL = re.compile(r"outputs/(wsj_sample|French)|teacher/|gold.conllu")


class Release:
    def __init__(self, version):
        manual = (HERE / version / "manual.md").read_text("utf-8")
        self.version = version
        self.pages = dict(re.findall(r"^## (\S+)\n(.*?)(?=^## |\Z)", manual, re.M | re.S))
        self.files = dict(re.findall(r"^`([\w/.]+)`:\n\n```\w+\n(.*?)```", manual, re.M | re.S))
        self.surface = json.loads((HERE / version / "surface.json").read_bytes())

    def blocks(self, page, *languages):
        found = re.findall(r"^```(\w*)\n(.*?)^```", self.pages[page], re.M | re.S)
        return [code for language, code in found if language in languages]

    def run_doctests(self, page, *languages):
        text = "\n".join(self.blocks(page, *languages))
        examples = doctest.DocTestParser().get_doctest(text, {}, page, None, 0)
        failed, attempted = doctest.DocTestRunner().run(examples)
        assert attempted and not failed


RELEASES = {version: Release(version) for version in ("0.1", "0.2")}
only_in_0_2 = pytest.mark.parametrize("release", ["0.2"], indirect=True)


@pytest.fixture(params=RELEASES)
def release(request):
    return RELEASES[request.param]


def table(sentence):
    derivation = extract(sentence.tree, HeadRules.collins())
    return format_conllu(sentence, {"heads": derivation.heads, "relations": derivation.relations()})


@pytest.fixture
def folder(release, tmp_path, monkeypatch, write):
    """A working folder with the files that the examples name."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    for name, trees in {"train": TREES[:24], "dev": TREES[24:30], "test": TREES[30:33]}.items():
        write(f"{name}.conllu", "".join(map(table, read(write(f"{name}.mrg", "".join(trees))))))
    for name, text in release.files.items():
        write(name, text)
    for name in ("page.txt", "book.txt"):
        write(name, "It rained. Nobody\nminded.\n")
    write("heads.yaml", *release.blocks("formats", "yaml"))
    shutil.copy("train.conllu", "done.conllu")
    shutil.copy("dev.conllu", "new.conllu")


@pytest.fixture
def run_commands(release, folder, tagstruct, briefly, write, capsys):
    """A function that runs a page's commands of ours, with short training. It returns how many it ran."""

    def run(line):
        line = line.replace("python -m tagstruct.train", "tagstruct train")
        piped, _, line = line.rpartition(" | ")
        program, command, *arguments = shlex.split(line, comments=True)
        if program != "tagstruct" or OF_SUCH_A_MODEL.search(line):
            return False
        if piped:
            arguments.append(write("piped", shlex.split(piped)[1]))
        if command == "train" and NEEDS_MORE_THAN_A_TEST_HAS.search(line):
            composed = [re.sub(",.*", "", word) for word in arguments if word not in ("-m", "--cfg", "job")]
            assert "pruner:" in tagstruct("train", *composed, "--cfg", "job")
        elif command == "train":
            small = [] if "data=files" in line else ["data=files", "data.train=train.mrg", "data.dev=dev.mrg"]
            output = [] if "output=" in line else ["output=outputs/demo"]
            tagstruct("train", *small, *output, *briefly[1:], "cache=cache", *arguments)
        else:
            tagstruct(command, *arguments)
        return True

    return lambda page: sum(
        run(line) for code in release.blocks(page, "sh") for line in code.replace("\\\n", "").splitlines()
    )


def test_the_readme(release, run_commands):
    assert run_commands("README") == 10
    assert len(Path("page.mrg").read_text().splitlines()) == 2
    assert Path("outputs/sweep/report.html").exists()
    shutil.rmtree("outputs/demo/model")  # The session shows a parse, which takes a model of the whole demo.
    shutil.copytree(HERE.parent / "models/format_1/tag", "outputs/demo/model")
    release.run_doctests("README", "pycon")


@pytest.mark.parametrize(
    ("release", "page", "count"),
    [
        *(("0.1", *entry) for entry in {"your-treebank": 7, "config": 1, "experiments": 3}.items()),
        *(("0.2", *entry) for entry in {"your-treebank": 7, "config": 2, "experiments": 6}.items()),
        *(("0.2", *entry) for entry in {"annotation": 4, "morphology": 2, "neural": 4}.items()),
        *(("0.2", *entry) for entry in {"reranking": 2, "students": 4, "transition": 4}.items()),
    ],
    indirect=["release"],
)
def test_a_pages_commands(run_commands, page, count):
    assert run_commands(page) == count


def test_the_commands_page(release, run_commands):
    shutil.copytree(HERE.parent / "models/format_1/tag", "outputs/demo/model")
    assert run_commands("commands") == {"0.1": 3, "0.2": 4}[release.version]
    assert len(Path("book.mrg").read_text().splitlines()) == 2


def test_the_charts_page(release):
    release.run_doctests("charts", "pycon", "python")


def test_extending(release, run_commands, tagstruct):
    count, scorer = {"0.1": (5, "my_scorer.Scorer"), "0.2": (6, "my_scorer.Hidden")}[release.version]
    assert run_commands("extending") == count
    names = {}
    exec(release.blocks("extending", "python")[-1], names)
    assert next(names["parser"].parse([["It", "works"]])).tree.leaves() == ["It", "works"]
    assert "(TOP" in tagstruct("parse", "outputs/neural/model", "dev.mrg", "--scorer", scorer)
    learners = "tagger.optimizer=sign", "pruner.optimizer=sign", "tagger.folds=0", "pruner.folds=0"
    data = "data=files", "data.train=train.mrg", "data.dev=dev.mrg", "cache=null", "model.passes=1"
    assert "f1" in tagstruct("train", *data, *learners, "--config-dir", "mine")


@only_in_0_2
def test_the_walkthrough(release, run_commands, monkeypatch):
    assert run_commands("walkthrough") == 4
    monkeypatch.chdir(HERE.parents[1])
    release.run_doctests("walkthrough", "pycon")


@only_in_0_2
def test_the_python_for_raw_text_and_annotation(release, folder, capsys):
    shutil.copytree(HERE / "0.2/runs/phrases", "outputs/gum")
    names = {name: importlib.import_module(name) for name in ("spacy", "tagstruct")} | {"Sentence": Sentence}
    for code in *release.blocks("raw-text", "python"), *release.blocks("annotation", "python"):
        exec(code, names)
    assert "(DT The)" in capsys.readouterr().out and names["result"].heads[2] == 2


@pytest.mark.parametrize(
    ("release", "name"),
    [(version, name) for version, release in RELEASES.items() for name in release.surface["python"]],
    indirect=["release"],
)
def test_a_public_name_takes_the_same_arguments(release, name):
    module, _, attributes = name.partition(":")
    thing = importlib.import_module(module)
    for attribute in attributes.split("."):
        thing = getattr(thing, attribute)
    if release.surface["python"][name] is not None:
        positional, keywords = release.surface["python"][name]
        signature = inspect.signature(thing)
        assert list(signature.parameters)[: len(positional)] == positional
        signature.bind(*positional, **dict.fromkeys(keywords))


def test_every_option_is_still_there(release):
    commands = argparse.ArgumentParser().add_subparsers()
    for module in cli.COMMANDS:
        module.add_command(commands)
    for name, options in release.surface["commands"].items():
        assert set(options) <= set(commands.choices[name]._option_string_actions)


@pytest.mark.parametrize("choices", RELEASES["0.2"].surface["config"])
def test_every_key_can_still_be_set(tagstruct, choices):
    keys = RELEASES["0.2"].surface["config"][choices].split()
    settings = [f"{key}=7" for key in keys if key not in ("encoder", "stack", "rerank", "model.formalism")]
    config = OmegaConf.create(tagstruct("train", *choices.split(), *settings, "--cfg", "job"))
    assert {str(OmegaConf.select(config, setting.removesuffix("=7"))) for setting in settings} == {"7"}
