"""Structured prediction for parsing in PyTorch.

Nothing heavy is imported here, so that `tagstruct.charts` and `tagstruct --help` load only what they need.
"""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from tagstruct.errors import UserError

if TYPE_CHECKING:
    import torch

    from tagstruct.models.parser import Parser

__all__ = ["UserError", "load"]


def load(
    path: str | Path,
    device: "str | torch.device" = "cpu",
    *,
    scorer: "Callable[..., torch.nn.Module] | None" = None,
) -> "Parser":
    """Open a saved model. One that was trained with your own scorer needs that class as `scorer`."""
    from tagstruct.models import storage
    from tagstruct.models.cascade import usable_device
    from tagstruct.models.parser import Parser

    place = usable_device(device)
    return Parser(storage.load(Path(path).expanduser(), scorer).place(place))
