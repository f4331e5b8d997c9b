"""A saved model parses as it did, and a damaged one is refused before any kernel sees it."""

import json
import random
import shutil
import zlib
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from operator import getitem

import pytest
import safetensors.torch
import torch

from tagstruct import UserError, load
from tagstruct.models import storage
from tagstruct.pipeline.component import serialised
from tagstruct.treebank import corpora

SENTENCES = [sentence.words for sentence in corpora.demo().train[:24]]


@pytest.fixture
def folder(tag_model, tmp_path):
    return shutil.copytree(tag_model, tmp_path / "model")


def described(folder):
    return json.loads((folder / "model.json").read_bytes())


def forge(folder, description):
    """Write a description whose checksums match, as another program might."""
    description["files"] = {path: zlib.crc32((folder / path).read_bytes()) for path in description["files"]}
    description["checksum"] = storage._checksum(description)
    (folder / "model.json").write_text(json.dumps(description))


def put(description, path, value):
    reduce(getitem, path[:-1], description)[path[-1]] = value


def refusal(folder):
    with pytest.raises(UserError) as caught:
        load(folder)
    assert str(caught.value).startswith(str(folder)) and "\n" not in str(caught.value)
    return str(caught.value)


def test_saving_over_a_model_replaces_it_whole(mst2_model, mst2_parser, folder, tmp_path):
    storage.save(storage.load(mst2_model), folder)
    assert list(load(folder).parse(SENTENCES)) == list(mst2_parser.parse(SENTENCES))
    assert list(tmp_path.iterdir()) == [folder]


def test_a_full_disk_leaves_the_old_model(mst2_model, folder, tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(UserError, match="No space left"):
        storage.save(storage.load(mst2_model), folder)
    assert load(folder).output == "trees" and list(tmp_path.iterdir()) == [folder]


def test_new_indentation_and_line_ends_do_no_harm(folder, tag_parser):
    (folder / "model.json").write_text(json.dumps(described(folder), indent=2), "utf-8-sig", newline="\r\n")
    assert list(load(folder).parse(SENTENCES)) == list(tag_parser.parse(SENTENCES))


def test_a_folder_that_is_not_a_model(folder):
    assert f"did you mean {folder}?" in refusal(folder.parent)
    assert "does not exist" in refusal(folder / "absent")
    (folder / "arcs/weights.safetensors").unlink()
    assert "incomplete" in refusal(folder)


@pytest.mark.parametrize("name", ["model.json", "full/weights.safetensors"])
def test_truncated_and_corrupt_files(folder, name):
    whole = (folder / name).read_bytes()
    middle = len(whole) // 2
    flipped = whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]
    for damaged in (b"", whole[:7], whole[:middle], whole[:-1], flipped, b"[]", b"[" * 100_000):
        (folder / name).write_bytes(damaged)
        assert "damaged or incomplete" in refusal(folder)


def test_an_edit_or_another_models_weights(folder, mst2_model):
    original = (folder / "model.json").read_text()
    (folder / "model.json").write_text(original.replace('"NP"', '"XP"'))
    assert "changed after it was saved" in refusal(folder)
    (folder / "model.json").write_text(original)
    shutil.copy(mst2_model / "arcs/weights.safetensors", folder / "arcs")
    assert "changed after it was saved" in refusal(folder)


def test_a_newer_format(folder):
    (folder / "model.json").write_text(json.dumps({"format": storage.FORMAT + 1}))
    assert "upgrade tagstruct" in refusal(folder)


def test_a_model_never_imports_a_class(folder):
    description = described(folder)
    last = description["components"][-1]
    last["scorer"] = {"class": "mine.Scorer", "options": {}}
    forge(folder, description)
    assert "mine.Scorer; name that with scorer= or --scorer" in refusal(folder)
    last["class"] = "mine.Parser"
    forge(folder, description)
    assert "mine.Parser; name that with classes= or --class" in refusal(folder)
    del last["class"]
    last["type"] = "torch.nn.Identity"
    forge(folder, description)
    assert "unknown type 'torch.nn.Identity'" in refusal(folder)


