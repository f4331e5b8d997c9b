"""k-best trees and samples."""

import math
from collections import Counter

import pytest
import torch

from tagstruct.charts import SpanningTree

from .cases import cases, close, roots, tree

projective = cases(lambda case: case.chart is not SpanningTree and case.backend == "tensor")
labelled = pytest.mark.parametrize("labels", [0, 2])


@projective
@roots
@labelled
@pytest.mark.parametrize("ties", [False, True])
def test_topk_lists_distinct_trees_in_order_and_invents_none(case, single_root, labels, ties):
    lengths, k = [4, 1, 2, 3, 3], 9
    scores = [score.round() if ties else score for score in case.scores(lengths, labels, forbid=0.2)]
    scores[0][4] = -math.inf
    top = case(scores, lengths, single_root).topk(k)
    for b, expected in enumerate(case.enumerate(scores, lengths, single_root)):
        best = sorted(expected.scores.values(), reverse=True)[:k]
        close(top.scores[:, b], best + [-math.inf] * (k - len(best)))
        found = [
            tree(top.heads[i], top.labels[i] if labels else None, b, lengths[b]) for i in range(len(best))
        ]
        assert len(set(found)) == len(best)
        assert [expected.scores[t] for t in found] == pytest.approx(best)
        assert not top.heads[len(best) :, b].any()


@projective
@roots
@labelled
def test_samples_follow_the_distribution(case, single_root, labels):
    torch.manual_seed(0)
    scores, copies, count = case.scores([3], labels, forbid=0.15), 1000, 5
    (expected,) = case.enumerate(scores, [3], single_root)
    dist = case([score.expand(copies, *score.shape[1:]) for score in scores], [3] * copies, single_root)
    heads, sampled_labels, sampled_scores = dist.sample(count)
    assert not torch.equal(heads[0], heads[1])
    heads, sampled_labels = heads.flatten(0, 1), sampled_labels.flatten(0, 1) if labels else None
    found = [tree(heads, sampled_labels, b, 3) for b in range(copies * count)]
    close(sampled_scores.flatten(), [expected.scores[t] for t in found])
    counts = Counter(found)
    for t, p in expected.probabilities.items():
        assert abs(counts[t] - p * len(found)) < 2 + 4.5 * math.sqrt(p * (1 - p) * len(found))


@projective
def test_topk_and_sample_under_inference_mode(case):
    with torch.inference_mode():
        scores = [score * 1000 for score in case.scores([4, 2])]
        dist = case(scores, torch.tensor([4, 2]))
        assert torch.equal(dist.topk(2).heads[0], dist.argmax)
        assert torch.equal(dist.sample(1).heads[0], dist.argmax)


@projective
def test_topk_scores_are_differentiable(case):
    scores = [score.requires_grad_() for score in case.scores([4])]
    top, (expected,) = case(scores, [4]).topk(3), case.enumerate(scores, [4])
    marks = expected.count({tree(top.heads[2], None, 0, 4): 1})
    for gradient, mark in zip(torch.autograd.grad(top.scores[2], scores), marks, strict=True):
        close(gradient[0], mark)
