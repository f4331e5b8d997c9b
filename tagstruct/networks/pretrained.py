"""A Hugging Face encoder, cut after the last layer in use, that gives a vector for each word and layer."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import nullcontext
from functools import cached_property
from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor, nn

from tagstruct.charts import ragged
from tagstruct.networks import checkpoints
from tagstruct.networks.checkpoints import Architecture, Unsuitable
from tagstruct.networks.precision import has_bfloat16
from tagstruct.networks.subwords import PieceSplitter, Window

_LONGEST_WINDOW = 512
_RESERVED_POSITIONS = 2  # RoBERTa and its kin count positions from 2.
_PIECES_A_CALL = {"cpu": 768}  # More would only add padding, and fall out of the processor's cache.
_PIECES_A_CALL_ON_A_GPU = 32_768


class Pretrained(nn.Module):
    """Args:
    model: The transformer, which ends at the last of `layers`.
    layers: The layers whose output is wanted. 0 is the embeddings.
    """

    def __init__(self, model: Any, splitter: PieceSplitter, layers: Sequence[int]) -> None:
        super().__init__()
        self.model, self.splitter, self.layers = model.eval(), splitter, list(layers)

    @classmethod
    def fetch(cls, name: str, architecture: Architecture, layers: Sequence[int]) -> "Pretrained":
        """Load the encoder of that name or folder, whose `architecture` has been looked up."""
        tokenizer, model = checkpoints.tokenizer_of(name), checkpoints.trained_model(name, architecture)
        limit = min(tokenizer.model_max_length, _window(architecture))
        return cls(model, PieceSplitter(tokenizer.backend_tokenizer, limit), layers)

    @classmethod
    def rebuild(cls, architecture: Architecture, layers: Sequence[int], pieces: bytes) -> "Pretrained":
        """An encoder that awaits its weights."""
        model, saved = checkpoints.untrained_model(checkpoints.config_of(architecture)), json.loads(pieces)
        from tokenizers import Tokenizer

        return cls(
            model, PieceSplitter(Tokenizer.from_str(json.dumps(saved["tokenizer"])), saved["limit"]), layers
        )

    @torch.no_grad()
    def try_on(self, name: str, sentences: Sequence[Sequence[str]]) -> None:
        """Refuse it now, and not after hours, if it cannot read these sentences."""
        with checkpoints.trying(name, "the encoder {name!r} fails on a sentence of the treebank ({cause})"):
            if self.splitter.tokenizer.get_vocab_size() > self.model.config.vocab_size:
                raise Unsuitable(
                    "its tokenizer has more pieces than its weights, and must be another model's"
                )
            if getattr(self.model.config, "default_language", "") is None:
                raise Unsuitable("it has a module for each language; set default_language in its config.json")
            if self.splitter.reads_nothing_of(sentences):
                raise Unsuitable("its tokenizer knows no word of the treebank's first sentences")
            if not all(self(sentences, mixed).isfinite().all() for mixed in (False, True)):
                raise Unsuitable("its vectors are not finite numbers")

    @cached_property
    def allows_bfloat16(self) -> bool:
        """Some architectures, such as the first DeBERTa, fail in mixed precision."""
        if not has_bfloat16(self.device):
            return False
        try:
            with torch.no_grad(), torch.autocast(self.device.type, torch.bfloat16):
                return bool(self([["a"], ["a", "a"]]).isfinite().all())
        except RuntimeError:
            return False

    def identity(self) -> bytes:
        """A digest of all that decides its vectors."""
        digest = hashlib.blake2b(repr((self.layers, self.device.type)).encode() + self.describe_pieces())
        for _, weights in sorted(self.state_dict().items()):
            digest.update(weights.cpu().contiguous().numpy().data)
        return digest.digest()

    def describe_pieces(self) -> bytes:
        """What `rebuild` takes as `pieces`."""
        tokenizer = json.loads(self.splitter.tokenizer.to_str())
        return json.dumps({"limit": self.splitter.limit, "tokenizer": tokenizer}, sort_keys=True).encode()

    def __getstate__(self) -> dict[str, Any]:
        """The library gives a model hooks that cannot be pickled, so a copy is built afresh."""
        model = self.model.config, self.model.state_dict()
        return {**vars(self), "_modules": {}, "model": model}

    def __setstate__(self, state: dict[str, Any]) -> None:
        config, weights = state.pop("model")
        super().__setstate__(state)
        self.model = checkpoints.untrained_model(config)
        self.model.load_state_dict(weights, assign=True)
        self.model.to(next(iter(weights.values())).device).eval()

    @property
    def device(self) -> torch.device:
        return next(self.model.parameters()).device

    def forward(
        self, sentences: Sequence[Sequence[str]], mixed: bool = False
    ) -> Float[Tensor, "token layer width"]:
        """For each sentence, the root's vectors and then each word's, which are the mean of its pieces'.

        `mixed` allows mixed precision.
        """
        split = [self.splitter.split(words) for words in sentences]
        outputs = iter(self._run([window for pieces in split for window in pieces.windows], mixed))
        vectors, firsts, counts, row = [], [], list[int](), 0
        for pieces in split:
            for number, window in enumerate(pieces.windows):
                output = next(outputs)
                if number == 0:
                    vectors.append(output[:1])
                vectors.append(output[window.kept.start : window.kept.stop])
            firsts += [row + rows.start for rows in pieces.tokens]
            counts += map(len, pieces.tokens)
            row += 1 + sum(len(window.kept) for window in pieces.windows)
        first, count = (torch.tensor(column, device=self.device) for column in (firsts, counts))
        token, piece = ragged.expand(count, first)
        of_pieces = torch.cat(vectors).index_select(0, piece).float()
        sums = of_pieces.new_zeros((len(count), *of_pieces.shape[1:])).index_add(0, token, of_pieces)
        return sums / count[:, None, None]

    def _run(self, windows: Sequence[Window], mixed: bool) -> list[Float[Tensor, "piece layer width"]]:
        """Windows of like length go through the transformer together."""
        device, outputs = self.device, dict[int, Tensor]()
        most = _PIECES_A_CALL.get(device.type, _PIECES_A_CALL_ON_A_GPU)
        lengths = [len(window.ids) for window in windows]
        padding = getattr(self.model.config, "pad_token_id", None) or 0
        mixed = mixed and self.allows_bfloat16
        for group in ragged.group_by_length(lengths, range(len(windows)), most):
            longest = lengths[group[-1]]
            rows = [windows[i].ids + [padding] * (longest - lengths[i]) for i in group]
            sizes = torch.tensor([lengths[i] for i in group], device=device)
            mask = torch.arange(longest, device=device) < sizes[:, None]
            with torch.autocast(device.type, torch.bfloat16) if mixed else nullcontext():
                states = self.model(
                    input_ids=torch.tensor(rows, device=device),
                    attention_mask=mask.long(),
                    output_hidden_states=True,
                ).hidden_states
            outputs.update(zip(group, torch.stack([states[i] for i in self.layers], 2), strict=True))
        return [outputs[i] for i in range(len(windows))]


def _window(architecture: Architecture) -> int:
    positions = architecture.get("max_position_embeddings") or 0
    return min(_LONGEST_WINDOW, positions - _RESERVED_POSITIONS) if positions > 0 else _LONGEST_WINDOW
