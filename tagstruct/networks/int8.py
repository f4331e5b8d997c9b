"""An encoder whose matrix products are in 8-bit integers, for processors that have instructions for them."""

import copy

import torch
from torch import Tensor, nn

from tagstruct.networks import kernels
from tagstruct.networks.pretrained import Pretrained

_TINY = 1e-4
# The inputs that run large are the same in any text, so a few words and signs are enough to find them.
_SAMPLE = [*"The 3 of them , however , did n't know what it was .".split(), *map(chr, range(33, 73))]  # noqa: SIM905


def has_int8(device: torch.device) -> bool:
    return device.type == "cpu" and kernels.has_integers()


@torch.no_grad()
def in_int8(encoder: Pretrained) -> Pretrained:
    """A copy, which shares all other weights with the original."""
    shared = [*encoder.parameters(), *encoder.buffers()]
    model = copy.deepcopy(encoder.model, {id(part): part for part in shared})
    twin = Pretrained(model, encoder.splitter, encoder.layers)
    inputs: dict[nn.Module, Tensor] = {}
    hooks = [
        layer.register_forward_pre_hook(lambda layer, arguments: inputs.update({layer: arguments[0]}))
        for layer in twin.modules()
        if type(layer) is nn.Linear
    ]
    twin([_SAMPLE])
    for hook in hooks:
        hook.remove()
    for parent in list(twin.modules()):
        for name, layer in parent.named_children():
            if isinstance(layer, nn.Linear) and layer in inputs:
                setattr(parent, name, Int8Linear(layer, inputs[layer]))
    return twin


class Int8Linear(nn.Module):
    """Each row of the input, and each of the weights, is scaled to fill the range of a byte, and rounded.

    A few of a transformer's dimensions are far larger than the rest, which would be rounded away beside them.
    So each dimension is first shrunk in the input and grown in the weights, until it is as large in the
    `sample` as in them (SmoothQuant, Xiao et al. 2023).
    """

    def __init__(self, layer: nn.Linear, sample: Tensor) -> None:
        super().__init__()
        self.balance = (_largest(layer.weight, 0) / _largest(sample.flatten(0, -2), 0)).sqrt()
        self.weight = layer.weight  # Some encoders look at its type.
        bias = torch.zeros(layer.out_features) if layer.bias is None else layer.bias
        grown = layer.weight / self.balance
        self.matrix = kernels.packed(grown.numpy(force=True), bias.numpy(force=True), int8=True)

    def forward(self, rows: Tensor) -> Tensor:
        product = kernels.product((rows.flatten(0, -2) * self.balance).numpy(force=True), self.matrix)
        return torch.from_numpy(product).view(*rows.shape[:-1], -1)


def _largest(matrix: Tensor, axis: int) -> Tensor:
    return torch.maximum(matrix.amax(axis, keepdim=True), -matrix.amin(axis, keepdim=True)).clamp_(min=_TINY)
