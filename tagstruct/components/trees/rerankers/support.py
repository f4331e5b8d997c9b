"""What the components before the dependency reranker think of each arc."""

from collections.abc import Sequence

import torch
from torch import Tensor

from tagstruct.charts import ragged
from tagstruct.components.parsers.k_best import KBest, votes
from tagstruct.features.parts import Table, combinations
from tagstruct.pipeline.batch import Batch
from tagstruct.pipeline.candidates import Candidates

_OPINIONS = "pruner", "pruner_head", "parser", "parser_head"
_BOUNDS = -6.5, -4.5, -3.0, -2.0, -1.2, -0.7, -0.3, -0.05  # Between the bins of a log-probability.
_LEAST = -7.0


def support_table() -> Table:
    return combinations(dict.fromkeys(_OPINIONS, len(_BOUNDS) + 1))


class Support:
    """Four log-probabilities of an arc, with its label and with any: the pruner's, and the parser's.

    The parser's is the share of its k best trees that have the arc.
    """

    def __init__(self, batch: Batch, k_best: Sequence[KBest], label_count: int) -> None:
        self.tokens, self.label_count = batch.tokens, label_count
        self.sums = [
            (labelled, *self._sums(arcs, labelled))
            for arcs in (batch.candidates["labels"], votes(batch, k_best))
            for labelled in (True, False)
        ]

    def of(self, part: Table) -> tuple[Tensor, Tensor]:
        """For some labelled arcs: the rows of `support_table`, and the mean of the two labelled opinions."""
        arcs = Candidates.of(part["mod"], self.tokens.position[part["head"]], part["label"])
        row, opinions = torch.zeros_like(arcs.token), {}
        for name, (labelled, keys, sums) in zip(_OPINIONS, self.sums, strict=True):
            wanted = self._keys(arcs, labelled)
            place = torch.searchsorted(keys, wanted).clamp_(max=len(keys) - 1)
            opinions[name] = sums[place].where(keys[place] == wanted, _LEAST).clamp_(min=_LEAST)
            row = row * (len(_BOUNDS) + 1) + torch.bucketize(opinions[name], sums.new_tensor(_BOUNDS))
        return row, (opinions["pruner"] + opinions["parser"]) / 2

    def _sums(self, arcs: Candidates, labelled: bool) -> tuple[Tensor, Tensor]:
        """The distinct keys in order, after one that no arc has, and the log of each one's probability."""
        keys, place = torch.nn.functional.pad(self._keys(arcs, labelled), (1, 0), value=-1).unique(
            return_inverse=True
        )
        return keys, ragged.log_sums(arcs.score, place[1:], len(keys))

    def _keys(self, arcs: Candidates, labelled: bool) -> Tensor:
        return (arcs.token * len(self.tokens) + arcs.head) * self.label_count + labelled * arcs.value
