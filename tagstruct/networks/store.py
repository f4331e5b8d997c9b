"""A frozen encoder's vectors for a corpus, computed once and read from disk as they are needed."""

import hashlib
import time
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor
from tqdm import tqdm

from tagstruct.networks.int8 import has_int8, in_int8
from tagstruct.networks.pretrained import Pretrained
from tagstruct.runtime import threads
from tagstruct.treebank.sentence import Sentence, in_chunks

Words = tuple[str, ...]
Keep = Callable[[str, Callable[[], dict[str, Any]]], dict[str, Any]]
"""Gives the state that is filed under a key, with its tensors mapped from disk. If none is, it is made."""

_CHUNK_TOKENS = 8_000


class Filled(NamedTuple):
    """How many sentences were not on disk, and how long one core took to encode all, now or earlier."""

    encoded: int
    seconds: float


class VectorStore:
    """Looks like the frozen encoder itself, which it calls for any sentence that it has not been given."""

    def __init__(self, encoder: Pretrained) -> None:
        self.encoder = encoder
        self._known: dict[Words, Tensor] = {}

    def __reduce__(self) -> tuple[type, tuple[Pretrained]]:
        """A copy needs only the encoder."""
        return VectorStore, (self.encoder,)

    def fill(self, corpus: Sequence[Words], keep: Keep, mixed: bool) -> Filled:
        """Encode a corpus in chunks, which are filed by their pieces so that any later job finds them.

        `mixed` allows mixed precision.
        """
        settings = self.identity, mixed and self.encoder.allows_bfloat16
        chunks = [[s.words for s in chunk] for chunk in in_chunks(map(Sentence, corpus), _CHUNK_TOKENS)]
        encoded, seconds = [], 0.0

        def fetch(chunk: list[Words]) -> dict[str, Any]:
            def encode() -> dict[str, Any]:
                encoded.extend(chunk)
                start = time.perf_counter()
                vectors = _encode(self.encoder, chunk, mixed).cpu()
                return {"vectors": vectors, "seconds": time.perf_counter() - start}

            inputs = repr((settings, [self.encoder.splitter.split(words) for words in chunk]))
            return keep(hashlib.blake2b(inputs.encode(), digest_size=16).hexdigest(), encode)

        states = zip(chunks, threads.imap(fetch, chunks), strict=True)
        for chunk, state in tqdm(states, "encoding", len(chunks), leave=False, disable=None):
            by_sentence = state["vectors"].split([len(words) + 1 for words in chunk])
            self._known.update(zip(chunk, by_sentence, strict=True))
            seconds += state["seconds"]
        return Filled(len(encoded), seconds)

    def __call__(self, sentences: Sequence[Words], fast: bool = False) -> Float[Tensor, "token layer width"]:
        """With `fast`, the encoder runs in int8 or else in bfloat16, if the device has either."""
        device = self.encoder.device
        if all(words in self._known for words in sentences):
            return torch.cat([self._known[words] for words in sentences]).to(device).float()
        if fast and has_int8(device):
            return _encode(self._in_int8, sentences, mixed=False).float()
        return _encode(self.encoder, sentences, mixed=fast).float()

    @cached_property
    def _in_int8(self) -> Pretrained:
        return in_int8(self.encoder)

    @cached_property
    def identity(self) -> bytes:
        return self.encoder.identity()


@torch.no_grad()
def _encode(encoder: Pretrained, sentences: Sequence[Words], mixed: bool) -> Tensor:
    """Half precision halves the store. Fresh vectors are rounded too, so that they are the same."""
    largest = torch.finfo(torch.float16).max
    return encoder(sentences, mixed).clamp_(-largest, largest).half()
