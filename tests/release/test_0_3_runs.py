"""Run folders and a spaCy pipeline that version 0.3 made. Never make these files again."""

import json
import shutil
from pathlib import Path

import pytest

from tagstruct.training.config.planning import plan
from tagstruct.training.config.recipe import Member
from tagstruct.training.config.schema import of_settings, target
from tagstruct.training.run.outputs import settings_of

RUNS = Path(__file__).parent / "0.3/runs"
COMMANDS = json.loads((RUNS / "commands.json").read_bytes())


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copytree(RUNS, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_model_gives_the_same_parses(tagstruct, assert_same_parses, name):
    options = [] if "chain" in name else ["-k", 2, "--probabilities"]
    found = tagstruct("parse", f"{name}/model", "page.txt", "--from", "text", "--to", "json", *options)
    too_high = ("probabilities", "relation_probabilities") if name == "span" else ()  # Those of its heads.
    assert_same_parses(found, Path(f"{name}.jsonl").read_text("utf-8"), wrong=too_high)


def test_the_runs_have_a_report_and_their_models_a_card(tagstruct):
    table = tagstruct("report", ".", "--table", "csv")
    for name in COMMANDS:
        assert f"\n{name}," in table
        assert "| Version of tagstruct | 0.3.0 |" in tagstruct("info", f"{name}/model")


@pytest.mark.parametrize("name", ["chain", "word_list"])
def test_its_command_replaces_the_model_only_when_told_to(tagstruct, name):
    before = Path(name, "model/model.json").read_bytes()
    assert "add overwrite=true" in tagstruct(*COMMANDS[name].split(), status=1)
    assert Path(name, "model/model.json").read_bytes() == before
    assert "dev:" in tagstruct(*COMMANDS[name].split(), "overwrite=true")


def test_its_recipe_serves_for_a_review(tagstruct):
    found = json.loads(tagstruct("review", "word_list/model", "dev.conllu", "--cross-validate", "--json"))
    assert found["suspects"]


def test_a_spacy_pipeline_and_its_documents():
    import spacy
    from spacy.tokens import DocBin

    shutil.rmtree("span")  # The pipeline was made from this, and holds its own copy.
    nlp = spacy.load("pipeline", exclude=["tokenizer", "vocab"])
    [saved] = DocBin().from_disk("phrases.spacy").get_docs(nlp.vocab)
    then, now = ([sentence._.parse_string for sentence in doc.sents] for doc in (saved, nlp(saved.text)))
    assert then == now and then[0].startswith("(S (NP")


def test_a_stored_config_may_name_a_module_that_has_moved():
    path = Path("biaffine/config.json")
    student = {"student": {"unlabelled": {"_target_": "tagstruct.treebank.prose.varied"}}}
    path.write_text(json.dumps(json.loads(path.read_bytes()) | student))
    assert callable(target("data", settings_of(path.parent)["student"]["unlabelled"]))


def test_a_stored_config_may_have_keys_for_each_component():
    path = Path("biaffine/config.json")
    stored = json.loads(path.read_bytes())
    stored["model"]["each"] |= {"lr": 0.5, "scorer": {"type": "network", "size": 7}}
    path.write_text(json.dumps(stored))
    recipe = plan(of_settings(settings_of(path.parent)))
    assert recipe.components["lemmas"].scorer.keywords == {"size": 7}
    assert recipe.groups[-1].members["tagger"] == Member(lr=0.5, cost=0.0)
