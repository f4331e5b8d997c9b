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


def assert_same(now, then):
    """Later versions may add keys, and rounding differs among processors."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert_same(now[key], value)
    elif isinstance(then, list):
        for pair in zip(now, then, strict=True):
            assert_same(*pair)
    else:
        assert now == (pytest.approx(then, abs=0.01) if isinstance(then, float) else then)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_model_gives_the_same_parses(tagstruct, name):
    options = ["-k", 2] * (name != "stacked") + ["--probabilities"] * (name != "transition")
    found = tagstruct("parse", f"{name}/model", "page.txt", "--from", "text", "--to", "json", *options)
    saved = Path(f"{name}.jsonl").read_text("utf-8")
    # The reranked model is projective, and version 0.2 let crossing arcs have some of its probability.
    wrong = ("probabilities", "relation_probabilities") if name == "reranked" else ()

    def right(record):
        return {key: value for key, value in record.items() if key not in wrong}

    now, then = (
        [json.loads(line, object_hook=right) for line in text.splitlines()] for text in (found, saved)
    )
    assert_same(now, then)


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
