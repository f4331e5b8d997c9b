"""From the lifted trees of a projective chart to trees as the treebank has them, with crossing arcs.

A parser whose chart is projective learns lifted trees, and so do its pruners. The dependency reranker needs
the real arcs, both in the trees that it starts from and among the changes that it may try.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tagstruct.components.parsers.k_best import HEAD, LABEL, k_best_of, with_k_best
from tagstruct.components.parsers.spinal.arcs import ArcPruner
from tagstruct.components.parsers.spinal.labels import LabelPruner
from tagstruct.components.words.tagger import tag_names
from tagstruct.errors import UserError
from tagstruct.grammar.projective import plain_relation
from tagstruct.optim.example import Example
from tagstruct.pipeline.batch import K_BEST, Batch
from tagstruct.pipeline.candidates import Threshold
from tagstruct.pipeline.component import Component, Request, Setup
from tagstruct.pipeline.formalisms import Dependencies
from tagstruct.pipeline.stage import Stage


def unlifted(setup: Setup) -> Setup:
    return replace(setup, formalism=replace(setup.formalism, lifts=False))


def with_real_gold(setup: Setup, batch: Batch) -> Batch:
    """`setup` is `unlifted`."""
    return replace(batch, gold=setup.inventory.number([setup.formalism.analysis(s) for s in batch.sentences]))


class Lowering(Component):
    """Puts back the lifted arcs of each tree in the k-best lists."""

    needs = frozenset({"tags", K_BEST})

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        labels = setup.inventory.labels
        self.relations = setup.inventory.relations
        self.is_lifted = np.array([plain_relation(relation) != relation for relation in self.relations])
        self.lowered = np.array([[labels.index(lowered) for lowered in label.lowered()] for label in labels])

    def annotate(self, batch: Batch, request: Request) -> Batch:
        formalism, k_best = self.setup.formalism, k_best_of(batch)
        assert isinstance(formalism, Dependencies)
        for listed, tags in zip(k_best, tag_names(self.setup.inventory.tags, batch), strict=True):
            heads, labels = listed.trees[:, 1:, HEAD], listed.trees[:, 1:, LABEL]
            for tree in np.flatnonzero(self.is_lifted[labels].any(1)):
                relations = [self.relations[label] for label in labels[tree].tolist()]
                heads[tree] = formalism.lowered_arcs(heads[tree].tolist(), relations, tags)[0]
            is_rightward = heads <= np.arange(len(tags))
            labels[:] = self.lowered[labels, is_rightward.astype(int)]
        return with_k_best(batch, k_best)


class _RealArcs(Stage):
    """Makes a pruner learn the real arcs. It keeps up to `cap` candidates a word, within `alpha`."""

    def __init__(self, setup: Setup, alpha: float = 1e-3, cap: int = 10) -> None:
        if not (type(alpha) in (int, float) and 0 < alpha <= 1 and type(cap) is int and cap >= 1):
            raise UserError(f"a pruner needs 0 < alpha <= 1 and a whole cap from 1 up, not {alpha} and {cap}")
        super().__init__(unlifted(setup))
        self.threshold = Threshold(alpha, cap)

    def example(self, batch: Batch, request: Request) -> Example | None:
        return super().example(with_real_gold(self.setup, batch), request)


class RealArcPruner(_RealArcs, ArcPruner):  # type: ignore[misc]
    """Its chart is over all trees, whether or not their arcs cross."""


class RealLabelPruner(_RealArcs, LabelPruner):
    def prepare(self, corpus: Batch, numbers: Sequence[int]) -> None:
        super().prepare(with_real_gold(self.setup, corpus), numbers)
