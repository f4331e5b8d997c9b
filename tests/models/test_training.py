"""Whole parsers, trained on a few sentences: every learner, both back ends, any number of threads."""

import json
import math
from importlib.resources import files

import pytest
import torch
from safetensors.torch import load_file

from tagstruct import cli, load
from tagstruct.grammar.projective import nonprojective
from tagstruct.treebank import read

TREES = (files("tagstruct.treebank") / "demo/train.mrg").read_text("utf-8").splitlines(keepends=True)
CROSSING = "A\tD\t2\tdet\nman\tN\t3\tsubj\ncame\tV\t0\troot\nwho\tP\t5\tsubj\nsang\tV\t2\trel\n\n"
TWO_ROOTS = "Dogs\tN\t2\tsubj\nbark\tV\t0\troot\ncats\tN\t4\tsubj\npurr\tV\t0\troot\n\n"


@pytest.fixture
def train(tagstruct, write, tmp_path, briefly, scoring_what_was_learned):
    """A function that trains on a text, with that text as dev too, and returns the run's folder."""

    def run(*settings, text=None):
        path = write("a.tab", text) if text else write("a.mrg", "".join(TREES[:16]))
        output = tmp_path / f"run{len(list(tmp_path.glob('run*')))}"
        data = "data=files", f"data.train={path}", f"data.dev={path}", f"output={output}"
        tagstruct("train", *data, *{s.partition("=")[0]: s for s in (*briefly, *settings)}.values())
        return output

    return run


def metrics(output):
    return json.loads((output / "metrics.json").read_text("utf-8"))


def weights(output):
    return {path.parent.name: load_file(path) for path in output.glob("model/*/weights.safetensors")}


@pytest.mark.parametrize("model", ["tag", "mst1"])
@pytest.mark.parametrize("optimizer", ["perceptron", "mira", "eg"])
def test_every_learner_fits_every_model(train, model, optimizer):
    """`test_accuracy.py` has them with `mst2`, and has the default learner."""
    found = metrics(
        train(
            f"model={model}",
            f"optimizer={optimizer}",
            "model.passes=3",
            "model.mix=0",
            "model.batch_tokens=30",
        )
    )
    assert found["dev"]["uas"] > 90
    assert all(math.isfinite(value) for record in found["history"]["full"] for value in record.values())


@pytest.mark.parametrize("optimizer", ["perceptron", "mira", "adagrad"])
def test_every_learner_can_train_the_pruner(train, optimizer):
    found = metrics(train(f"pruner.optimizer={optimizer}", "pruner.passes=3", "pruner.batch_tokens=30"))
    assert found["pruning"]["gold_coverage"] > 90


def test_the_model_does_not_depend_on_threads(train):
    settings = "tagger.folds=2", "pruner.folds=2", "pruner.passes=2", "pruner.batch_tokens=40"
    one, three = (weights(train(*settings, f"threads={n}")) for n in (1, 3))
    torch.testing.assert_close(one, three, atol=0, rtol=0)
    name, reseeded = "scorer.module.codes", weights(train(*settings, "seed=1"))
    assert not torch.equal(one["arcs"][name], reseeded["arcs"][name])


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("model", ["tag", "mst1", "mst2"])
def test_tensors_alone_train_the_kernels_model(train, model, device):
    settings = (
        f"model={model}",
        "pruner.folds=2",
        "pruner.passes=2",
        "pruner.alpha=0.05",
        "model.batch_tokens=60",
    )
    kernels, tensors = train(*settings), train(*settings, "backend=tensor", f"device={device}")
    assert (metrics(kernels)["backend"], metrics(tensors)["backend"]) == ("numba", "tensor")
    assert metrics(kernels)["dev"] == metrics(tensors)["dev"]
    torch.testing.assert_close(weights(kernels), weights(tensors), atol=5e-3, rtol=0)


@pytest.mark.parametrize("model", ["mst1", "mst2"])
@pytest.mark.parametrize("labelled", ["true", "false"])
def test_crossing_arcs_and_several_roots_follow_the_data(train, write, model, labelled):
    text = (CROSSING + TWO_ROOTS) * 4
    output = train(f"model={model}", f"model.labelled={labelled}", "pruner.batch_tokens=5", text=text)
    gold = list(read(write("b.tab", text)))
    for result in load(output / "model").parse(gold):
        assert result.heads == result.sentence.heads
        assert result.relations == (result.sentence.relations if labelled == "true" else None)


@pytest.mark.parametrize("model", ["mst1", "mst2"])
def test_trees_out_of_reach_give_a_finite_loss(train, write, model):
    text = CROSSING + TWO_ROOTS
    output = train(f"model={model}", "model.projective=true", "model.single_root=true", text=text)
    assert math.isfinite(metrics(output)["history"]["full"][0]["loss"])
    for result in load(output / "model").parse(read(write("b.tab", text))):
        assert result.heads.count(0) == 1
        assert not nonprojective(result.heads)


def test_one_stray_root_does_not_make_a_convention(write, tmp_path, briefly, capsys):
    path = write("a.tab", "Dogs\tN\t2\tsubj\nbark\tV\t0\troot\n\n" * 30 + TWO_ROOTS)
    data = "data=files", f"data.train={path}", f"data.dev={path}", f"output={tmp_path / 'run'}"
    assert cli.main(["train", *data, "model=mst2", *briefly]) == 0
    assert (
        f"1 of 31 training sentences have several roots, first at {path}, line 91" in capsys.readouterr().err
    )
    [result] = load(tmp_path / "run/model").parse([["Dogs", "bark", "cats", "purr"]])
    assert result.heads.count(0) == 1


def test_a_beam_of_one_still_trains_and_gives_every_sentence_a_tree(train):
    output = train("pruner.alpha=1", "pruner.caps={spines:1,arcs:1,labels:1}", "pruner.folds=2")
    assert math.isfinite(metrics(output)["history"]["full"][0]["loss"])
    sentences = [line.split()[::-1] for line in ("the dog barks at a cat .", "of of of of", ". . .", "a")]
    for words, result in zip(sentences, load(output / "model").parse(sentences), strict=True):
        assert result.tree.leaves() == words
