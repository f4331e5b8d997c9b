"""Making a function into a PyTorch operator, `torch.ops.tagstruct.<name>`.

`torch.compile` and `torch.func` do not look inside an operator, so it may run kernels, loop over a length
or read a value. `torch.library.custom_op` does the same, but takes a second to import the compiler.
"""

import sys
from collections.abc import Callable, Iterable
from functools import partial, wraps
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.utils._pytree import tree_map

Function = TypeVar("Function", bound=Callable[..., Any])

_LIBRARY = torch.library.Library("tagstruct", "DEF")
# Torch is slow to tell that these are no tensors.
_CONSTANTS = frozenset({str, int, bool, float, type(None)})


def eager(function: Callable[..., Any]) -> Callable[..., Any]:
    """Hide a function from `torch.compile`, without importing its compiler for programs that never use it."""
    hidden = torch._disable_dynamo(function)

    @wraps(function)
    def call(*arguments: Any) -> Any:
        return (hidden if "torch._dynamo" in sys.modules else function)(*arguments)

    return call


def is_plain(arguments: Iterable[Any]) -> bool:
    """Whether these are ordinary tensors, and nothing is compiling, tracing or transforming the call."""
    if torch.compiler.is_compiling() or torch.jit.is_tracing():
        return False
    if torch._C._are_functorch_transforms_active() or torch._C._len_torch_dispatch_stack():
        return False
    for argument in arguments:
        for item in argument if type(argument) is list else (argument,):
            if type(item) not in _CONSTANTS and (type(item) is not Tensor or item.is_meta):
                return False
    return True


def in_forward_mode() -> bool:
    """Under `torch.func.jvp` or `forward_ad.dual_level`, where a tangent does not show in `requires_grad`."""
    return forward_ad._current_level >= 0


def is_differentiated(scores: Iterable[Tensor]) -> bool:
    """Within one transform of `torch.func`, the tensors of an outer one do not say `requires_grad` either."""
    if in_forward_mode():
        return True
    is_transformed = torch._C._are_functorch_transforms_active()
    return torch.is_grad_enabled() and (is_transformed or any(score.requires_grad for score in scores))


def slice_by_slice(function: Callable[..., Any], info: Any, axes: Any, *arguments: Any) -> tuple[Any, Any]:
    """A rule for `torch.func.vmap` that suits any function. Each slice is a batch already."""

    def sliced(i: int, argument: Any, axis: int | None) -> Any:
        return argument if axis is None else argument.select(axis, i)

    calls = [tree_map(partial(sliced, i), arguments, tuple(axes)) for i in range(info.batch_size)]
    results = tree_map(lambda *slices: torch.stack(slices), *[function(*call) for call in calls])
    return results, tree_map(lambda _: 0, results)


def operator(schema: str, shapes: Callable[..., Any]) -> Callable[[Function], Function]:
    """`shapes` takes the same arguments as the function, and returns empty tensors like its results.

    A plain call skips the dispatcher, which takes as long as a few sentences' charts.
    """

    def register(function: Function) -> Function:
        name = function.__name__
        _LIBRARY.define(name + schema, tags=[torch.Tag.pt2_compliant_tag])
        _LIBRARY.impl(name, function, "CompositeExplicitAutograd")
        torch.library.register_fake(f"tagstruct::{name}", shapes, lib=_LIBRARY)
        registered = getattr(torch.ops.tagstruct, name).default
        torch.library.register_vmap(f"tagstruct::{name}", partial(slice_by_slice, registered), lib=_LIBRARY)

        @wraps(function)
        def call(*arguments: Any) -> Any:
            return (function if is_plain(arguments) else registered)(*arguments)

        return call  # type: ignore[return-value]

    return register
