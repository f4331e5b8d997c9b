"""Structured prediction for parsing in PyTorch.

Nothing heavy is imported here, so that `tagstruct.charts` and `tagstruct --help` load only what they need.
"""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from tagstruct.errors import UserError
from tagstruct.runtime.garbage import uncollected

if TYPE_CHECKING:
    import torch

    from tagstruct.models.parser import Parser

__version__ = "0.4.0"
__all__ = ["UserError", "load"]


@uncollected()
def load(
    path: str | Path,
    device: "str | torch.device" = "cpu",
    *,
    scorer: "Callable[..., torch.nn.Module] | None" = None,
    classes: Iterable[type] = (),
    backend: str | None = None,
) -> "Parser":
    """Open a saved model. It never imports code, so any of your own that it was trained with must be given.

    Args:
        path: `english`; or a model's folder, a `.zip` of one, or `hf://OWNER/NAME`.
        scorer: Your scorer's class.
        classes: The classes of your components, and of your scorers if there are several.
        backend: Where the charts run: `numba` on the CPU, or `tensor` or `triton` on `device`.
    """
    from tagstruct.models import storage
    from tagstruct.models.parser import Parser
    from tagstruct.pipeline.pipeline import usable_device

    place = usable_device(device)
    return Parser(storage.load(path, scorer, classes).place(place, backend))
