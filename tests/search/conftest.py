"""A small treebank in which arcs cross, and untrained or briefly trained parsers of it."""

import os
import random
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from filelock import FileLock

from tagstruct import cli, load
from tagstruct.grammar import HeadRules, extract
from tagstruct.treebank import Sentence
from tagstruct.treebank.formats.conllu import format_conllu
from tagstruct.treebank.reading import read_treebank

DEMO = Path(__file__).parents[2] / "tagstruct/treebank/demo"
RECIPES = {
    "greedy": ["model=transition", "model.beam=1", "model.passes=3"],
    "beam": ["model=transition", "model.beam=4", "model.passes=3"],
    "reranked": ["model=mst2", "rerank=trees", "rerank.dependencies={folds:2,passes:2}"],
    "phrases": ["rerank=trees", "rerank.phrases={folds:2,k:20,passes:1}", "features.phrase_reranker.bits=20"],
}


def with_crossing_arcs(sentence, rng):
    """As dependencies, and half the time with the first word moved to before the last."""
    derivation = extract(sentence.tree, HeadRules.collins())
    order = list(range(len(sentence.words)))
    if rng.random() < 0.5:
        order.insert(-1, order.pop(0))
    place = {old + 1: new + 1 for new, old in enumerate(order)} | {0: 0}
    heads = [place[head] for head in derivation.heads]
    relations = [relation.rpartition("/")[2].lower() for relation in derivation.relations()]
    words, tags, heads, relations = (
        tuple(c[i] for i in order) for c in (sentence.words, sentence.tags, heads, relations)
    )
    return Sentence(words, tags, heads=heads, relations=relations)


@pytest.fixture(scope="session")
def crossing():
    rng = random.Random(0)
    return [with_crossing_arcs(sentence, rng) for sentence in read_treebank(DEMO / "train.mrg")][:80]


@pytest.fixture(scope="session")
def as_table():
    def table(sentences):
        blocks = "".join(
            format_conllu(replace(s, heads=None), {"heads": s.heads, "relations": s.relations})
            for s in sentences
        )
        return blocks.replace("\t-1\t", "\t_\t")

    return table


@pytest.fixture(scope="session")
def parser_of(tmp_path_factory, crossing, as_table, briefly):
    """From a name in `RECIPES` to its parser, trained once for all workers."""
    shared = tmp_path_factory.getbasetemp()
    shared = shared.parent if "PYTEST_XDIST_WORKER" in os.environ else shared

    def parser(name):
        output = shared / f"search-{name}"
        with FileLock(f"{output}.lock"), torch.enable_grad():
            if not output.exists():
                data = DEMO / "dev.mrg" if name == "phrases" else output.with_suffix(".conllu")
                output.with_suffix(".conllu").write_text(as_table(crossing), "utf-8")
                settings = ["data=files", f"data.train={data}", f"data.dev={data}", f"output={output}"]
                assert cli.main(["train", *settings, *briefly, *RECIPES[name], "tags=given"]) == 0
        return load(output / "model")

    return parser
