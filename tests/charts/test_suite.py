"""The suite that every chart and back end shares."""

import math
from itertools import product

import numpy as np
import pytest
import torch
from torch.utils._pytree import tree_leaves, tree_map

from tagstruct.charts import CKY, Eisner, Grandchild, Sibling, SpanningTree, parts
from tagstruct.charts.kernels.trees import are_trees

from .cases import cases, close, dense_cases, log_prob, marginals
from .enumeration import is_tree

LENGTHS = [5, 1, 3, 2]
MOSTLY = {"LinearChain": 0.8, "PCFG": 0.9, "SemiMarkov": 0.9, "local Alignment": 0.9}
"""The share of its parts to forbid, for a chart that needs more than half to lose some sentences."""


def agrees_with_enumeration(case, scores, lengths, single_root):
    """Check values and gradients, and that the inputs are left alone."""
    scores = [score.clone().requires_grad_() for score in scores]
    before, counts = [score.detach().clone() for score in scores], torch.tensor(lengths)
    dist, expected = case(scores, counts, single_root), case.enumerate(scores, lengths, single_root)
    labels = dist.argmax_labels if case.has_labels and scores[0].dim() == 4 else None

    close(dist.log_partition, [e.log_partition for e in expected])
    close(dist.max, [e.max for e in expected])
    close(
        log_prob(dist, dist.argmax, labels),
        [e.max - e.log_partition if e.scores else -math.inf for e in expected],
    )
    of_sum = torch.autograd.grad(dist.log_partition.sum(), scores)
    of_max = torch.autograd.grad(dist.max.sum(), scores)
    for b, (n, e) in enumerate(zip(lengths, expected, strict=True)):
        best = case.tree(dist.argmax, labels, b, n)
        if e.scores:
            close(dist.max[b], e.scores[best])
        else:
            assert not any(map(np.any, best)) and not any(x[b].any() for x in tree_leaves(dist.argmax))
        for i, marks in enumerate(e.count({best: 1} if e.scores else {})):
            close(marginals(dist)[i][b], e.marginals[i])
            assert torch.equal(of_max[i][b].cpu().double(), marks)
            torch.testing.assert_close(of_sum[i][b], marginals(dist)[i][b].to(of_sum[i]))
    torch.testing.assert_close(scores, before, rtol=0, atol=0, equal_nan=True)
    assert counts.tolist() == lengths
    return dist, expected


@cases(roots=True)
@pytest.mark.parametrize("dtype", [torch.float64, torch.float32], ids=str)
def test_mixed_lengths(case, single_root, dtype):
    dist, _ = agrees_with_enumeration(case, case.scores(LENGTHS, dtype=dtype), LENGTHS, single_root)
    assert {value.dtype for value in (dist.log_partition, dist.max, *marginals(dist))} == {dtype}
    assert tree_leaves(dist.argmax)[0].device.type == dist.log_partition.device.type == case.device


@cases(roots=True, interpret=True)
def test_one_word_and_no_padding(case, single_root):
    scores = case.scores([1, 1], spare=0)
    agrees_with_enumeration(case, scores, [1, 1], single_root)
    if not case.is_counted:
        close(marginals(case(scores, None, single_root))[0].sum(), 2)


@cases(lambda case: case.has_labels, roots=True)
def test_labels(case, single_root):
    agrees_with_enumeration(case, case.scores([3, 1, 2], labels=3, forbid=0.3), [3, 1, 2], single_root)


@cases(roots=True, interpret=True)
@pytest.mark.parametrize("labels", [0, 2])
def test_nan_in_padding_and_in_every_other_unused_entry(case, single_root, labels):
    if labels and (case.interpreted or case.is_counted):
        pytest.skip("no back end sees labels")
    lengths = [4, 1, 2]
    scores = case.scores(lengths, labels)
    for b, expected in enumerate(case.enumerate(scores, lengths, single_root=False)):
        for score, used in zip(scores, expected.marginals, strict=True):
            if not (case.name == "PCFG" and score.shape[1] == 2):  # Every rule of a grammar is a part.
                score[b][used == 0] = math.nan
    dist, expected = agrees_with_enumeration(case, scores, lengths, single_root)
    close(dist.entropy, [e.entropy for e in expected])


