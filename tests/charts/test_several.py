"""k-best trees and samples."""

import math
from collections import Counter

import numpy as np
import pytest
import torch
from torch.utils._pytree import tree_leaves, tree_map

from tagstruct.charts import SpanningTree

from .cases import cases, close


def samples(case):
    return case.backend != "triton"  # Which would run the tensor code.


def ranks(case):
    return samples(case) and case.chart is not SpanningTree


def labels_of(several):
    return getattr(several, "labels", None)


def at(structures, index):
    return tree_map(lambda x: x[index], structures)


def are_equal(first, second):
    return all(map(torch.equal, tree_leaves(first), tree_leaves(second)))


def is_zero(structures):
    return not any(x.any() for x in tree_leaves(structures))


labelled = pytest.mark.parametrize("labels", [0, 2])


@cases(ranks, roots=True)
@labelled
@pytest.mark.parametrize("ties", [False, True])
def test_topk_lists_distinct_trees_in_order_and_invents_none(case, single_root, labels, ties):
    lengths, k = [4, 1, 2, 3, 3], 9
    scores = [score.round() if ties else score for score in case.scores(lengths, labels, forbid=0.2)]
    scores[0][4] = -math.inf
    top = case(scores, lengths, single_root).topk(k)
    for b, expected in enumerate(case.enumerate(scores, lengths, single_root)):
        best = expected.ranked[:k]
        close(top.scores[:, b], best + [-math.inf] * (k - len(best)))
        found = [
            case.tree(at(top[0], i), None if labels_of(top) is None else top.labels[i], b, lengths[b])
            for i in range(len(best))
        ]
        assert Counter(found) <= expected.derivations
        assert [expected.scores[t] for t in found] == pytest.approx(best)
        assert is_zero(at(top[0], np.s_[len(best) :, b]))


@cases(samples, roots=True)
@labelled
def test_samples_follow_the_distribution(case, single_root, labels):
    scores = case.scores(
        [3], labels, forbid=0.15 if (labels and not case.is_counted) or case.has_heads else 0.0
    )
    follows_the_distribution(case, scores, 3, single_root)


@cases(lambda case: case.backend == "numba", roots=True)
def test_samples_when_probabilities_are_out_of_range(case, single_root):
    scores = case.scores([4])
    if case.has_heads:  # A cycle, which also traps a random walk.
        scores[0][0, 2, 3] += 5000
        scores[0][0, 3, 2] += 5000
    elif case.is_counted:
        scores[0] += 5000 * (case.scores([4], seed=1)[0] > 0)
    elif case.has_labels:  # Two spans that cross.
        scores[0][0, 0, 2] += 5000
        scores[0][0, 1, 3] += 5000
    else:
        scores[0][0, 1:3, 0] += 5000
        scores[1][0, 1, 0, 0] = -math.inf
    follows_the_distribution(case, scores, 4, single_root)


def follows_the_distribution(case, scores, n, single_root, copies=400, count=5):
    torch.manual_seed(0)
    (expected,) = case.enumerate(scores, [n], single_root)
    dist = case([score.expand(copies, *score.shape[1:]) for score in scores], [n] * copies, single_root)
    drawn = dist.sample(count)
    assert not are_equal(at(drawn[0], 0), at(drawn[0], 1))
    structures, labels = tree_map(
        lambda x: None if x is None else x.flatten(0, 1), (drawn[0], labels_of(drawn))
    )
    found = [case.tree(structures, labels, b, n) for b in range(copies * count)]
    close(drawn.scores.flatten(), [expected.scores[t] for t in found])
    counts = Counter(found)
    for t, p in expected.probabilities.items():
        assert abs(counts[t] - p * len(found)) < 3 + 4.5 * math.sqrt(p * (1 - p) * len(found))


@cases(samples)
def test_samples_follow_the_seed_and_invent_nothing(case):
    scores = case.scores([6, 6, 2], labels=2)
    scores[0][1] = -math.inf
    dist, drawn = case(scores, [6, 6, 2]), []
    for seed in (0, 0, 1):
        torch.manual_seed(seed)
        drawn.append(dist.sample(4))
    assert are_equal(drawn[0][0], drawn[1][0]) and not are_equal(drawn[0][0], drawn[2][0])
    assert are_equal(*(dist.sample(4, torch.Generator().manual_seed(0))[0] for _ in range(2)))
    assert drawn[0].scores.isfinite().all(0).tolist() == [True, False, True]
    assert is_zero(at(drawn[0][0], np.s_[:, 1]))


@cases(samples)
@labelled
def test_an_empty_batch_and_a_numpy_integer(case, labels):
    dist = case([score[:0] for score in case.scores([3], labels)], [])
    for method in [dist.sample, dist.topk][: 1 + ranks(case)]:
        assert method(np.int64(3)).scores.shape == (3, 0)


@cases(lambda case: ranks(case) and case.backend == "numba", roots=True)
def test_topk_agrees_with_the_tensor_code_on_longer_sentences(case, single_root):
    scores = case.scores([10, 7])
    top, expected = (
        case(scores, [10, 7], single_root).topk(12),
        case.reference(scores, [10, 7], single_root).topk(12),
    )
    assert are_equal(top[0], expected[0])


@cases(ranks)
def test_topk_and_sample_under_inference_mode(case):
    with torch.inference_mode():
        scores = [score * 1000 for score in case.scores([4, 2])]
        dist = case(scores, torch.tensor([4, 2]))
        assert are_equal(at(dist.topk(2)[0], 0), dist.argmax)
        assert are_equal(at(dist.sample(1)[0], 0), dist.argmax)


@cases(ranks)
def test_topk_scores_are_differentiable(case):
    scores = [score.requires_grad_() for score in case.scores([4])]
    top, (expected,) = case(scores, [4]).topk(3), case.enumerate(scores, [4])
    marks = expected.count({case.tree(at(top[0], 2), None, 0, 4): 1})
    for gradient, mark in zip(torch.autograd.grad(top.scores[2], scores), marks, strict=True):
        close(gradient[0], mark)
