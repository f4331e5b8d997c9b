"""The network of the dense parsers, which scores every pair of a sentence's tokens, and labels a few."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn

from tagstruct.features import Tokens
from tagstruct.networks.biaffine import LEAK, pair_scores
from tagstruct.networks.packed import PackedLinear
from tagstruct.pipeline.inheriting import by_symbol

_FARTHEST = 24  # Greater distances are all alike.


class Cell(NamedTuple):
    """Some cells of a batch's tables. Rows and columns are positions in the sentence, from its root's 0."""

    sentence: Tensor
    row: Tensor
    column: Tensor


class CellNetwork(nn.Module):
    """Each token has four projections: `a` and `c` for its row, and `b` and `d` for its column.

    score of a cell   = relu(a) · W relu(b) + a bias for the distance        (Dozat and Manning 2017)
    its labels' score = V relu(c + d + c * d + an embedding of the distance)
    """

    def __init__(self, inputs: int, size: int, labels: Sequence[Hashable]) -> None:
        super().__init__()
        self.size, self.project = size, PackedLinear(inputs, 4 * size)
        self.bilinear, self.output = PackedLinear(size, size), PackedLinear(size, len(labels))
        by_symbol(self.output, labels)
        self.distance_bias = nn.Parameter(torch.zeros(2 * _FARTHEST + 1))
        self.distance_embedding = nn.Parameter(torch.zeros(2 * _FARTHEST + 1, size))
        for weights in (*self.bilinear.parameters(), *self.output.parameters()):
            nn.init.zeros_(weights)

    def forward(self, vectors: Tensor, tokens: Tokens, fast: bool = False) -> "Projected":
        return Projected(self, self.project(vectors, fast).split(self.size, 1), tokens, fast)


@dataclass(frozen=True)
class Projected:
    """A batch's projections. The scores that it gives are on the tokens' device."""

    network: CellNetwork
    projections: tuple[Tensor, ...]
    tokens: Tokens
    fast: bool

    def scores(self) -> Tensor:
        """`[sentence, row, column]`, with any values in the padding."""
        network, (a, b) = self.network, self.projections[:2]
        scores = pair_scores(a, b, partial(network.bilinear, fast=self.fast), self.tokens)
        position = torch.arange(scores.shape[1], device=scores.device)
        scores = scores + network.distance_bias[_distance(position[:, None], position)]
        return scores.to(self.tokens.lengths.device)

    def label_scores(self, cell: Cell) -> Tensor:
        """`[cell, label]`"""
        network, root, (c, d) = self.network, self.tokens.starts[cell.sentence], self.projections[2:]
        c = c.index_select(0, (root + cell.row).to(c.device))
        d = d.index_select(0, (root + cell.column).to(d.device))
        distance = network.distance_embedding.index_select(0, _distance(cell.row, cell.column).to(c.device))
        hidden = nn.functional.leaky_relu_(distance.add_(c).add_(d).addcmul_(c, d), LEAK)
        return network.output(hidden, self.fast).to(root.device)


def _distance(row: Tensor, column: Tensor) -> Tensor:
    return (column - row).clamp_(-_FARTHEST, _FARTHEST) + _FARTHEST
