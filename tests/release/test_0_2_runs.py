"""Run folders that version 0.2 made, with a small model of each kind. Never make these files again."""

import json
import shutil
from pathlib import Path

import pytest

RUNS = Path(__file__).parent / "0.2/runs"
COMMANDS = json.loads((RUNS / "commands.json").read_bytes())


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copytree(RUNS, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_model_gives_the_same_parses(tagstruct, assert_same_parses, name):
    options = ["-k", 2] * (name != "stacked") + ["--probabilities"] * (name != "transition")
    found = tagstruct("parse", f"{name}/model", "page.txt", "--from", "text", "--to", "json", *options)
    saved = Path(f"{name}.jsonl").read_text("utf-8")
    # The reranked model is projective, and version 0.2 let crossing arcs have some of its probability.
    wrong = ("probabilities", "relation_probabilities") if name == "reranked" else ()
    assert_same_parses(found, saved, wrong)


@pytest.mark.parametrize("name", COMMANDS)
def test_its_command_is_still_the_same_job(tagstruct, tiny_encoder, name):
    shutil.copytree(tiny_encoder, "tiny")
    shutil.copytree(name, "before")
    assert "seed differs" in tagstruct(*COMMANDS[name].split(), "seed=1", status=1)
    tagstruct(*COMMANDS[name].split())
    assert json.loads(Path(name, "model/model.json").read_bytes())["format"] > 2
    page = Path(tagstruct("report", "before", name).strip()).read_text("utf-8")
    assert "before" in page and "model.components" not in page


def test_its_recipe_serves_for_a_review(tagstruct):
    found = json.loads(tagstruct("review", "reranked/model", "dev.conllu", "--cross-validate", "--json"))
    assert found["suspects"]
