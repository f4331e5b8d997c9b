"""Layers that learn in torch, and parse by the kernels when they are on a CPU."""

from typing import Any, Self

import torch
from torch import Tensor, nn

from tagstruct.networks import kernels
from tagstruct.networks.precision import Dense, round_to_half


class PackedModule(nn.Module):
    """A module that keeps its weights packed for the kernels, until it learns or is loaded again."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._matrices: dict[bool, list[kernels.Matrix]] = {}

    def layers(self) -> list[tuple[Tensor, Tensor]]:
        """The weights and the bias of each of its matrices."""
        raise NotImplementedError

    def matrices(self, int8: bool) -> list[kernels.Matrix]:
        if int8 not in self._matrices:
            arrays = [[weights.numpy(force=True) for weights in layer] for layer in self.layers()]
            self._matrices[int8] = [kernels.packed(weight, bias.copy(), int8) for weight, bias in arrays]
        return self._matrices[int8]

    def is_parsing(self, inputs: Tensor) -> bool:
        return inputs.is_cpu and not self.training and not torch.is_grad_enabled()

    def finish(self) -> None:
        self._matrices = {}
        round_to_half(self)

    def __getstate__(self) -> dict[str, Any]:
        """A copy may go to another kind of processor, which packs otherwise."""
        return {**super().__getstate__(), "_matrices": {}}

    def train(self, mode: bool = True) -> Self:
        self._matrices = {}
        return super().train(mode)

    def _load_from_state_dict(self, *arguments: Any) -> None:
        self._matrices = {}
        super()._load_from_state_dict(*arguments)


class PackedLinear(PackedModule, Dense):
    """A linear layer. With `fast` it is in 8-bit integers, if the processor has instructions for them."""

    def layers(self) -> list[tuple[Tensor, Tensor]]:
        return [self.weights()]

    def forward(self, rows: Tensor, fast: bool = False) -> Tensor:
        if not self.is_parsing(rows):
            return super().forward(rows)
        return torch.from_numpy(kernels.product(rows.numpy(), *self.matrices(fast)))
