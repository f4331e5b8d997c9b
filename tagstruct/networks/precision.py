"""Mixed precision: matrix products in bfloat16, which are several times as fast on hardware that has it."""

import torch
from torch import Tensor, nn


def has_bfloat16(device: torch.device) -> bool:
    """Whether the device has instructions for it. Any other would imitate them, and be slower."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


@torch.no_grad()
def round_to_half(module: nn.Module) -> None:
    """Round its weights so that half precision holds them, and they are saved in half the room."""
    for weights in module.parameters():
        if (half := weights.half()).isfinite().all():
            weights.copy_(half)


class Dense(nn.Linear):
    """A linear layer that learns in mixed precision. Its weights and its output stay in float32."""

    def weights(self) -> tuple[Tensor, Tensor]:
        return self.weight, self.bias

    def forward(self, rows: Tensor) -> Tensor:
        weight, bias = self.weights()
        if not (self.training and has_bfloat16(rows.device)):
            return nn.functional.linear(rows, weight, bias)
        # A CPU's product is compiled for each new shape, so the number of rows is rounded up to three bits.
        step = 1 << max(4, len(rows).bit_length() - 3)
        padded = nn.functional.pad(rows.bfloat16(), (0, 0, 0, -len(rows) % step))
        return nn.functional.linear(padded, weight.bfloat16(), bias.bfloat16())[: len(rows)].float()
