"""From the numbers that a stage has picked for each token to analyses."""

from typing import NamedTuple

import torch
from torch import Tensor

from tagstruct.components.tagger import best_tags, tag_names
from tagstruct.grammar import Derivation, Kind
from tagstruct.pipeline.analysis import Analysis
from tagstruct.pipeline.batch import Batch
from tagstruct.pipeline.component import Setup
from tagstruct.pipeline.inventory import FIRST_LABEL

_KINDS = tuple(Kind)


class Picks(NamedTuple):
    """For each token: its spine, its head's position, its label, and the level at which it adjoins.

    The label is 0 throughout a sentence that has no analysis.
    """

    spine: Tensor
    head: Tensor
    label: Tensor
    level: Tensor


def read_analyses(setup: Setup, batch: Batch, picks: Picks) -> list[Analysis | None]:
    inventory = setup.inventory
    columns = torch.stack([best_tags(batch), *picks, inventory.kinds[picks.label]])
    tag_row, spine_row, head_row, label_row, level_row, kind_row = columns.tolist()  # One wait for a GPU.
    rows = zip(
        batch.sentences,
        tag_names(inventory, batch, tag_row),
        batch.by_sentence([inventory.spines[spine] for spine in spine_row]),
        batch.by_sentence(head_row),
        batch.by_sentence(level_row),
        batch.by_sentence([_KINDS[kind] for kind in kind_row]),
        batch.by_sentence(label_row),
        strict=True,
    )
    analyses: list[Analysis | None] = []
    for sentence, tags, spines, heads, levels, kinds, labels in rows:
        derivation = Derivation(sentence.words, tuple(tags), spines, heads, levels, kinds)
        relations = setup.formalism.relations(inventory.labels, labels)
        analyses.append(Analysis(derivation, relations) if labels[0] >= FIRST_LABEL else None)
    return analyses
