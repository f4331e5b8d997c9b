"""The examples of docs/walkthrough.md, with its files outside the checkout."""

import doctest
import importlib
import json
import re
import shlex
from pathlib import Path

import pytest

from tagstruct import UserError, load
from tagstruct.treebank import format_tree

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/walkthrough.md").read_text("utf-8")
FILES = dict(re.findall(r"^`([\w/.]+)`:\n\n```\w+\n(.*?)```", PAGE, re.M | re.S))
CASE, EXPLAIN_CASE, CHAIN, EXPLAIN_CHAIN = map(shlex.split, re.findall(r"^tagstruct (.*)", PAGE, re.M))


@pytest.fixture(autouse=True)
def examples(folder, write, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    for name, text in FILES.items():
        write(name, text)


def test_the_session(monkeypatch):
    monkeypatch.chdir(ROOT)
    examples = doctest.DocTestParser().get_doctest(PAGE.replace("```", ""), {}, "walkthrough.md", None, 0)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted and not failed


def test_a_component_that_marks_case_is_trained_saved_and_loaded(train, tagstruct, weights):
    train(*CASE[1:])
    train()
    assert weights("outputs/case")["tagger"] != weights("out")["tagger"]
    with pytest.raises(UserError, match=r"my_case\.Case; name that with classes= or --class"):
        load("outputs/case/model")

    mine = importlib.import_module("my_case")
    parser = load("outputs/case/model", classes=[mine.Case])
    marks = map(parser._pipeline.components["case"].mark, ["the", "Zanzibar", "The"])
    assert list(marks) == [mine.LOWER, mine.NAME, mine.CAPITALISED]
    worst = json.loads(Path("outputs/case/metrics.json").read_bytes())["breakdown"]["worst"]
    trees = [format_tree(result.tree) for result in parser.parse(entry["words"] for entry in worst)]
    assert trees == [entry["predicted"]["tree"] for entry in worst] != []
    assert "(TOP" in tagstruct("parse", "outputs/case/model", "dev.mrg", "--class", "my_case.Case")
    assert "attaches to the root" in tagstruct(*EXPLAIN_CASE)


def test_what_a_component_counted_is_there_after_a_cache_hit(train):
    train(*CASE[1:])
    counted = Path("outputs/case/model/case/lower.json").read_text()
    assert "case: found in the cache" in train(*CASE[1:])
    assert Path("outputs/case/model/case/lower.json").read_text() == counted


def test_a_new_type_of_part_is_learnt_and_explained(train, tagstruct):
    train("model.batch_tokens=40", *CHAIN[1:])
    weights = re.findall(r"(\S+)  chain: grandparent\.tag=", tagstruct(*EXPLAIN_CHAIN, "--top", 1000))
    assert len(weights) == 5 and any(map(float, weights))
