"""A run's folder that version 0.1 made, with the scorer of its manual. Never make these files again."""

import json
import shutil
import sys
from importlib.resources import files
from pathlib import Path

import pytest

HERE = Path(__file__).parent / "0.1"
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
    shutil.copy(HERE / "my_scorer.py", ".")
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


def test_its_model_is_replaced_only_if_asked_and_the_two_runs_share_a_report(tagstruct):
    shutil.copytree("run", "before")
    assert "add overwrite=true" in tagstruct(*COMMAND, status=1)
    tagstruct(*COMMAND, "overwrite=true")
    assert json.loads(Path("run/model/model.json").read_bytes())["format"] > 1
    assert not Path("run/model/weights.safetensors").exists()
    page = Path(tagstruct("report", "before", "run").strip()).read_text("utf-8")
    assert "before" in page and "model.components" not in page
