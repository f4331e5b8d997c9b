"""The stage that labels the surviving arcs."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from tagstruct.charts import ragged
from tagstruct.components.parsers.spinal import label_sets
from tagstruct.components.parsers.spinal.arcs import ARC
from tagstruct.components.parsers.spinal.spines import surviving_spines
from tagstruct.components.words.tagger import best_tags, right_and_guessed_tags
from tagstruct.features.spans import spans
from tagstruct.optim.example import Example
from tagstruct.pipeline.batch import Batch
from tagstruct.pipeline.candidates import Candidates, Pruning
from tagstruct.pipeline.component import Request, Setup
from tagstruct.pipeline.given.constraints import Constraints
from tagstruct.pipeline.inventory import Inventory
from tagstruct.pipeline.problem import Problem
from tagstruct.pipeline.stage import Classifier

_HEAD, _MOD = range(2)
_LABELS_AN_ARC = 64  # A first guess at the room that the options need.


class LabelPruner(Classifier):
    """A labelled arc's marginal is its arc's times its label's probability. It learns from gold arcs alone.

    An arc's options are the labels that both its ends allow. A word allows those that suit one of its
    surviving spines or, in a dependency parser, those `seen` at that end of an arc with its tag.
    """

    needs, gives = frozenset({"tags", "arcs"}), frozenset({"labels"})
    roles = {"label": {**ARC, "label": "label"}}  # noqa: RUF012
    decides = "labels"
    seen: Tensor  # [tag, end, label]
    suits: Tensor  # [spine, end, label]

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        inventory = self.inventory
        shape = len(inventory.tags), 2, len(inventory.labels)
        self.register_buffer("seen", torch.zeros(shape, dtype=torch.bool))
        suits = torch.stack([inventory.levels.any(2).T, inventory.fits.T], 1)
        self.register_buffer("suits", suits.contiguous(), persistent=False)
        self._suits_as_sets = label_sets.as_sets(suits)
        self._directions_as_sets = label_sets.as_sets(
            torch.stack([~inventory.rightward, inventory.rightward])
        )

    def prepare(self, corpus: Batch, numbers: Sequence[int]) -> None:
        self.seen[:] = seen_labels(self.inventory, None if self.scorer.dense else corpus.select(numbers))

    def gold(self, batch: Batch) -> Candidates:
        return gold_arcs(batch)

    def example(self, batch: Batch, request: Request) -> Example | None:
        return super().example(batch, request) if len(self.gold(batch).token) else None

    def violations(self, problem: Problem, constraints: Constraints) -> dict[str, Tensor]:
        return {"label": constraints.label(problem.parts["label"])}

    def problem(self, batch: Batch, pruning: Pruning, training: bool = False) -> Problem:
        arcs = self.gold(batch) if training else batch.candidates["arcs"]
        head, mod = arcs.head_tokens(batch.tokens), arcs.token
        spines = surviving_spines(batch, pruning, training)
        if self.backend == "numba":
            arc, label = self._options_on_cpu(batch, spines, head, mod)
        else:
            arc, label = self._options(batch, spines, head, mod)
        options = arcs.take(arc)._replace(value=label)
        part = {
            "head": head.index_select(0, arc),
            "mod": options.token,
            "span": spans(batch.tokens, head, mod).index_select(0, arc),
            "label": label,
        }
        return self.choose(batch, options, arc, part, training, group_count=len(mod))

    def _options_on_cpu(self, batch: Batch, spines: Candidates, head: Tensor, mod: Tensor) -> Tensor:
        """The twin of `_options`, with each set of labels as bits."""
        token, spine = spines.token.contiguous().numpy(), spines.value.contiguous().numpy()
        allowed = label_sets.unions(self._suits_as_sets, token, spine, len(batch.tokens))
        if "spines" not in batch.candidates:
            allowed &= label_sets.as_sets(self.seen)[best_tags(batch).numpy()]
        arguments = allowed, self._directions_as_sets, head.contiguous().numpy(), mod.contiguous().numpy()
        pairs = np.empty((2, _LABELS_AN_ARC * len(head)), np.int64)
        while (count := label_sets.common_labels(*arguments, pairs)) > pairs.shape[1]:
            pairs = np.empty((2, count), np.int64)
        return torch.from_numpy(pairs[:, :count])

    def _options(self, batch: Batch, spines: Candidates, head: Tensor, mod: Tensor) -> Tensor:
        """All pairs (arc, label) in order, such that the label suits the arc's direction and both ends."""
        allowed = self.suits.new_zeros((len(batch.tokens), *self.suits.shape[1:]))  # [token, end, label]
        allowed.index_add_(0, spines.token, self.suits[spines.value])  # The sum of booleans is their `or`.
        if "spines" not in batch.candidates:
            allowed &= self.seen[best_tags(batch)]
        has_direction = self.inventory.rightward == (mod > head)[:, None]
        return (allowed[head, _HEAD] & allowed[mod, _MOD] & has_direction).nonzero().T.contiguous()


def gold_arcs(batch: Batch) -> Candidates:
    words = ragged.where((batch.tokens.position > 0) & (batch.gold["head"] >= 0))
    return Candidates.of(words, batch.gold["head"][words], batch.gold["label"][words])


def seen_labels(inventory: Inventory, training: Batch | None) -> Tensor:
    """`[tag, end, label]`: the labels that a tag has had at each end of an arc. With no `training`, all."""
    leftward, rightward, on_root = inventory.sides
    seen = on_root.new_zeros((len(inventory.tags), 2, len(inventory.labels)))
    if training:
        arcs = gold_arcs(training)
        for tags in right_and_guessed_tags(training):
            seen[tags[arcs.head_tokens(training.tokens)], _HEAD, arcs.value] = True
            seen[tags[arcs.token], _MOD, arcs.value] = True
    seen[~seen.any(2)] = True  # A tag that was never at one end allows every label there.
    # Any word may be the root, and any arc may have the most frequent label of its direction.
    seen[:, :, on_root] = True
    for side in (leftward, rightward):
        _no_arc, *by_frequency = ragged.where(side).tolist()
        seen[:, :, by_frequency[:1]] = True
    return seen
