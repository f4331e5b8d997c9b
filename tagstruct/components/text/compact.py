"""The compact encoder: an embedding bag over hashed features of each word, under a small BiLSTM."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tagstruct.components.text.encoding import check, given_attributes, tag_hashes
from tagstruct.features import Tokens
from tagstruct.networks import kernels
from tagstruct.networks.packed import PackedLinear
from tagstruct.networks.recurrent import BiLSTM
from tagstruct.pipeline.batch import Batch, EncoderInputs
from tagstruct.pipeline.component import Component, Request, Setup
from tagstruct.pipeline.inheriting import copy_weights
from tagstruct.sizes import for_size
from tagstruct.treebank.sentence import Sentence, word_count

_SPELLING = "word", "shape", "prefix1", "prefix3", "suffix1", "suffix2", "suffix3", "suffix4"
_NO_FEATURE, _LAST_KEY = 0, 2**62
_MIXERS = np.random.default_rng(0).integers(2**63, size=32) | 1  # They make one number of a token's keys.
_FEWEST_TIMES, _OFTEN = 2, 100
_ROWS_A_WORD = 3  # A small treebank has fewer features than so many for each of its distinct words.
_HIDING_OF_WORDS = 0.5
_SMALL_WORD = 3  # Some headlines leave words of up to so many letters as they are.


def _capitalised(word: str) -> str:
    return word[:1].upper() + word[1:]


def _as_in_a_headline(word: str) -> str:
    return _capitalised(word) if len(word) > _SMALL_WORD else word


_CASINGS = *[str.lower] * 5, *[_capitalised] * 2, str.capitalize, _as_in_a_headline, str.upper


class CompactEncoder(Component):
    """A feature is an attribute with its value, such as the suffix `ing`. The commonest have embeddings.

    Args:
        size, recurrent_layers: The width of the vectors, and the depth of the BiLSTM.
        features: The most that may have an embedding.
        hiding: In training, a feature that was seen n times is hidden with probability hiding / (hiding + n).
            Rare words are hidden a little even without it.
        recasing: The share of the sentences that training reads in lower case, in title case or in capitals.
    """

    gives = frozenset({"vectors"})
    keys: Tensor  # [feature], sorted. Feature i has row i + 1.

    def __init__(
        self,
        setup: Setup,
        size: int = 256,
        recurrent_layers: int = 2,
        features: int = 40_000,
        dropout: float = 0.1,
        hiding: float = 0.0,
        recasing: float = 0.0,
    ) -> None:
        super().__init__(setup)
        self.vector_size, self.columns = size, [*_SPELLING, *given_attributes(setup.lexicon)]
        self.register_buffer("keys", torch.full((features,), _LAST_KEY))
        self.counts = torch.zeros(0)
        self.embeddings = nn.Embedding(1 + features, size // 2, padding_idx=_NO_FEATURE)
        with torch.no_grad():
            self.embeddings.weight *= 0.1
        self.project = PackedLinear(size // 2, size)
        self.recurrent = nn.ModuleList(BiLSTM(size) for _ in range(recurrent_layers))
        self.dropout, self.hiding, self.recasing = dropout, hiding, recasing

    @staticmethod
    def learns_from(sentence: Sentence, options: Mapping[str, Any]) -> bool:
        return not sentence._is_only_text

    @classmethod
    def options_for(cls, sentences: Sequence[Sentence], options: dict[str, Any]) -> dict[str, Any]:
        words = word_count(sentences)
        options = {key: for_size(value, words) for key, value in options.items()}
        check(options)
        enough = _ROWS_A_WORD * len({word for sentence in sentences for word in sentence.words})
        return {**options, "features": min(options.get("features", enough), enough)}

    @classmethod
    def options_after(cls, options: dict[str, Any], source: dict[str, Any]) -> dict[str, Any]:
        """It keeps the features of a source model, beside its own."""
        return {**options, "features": options["features"] + source["features"]}

    @torch.no_grad()
    def inherit(self, source: "CompactEncoder", extends: bool) -> bool:
        if self.vector_size != source.vector_size:
            return False
        known, theirs = (
            self.keys[self.keys != _LAST_KEY],
            source.keys[source.keys != _LAST_KEY].to(self.keys),
        )
        keys, weights = torch.cat([known, theirs]).unique(), self.embeddings.weight
        counts = self.counts[self._rows(keys)].masked_fill(torch.isin(keys, theirs), _OFTEN)
        self.keys[: len(keys)], self.counts = keys, nn.functional.pad(counts, (1, 0))
        weights.zero_()  # So a new feature changes nothing until it is learned.
        weights[self._rows(theirs)] = source.embeddings.weight[1 : 1 + len(theirs)].to(weights)
        copy_weights(self.project, source.project, extends)
        return copy_weights(self.recurrent, source.recurrent, extends)

    def prepare(self, corpus: Batch, numbers: Sequence[int]) -> None:
        keys, counts = self._keys(corpus)[corpus.rows(numbers)].unique(return_counts=True)
        commonest = counts.argsort(descending=True, stable=True)[: len(self.keys)]
        kept = commonest[counts[commonest] >= _FEWEST_TIMES].sort().values
        self.keys[: len(kept)] = keys[kept]
        self.counts = nn.functional.pad(counts[kept], (1, 0)).to(self.keys.device)

    @torch.no_grad()
    def finish(self) -> None:
        """An embedding's numbers are saved in a byte each. Dropout has taught it to bear far more noise."""
        byte, weights = torch.finfo(torch.float8_e4m3fn), self.embeddings.weight
        weights.copy_(weights.cpu().clamp(byte.min, byte.max).to(torch.float8_e4m3fn).float())

    def annotate(self, batch: Batch, request: Request) -> Batch:
        read = self._recased(batch) if self.training and self.recasing else batch
        keys = self._keys(read).to(self.keys.device)
        if request.keep_tags and not self.setup.lexicon.given:
            sums = self.embeddings(self._rows(keys)).sum(1)
            batch = replace(batch, encoder_inputs=EncoderInputs(sums, self._encode))
        if self.recurrent and self.project.is_parsing(keys):
            return replace(batch, vectors=self._by_kernels(keys, batch.tokens, request.fast))
        rows = self._rows(keys)
        if self.training:  # So that the letters, and the context, learn to stand in for a new word.
            rows[:, 0] = self._hidden(rows[:, 0], _HIDING_OF_WORDS)
            rows = self._hidden(rows, self.hiding) if self.hiding else rows
        return replace(batch, vectors=self._encode(self.embeddings(rows).sum(1), batch.tokens))

    def _encode(self, sums: Tensor, tokens: Tokens) -> Tensor:
        vectors = self.project(self._dropped(sums))
        for layer in self.recurrent:
            vectors = vectors + layer(self._dropped(_normal(vectors)), tokens, mixed=self.training)
        return self._dropped(_normal(vectors))

    def _by_kernels(self, keys: Tensor, tokens: Tokens, fast: bool) -> Tensor:
        """The first layer's input, and its share of that layer's gates, are worked out once a word type."""
        _, first, row = np.unique(keys.numpy() @ _MIXERS[: keys.shape[1]], True, return_inverse=True)
        features = self._rows(keys[torch.from_numpy(first)])
        sums = nn.functional.embedding_bag(features, self.embeddings.weight, mode="sum")
        vectors = self.project(sums, fast).numpy()
        for layer in self.recurrent:
            vectors, row = layer.by_kernels(vectors, row, tokens, fast), np.arange(len(row))  # type: ignore[operator]
        return torch.from_numpy(kernels.normalised(vectors))

    def _recased(self, batch: Batch) -> Batch:
        """Only a word's shape shows its case."""
        draws = (torch.rand(len(batch.sentences)) / self.recasing * len(_CASINGS)).long().tolist()
        numbers = [number for number, draw in enumerate(draws) if draw < len(_CASINGS)]
        if not numbers:
            return batch
        lexicon, shapes = self.setup.lexicon, batch.tokens.columns["shape"].clone()
        recased = [
            Sentence(tuple(map(_CASINGS[draws[n]], lexicon.spell(batch.sentences[n])))) for n in numbers
        ]
        shapes[batch.rows(numbers)] = lexicon.tokens(recased, False, shapes.device).columns["shape"]
        return batch.with_columns({"shape": shapes})

    def _hidden(self, rows: Tensor, hiding: float) -> Tensor:
        is_hidden = torch.rand(rows.shape, device=rows.device) * (hiding + self.counts[rows]) < hiding
        return rows.masked_fill(is_hidden, _NO_FEATURE)

    def _dropped(self, vectors: Tensor) -> Tensor:
        if not self.training:
            return vectors
        return vectors * (torch.rand_like(vectors) >= self.dropout) * (1 / max(1 - self.dropout, 1e-3))

    def _keys(self, batch: Batch) -> Tensor:
        """`[token, attribute]`: a number for each feature, from its attribute and its value's hash."""
        columns = [batch.tokens.columns[name] for name in self.columns]
        if self.setup.lexicon.given:
            columns.append(tag_hashes(self.setup.lexicon, batch))
        hashes = torch.stack(columns, 1)
        return hashes + (torch.arange(len(columns), device=hashes.device) << 32)

    def _rows(self, keys: Tensor) -> Tensor:
        places = torch.searchsorted(self.keys, keys).clamp_(max=len(self.keys) - 1)
        return (places + 1).where(self.keys[places] == keys, _NO_FEATURE)


def _normal(vectors: Tensor) -> Tensor:
    return nn.functional.layer_norm(vectors, vectors.shape[1:])
