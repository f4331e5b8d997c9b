"""Training on partial annotation, on few sentences, and with function tags."""

import json
import random
import re
from dataclasses import replace

import pytest

from tagstruct import load
from tagstruct.treebank import format_tree, read
from tagstruct.treebank.formats.conllu import format_conllu


def as_table(sentence):
    return format_conllu(sentence, {"heads": ["_" if head < 0 else head for head in sentence.heads]})


@pytest.fixture
def train(tagstruct, briefly, write, tmp_path):
    """A function from the training and dev text to the run's metrics."""

    def run(suffix, text, dev, *settings, status=0):
        data = ["data=files", f"data.train={write(f'train.{suffix}', text)}"]
        data += [f"data.dev={write(f'dev.{suffix}', dev)}"] if dev else []
        arguments = *briefly, *data, f"output={tmp_path}/out", "overwrite=true", *settings
        printed = tagstruct("train", *arguments, status=status)
        return (
            printed
            if status
            else json.loads((tmp_path / "out/metrics.json").read_bytes()) | {"printed": printed}
        )

    return run


@pytest.mark.parametrize("model", ["mst1", "mst2"])
def test_half_of_the_arcs_teach_nearly_as_much_as_all(train, tables, some_arcs, model):
    rng, dev = random.Random(0), "".join(map(as_table, tables[180:]))
    settings = f"model={model}", "tags=given", "pruner.passes=3", "model.passes=2"
    halved = [some_arcs(sentence, rng, 0.5) for sentence in tables[:180]]
    whole, half = (
        train("conllu", "".join(map(as_table, split)), dev, *settings)["dev"]["uas"]
        for split in (tables[:180], halved)
    )
    assert half > whole - 8


def test_partial_trees_add_to_a_few_whole_ones(train, trees, some_brackets):
    rng = random.Random(0)
    few, dev = ("".join(f"{format_tree(s.tree)}\n" for s in split) for split in (trees[:15], trees[180:]))
    partial = "".join(f"(_ {format_tree(some_brackets(s, rng, 0.6).tree)[5:]}\n" for s in trees[15:180])
    alone, helped = (train("mrg", text, dev, "tags=given")["dev"]["f1"] for text in (few, few + partial))
    assert helped > alone + 3
    assert "needs some whole ones" in train("mrg", partial, dev, status=1)
    assert "needs every word's tag" in train("mrg", few + "(_ (_ Go) (. !))", dev, status=1)


def test_a_partial_file_alone_is_enough(train, tables, some_arcs):
    rng = random.Random(0)
    metrics = train("conllu", "".join(as_table(some_arcs(s, rng, 0.7)) for s in tables[:60]), None)
    assert 0 < metrics["dev"]["tokens"] < sum(len(sentence.words) for sentence in tables[54:60])
    rootless = [replace(s, heads=tuple(head or None for head in s.heads)) for s in tables[:9]]
    assert "no sentence has its root" in train("conllu", "".join(map(as_table, rootless)), None, status=1)


def test_folds_give_a_mean_and_a_spread(train, tables):
    text = "".join(map(as_table, tables[:50]))
    metrics = train("conllu", text, None, "data.folds=3")
    validation = metrics["cross_validation"]
    assert [fold["sentences"] for fold in validation["folds"]] == [15, 15, 15]
    assert validation["mean"]["las"] == pytest.approx(sum(fold["las"] for fold in validation["folds"]) / 3)
    assert f"las {validation['mean']['las']:.2f} ± {validation['deviation']['las']:.2f}" in metrics["printed"]
    assert "from 2 up" in train("conllu", text, None, "data.folds=1", status=1)
    assert "too few for 99 folds" in train("conllu", text, None, "data.folds=99", status=1)


def test_function_tags_are_learned_written_and_scored(train, trees, tagstruct, tmp_path):
    plain = ["".join(f"{format_tree(s.tree)}\n" for s in split) for split in (trees[:120], trees[200:])]
    text, dev = (re.sub(r"\(S \(NP ", "(S-MAT (NP-SBJ-1 ", split) for split in plain)
    metrics = train("mrg", text, dev, "model.function_tags=true")
    assert metrics["dev"]["function_f1"] > 85
    [result] = load(tmp_path / "out/model").parse([["She", "opened", "the", "door", "."]])
    assert [phrase.label for phrase in result.phrases("NP")] == ["NP-SBJ", "NP"]
    tagstruct("parse", tmp_path / "out/model", tmp_path / "dev.mrg", "-o", tmp_path / "parsed.mrg")
    scores = json.loads(tagstruct("evaluate", tmp_path / "dev.mrg", tmp_path / "parsed.mrg", "--json"))
    assert (scores["f1"], scores["function_f1"]) == (metrics["dev"]["f1"], metrics["dev"]["function_f1"])
    assert "no function tags" in train("mrg", *plain, "model.function_tags=true", status=1)


def test_functions_are_read_without_their_indices(write):
    [sentence] = read(
        write("a.mrg", "( (S (NP-SBJ-1 (PRP It)) (VP=2 (VBD sat) (ADVP-LOC-CLR=3 (RB here)))) )")
    )
    assert sentence.functions == {("NP", 0, 1): "-SBJ", ("ADVP", 2, 3): "-LOC-CLR"}
