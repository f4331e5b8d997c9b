"""The component that gives tokens vectors: a pretrained transformer under a small recurrent network."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import safetensors.torch
import torch
from torch import Tensor, nn

from tagstruct.components.text.encoding import check, given_attributes, tag_hashes
from tagstruct.features import Tokens
from tagstruct.networks import checkpoints
from tagstruct.networks.precision import Dense, round_to_half
from tagstruct.networks.pretrained import Pretrained
from tagstruct.networks.recurrent import BiLSTM
from tagstruct.networks.store import Keep, VectorStore
from tagstruct.pipeline.batch import Batch, EncoderInputs
from tagstruct.pipeline.component import WEIGHTS, Component, Request, Setup, serialised
from tagstruct.treebank import Sentence

log = logging.getLogger(__name__)

_PIECES, _FROZEN_WEIGHTS = "pieces.json", "frozen.safetensors"
_BUCKETS, _EMBEDDING_SIZE = 2048, 32
_SAMPLE_SENTENCES, _LEAST_DEVIATION = 200, 1e-2
_TRIAL_SENTENCES = 2
_SPELLING = "frequent", "shape"


class Encoder(Component):
    """Mixes some of the transformer's layers, adds what the lexicon knows of each word, and runs a BiLSTM.

    A frozen transformer is no part of the module's state: it is in no checkpoint, and has a file of its own.

    Args:
        name: The transformer's name on the Hugging Face hub, or its folder.
        depths: The layers to mix, as shares of all its layers.
        finetune: Whether the transformer learns too, at the rate `finetune_lr`.
        size, recurrent_layers: The width of the vectors, and the depth of the BiLSTM.
        architecture, layers: What `options_for` finds from `name` and `depths`.
    """

    gives = frozenset({"vectors"})
    files = WEIGHTS, _PIECES, _FROZEN_WEIGHTS
    mean: Tensor  # [layer, width]
    deviation: Tensor

    def __init__(
        self,
        setup: Setup,
        name: str,
        depths: Sequence[float],
        finetune: bool = False,
        finetune_lr: float = 5e-5,
        size: int = 384,
        recurrent_layers: int = 1,
        dropout: float = 0.2,
        architecture: Mapping[str, Any] | None = None,
        layers: Sequence[int] = (),
    ) -> None:
        super().__init__(setup)
        assert architecture, "`options_for` adds it"
        self.name, self.architecture, self.depths = name, architecture, layers
        self.finetune, self.finetune_lr, self.vector_size = finetune, finetune_lr, size
        self.store: VectorStore | None = None
        self.seconds_saved = 0.0
        width = checkpoints.config_of(architecture).hidden_size
        self.columns = [*_SPELLING, *given_attributes(setup.lexicon)]
        self.register_buffer("mean", torch.zeros(len(layers), width))
        self.register_buffer("deviation", torch.ones(len(layers), width))
        self.mix = nn.Parameter(torch.full((len(layers), width), 1 / len(layers)))
        self.embeddings = nn.Embedding(_BUCKETS * (len(self.columns) + 1), _EMBEDDING_SIZE)
        nn.init.normal_(self.embeddings.weight, std=0.3)
        self.project = Dense(width + _EMBEDDING_SIZE * (len(self.columns) + 1), size)
        self.recurrent = nn.ModuleList(BiLSTM(size) for _ in range(recurrent_layers))
        self.dropout = nn.Dropout(dropout)

    @staticmethod
    def learns_from(sentence: Sentence, options: Mapping[str, Any]) -> bool:
        return not sentence._is_only_text

    @classmethod
    def options_for(cls, sentences: Sequence[Sentence], options: dict[str, Any]) -> dict[str, Any]:
        check(options)
        architecture, layers = checkpoints.look_up(str(options["name"]), options["depths"])
        return {**options, "name": str(options["name"]), "architecture": architecture, "layers": layers}

    def start(self, corpora: Iterable[Sequence[Sentence]], keep: Keep) -> bytes:
        transformer = Pretrained.fetch(self.name, self.architecture, self.depths)
        if not self.finetune:
            round_to_half(transformer)
        store = self._adopt(transformer)
        train, dev, test = map(self._spelt, corpora)
        store.encoder.try_on(self.name, train[:_TRIAL_SENTENCES])
        if self.finetune:
            return store.identity
        # Held-out sentences are encoded as `parse` will encode them, so that their scores are the same.
        filled = [store.fill(corpus, keep, mixed=corpus is train) for corpus in (train, dev, test)]
        self.seconds_saved = filled[1].seconds
        encoded = sum(corpus.encoded for corpus in filled)
        found = len(train) + len(dev) + len(test) - encoded
        log.info("word vectors: %d sentences encoded, %d found in the cache", encoded, found)
        return store.identity

    def _spelt(self, sentences: Iterable[Sentence]) -> list[tuple[str, ...]]:
        return [tuple(self.setup.lexicon.spell(sentence)) for sentence in sentences]

    @torch.no_grad()
    def prepare(self, corpus: Batch, numbers: Sequence[int]) -> None:
        """Measure each of the transformer's dimensions, since a few would otherwise drown all the rest."""
        assert self.store
        sample = self.store(self._spelt(corpus.sentences[i] for i in numbers[:_SAMPLE_SENTENCES]))
        self.deviation, self.mean = torch.std_mean(sample, 0, correction=0)
        self.deviation += _LEAST_DEVIATION

    def annotate(self, batch: Batch, request: Request) -> Batch:
        assert self.store, "`start` or `load` comes first"
        words = self._spelt(batch.sentences)
        if self.finetune and self.training:
            by_layer = self.transformer(words, mixed=True)
        else:
            by_layer = self.store(words, request.fast)
        blend = ((by_layer - self.mean) * (self.mix / self.deviation)).sum(1)
        vectors = self.project(self.dropout(torch.cat([blend, self._embedded(batch)], 1)))
        if request.keep_tags and not self.setup.lexicon.given:
            batch = replace(batch, encoder_inputs=EncoderInputs(vectors, self._encode))
        return replace(batch, vectors=self._encode(vectors, batch.tokens))

    def _encode(self, vectors: Tensor, tokens: Tokens) -> Tensor:
        for layer in self.recurrent:
            vectors = vectors + layer(self.dropout(vectors), tokens)
        return self.dropout(vectors)

    def _embedded(self, batch: Batch) -> Tensor:
        """Words that share a piece, as `."` may, differ here. So do the tags, if they are given."""
        columns = [batch.tokens.columns[name] for name in self.columns]
        columns.append(tag_hashes(self.setup.lexicon, batch))
        rows = torch.stack(columns, 1).to(self.mix.device) % _BUCKETS
        return self.embeddings(rows + _BUCKETS * torch.arange(len(columns), device=rows.device)).flatten(1)

    def parameter_groups(self) -> list[dict[str, Any]]:
        return (
            [{"params": list(self.transformer.parameters()), "lr": self.finetune_lr}] if self.finetune else []
        )

    def _apply(self, function: Callable[..., Any], recurse: bool = True) -> Self:
        """A frozen transformer is no part of this module, but moves to a device with it."""
        if self.store:
            self.store.encoder._apply(function)
        return super()._apply(function, recurse)

    def save(self) -> dict[str, bytes]:
        assert self.store
        frozen = serialised(nn.Module() if self.finetune else self.store.encoder)
        return {**super().save(), _PIECES: self.store.encoder.describe_pieces(), _FROZEN_WEIGHTS: frozen}

    def load(self, files: Mapping[str, bytes]) -> None:
        store = self._adopt(Pretrained.rebuild(self.architecture, self.depths, files[_PIECES]))
        if not self.finetune:
            store.encoder.load_state_dict(safetensors.torch.load(files[_FROZEN_WEIGHTS]))
        super().load(files)

    def _adopt(self, transformer: Pretrained) -> VectorStore:
        self.store = VectorStore(transformer.requires_grad_(self.finetune).to(self.mix.device).eval())
        if self.finetune:
            self.transformer = transformer
        return self.store
