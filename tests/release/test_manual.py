"""The examples and the public names of version 0.1 work as they stood, whatever today's manual says."""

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

from tagstruct import cli
from tagstruct.grammar import HeadRules, extract
from tagstruct.treebank import format_conllu, read

HERE = Path(__file__).parent
MANUAL = (HERE / "manual.md").read_text("utf-8")
PAGES = dict(re.findall(r"^## (\S+)\n(.*?)(?=^## |\Z)", MANUAL, re.M | re.S))
FILES = dict(re.findall(r"^`([\w/.]+)`:\n\n```\w+\n(.*?)```", MANUAL, re.M | re.S))
SURFACE = json.loads((HERE / "surface.json").read_bytes())
TREES = (files("tagstruct.treebank") / "demo/train.mrg").read_text("utf-8").splitlines(keepends=True)
NEEDS_MORE_THAN_A_TEST_HAS = re.compile(r"\+experiment=(wsj_sample|ewt)|hydra/launcher")


def blocks(page, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```", PAGES[page], re.M | re.S)
    return [code for language, code in found if language in languages]


def table(sentence):
    derivation = extract(sentence.tree, HeadRules.collins())
    return format_conllu(sentence, {"heads": derivation.heads, "relations": derivation.relations()})


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, write):
    """A working folder with the files that the examples name."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    for name, trees in {"train": TREES[:24], "dev": TREES[24:30], "test": TREES[30:33]}.items():
        write(f"{name}.conllu", "".join(map(table, read(write(f"{name}.mrg", "".join(trees))))))
    for name, text in FILES.items():
        write(name, text)
    for name in ("page.txt", "book.txt"):
        write(name, "It rained. Nobody\nminded.\n")
    write("heads.yaml", *blocks("formats", "yaml"))


@pytest.fixture
def run_commands(tagstruct, briefly, write, capsys):
    """A function that runs a page's commands of ours, with short training. It returns how many it ran."""

    def run(line):
        line = line.replace("python -m tagstruct.train", "tagstruct train")
        piped, _, line = line.rpartition(" | ")
        program, command, *arguments = shlex.split(line, comments=True)
        if program != "tagstruct" or "outputs/wsj_sample" in line:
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

    return lambda page: sum(run(line) for code in blocks(page, "sh") for line in code.splitlines())


def run_doctests(page):
    text = "\n".join(blocks(page, "pycon", "python"))
    failed, attempted = doctest.DocTestRunner().run(
        doctest.DocTestParser().get_doctest(text, {}, page, None, 0)
    )
    assert attempted and not failed


def test_the_readme(run_commands):
    assert run_commands("README") == 10
    assert len(Path("page.mrg").read_text().splitlines()) == 2
    assert Path("outputs/sweep/report.html").exists()
    shutil.rmtree("outputs/demo/model")  # The session shows a parse, which takes a model of the whole demo.
    shutil.copytree(HERE.parent / "models/format_1/tag", "outputs/demo/model")
    run_doctests("README")


@pytest.mark.parametrize(("page", "count"), [("your-treebank", 7), ("config", 1), ("experiments", 3)])
def test_a_pages_commands(run_commands, page, count):
    assert run_commands(page) == count


def test_the_commands_page(run_commands, tag_model):
    shutil.copytree(tag_model, "outputs/demo/model")
    assert run_commands("commands") == 3
    assert len(Path("book.mrg").read_text().splitlines()) == 2


def test_the_charts_page():
    run_doctests("charts")


def test_extending(run_commands, tagstruct):
    assert run_commands("extending") == 5
    names = {}
    exec(blocks("extending", "python")[-1], names)
    assert next(names["parser"].parse([["It", "works"]])).tree.leaves() == ["It", "works"]
    assert "(TOP" in tagstruct("parse", "outputs/neural/model", "dev.mrg", "--scorer", "my_scorer.Scorer")
    learners = "tagger.optimizer=sign", "pruner.optimizer=sign", "tagger.folds=0", "pruner.folds=0"
    data = "data=files", "data.train=train.mrg", "data.dev=dev.mrg", "cache=null", "model.passes=1"
    assert "f1" in tagstruct("train", *data, *learners, "--config-dir", "mine")


@pytest.mark.parametrize("name", SURFACE["python"])
def test_a_public_name_takes_the_same_arguments(name):
    module, _, attributes = name.partition(":")
    thing = importlib.import_module(module)
    for attribute in attributes.split("."):
        thing = getattr(thing, attribute)
    if SURFACE["python"][name] is not None:
        positional, keywords = SURFACE["python"][name]
        signature = inspect.signature(thing)
        assert list(signature.parameters)[: len(positional)] == positional
        signature.bind(*positional, **dict.fromkeys(keywords))


def test_every_option_is_still_there():
    commands = argparse.ArgumentParser().add_subparsers()
    for module in cli.COMMANDS:
        module.add_command(commands)
    for name, options in SURFACE["commands"].items():
        assert set(options) <= set(commands.choices[name]._option_string_actions)
