"""A caller's mistake gets a message that names it."""

import re

import pytest
import torch

from tagstruct.charts import (
    CKY,
    DependencyCRF,
    Eisner,
    Grandchild,
    LinearChain,
    LinearChainCRF,
    Sibling,
    SpanningTree,
    TreeCRF,
)
from tagstruct.errors import UserError

from .cases import dense_cases

ARC, CUBE, LABELLED = torch.zeros(2, 4, 4), torch.zeros(2, 4, 4, 4), torch.zeros(2, 4, 4, 3)
HEADS = torch.tensor([[0, 0, 1, 2], [0, 0, 1, 3]])

MISTAKES = {
    "arc must be a floating-point tensor, not torch.int64": lambda: Eisner(ARC.long()),
    "arc must be a floating-point tensor, not ndarray": lambda: Eisner(ARC.numpy()),
    "arc has shape [4, 4]": lambda: Eisner(ARC[0]),
    "arc has shape [2, 1, 1]": lambda: SpanningTree(ARC[:, :1, :1]),
    "arc has shape [2, 4, 4, 0]": lambda: Eisner(LABELLED[..., :0]),
    "sibling has shape [2, 4, 4, 3]": lambda: Sibling(ARC, LABELLED),
    "sibling must be a floating-point tensor, not list": lambda: Sibling(ARC, [3, 3]),
    "sibling is on meta": lambda: Sibling(ARC, CUBE.to("meta")),
    "grandchild has shape [2, 4, 4]": lambda: Grandchild(ARC, CUBE, ARC),
    "lengths must hold integers": lambda: Eisner(ARC, [3.0, 2.0]),
    "backend is 'triton', but this chart has only 'numba', 'tensor'": lambda: Grandchild(
        ARC, CUBE, CUBE, backend="triton"
    ),
    "SpanningTree has no topk": lambda: SpanningTree(ARC).topk(2),
    "spans has shape [2, 4], but must be [batch, span, 2] = [2, 5, 2]": lambda: CKY(ARC).log_prob(HEADS),
    "spans[1, 0, 1] is 3, but must be from 0 to 2": lambda: CKY(ARC, [3, 2]).log_prob(CKY(ARC).argmax),
    "emission has shape [4, 4]": lambda: LinearChain(ARC[0], ARC[0]),
    "transition has shape [3, 4], but must be [from, to] = [4, 4]": lambda: LinearChain(ARC, ARC[0, 1:]),
    "[batch, position - 1, from, to] = [2, 3, 4, 4]": lambda: LinearChain(ARC, CUBE),
    "tags[1, 3] is 4, but must be from 0 to 3": lambda: LinearChain(ARC, ARC[0]).log_prob(HEADS + 1),
    "must be [batch, N, N, NT]": lambda: TreeCRF(ARC),
    "must be [batch, N - 1, C, C]": lambda: LinearChainCRF(LABELLED),
    "lengths[0] is -1": lambda: DependencyCRF(ARC, [-1, 2]),
    "heads has shape [2, 3]": lambda: Eisner(ARC).log_prob(HEADS[:, 1:]),
    "heads[1, 3] is 4, but must be from 0 to 3": lambda: Eisner(ARC).log_prob(HEADS + 1),
    "heads[0, 1] is -1": lambda: Eisner(ARC).log_prob(HEADS - 1),
    "labels[1, 3] is 3, but must be from 0 to 2": lambda: Eisner(LABELLED).log_prob(HEADS, HEADS),
    "labels needs arc scores of shape": lambda: Eisner(ARC).log_prob(HEADS, HEADS),
    "argmax_labels needs arc scores of shape": lambda: Eisner(ARC).argmax_labels,
    "allowed must be a boolean tensor": lambda: Eisner(ARC).restrict(ARC),
    "allowed has shape [4, 4]": lambda: Eisner(ARC).restrict(ARC[0] == 0),
    "k must be a positive integer, not 0": lambda: Eisner(ARC).topk(0),
    "other must be": lambda: Eisner(ARC).cross_entropy(Eisner(ARC, [3, 2])),
    "log_potentials has shape [2, 3, 4]": lambda: DependencyCRF(ARC[:, 1:]),
    "value has shape [2, 4]": lambda: DependencyCRF(ARC).log_prob(HEADS),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_mistake(message):
    with pytest.raises(UserError, match=re.escape(message)):
        MISTAKES[message]()


@dense_cases()
def test_wrong_shapes_and_lengths(case):
    first, *others = scores = case.scores([2, 2])
    for arguments, message in [
        (([first[0], *others], [2, 2]), f"has shape {list(first.shape[1:])}"),
        ((scores, [2]), "lengths has shape [1], but must be [batch] = [2]"),
        ((scores, [2, 4]), "lengths[1] is 4, but must be from 1 to 3"),
        ((scores, [0, 2]), "lengths[0] is 0"),
    ]:
        with pytest.raises(UserError, match=re.escape(message)):
            case(*arguments)
