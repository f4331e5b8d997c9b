"""What differs between devices."""

import torch

_WITHOUT_FLOAT64 = {"mps"}


def wide(device: torch.device) -> torch.dtype:
    """The dtype for totals, and for differences that nearly cancel: float64, if the device has it."""
    return torch.float32 if device.type in _WITHOUT_FLOAT64 else torch.float64