def test_a_model_names_no_file_outside_its_folder(folder):
    description = described(folder)
    (folder.parent / "notes").write_text("mine")
    description["files"]["../notes"] = 0
    forge(folder, description)
    assert "outside its components' folders" in refusal(folder)
    assert storage.saved_files(folder) == set()


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        (("inventory", "labels", 5, 3), 3, "invalid tags, spines or labels"),
        (("inventory", "labels", 5, 3), -1, "invalid tags, spines or labels"),
        (("inventory", "spines", 0), ["NP"], "invalid tags, spines or labels"),
        (("inventory", "tags"), ["(root)", "(nothing)", "NN"], "size mismatch"),
        (("components", -1, "scorer", "options", "bits"), 25, "wrong shape"),
        (("components", -1, "scorer", "options", "bits"), 40, "bits must be"),
        (("prunings", "accurate", "arcs"), [0.0, 10], "invalid prunings"),
        (("prunings", "accurate", "arcs"), [0.1, -1], "invalid prunings"),
        (("formalism", "single_root"), False, "invalid structure"),
        (("tag_column",), "words", "invalid structure"),
    ],
)
def test_values_out_of_range_under_a_matching_checksum(folder, path, value, cause):
    description = described(folder)
    put(description, path, value)
    forge(folder, description)
    assert cause in refusal(folder)


@pytest.mark.parametrize(
    ("component", "name", "value"),
    [
        ("arcs", "scorer.module.unit", torch.nan),
        ("arcs", "scorer.module.unit", 3e38),
        ("full", "temperature", 0),
    ],
)
def test_weights_that_would_derail_a_chart(folder, component, name, value):
    path = folder / component / "weights.safetensors"
    weights = safetensors.torch.load(path.read_bytes())
    weights[name].fill_(value)
    safetensors.torch.save_file(weights, path)
    forge(folder, described(folder))
    assert "invalid weights" in refusal(folder)


@pytest.mark.parametrize("model", ["tag", "mst2"])
def test_any_forged_value_gives_parses_or_a_refusal(trained, tmp_path, model):
    folder = shutil.copytree(trained(model), tmp_path / "model")
    original = described(folder)
    rng, outcomes = random.Random(0), set()
    for _ in range(40):
        description = json.loads(json.dumps(original))
        path = [rng.choice(["inventory", "inventory", "prunings", "formalism", "lexicon", "components"])]
        while (node := reduce(getitem, path, description)) and isinstance(node, list | dict):
            if len(path) > 1 and rng.random() < 0.2:
                break
            path.append(rng.choice(list(node) if isinstance(node, dict) else range(len(node))))
        put(
            description,
            path,
            rng.choice([-1, 0, 1, 2, 10**30, 0.5, True, False, None, "", "NP", [], ["S"], {}]),
        )
        forge(folder, description)
        try:
            parser = load(folder)
        except UserError:
            outcomes.add("refused")
            continue
        assert [len(result.heads) for result in parser.parse(SENTENCES[:2])] == list(map(len, SENTENCES[:2]))
        outcomes.add("parsed")
    assert outcomes == {"parsed", "refused"}


@pytest.mark.parametrize("model", ["tag", "mst2"])
def test_one_parser_serves_several_threads(trained, model):
    def parse(parser, job):
        options = {"threads": 1 + job % 3, "k": 1 + job % 2, "setting": ("accurate", "fast")[job // 4]}
        return list(parser.parse(SENTENCES[job:], probabilities=True, **options))

    alone, shared = load(trained(model)), load(trained(model))
    with ThreadPoolExecutor(8) as callers:
        found = list(callers.map(parse, [shared] * 8, range(8)))
    assert found == [parse(alone, job) for job in range(8)]


def test_saving_loses_no_bit_of_any_weight():
    layer = torch.nn.Linear(40, 40)
    layer.weight.data = layer.weight.data.half().float() * (1 + 2**-22)
    assert torch.equal(safetensors.torch.load(serialised(layer))["weight"], layer.weight)
    layer.half().float()
    saved = safetensors.torch.load(serialised(layer))["weight"]
    assert saved.dtype == torch.float16 and torch.equal(saved.float(), layer.weight)
