"""Distillation from vectors: a student's encoder learns to predict its teacher's vector for each word."""

from collections.abc import Mapping, Sequence
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from tagstruct.components.text.encoding import check
from tagstruct.networks.precision import Dense
from tagstruct.optim.example import Cells
from tagstruct.pipeline.batch import Batch
from tagstruct.pipeline.component import WEIGHTS, Component, Request, Setup
from tagstruct.treebank import Sentence
from tagstruct.treebank.sentence import REHEARSED

_SAMPLE_SENTENCES, _LEAST_DEVIATION = 500, 1e-2


class VectorDistillation(Component):
    """It is left out if no teacher has given vectors. It does nothing in parsing, and saves no weights.

    Args:
        imitation: Its loss is so many times each word's mean squared error, in standard deviations.
        width: That of the teacher's vectors.
    """

    needs = frozenset({"vectors"})

    def __init__(self, setup: Setup, imitation: float, width: int = 1) -> None:
        super().__init__(setup)
        self.weight, self.predict = imitation / width, Dense(setup.vector_size, width)

    @staticmethod
    def learns_from(sentence: Sentence, options: Mapping[str, Any]) -> bool:
        return sentence._vectors is not None

    @classmethod
    def options_for(cls, sentences: Sequence[Sentence], options: dict[str, Any]) -> dict[str, Any] | None:
        check(options)
        return {**options, "width": sentences[0]._vectors.shape[1]} if sentences else None

    @torch.no_grad()
    def prepare(self, corpus: Batch, numbers: Sequence[int]) -> None:
        sample = [
            corpus.sentences[number] for number in sorted(numbers)[:: 1 + len(numbers) // _SAMPLE_SENTENCES]
        ]
        self.deviation, self.mean = torch.std_mean(_targets(sample), 0, correction=0)
        self.deviation += _LEAST_DEVIATION
        if corpus.sentences[numbers[0]]._corpus == REHEARSED:  # The encoder starts with these very vectors.
            self.predict.weight.copy_(torch.diag(1 / self.deviation))
            self.predict.bias.copy_(-self.mean / self.deviation)
            self.requires_grad_(False)

    @torch.no_grad()
    def inherit(self, source: "VectorDistillation", extends: bool) -> bool:
        """Nothing was saved."""
        return True

    def example(self, batch: Batch, request: Request) -> Cells:
        """No cell is gold, so the loss is just the chart's total."""
        assert batch.vectors is not None
        words = batch.words()
        targets = ((_targets(batch.sentences) - self.mean) / self.deviation).to(words.device)

        def squared_errors(predicted: Tensor, _: bool) -> Tensor:
            return torch.nn.functional.mse_loss(predicted, targets, reduction="sum")

        predicted = self.predict(batch.vectors.index_select(0, words.to(batch.vectors.device)))
        example = Cells(predicted, torch.zeros_like(targets), squared_errors, self.weight)
        example.cost = example.gold
        return example

    def save(self) -> dict[str, bytes]:
        return {WEIGHTS: safetensors.torch.save({})}

    def load(self, files: Mapping[str, bytes]) -> None:
        pass


def _targets(sentences: Sequence[Sentence]) -> Tensor:
    return torch.cat([sentence._vectors for sentence in sentences]).float()