@cases(roots=True, interpret=True)
def test_forbidden_parts_and_sentences_with_no_tree(case, single_root):
    lengths = [4, 3, 4, 2] * (2 if case.interpreted else 12)
    scores = case.scores(lengths, forbid=MOSTLY.get(case.name, 0.5))
    _, expected = agrees_with_enumeration(case, scores, lengths, single_root)
    assert {bool(e.scores) for e in expected} == {True, False}


@cases()
def test_a_sentence_with_no_tree_leaves_the_gradients_of_its_batch_finite(case):
    scores = case.scores([3, 3, 3])
    if case.has_heads:
        scores[0][0, :, 2] = -math.inf  # Word 2 has no head.
        scores[0][1, 1:, 1:3] = -math.inf  # Words 1 and 2 both need the root.
    elif case.is_counted:
        scores[0][:2] = -math.inf
    else:
        scores[0][0, 0] = scores[-1][1, 1] = -math.inf
    dist = case([score.requires_grad_() for score in scores], [3, 3, 3])
    alone = case([score[2:] for score in scores], [3])
    assert dist.log_partition[:2].tolist() == [-math.inf] * 2

    def gradients(dist):
        gold = tree_map(lambda best: best[-1].expand_as(best), dist.argmax)
        loss = dist.log_prob(gold).sum() + dist.entropy.sum() + marginals(dist)[0].square().sum()
        return torch.autograd.grad(loss, scores)

    for actual, expected in zip(gradients(dist), gradients(alone), strict=True):
        close(actual, expected)


@cases(roots=True, interpret=True)
def test_ties(case, single_root):
    scores = [score.round().clamp(0, 1) for score in case.scores([4, 4, 3, 4])]
    for score in scores:
        score[0] = 0
    agrees_with_enumeration(case, scores, [4, 4, 3, 4], single_root)


@cases(roots=True)
@pytest.mark.parametrize(("scale", "shift"), [(1, 1000), (1, -1000), (100, 0)])
def test_shifted_and_scaled_scores(case, single_root, scale, shift):
    scores = [score * scale for score in case.scores([5, 4, 1], dtype=torch.float32)]
    scores[:2] = [score + shift for score in scores[:2]]  # Shifting grandchildren would favour deep trees.
    dist, expected = agrees_with_enumeration(case, scores, [5, 4, 1], single_root)
    close(dist.entropy, [e.entropy for e in expected])


@cases(lambda case: case.has_heads, roots=True)
@pytest.mark.parametrize("gap", [40, 650, 730, 5000])
def test_a_cycle_that_outscores_every_tree(case, single_root, gap):
    scores = case.scores([4, 3])
    scores[0][0, 2, 3] += gap
    scores[0][0, 3, 2] += gap
    agrees_with_enumeration(case, scores, [4, 3], single_root)


@cases()
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_half_precision_is_summed_in_float32(case, dtype):
    dist, _ = agrees_with_enumeration(case, case.scores([4, 2], dtype=dtype), [4, 2], True)
    assert dist.log_partition.dtype == torch.float32


@cases()
@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_without_autograd(case, mode):
    expected = case.enumerate(case.scores([3, 2]), [3, 2])
    with mode():
        dist = case([score.requires_grad_() for score in case.scores([3, 2])], torch.tensor([3, 2]))
        close(dist.log_partition, [e.log_partition for e in expected])
        close(dist.max, [e.max for e in expected])
        close(dist.entropy, [e.entropy for e in expected])
        close(marginals(dist)[0], torch.stack([e.marginals[0] for e in expected]))
    assert not any(value.requires_grad for value in (dist.log_partition, dist.max, *marginals(dist)))


@cases()
@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_a_value_first_read_without_autograd_keeps_its_gradient(case, mode):
    scores = [score.requires_grad_() for score in case.scores([2])]
    dist = case(scores, [2])
    with mode():
        values = dist.argmax, dist.log_partition, dist.max
    (expected,) = case.enumerate(scores, [2])
    best = expected.count({case.tree(values[0], None, 0, 2): 1})
    close(torch.autograd.grad(sum(values[1:]), scores[0])[0][0], expected.marginals[0] + best[0])


