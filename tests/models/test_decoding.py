"""What a trained cascade's last stage finds, and what it says of it."""

import math
from dataclasses import replace
from functools import partial
from importlib.resources import files

import pytest
import torch
from tagstruct.training.supervision import Supervision

from tagstruct import load
from tagstruct.errors import UserError
from tagstruct.grammar import HeadRules
from tagstruct.models import decoding
from tagstruct.models.parser import result_of
from tagstruct.optim import EG, Perceptron
from tagstruct.treebank import format_tree, read

SEEN, UNSEEN = (
    list(read(files("tagstruct.treebank") / f"demo/{name}.mrg"))[:12] for name in ("dev", "train")
)
models = pytest.mark.parametrize("model", ["tag", "mst1", "mst2"])


def with_gold(cascade, sentences, pruning):
    """The tags are given, since a wrong one can rule the gold spine out at any width."""
    analyses = list(
        map(Supervision(cascade.blueprint.structure, HeadRules.collins(), True).analysis, sentences)
    )
    return replace(cascade.prune(sentences, True, pruning), gold=cascade.inventory.number(analyses))


@models
def test_the_best_score_is_the_weights_times_the_features(trained, model):
    cascade = load(trained(model))._cascade
    pruning = cascade.blueprint.prunings["accurate"]._replace(mix=0.0)
    problem = cascade.final.problem(cascade.prune(UNSEEN, False, pruning), pruning)
    scores, scorer = problem.scores().detach(), cascade.final.scorer
    used, counts = problem.by_type(problem.best(scores)), torch.zeros(len(scorer.bag.weight))
    for name, _, ids, part in scorer.features(problem.tokens, problem.parts):
        counts += torch.bincount(ids[used[name][part] > 0].flatten(), minlength=len(counts))
    best = problem.chart(problem.by_type(scores), True)
    assert float(best[best.isfinite()].sum()) == pytest.approx(
        float(counts @ scorer.bag.weight.detach()[:, 0]), abs=1e-2
    )
    assert counts.sum() > 1000


@models
def test_a_sentences_score_does_not_depend_on_its_batch(trained, model):
    cascade = load(trained(model))._cascade
    pruning = cascade.blueprint.prunings["accurate"]

    def totals(sentences):
        problem = cascade.final.problem(cascade.prune(sentences, False, pruning), pruning)
        return problem.chart(problem.by_type(problem.scores()), False).tolist()

    assert totals(UNSEEN) == pytest.approx([totals([sentence])[0] for sentence in UNSEEN], abs=1e-3)


def test_the_oracle_is_the_gold_tree_when_that_survives(tag_parser):
    cascade = tag_parser._cascade
    pruning = cascade.blueprint.prunings["accurate"].widened(1e3, 2)
    batch = with_gold(cascade, SEEN, pruning)
    analyses = cascade.read(batch, cascade.final.oracle(batch, pruning), SEEN, keep_tags=True)
    assert [analysis.derivation.to_tree() for analysis in analyses] == [sentence.tree for sentence in SEEN]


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
    monkeypatch.setattr(decoding.Decoder, "analyses", lambda self: [[] for _ in self.sentences])
    for result in load(trained(model)).parse(UNSEEN):
        assert result.fallback
        assert result.heads.count(0) == 1
        assert model != "tag" or tuple(result.tree.leaves()) == result.words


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
    parser = load(trained(model))
    cascade = parser._cascade.place(torch.device("cpu"), "tensor")
    request = decoding.Request(cascade.blueprint.prunings["fast"], probabilities=True)
    expected = [result.heads for result in load(trained(model)).parse(SEEN, setting="fast")]
    with torch.device("meta"):
        found = decoding.analyse(cascade, SEEN, request)
        batch = with_gold(cascade, SEEN, request.pruning).select([0, 2])
        for stage in cascade.stages.values():
            for make in (Perceptron, partial(EG, adaptive=True)):
                learner, problem = (
                    make(stage.parameters()),
                    stage.problem(batch, request.pruning, training=True),
                )
                assert all(math.isfinite(learner.learn(problem, 0)) for _ in range(2))
    assert [
        result_of(s, analyses[0], cascade.blueprint).heads for s, analyses in zip(SEEN, found, strict=True)
    ] == expected
