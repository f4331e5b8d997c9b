"""The recurrent layer of both encoders."""

import numpy as np
import torch
from torch import Tensor, nn

from tagstruct.features import Tokens
from tagstruct.networks import kernels
from tagstruct.networks.packed import PackedModule
from tagstruct.networks.precision import has_bfloat16


class BiLSTM(PackedModule):
    """One LSTM reads each sentence forwards, and another backwards.

    Each gets its sentences padded at the end, since torch's packed sequences are slow on a CPU.
    """

    def __init__(self, size: int) -> None:
        super().__init__()
        self.forwards, self.backwards = nn.LSTM(size, size // 2), nn.LSTM(size, size // 2)

    def forward(self, vectors: Tensor, tokens: Tokens, mixed: bool = False) -> Tensor:
        """`mixed` allows bfloat16 on a CPU. On CUDA, autocast gives an LSTM float16, which underflows."""
        mixed = mixed and vectors.is_cpu and has_bfloat16(vectors.device)
        vectors = vectors.bfloat16() if mixed else vectors
        sentences, longest = len(tokens.lengths), int(tokens.lengths.max()) + 1
        halves = []
        for lstm, step in (
            (self.forwards, tokens.position),
            (self.backwards, tokens.length - tokens.position),
        ):
            cell = (step * sentences + tokens.sentence).to(vectors.device)
            padded = vectors.new_zeros((longest * sentences, vectors.shape[1])).index_copy(0, cell, vectors)
            with torch.autocast("cpu", torch.bfloat16, enabled=mixed):
                states, _ = lstm(padded.view(longest, sentences, -1))
            halves.append(states.flatten(0, 1).index_select(0, cell))
        return torch.cat(halves, 1).float()

    def by_kernels(self, inputs: np.ndarray, row: np.ndarray, tokens: Tokens, fast: bool) -> np.ndarray:
        """A whole layer of the compact encoder, as `kernels.bilstm` says."""
        return kernels.bilstm(inputs, row, tokens.lengths.numpy() + 1, self.matrices(fast))

    def layers(self) -> list[tuple[Tensor, Tensor]]:
        return [
            (getattr(lstm, f"weight_{name}_l0"), getattr(lstm, f"bias_{name}_l0"))
            for lstm in (self.forwards, self.backwards)
            for name in ("ih", "hh")
        ]
