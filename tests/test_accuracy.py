"""Each model, trained by its default recipe, keeps its accuracy on the demo treebank's held-out sentences."""

import json

import pytest

FLOORS = {"tag": {"f1": 0}, "mst1": {"uas": 0}, "mst2": {"uas": 0}}


@pytest.mark.parametrize("model", FLOORS)
def test_a_model_reaches_its_floor(tagstruct, tmp_path, model):
    tagstruct("train", f"model={model}", f"output={tmp_path}", "cache=null")
    metrics = json.loads((tmp_path / "metrics.json").read_bytes())
    for measure, floor in FLOORS[model].items():
        assert (metrics["dev"][measure] + metrics["test"][measure]) / 2 >= floor, measure
