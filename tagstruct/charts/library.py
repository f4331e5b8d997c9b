"""Making a function into a PyTorch operator, `torch.ops.tagstruct.<name>`.

`torch.compile` and `torch.func` do not look inside an operator, so it may run kernels, loop over a length
or read a value. `torch.library.custom_op` does the same, but takes a second to import the compiler.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import torch

Function = TypeVar("Function", bound=Callable[..., Any])

_LIBRARY = torch.library.Library("tagstruct", "DEF")


def operator(schema: str, shapes: Callable[..., Any]) -> Callable[[Function], Function]:
    """`shapes` takes the same arguments as the function, and returns empty tensors like its results."""

    def register(function: Function) -> Function:
        name = function.__name__
        _LIBRARY.define(name + schema, tags=[torch.Tag.pt2_compliant_tag])
        _LIBRARY.impl(name, function, "CompositeExplicitAutograd")
        torch.library.register_fake(f"tagstruct::{name}", shapes, lib=_LIBRARY)
        return getattr(torch.ops.tagstruct, name).default

    return register
