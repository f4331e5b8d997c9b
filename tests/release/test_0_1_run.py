"""A run's folder that version 0.1 made, with the scorer of its manual. Never make these files again."""

import json
import re
import shutil
import sys
from importlib.resources import files
from pathlib import Path

import pytest
import yaml

HERE = Path(__file__).parent / "0.1"
SCORER = re.search(r"`my_scorer.py`:\n\n```python\n(.*?)```", (HERE / "manual.md").read_text("utf-8"), re.S)[
    1
]
TREES = (files("tagstruct.treebank") / "demo/train.mrg").read_text("utf-8").splitlines(keepends=True)
COMMAND = [
    *("train", "data=files", "data.train=train.mrg", "data.dev=dev.mrg", "output=run", "cache=null"),
    *("tagger.folds=0", "pruner.folds=0", "optimizer=adam", "optimizer.lr=0.02"),
    *(f"features.{name}.bits=12" for name in ("tagger", "retagger", "spines", "arcs", "labels")),
    *("+model.scorer._target_=my_scorer.Scorer", "+model.scorer.width=4"),
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, write):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    shutil.copytree(HERE / "run", "run")
    write("my_scorer.py", SCORER)
    write("train.mrg", "".join(TREES[:24]))
    write("dev.mrg", "".join(TREES[24:30]))


def test_its_model_gives_the_same_parses(tagstruct):
    command = "parse", "run/model", HERE.parents[1] / "models/format_1/sentences.tok", "--probabilities"
    assert "my_scorer.Scorer; name that" in tagstruct(*command, status=1)
    found = tagstruct(*command, "--scorer", "my_scorer.Scorer").splitlines()
    saved = (HERE / "parses.jsonl").read_text("utf-8").splitlines()
    for now, then in zip(map(json.loads, found), map(json.loads, saved), strict=True):
        assert now["probabilities"] == pytest.approx(then.pop("probabilities"), abs=1e-3)
        assert then.pop("log_probability") is None  # Version 0.1 gave it only with -k.
        assert {key: now[key] for key in then} == then


def test_its_command_runs_again_and_the_two_runs_share_a_report(tagstruct):
    shutil.copytree("run", "before")
    tagstruct(*COMMAND)
    assert json.loads(Path("run/model/model.json").read_bytes())["format"] > 1
    assert not Path("run/model/weights.safetensors").exists()
    page = Path(tagstruct("report", "before", "run").strip()).read_text("utf-8")
    assert "before" in page and "model.components" not in page


@pytest.mark.parametrize(
    "setting",
    [
        "seed=1",
        "model.passes=2",
        "model.passes=[4,1]",
        "data.spaced_words=true",
        "model.components.retagger=null",
    ],
)
def test_another_command_does_not_replace_its_model(tagstruct, setting):
    assert f"{setting.partition('=')[0]} differs" in tagstruct(*COMMAND, setting, status=1)


def test_every_key_of_its_config_can_still_be_set(tagstruct):
    def leaves(node, prefix=""):
        for key, value in node.items():
            yield from leaves(value, f"{prefix}{key}.") if isinstance(value, dict) else [prefix + key]

    then = set(leaves(json.loads(Path("run/config.json").read_bytes())))
    now = set(leaves(yaml.safe_load(tagstruct(*COMMAND, "--cfg", "job"))))
    never_in_a_tag_models_file = {"model.labelled", "model.projective", "model.single_root"}
    assert len(then) > 60 and then - now == never_in_a_tag_models_file
