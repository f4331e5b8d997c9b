"""What differs between devices."""

import torch

_WITHOUT_FLOAT64 = {"mps"}
_UNSAFE_TO_QUEUE = {"mps"}  # CUDA takes its own copy of the source before it returns.


def wide(device: torch.device) -> torch.dtype:
    """The dtype for totals, and for differences that nearly cancel: float64, if the device has it."""
    return torch.float32 if device.type in _WITHOUT_FLOAT64 else torch.float64


def send(tensor: torch.Tensor, device: torch.device) -> torch.Tensor:
    """`tensor` on `device`. A copy from the host joins a GPU's queue, where a plain `to` would wait."""
    if tensor.device == device:
        return tensor
    return tensor.to(device, non_blocking=tensor.is_cpu and device.type not in _UNSAFE_TO_QUEUE)
