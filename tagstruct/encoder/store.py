"""A frozen encoder's vectors for a corpus, computed once and read from disk as they are needed."""

import hashlib
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence

import torch
from jaxtyping import Float
from torch import Tensor
from tqdm import tqdm

from tagstruct import threads
from tagstruct.encoder.pretrained import Pretrained

log = logging.getLogger(__name__)

Words = tuple[str, ...]
Keep = Callable[[str, Callable[[], Tensor]], Tensor]
"""Gives the tensor that is filed under a key, mapped from disk. If there is none, the function makes it."""

_CHUNK_WORDS = 8_000


class VectorStore:
    """Looks like the frozen encoder itself, which it calls for any sentence that it has not been given."""

    def __init__(self, encoder: Pretrained) -> None:
        self.encoder = encoder
        self._known: dict[Words, Tensor] = {}

    def fill(self, corpora: Iterable[Sequence[Words]], keep: Keep) -> None:
        """Encode the corpora in chunks. A chunk is filed by its words, so any later job finds it."""
        identity = self._identity()
        chunks = [chunk for corpus in corpora for chunk in _chunks(corpus)]
        encoded = []

        def fetch(chunk: list[Words]) -> Tensor:
            def encode() -> Tensor:
                encoded.append(chunk)
                return self._encode(chunk).cpu()

            inputs = [self.encoder.splitter.split(words) for words in chunk]
            return keep(hashlib.blake2b(identity + repr(inputs).encode(), digest_size=16).hexdigest(), encode)

        found = zip(chunks, threads.imap(fetch, chunks), strict=True)
        for chunk, vectors in tqdm(found, "encoding", len(chunks), leave=False, disable=None):
            self._known.update(zip(chunk, vectors.split([len(words) + 1 for words in chunk]), strict=True))
        log.info(
            "word vectors: %d chunk(s) encoded, %d read from disk", len(encoded), len(chunks) - len(encoded)
        )

    def __call__(self, sentences: Sequence[Words]) -> Float[Tensor, "token layer width"]:
        if not all(words in self._known for words in sentences):
            return self._encode(sentences).float()
        return torch.cat([self._known[words] for words in sentences]).to(self.encoder.device).float()

    @torch.no_grad()
    def _encode(self, sentences: Sequence[Words]) -> Tensor:
        """Half precision halves the store. Fresh vectors are rounded too, so that they are the same."""
        largest = torch.finfo(torch.float16).max
        return self.encoder(sentences).clamp_(-largest, largest).half()

    def _identity(self) -> bytes:
        digest = hashlib.blake2b(repr((self.encoder.layers, self.encoder.device.type)).encode())
        for _, weights in sorted(self.encoder.state_dict().items()):
            digest.update(weights.cpu().contiguous().numpy().data)
        return digest.digest()


def _chunks(corpus: Sequence[Words]) -> Iterator[list[Words]]:
    chunk, size = [], 0
    for words in corpus:
        chunk.append(words)
        size += len(words)
        if size >= _CHUNK_WORDS:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
