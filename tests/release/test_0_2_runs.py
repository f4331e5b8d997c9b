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


def test_the_runs_share_a_report_with_a_new_one(tagstruct):
    tagstruct(*COMMANDS["transition"].replace("output=transition", "output=new").split())
    page = Path(tagstruct("report", "transition", "new").strip()).read_text("utf-8")
    assert "transition" in page and "model.components" not in page
    table = tagstruct("report", ".", "--table", "csv")
    assert all(f"\n{name}," in table for name in COMMANDS)


def test_its_recipe_serves_for_a_review(tagstruct):
    found = json.loads(tagstruct("review", "reranked/model", "dev.conllu", "--cross-validate", "--json"))
    assert found["suspects"]
