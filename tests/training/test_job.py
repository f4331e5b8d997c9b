"""One job: its folder, its paths, and the mistakes that stop it before any training."""

import json
import shutil
from dataclasses import fields, is_dataclass
from pathlib import Path

import pytest
from filelock import FileLock

import tagstruct
from tagstruct.training.config.schema import Config
from tagstruct.training.run.tracking import Options

SCORER = "+model.scorer._target_=torch.nn.Identity"


def test_a_finished_model_is_replaced_by_another_config_only_when_asked(train, weights):
    train()
    first = weights("out")
    message = train("model.passes=2", status=1)
    assert "model.passes differs" in message
    assert "overwrite=true" in message
    train("threads=2", "cache=null")  # Neither changes the model.
    assert weights("out") == first
    train("seed=1", "overwrite=true")
    assert weights("out") != first
    assert "seed differs" in train(status=1)


def test_the_docs_name_every_key():
    def keys(section, prefix=""):
        for field in fields(section):
            yield from (
                keys(field.type, f"{prefix}{field.name}.")
                if is_dataclass(field.type)
                else [prefix + field.name]
            )

    page = (Path(__file__).parents[2] / "docs/config.md").read_text("utf-8")
    assert [key for key in [*keys(Config), *keys(Options, "logger.")] if f"`{key}`" not in page] == []


def test_a_model_of_unknown_origin_is_kept(train):
    shutil.copytree(Path(__file__).parents[1] / "models/format_1/mst1", "out/model")
    assert "holds a finished model" in train(status=1)


def test_a_folder_takes_one_job_at_a_time(train):
    Path("out").mkdir()
    with FileLock("out/.lock"):
        assert "another job is training into out" in train(status=1)


@pytest.mark.parametrize("sweep", [(), ("seed=3,4", "-m")])
def test_paths_may_have_any_characters(sweep, train):
    odd = Path("l'été, 2 (a=b) [x]")
    odd.mkdir()
    for name in ("train.mrg", "dev.mrg"):
        shutil.move(name, odd)
    paths = {"data.train": "train.mrg", "data.dev": "dev.mrg", "output": "out,é", "cache": "my cache"}
    train(*(f"{key}={odd / name}" for key, name in paths.items()), *sweep)
    output = odd / "out,é" / ("seed=4" if sweep else "")
    assert next(tagstruct.load(output / "model").parse([["Hello"]])).tree.leaves() == ["Hello"]
    assert json.loads((output / "config.json").read_text())["data"]["dev"] == str(odd / "dev.mrg")
    assert list((odd / "my cache").glob("*.pt"))
    assert list(Path().glob("[!.]*")) == [odd]


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        (["pruner.alpah=0.1"], "pruner.alpah"),
        (["+pruner.alpah=0.1"], "did you mean alpha?"),
        (["+data.trian=a"], "data.trian"),
        (["+optimizer.lrr=1"], "lrr"),
        (["+features.lexicon.comon=1"], "features.lexicon.comon"),
        (["+logger.project=a"], "add logger=wandb"),
        (["logger=wandb", "+logger.projct=a"], "logger.projct"),
        (["logger=wandb", "logger.mode=of"], "logger.mode"),
        (["+experiment=wsj"], "wsj_sample"),
        (["pruner.alpha=2"], "pruner.alpha"),
        (["pruner.alpha=0.1,0.2"], "add -m"),
        (["data.dev=nowhere é.mrg"], "nowhere é.mrg"),
        (["data.train=unbalanced.mrg"], "unbalanced.mrg, line 1"),
        (["output=dev.mrg"], "cannot write to dev.mrg"),
        (["+features.full.arc.mine=[head.wrd + mod.tag]"], "head.wrd"),
        (["+features.full.arc.mine=[head.tag[-1]]"], "quotes"),
        ([SCORER, "optimizer=perceptron"], "needs the linear scorer"),
        ([SCORER, "optimizer=mira"], "needs the linear scorer"),
        ([SCORER, "optimizer=eg"], "needs the linear scorer"),
        (["+model.scorer._target_=torch.nn.Linear", "optimizer=adam"], "out_features"),
        (["optimizer._target_=torch.nn.Linear"], "must be a subclass"),
        (["features.lexicon.common=abc"], "features.lexicon.common must be a whole number"),
        (["features.tag_classes.verb=[1]"], "features.tag_classes.verb"),
        (["optimizer.cost=abc"], "optimizer.cost must be a number"),
        (["optimizer.lr=1e30"], "optimizer.lr must be a number from 0 to"),
        (["model.mix=1e30"], "model.mix must be from 0 to"),
        (["model.mix=nan"], "model.mix must be from 0 to"),
        (["model.passes=abc"], "model.passes must be"),
        ([f"seed={10**30}"], "seed must be"),
        (["optimizer._target_=broken.Learner"], "ZeroDivisionError"),
    ],
)
def test_a_mistake_gets_a_short_message_before_any_training(settings, named, train):
    Path("unbalanced.mrg").write_text("(TOP (S (NP (NN cake))\n")
    Path("broken.py").write_text("1 / 0\n")
    lines = train(*settings, status=1).splitlines()
    assert len(lines) <= 2
    assert named in lines[-1]
    assert not Path("cache").exists()


def test_weights_that_grow_without_bound_are_not_saved(train):
    settings = (
        "optimizer=adam",
        "optimizer._target_=torch.optim.SGD",
        "optimizer.lr=1e6",
        "+optimizer.weight_decay=1",
    )
    assert "training diverged" in train(*settings, "model.batch_tokens=30", status=1)
    assert not Path("out/model").exists()


def test_the_largest_values_allowed_give_a_model_that_loads(train):
    train("optimizer.lr=1e6", "model.mix=1000", f"seed={2**63 - 1}")
    assert next(tagstruct.load("out/model").parse([["Hello"]])).tree.leaves() == ["Hello"]
