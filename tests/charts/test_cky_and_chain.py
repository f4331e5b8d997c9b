"""What the shared suite cannot ask of `CKY` and `LinearChain`."""

import math
from itertools import combinations, combinations_with_replacement

import pytest
import torch

from tagstruct.charts import CKY, LinearChain

from .cases import cases, close

chains = cases(lambda case: case.chart is LinearChain)


@cases(lambda case: case.chart is CKY and not case.interpreted)
def test_log_prob_of_every_list_of_spans(case):
    scores = case.scores([3], labels=2)
    (expected,) = case.enumerate(scores, [3])
    lists = list(combinations_with_replacement([(1, 1), (2, 0), *combinations(range(4), 2)], 5))
    dist = case([scores[0].expand(len(lists), -1, -1, -1)], [3] * len(lists))
    padded = torch.tensor([[*spans, (-100, 99), (0, 1)] for spans in lists])
    probabilities = [
        sum(p for (tree, _), p in expected.probabilities.items() if sorted(tree) == list(spans))
        for spans in lists
    ]
    assert sum(probabilities) == pytest.approx(1)
    close(dist.log_prob(padded).exp(), probabilities)


@chains
@pytest.mark.parametrize("lengths", [[1], [2, 1], [9, 1, 4]], ids=str)
def test_shared_transitions_are_the_same_matrix_at_every_position(case, lengths):
    emission = case.scores(lengths, spare=0)[0].requires_grad_()
    batch, positions, tags = emission.shape
    matrix = torch.randn(tags, tags, generator=torch.Generator().manual_seed(1)).to(emission)
    matrix[0, 1] = -math.inf
    matrix.requires_grad_()
    shared = case([emission, matrix], lengths)
    repeated = case([emission, matrix.expand(batch, positions - 1, tags, tags)], lengths)

    def results(dist):
        values = dist.log_partition, dist.max, dist.entropy, dist.log_prob(dist.mbr), dist.topk(2).scores[1]
        weights = torch.arange(1, batch + 1, device=case.device)
        gradients = torch.autograd.grad((sum(values) * weights).sum(), [emission, matrix])
        return *values, *gradients, dist.argmax, dist.marginals[0]

    torch.testing.assert_close(results(shared), results(repeated))
    close(shared.marginals[1], repeated.marginals[1].sum((0, 1)))


@chains
def test_a_transition_goes_from_its_row_to_its_column(case):
    transition = torch.tensor([[0.0, 5.0], [-5.0, 0.0]], dtype=torch.float64, device=case.device)
    assert case([transition.new_zeros(1, 2, 2), transition], None).argmax.tolist() == [[0, 1]]
