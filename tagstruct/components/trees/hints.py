"""Stacking (Nivre and McDonald 2008): one parser's best tree, as attributes for the components after it."""

import torch

from tagstruct.components.parsers.k_best import k_best_of, trees_at
from tagstruct.features.hashing import hash_texts
from tagstruct.features.spans import GUIDE, span_table, spans
from tagstruct.grammar.projective import plain_relation
from tagstruct.pipeline.batch import K_BEST, Batch
from tagstruct.pipeline.component import Component, Request, Setup

_MOST_DEPENDENTS = 3


class Hints(Component):
    """It learns nothing. Spans get the attribute `guide` too, from the column `GUIDE`."""

    needs = frozenset({"tags", K_BEST})
    attributes = GUIDE, "guide_relation", "guide_tag", "guide_distance", "guide_left", "guide_right"
    relations: torch.Tensor
    distances: torch.Tensor

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        names = (plain_relation(setup.formalism.label_name(label)) for label in setup.inventory.labels)
        self.register_buffer("relations", hash_texts(names), persistent=False)
        self.register_buffer("distances", span_table(guided=True)["distance"].int(), persistent=False)

    def annotate(self, batch: Batch, request: Request) -> Batch:
        """If the parser found no tree, every word hangs from the root, with no label."""
        tokens, table = batch.tokens, trees_at(batch, k_best_of(batch), rank=0)
        head, offset = tokens.root + table.head, table.head - tokens.position

        def dependents(side: torch.Tensor) -> torch.Tensor:
            return torch.zeros_like(head).index_add_(0, head, side.long()).clamp_(max=_MOST_DEPENDENTS).int()

        values = (
            offset.int(),
            self.relations[table.label],
            tokens.columns["tag"][head],
            self.distances[spans(tokens, head, tokens.number)],
            dependents(offset > 0),
            dependents(offset < 0),
        )
        return batch.with_columns(dict(zip(self.attributes, values, strict=True)))
