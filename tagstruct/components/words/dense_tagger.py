"""The tagger of the dense parsers: one softmax over all of the treebank's readings."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from tagstruct.components.words.guiding import guided
from tagstruct.components.words.readings import Reading, Readings, readings_of
from tagstruct.components.words.tagger import Tags
from tagstruct.features.inflection import values_of
from tagstruct.features.listed import NETWORK_BONUS
from tagstruct.networks.biaffine import LEAK
from tagstruct.networks.packed import PackedLinear
from tagstruct.optim.example import Cells
from tagstruct.pipeline.batch import Batch
from tagstruct.pipeline.candidates import ONLY_THE_BEST, Candidates
from tagstruct.pipeline.component import Component, Request, Setup
from tagstruct.pipeline.given import GIVEN_TAGS
from tagstruct.pipeline.inheriting import by_symbol
from tagstruct.treebank import Sentence

_WEIGHT = 0.5  # of its loss, beside the parser's


class DenseTagger(Component):
    """It gives each word just its best tag, with a fine tag and features if the treebank has those.

    Args:
        size: The width of its hidden layer.
        readings: Those of the treebank, the most frequent first.
    """

    needs, gives = frozenset({"vectors"}), frozenset({"tags"})
    tag_of: Tensor  # [reading]

    def __init__(self, setup: Setup, size: int = 128, readings: Sequence[Sequence[str]] = ()) -> None:
        super().__init__(setup)
        inventory = setup.inventory
        self.readings = Readings(setup, readings)
        self.others = [] if setup.lexicon.given else self.readings.layers
        self.layers = [Tags(inventory), *self.others]
        self.gives = frozenset(layer.name for layer in self.layers)
        self.hidden, self.output = (
            PackedLinear(setup.vector_size, size),
            _SharedWeights(size, self.readings[1:]),
        )
        tags = inventory.number_tags([[reading.tag for reading in self.readings[1:]]])
        self.register_buffer("tag_of", tags, persistent=False)

    @classmethod
    def options_for(cls, sentences: Sequence[Sentence], options: dict[str, Any]) -> dict[str, Any]:
        return {**options, "readings": readings_of(sentences)}

    @staticmethod
    def reads(entry: Sentence) -> bool:
        return entry.morphology is not None

    def _scores(self, batch: Batch, fast: bool = False) -> Tensor:
        """`[token, reading]`, without the root's reading."""
        hidden = nn.functional.leaky_relu_(self.hidden(batch.vectors, fast), LEAK)
        return self.output(hidden, fast).to(batch.tokens.position.device)

    def example(self, batch: Batch, request: Request) -> Cells:
        words = batch.words()
        gold = words.new_tensor(self.readings.gold(batch))[words] - 1
        return Cells.one_a_row(self._scores(batch).index_select(0, words), gold, _WEIGHT)

    @torch.no_grad()
    def annotate(self, batch: Batch, request: Request) -> Batch:
        if request.keep_tags:
            batch = guided(batch, self._chances_of_given_tags)
        scores = self._scores(batch, request.fast)
        if self.setup.lexicon.listed:
            token, reading = self.readings.listed(batch)
            scores[token, reading - 1] += NETWORK_BONUS
        if request.keep_tags:
            scores = self._constrained(batch, scores)
        best = (scores.argmax(1) + 1) * (batch.tokens.position > 0)
        if self.others:
            columns = self.readings.columns(batch, best.tolist())
            for layer in self.others:
                batch = batch.with_annotation(layer.name, columns[layer.name])
        tags = Candidates.one_each(self.tag_of.to(best.device)[best])
        return batch.with_candidates("tags", tags, ONLY_THE_BEST)

    def _allowed(self, batch: Batch) -> Tensor:
        """`[token, reading]`: the readings of a word's given tag, or all if the model knows none."""
        given = self.setup.inventory.number_tags(batch.annotations[GIVEN_TAGS])[:, None]
        has_the_tag = given == self.tag_of[1:].to(given.device)
        return has_the_tag | ~has_the_tag.any(1, keepdim=True)

    def _chances_of_given_tags(self, batch: Batch) -> Tensor:
        return self._scores(batch).log_softmax(1).where(self._allowed(batch), -torch.inf).logsumexp(1)

    def _constrained(self, batch: Batch, scores: Tensor) -> Tensor:
        is_word = batch.tokens.position[:, None] > 0
        token, column = (self._allowed(batch) & is_word).nonzero().T
        penalties = self.readings.penalties(batch, Candidates.of(token, value=column + 1))
        return torch.full_like(scores, -torch.inf).index_put_(
            (token, column), scores[token, column] + penalties
        )


class _SharedWeights(PackedLinear):
    """Most readings are rare, so the weights of one are a sum: its own, its tags' and its features'."""

    parts: Tensor  # [reading, slot], padded with 0

    def __init__(self, size: int, readings: Sequence[Reading]) -> None:
        numbers: dict[object, int] = {None: 0}
        rows = [
            [numbers.setdefault(part, len(numbers)) for part in (r, (r.tag,), r[:2], *values_of(r.features))]
            for r in readings
        ]
        super().__init__(size, len(numbers))
        by_symbol(self, list(numbers))
        nn.init.zeros_(self.weight)
        nn.init.zeros_(self.bias)
        slots = max(map(len, rows))
        self.register_buffer("parts", torch.tensor([row + [0] * (slots - len(row)) for row in rows]), False)

    def weights(self) -> tuple[Tensor, Tensor]:
        table = torch.cat([self.weight, self.bias[:, None]], 1)
        sums = nn.functional.embedding_bag(self.parts, table, mode="sum", padding_idx=0)
        return sums[:, :-1], sums[:, -1]
