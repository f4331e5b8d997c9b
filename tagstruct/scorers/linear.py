"""The default scorer, over the features that templates define."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from tagstruct.features import LinearScorer, Schema
from tagstruct.features.states import StateScorer
from tagstruct.pipeline import Batch, Scorer
from tagstruct.pipeline.scorer import Parts, by_type
from tagstruct.treebank.sentence import Sentence, word_count

_SLOTS_A_WORD = 128
_FEWEST_BITS = 16


class Linear(Scorer):
    """Sums the weights of a part's hashed features.

    Args:
        inherits: Whether it starts from an earlier model's weights, and so has that one's keys for symbols.
    """

    has_templates = True

    def __init__(
        self, schema: Schema, templates: Mapping[str, Sequence[str]], bits: int, inherits: bool = False
    ) -> None:
        super().__init__()
        self.schema, self.module = schema, LinearScorer(schema, templates, bits)
        if inherits:
            for _, hasher in self.module.types:
                hasher.save_symbol_keys()

    @classmethod
    def options_for(cls, sentences: Sequence[Sentence], options: dict[str, Any]) -> dict[str, Any]:
        """A small treebank gets a small table of weights, whatever `bits` allows."""
        enough = max(_FEWEST_BITS, (_SLOTS_A_WORD * word_count(sentences)).bit_length())
        return {**options, "bits": min(options["bits"], enough)}

    @classmethod
    def options_after(cls, options: dict[str, Any], source: dict[str, Any]) -> dict[str, Any]:
        return {**options, "bits": max(options["bits"], source["bits"]), "inherits": True}

    @torch.no_grad()
    def inherit(self, source: "Linear", extends: bool) -> bool:
        """An ID's lower bits do not depend on how many there are, so a larger table repeats a smaller."""
        weight = self.module.bag.weight
        weight.view(-1, 1 << source.module.bits).copy_(source.module.bag.weight.T)
        for part, hasher in self.module.types:
            for other in (other for name, other in source.module.types if name == part):
                hasher.take_symbol_keys(other)
        return True

    def forward(self, batch: Batch, parts: Parts) -> Mapping[str, Tensor]:
        return by_type(parts, self.module(batch.tokens, parts, self.backend))

    def state_scorer(self, batch: Batch, part: str, roles: Sequence[str]) -> StateScorer:
        if self.backend != "numba":
            return super().state_scorer(batch, part, roles)
        return self.module.state_scorer(batch.tokens, part, roles)

    def finish(self) -> None:
        self.module.round()
