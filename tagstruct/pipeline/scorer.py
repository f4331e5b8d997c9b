"""Scorers: modules that give each part of a batch a score."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from tagstruct.errors import UserError
from tagstruct.features.parts import Table
from tagstruct.features.states import StateOptions, StateScorer
from tagstruct.pipeline.batch import Batch
from tagstruct.treebank import Sentence

Parts = Mapping[str, Table]
"""For each type of part, a table with a column for each role."""


class Scorer(nn.Module):
    """A subclass is made with a `Schema` and the other keys of its config, and defines `forward`."""

    needs: ClassVar[frozenset[str]] = frozenset()
    """What an earlier component must give, such as `vectors`. A scorer of those goes on their device."""
    has_templates: ClassVar[bool] = False
    """Whether it is linear in named features, as the perceptron, MIRA, EG and `explain` need."""
    dense: ClassVar[bool] = False
    """Whether it scores all symbols at once, and so is offered more than those seen with a word."""
    backend = "tensor"

    @classmethod
    def options_for(cls, sentences: Sequence[Sentence], options: dict[str, Any]) -> dict[str, Any]:
        """The config's options, adjusted to the training sentences. The model saves the result as JSON."""
        return options

    def forward(self, batch: Batch, parts: Parts) -> Mapping[str, Tensor]:
        """For each type of part, a vector with a score for each row. A type that is left out scores 0."""
        raise NotImplementedError

    def state_scorer(self, batch: Batch, part: str, roles: Sequence[str]) -> StateScorer:
        """For a search, which asks about a few parts at a time. A subclass may prepare the tokens once."""
        device = batch.tokens.position.device

        def scores(choices: StateOptions) -> np.ndarray:
            table = dict(zip(roles, torch.from_numpy(choices.columns()).to(device), strict=True))
            return self(batch, {part: table})[part].detach().float().cpu().numpy()

        return scores

    def finish(self) -> None:
        """Called when the whole parser has been trained, before it is scored and saved."""


class InOneVector(Scorer):
    """Stands for a plain module that maps `(tokens, parts)` to all the scores, one type after another."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, batch: Batch, parts: Parts) -> Mapping[str, Tensor]:
        scores, count = self.module(batch.tokens, parts), sum(sizes(parts).values())
        if scores.shape != (count,):
            raise UserError(f"The scorer gave shape {list(scores.shape)} for {count} parts.")
        return by_type(parts, scores)


def sizes(parts: Parts) -> dict[str, int]:
    """The number of parts of each type."""
    return {name: len(next(iter(table.values()))) for name, table in parts.items()}


def by_type(parts: Parts, values: Tensor) -> dict[str, Tensor]:
    """Views of a vector that has a value for each part, one type after another."""
    return dict(zip(parts, values.split(list(sizes(parts).values())), strict=True))
