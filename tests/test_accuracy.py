"""Each model and each learner keeps its accuracy on the demo treebank's held-out sentences."""

import json

import pytest

QUICK = "tagger.folds=0 pruner.folds=2"
NETWORK = "encoder=pretrained encoder.size=48 model.passes=6 model.batch_tokens=100 optimizer.lr=1e-2"
# With no trust and no mix, a last component has only what it has learned itself, and so cannot hide a fault.
RERANKED = "rerank=trees rerank.{0}.trust=0 rerank.{0}.folds=2 rerank.{0}.k=20 model.passes=2"

# A few points under what each scores, since rounding differs among processors.
FLOORS = {
    "tag": ("model=tag", {"f1": 81, "uas": 85}),
    "mst1": ("model=mst1", {"uas": 78, "las": 63.5}),
    "mst2": ("model=mst2", {"uas": 82.5, "las": 68.5}),
    "perceptron": (f"model=mst2 {QUICK} model.mix=0 optimizer=perceptron", {"las": 59}),
    "mira": (f"model=mst2 {QUICK} model.mix=0 optimizer=mira", {"las": 62}),
    "eg": (f"model=mst2 {QUICK} model.mix=0 optimizer=eg", {"las": 60.5}),
    "greedy": ("model=transition model.beam=1 tagger.folds=0", {"las": 61.5}),
    "beam": ("model=transition model.beam=4 tagger.folds=0 model.passes=5", {"las": 61.5}),
    "stacked": (
        f"model=mst2 {QUICK} stack=transition stack.folds=2 stack.passes=2 model.passes=2",
        {"las": 63.5},
    ),
    "reranked arcs": (f"model=mst2 {QUICK} {RERANKED.format('dependencies')}", {"las": 65}),
    "reranked phrases": (f"model=tag {QUICK} {RERANKED.format('phrases')}", {"f1": 76}),
    "network": (f"model=tag {NETWORK}", {"f1": 52}),
    "transition network": (f"model=transition model.beam=1 {NETWORK}", {"las": 31}),
}


@pytest.mark.parametrize("name", FLOORS)
def test_a_model_reaches_its_floor(tagstruct, tmp_path, tiny_encoder, name):
    settings, floors = FLOORS[name]
    tagstruct("train", *settings.split(), f"pretrained={tiny_encoder}", f"output={tmp_path}", "threads=1")
    metrics = json.loads((tmp_path / "metrics.json").read_bytes())
    for measure, floor in floors.items():
        assert (metrics["dev"][measure] + metrics["test"][measure]) / 2 >= floor, measure


def test_every_column_from_raw_text(universal_model):
    metrics = json.loads((universal_model.parent / "metrics.json").read_bytes())
    floors = {"tag_accuracy": 87, "fine_tag_accuracy": 84, "feature_accuracy": 88, "lemma_accuracy": 97}
    assert all(metrics["dev"][measure] >= floor for measure, floor in floors.items()), metrics["dev"]
    assert metrics["dev_text"]["words_f1"] > 98 and metrics["dev_text"]["las"] > 71
