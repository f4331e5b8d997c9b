"""What a trained parser's last stage finds, and what it says of it."""

import math
from functools import partial
from importlib.resources import files

import pytest
import torch

from tagstruct import load
from tagstruct.components.parsers.chart_parser import ChartParser
from tagstruct.errors import UserError
from tagstruct.models import decoding, storage
from tagstruct.optim import EG, Perceptron
from tagstruct.pipeline import Request
from tagstruct.pipeline.batch import ANALYSES
from tagstruct.treebank import Sentence, format_tree, read

SEEN, UNSEEN = (
    list(read(files("tagstruct.treebank") / f"demo/{name}.mrg"))[:12] for name in ("dev", "train")
)
models = pytest.mark.parametrize("model", ["tag", "mst1", "mst2"])


def with_gold(pipeline, sentences, request):
    """The tags are given, since a wrong one can rule the gold spine out at any width."""
    batch = pipeline.batch(sentences, keep_tags=True, gold=True)
    return pipeline.annotate(batch, request._replace(keep_tags=True))


def last_problem(pipeline, sentences, pruning):
    batch = pipeline.annotate(pipeline.batch(sentences), Request(pruning), until="full")
    return pipeline.components["full"].problem(batch, pruning)


@models
def test_the_best_score_is_the_weights_times_the_features(trained, model):
    pipeline = storage.load(trained(model))
    problem = last_problem(pipeline, UNSEEN, pipeline.spec.prunings["accurate"]._replace(mix=0.0))
    scores, scorer = problem.scores().detach(), problem.scorer.module
    used, counts = problem.by_type(problem.best(scores)), torch.zeros(len(scorer.bag.weight))
    for name, _, ids, part in scorer.features(problem.batch.tokens, problem.parts):
        counts += torch.bincount(ids[used[name][part] > 0].flatten(), minlength=len(counts))
    best = problem.chart(problem.by_type(scores), True)
    assert float(best[best.isfinite()].sum()) == pytest.approx(
        float(counts @ scorer.bag.weight.detach()[:, 0]), abs=1e-2
    )
    assert counts.sum() > 1000


@models
def test_a_sentences_score_does_not_depend_on_its_batch(trained, model):
    pipeline = storage.load(trained(model))

    def totals(sentences):
        problem = last_problem(pipeline, sentences, pipeline.spec.prunings["accurate"])
        return problem.chart(problem.by_type(problem.scores()), False).tolist()

    assert totals(UNSEEN) == pytest.approx([totals([sentence])[0] for sentence in UNSEEN], abs=1e-3)


def test_the_oracle_is_the_gold_tree_when_that_survives(tag_model):
    pipeline = storage.load(tag_model)
    request = Request(pipeline.spec.prunings["accurate"].widened(1e3, 2), oracle=True)
    analyses = with_gold(pipeline, SEEN, request).annotations[ANALYSES]
    assert [oracle.derivation.to_tree() for [oracle] in analyses] == [sentence.tree for sentence in SEEN]


@pytest.mark.parametrize("model", ["tag", "mst2"])
def test_the_k_best_are_distinct_in_order_and_share_the_probability(trained, model):
    parser = load(trained(model))
    for best, result in zip(parser.parse(UNSEEN), parser.parse(UNSEEN, k=5, probabilities=True), strict=True):
        ranked = [result, *result.alternatives]
        assert (result.heads, result.relations) == (best.heads, best.relations)
        assert len({format_tree(r.tree) if r.tree else (r.heads, r.relations) for r in ranked}) == len(ranked)
        probabilities = [math.exp(r.log_probability) for r in ranked]
        assert probabilities == pytest.approx(sorted(probabilities, reverse=True), abs=1e-5)
        assert sum(probabilities) < 1 + 1e-4
        assert probabilities[0] - 1e-4 <= min(result.probabilities) <= max(result.probabilities) <= 1


@models
def test_the_last_resort_is_a_marked_tree(trained, model, monkeypatch):
    def nothing_survives(self, batch, request):
        return batch.with_annotation(ANALYSES, [[] for _ in batch.sentences])

    monkeypatch.setattr(ChartParser, "annotate", nothing_survives)
    for result in load(trained(model)).parse(UNSEEN):
        assert result.fallback
        assert result.heads.count(0) == 1
        assert model != "tag" or tuple(result.tree.leaves()) == result.words


def test_kept_tags_come_from_the_column_that_the_model_knows(tag_parser, caplog):
    words, penn, universal = ("The", "dog", "barked"), ("DT", "NN", "VBD"), ("DET", "NOUN", "VERB")
    sentences = (
        Sentence(words, universal, penn),
        Sentence(words, penn, universal),
        Sentence(words, None, penn),
    )
    assert [result.tags for result in tag_parser.parse(sentences, keep_tags=True)] == [penn] * 3
    assert not caplog.messages
    list(tag_parser.parse([Sentence(words, universal)], keep_tags=True))
    assert "3 of 3 given tags, such as DET, are unknown to this model" in caplog.text


def test_a_string_is_not_a_sentence(tag_parser):
    with pytest.raises(UserError, match="takes a list of words, not the string"):
        Sentence("a string")
    with pytest.raises(UserError, match="Sentence 1 must be a list of words"):
        list(tag_parser.parse(["a string"]))


@models
def test_the_limits_on_length(trained, model):
    parser = load(trained(model))
    whole, pieced = parser.parse([["buffalo"] * 400, ["buffalo"] * 401])
    assert (len(whole.heads), whole.heads.count(0)) == (400, 1)
    assert (len(pieced.heads), pieced.heads.count(0), pieced.fallback) == (401, 1, True)
    with pytest.raises(UserError, match="Sentence 2: 5,001 words"):
        list(parser.parse([["a"], ["a"] * 5001]))


@models
def test_the_tensor_back_end_makes_every_tensor_on_the_models_device(trained, model):
    """With `meta` as the default device, a tensor made without naming the model's fails as on a GPU."""
    pipeline = storage.load(trained(model)).place(torch.device("cpu"), "tensor")
    request = Request(pipeline.spec.prunings["fast"], probabilities=True)
    expected = [result.heads for result in load(trained(model)).parse(SEEN, setting="fast")]
    with torch.device("meta"):
        found = [result.heads for result in decoding.predict(pipeline, SEEN, request)]
        batch = with_gold(pipeline, SEEN, request).select([0, 2])
        for component in pipeline.components.values():
            for make in (Perceptron, partial(EG, adaptive=True)):
                learner, example = make(component.parameters()), component.example(batch, request)
                assert all(math.isfinite(learner.learn(example, 0)) for _ in range(2))
    assert found == expected
