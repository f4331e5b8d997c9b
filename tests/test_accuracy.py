"""Each model, trained by its default recipe, keeps its accuracy on the demo treebank's held-out sentences."""

import json

import pytest

# About two points under what each scores, since rounding differs among processors.
FLOORS = {"tag": {"f1": 81, "uas": 85}, "mst1": {"uas": 78, "las": 63.5}, "mst2": {"uas": 82.5, "las": 68.5}}


@pytest.mark.parametrize("model", FLOORS)
def test_a_model_reaches_its_floor(tagstruct, tmp_path, model):
    tagstruct("train", f"model={model}", f"output={tmp_path}", "cache=null")
    metrics = json.loads((tmp_path / "metrics.json").read_bytes())
    for measure, floor in FLOORS[model].items():
        assert (metrics["dev"][measure] + metrics["test"][measure]) / 2 >= floor, measure