@cases(roots=True)
def test_gradcheck(case, single_root):
    def outputs(*scores):
        dist = case(scores, [3, 2], single_root)
        return dist.log_partition, dist.max, dist.log_prob(gold), dist.entropy, *marginals(dist)

    torch.manual_seed(0)
    gold = case.reference(case.scores([3, 2], seed=1), [3, 2]).argmax
    labels = 0 if single_root and case.has_heads else 2
    scores = [score.requires_grad_() for score in case.scores([3, 2], labels)]
    assert torch.autograd.gradcheck(outputs, scores, fast_mode=True, nondet_tol=1e-12)


@cases()
def test_marginals_can_be_differentiated_twice(case):
    torch.manual_seed(0)
    scores = [score.requires_grad_() for score in case.scores([3])]
    for function in (lambda *s: case(s, [3]).log_partition, lambda *s: marginals(case(s, [3]))):
        assert torch.autograd.gradgradcheck(function, scores, fast_mode=True, nondet_tol=1e-12)


@cases(lambda case: case.has_heads, roots=True)
def test_log_prob_of_every_assignment_of_heads(case, single_root):
    scores = case.scores([3], labels=2)
    dist, (expected,) = case(scores, [3], single_root), case.enumerate(scores, [3], single_root)
    for heads in product([0], range(4), range(4), range(4)):
        probability = sum(p for (other, _), p in expected.probabilities.items() if other == heads)
        close(dist.log_prob(torch.tensor([[*heads, -100]])).exp(), [probability])


@dense_cases(roots=True)
def test_minimum_bayes_risk(case, single_root):
    lengths = [4] * 12
    scores = case.scores(lengths, forbid=0.2)
    heads = case(scores, lengths, single_root).mbr
    for b, e in enumerate(case.enumerate(scores, lengths, single_root)):
        gain = {t: sum(e.marginals[0][i].item() for i in e.indices(t)[0]) for t in e.scores}
        assert gain.get(case.tree(heads, None, b, 4), 0) == pytest.approx(max(gain.values(), default=0))


def least_sure(expected):
    """The index in the first score tensor of the part whose marginal is nearest to a half."""
    doubt = (expected.marginals[0] - 0.5).abs()
    return np.unravel_index(int(doubt.argmin()), doubt.shape)


@cases()
def test_partial_annotation(case):
    scores = case.scores([4], labels=2)
    dist, (expected,) = case(scores, [4]), case.enumerate(scores, [4])
    allowed = torch.ones_like(scores[0], dtype=torch.bool)
    if case.is_counted:
        allowed[0, *least_sure(expected)] = False
    else:
        allowed[0, 1, 2] = allowed[0, 0, 2] = False
    if case.has_labels:
        allowed[0, 1, 2, 0] = True
    for mask in [allowed, allowed.any(-1)][: 1 + case.has_labels]:
        probability = sum(
            p
            for t, p in expected.probabilities.items()
            if all(mask[0][i[: mask.dim() - 1]] for i in expected.indices(t)[0])
        )
        assert 0 < probability < 0.9999
        close(case.restrict(dist, mask).log_partition - dist.log_partition, [math.log(probability)])


@cases()
def test_cross_entropy_and_kl(case):
    first, second = case.scores([4]), case.scores([4], seed=1)
    first[0][0, *least_sure(*case.enumerate(first, [4]))] = -math.inf
    (p,), (q,) = case.enumerate(first, [4]), case.enumerate(second, [4])
    expected = p.cross_entropy(q)
    close(case(first, [4]).cross_entropy(case(second, [4])), [expected])
    close(case(first, [4]).kl(case(second, [4])), [expected - p.entropy])
    assert case(second, [4]).cross_entropy(case(first, [4])).item() == math.inf


@cases(roots=True)
def test_zero_scores_count_the_trees(case, single_root):
    scores = [torch.zeros_like(score) for score in case.scores([12, 7])]
    close(
        case(scores, [12, 7], single_root).log_partition,
        [math.log(case.count(n, single_root)) for n in (12, 7)],
    )


@cases(lambda case: case.backend != "tensor", roots=True, interpret=True)
@pytest.mark.parametrize("scale", [1, 1000])
def test_kernels_agree_with_the_tensor_code_at_awkward_lengths(case, single_root, scale):
    lengths = [6] if case.interpreted else [7, 33, 8, 16, 1, 66, 15, 9, 17, 32]
    lengths = [n for n in lengths if n < 20 or not (case.chart is Grandchild or case.is_counted)]
    scores = [
        score * scale
        for score in case.scores(lengths, forbid=0.03 if case.chart is CKY or case.is_counted else 0.2)
    ]
    dist, expected = case(scores, lengths, single_root), case.reference(scores, lengths, single_root)
    close(dist.log_partition, expected.log_partition)
    torch.testing.assert_close(dist.argmax, expected.argmax, rtol=0, atol=0)
    for pair in zip(marginals(dist), marginals(expected), strict=True):
        close(*pair)


