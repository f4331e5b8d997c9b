"""From the numbers that a parser has chosen for each token to analyses."""

from itertools import repeat
from typing import NamedTuple

import torch
from torch import Tensor

from tagstruct.components.words.tagger import best_tags, tag_names
from tagstruct.grammar.derivation import Derivation, Kind
from tagstruct.pipeline.analysis import Analysis
from tagstruct.pipeline.batch import Batch
from tagstruct.pipeline.candidates import Candidates
from tagstruct.pipeline.component import Setup
from tagstruct.pipeline.inventory import FIRST_LABEL

_KINDS = tuple(Kind)


class NumberedTrees(NamedTuple):
    """For each token: its spine, its head's position, its label, and the level at which it adjoins.

    The label is 0 throughout a sentence that has no analysis.
    """

    spine: Tensor
    head: Tensor
    label: Tensor
    level: Tensor


def read_analyses(
    setup: Setup, batch: Batch, table: NumberedTrees, posterior: Candidates | None = None
) -> list[list[Analysis]]:
    """Each sentence's one, or none. A `posterior`, over labelled arcs, gives them probabilities."""
    inventory, formalism = setup.inventory, setup.formalism
    columns = torch.stack([best_tags(batch), *table, inventory.kinds[table.label]])
    tag, spine, head, label, level, kind = columns.tolist()  # One wait for a GPU.
    derivations = map(
        Derivation,
        [sentence.words for sentence in batch.sentences],
        tag_names(inventory.tags, batch, tag),
        batch.named(inventory.spines, spine),
        batch.by_sentence(head),
        batch.by_sentence(level),
        batch.named(_KINDS, kind),
    )
    relations = repeat(None) if formalism.has_phrases else batch.named(inventory.relations, label)
    found = zip(map(Analysis, derivations, relations), batch.by_sentence(label), strict=True)
    analyses = [[formalism.lowered(one)] if labels[0] >= FIRST_LABEL else [] for one, labels in found]
    if not posterior:
        return analyses
    of_heads, of_labels = (
        batch.by_sentence(confidence(posterior, table.head, labels).tolist())
        for labels in (None, table.label)
    )
    return [
        [analysis._replace(probabilities=heads, relation_probabilities=labels) for analysis in ranked]
        for ranked, heads, labels in zip(analyses, of_heads, of_labels, strict=True)
    ]


def confidence(posterior: Candidates, heads: Tensor, labels: Tensor | None = None) -> Tensor:
    """For each token, the probability of its arc from `heads`, with any label or with that in `labels`."""
    chosen = posterior.score.exp() * (posterior.head == heads[posterior.token])
    if labels is not None:
        chosen *= posterior.value == labels[posterior.token]
    return chosen.new_zeros(len(heads)).index_add_(0, posterior.token, chosen).clamp_(max=1)
