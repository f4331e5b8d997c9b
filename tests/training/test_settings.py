"""A setting does what it says, or the user is told that it does nothing."""

import json
from pathlib import Path

import pytest

from tagstruct.scorers.linear import Linear
from tagstruct.training.config.planning import plan
from tagstruct.training.config.schema import checked, composed
from tagstruct.training.config.unused import warn_of_unused


def config(settings):
    return checked(composed(["output=out", *settings.split()]))


@pytest.mark.parametrize(
    ("settings", "unused"),
    [
        ("encoder=pretrained tagger.passes=7", ["tagger.passes"]),
        ("encoder=pretrained +model.components.arcs.passes=7", ["model.components.arcs.passes"]),
        ("model=transition pruner.alpha=0.5", ["pruner.alpha"]),
        ("model=mst2 +model.beam=3", ["model.beam"]),
        ("model=mst2 rerank=trees rerank.phrases.k=3", ["rerank.phrases.k"]),
        ("model=transition encoder=pretrained rerank=trees model.passes=7 tagger.alpha=0.1", []),
        ("model=transition stack=mst2 pruner.passes=7", []),
        ("+experiment=wsj_student", []),
    ],
)
def test_a_setting_that_nothing_reads_is_named(caplog, settings, unused):
    warn_of_unused(config(settings))
    assert [record.getMessage().partition(":")[0] for record in caplog.records] == unused


def test_a_misspelt_condition_is_refused(train):
    assert "when must be true, false, phrases" in train("+model.components.arcs.when=phrase", status=1)


def test_the_models_scorer_is_not_its_guides():
    recipe = plan(config("model=transition stack=mst2 +model.scorer={type:linear,bits:12}"))
    guide, full = (recipe.components[name].scorer for name in ("guide", "full"))
    assert guide.func is Linear and guide.keywords["bits"] > full.keywords["bits"] == 12


def test_the_data_of_an_experiment_choose_the_model(tagstruct, write, universal):
    text = f"# @package _global_\ndefaults: [override /data: files]\ndata:\n  train: {universal}/dev.conllu\n"
    write("mine/experiment/a.yaml", text + "features: {morphology: {bits: 12}}\n")
    write("mine/experiment/b.yaml", text.replace("files]", "files, override /model: mst1]"))
    command = "train", "--config-dir", "mine", "model.labelled=false", "--cfg", "job"
    assert "name: mst2" in tagstruct(*command, "+experiment=a")
    assert "name: mst1" in tagstruct(*command, "+experiment=b")


@pytest.mark.parametrize("model", ["mst2", "transition"])
@pytest.mark.usefixtures("scoring_what_was_learned")
def test_a_sentence_with_tags_and_no_heads_teaches_its_tags(train, tagstruct, write, universal, model):
    tagged = "1\tZorp\tzorp\tINTJ\tUH\t_\t_\t_\t_\t_\n\n"
    write("a.conllu", tagged * 8 + (universal / "dev.conllu").read_text("utf-8") + tagged)
    train("data.train=a.conllu", "data.dev=a.conllu", f"model={model}", "tagger.batch_tokens=40")
    assert json.loads(tagstruct("parse", "out/model", write("a.tok", "Zorp"), "--to", "json"))["tags"] == [
        "INTJ"
    ]
    assert json.loads(Path("out/metrics.json").read_bytes())["dev"]["uas"] > 50


def test_the_plan_is_printed_and_nothing_is_trained(tagstruct):
    text = tagstruct("train", "model=mst2", "rerank=trees", "tokeniser.passes=2", "output=out", "--plan")
    rows = {row.split()[0]: row.split()[1:] for row in text.split("\n\n")[0].splitlines()}
    assert list(rows)[:3] == ["component", "tokeniser", "stems"] and list(rows)[-1] == "dependency_reranker"
    assert rows["tokeniser"][-4:] == ["2", "1000,2000", "0", "tokeniser.passes"]
    assert rows["arcs"][:4] == ["ArcPruner", "Linear", "-", "EG"]
    assert not Path("out").exists()


@pytest.mark.parametrize(
    "settings", ["model=tag", "model=span encoder=compact", "model=mst2 stack=transition rerank=trees"]
)
def test_the_key_that_the_plan_names_sets_the_passes(settings):
    keys = {group.passes_key for group in plan(config(settings)).groups}
    passes = {key: number for number, key in enumerate(sorted(keys), 100)}
    changed = plan(config(" ".join([settings, *(f"{key}={number}" for key, number in passes.items())])))
    assert all(group.schedule(words=0).passes == passes[group.passes_key] for group in changed.groups)


def test_a_line_may_change_part_of_its_sections_optimizer(tagstruct):
    changes = "model.components.tokeniser.passes=3", "model.components.tokeniser.optimizer.lr=0.5"
    assert "log_loss+Adagrad  3 " in tagstruct("train", *changes, "--plan").splitlines()[1]


def test_a_reranker_with_no_shortlist_is_refused_before_training(train):
    messages = train("rerank=trees", "model.components.full.shortlist=0", status=1)
    assert "give the parser before it a `shortlist`" in messages and "pass 1" not in messages