@cases(lambda case: case.chart in (Eisner, SpanningTree))
def test_400_words(case):
    # Scores that depend on the modifier alone make all trees equally likely.
    arc = (torch.arange(401.0, device=case.device) % 7 - 1000).expand(1, 401, 401)
    dist = case([arc], [400])
    close(dist.marginals.sum(1), [[0] + [1] * 400])
    close(dist.log_partition, [math.log(case.count(400, True)) + arc[0, 0, 1:].sum().item()])

    heads = [0, *(m + 1 if m % 2 else m - 2 for m in range(1, 401))]
    assert is_tree(heads, single_root=True, projective=True)
    (arc,) = case.scores([400], dtype=torch.float32)
    arc[0, heads[1:], range(1, 401)] += 20
    assert case([arc], [400]).argmax[0, :401].tolist() == heads


@cases(interpret=True)
def test_an_empty_batch(case):
    scores = case.scores([2])
    dist, full = case([score[:0] for score in scores], []), case.reference(scores, [2])
    assert dist.log_partition.shape == dist.entropy.shape == dist.max.shape == (0,)
    assert dist.log_prob(dist.argmax).shape == (0,)
    assert tree_map(lambda x: x.shape, dist.argmax) == tree_map(lambda x: x[:0].shape, full.argmax)
    assert [part.shape for part in marginals(dist)] == [score[:0].shape for score in scores]


@cases(interpret=True)
def test_nan_in_a_part_spoils_only_its_sentence(case):
    scores = case.scores([3, 3])
    spoilt, expected = case.enumerate(scores, [3, 3])
    scores[0][0, *least_sure(spoilt)] = math.nan
    dist = case(scores, [3, 3])
    assert dist.log_partition[0].isnan()
    close(dist.max[1], expected.max)
    close(marginals(dist)[0][1], expected.marginals[0])


@cases(lambda case: case.chart in (Sibling, Grandchild))
def test_zero_second_order_scores_give_the_first_order_chart(case):
    arc, *others = case.scores([11, 6])
    dist, expected = case([arc, *map(torch.zeros_like, others)], [11, 6]), Eisner(arc, [11, 6])
    close(dist.marginals[0], expected.marginals)
    assert torch.equal(dist.argmax, expected.argmax)


@pytest.mark.parametrize("single_root", [True, False])
@pytest.mark.parametrize("projective", [True, False])
def test_both_checks_of_a_tree_agree_with_enumeration(single_root, projective):
    heads = torch.cartesian_prod(torch.zeros(1, dtype=torch.int64), *[torch.arange(6)] * 5)
    padded, lengths = torch.nn.functional.pad(heads, (0, 2)), torch.full((len(heads),), 5)
    expected = [is_tree(of_sentence, single_root, projective) for of_sentence in heads.tolist()]
    assert parts.is_tree(padded, lengths, single_root, projective).tolist() == expected
    assert are_trees(padded.numpy(), lengths.numpy(), single_root, projective).tolist() == expected


@cases()
def test_the_log_prob_of_several_samples_and_a_relaxed_sample(case):
    scores = case.scores([4, 2], labels=2)
    dist = case(scores, [4, 2])
    drawn = dist.sample(3)
    close(
        log_prob(dist, drawn[0], drawn.labels if case.has_labels else None), drawn.scores - dist.log_partition
    )

    def relaxed(x, temperature=1.0):
        found = case([x, *scores[1:]], [4, 2]).rsample(temperature, torch.Generator().manual_seed(0))
        return tree_leaves(found)[0]

    close(relaxed(scores[0], 1e-4), relaxed(scores[0], 1e-4).round())
    assert relaxed(scores[0], 1e-4).sum() >= 2
    assert not torch.allclose(relaxed(scores[0]), marginals(dist)[0])
    assert torch.autograd.gradcheck(relaxed, [scores[0].requires_grad_()], fast_mode=True, nondet_tol=1e-12)
