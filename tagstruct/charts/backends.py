"""Choosing a chart's back end, and giving it gradients.

A back end is a module in the chart's folder, imported on first use, with the two functions of `Backend`.
They see unlabelled scores in float32 or float64, and need know nothing of autograd.
"""

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any, Protocol

import torch
from torch import Tensor

from tagstruct.charts import autodiff
from tagstruct.errors import UserError

_MODULES = {"tensor": "tensor", "numba": "cpu", "triton": "cuda"}


class Backend(Protocol):
    def decode(self, scores: Sequence[Tensor], lengths: Tensor, single_root: bool) -> tuple[Tensor, ...]:
        """Whether each sentence has a tree, and the heads of its best one, or else zeros."""

    def marginalize(
        self, scores: Sequence[Tensor], lengths: Tensor, single_root: bool, with_marginals: bool
    ) -> tuple[Tensor, ...]:
        """The float64 log-partition, followed by the marginals of each score tensor if asked."""


def choose(name: str | None, available: Sequence[str], device: torch.device) -> str:
    """`name`, or else the default for the device. Triton is never the default: it has not run on a GPU."""
    if name is None:
        return "numba" if device.type == "cpu" and "numba" in available else "tensor"
    if name not in available:
        raise UserError(f"backend is {name!r}, but this chart has only {', '.join(map(repr, available))}")
    return name


def load(package: str, name: str) -> Any:
    """The module of the chart in `package` that implements the back end `name`."""
    try:
        return import_module(f"{package}.{_MODULES[name]}")
    except ModuleNotFoundError as error:
        if error.name != "triton":
            raise
        raise UserError("backend='triton' needs Triton: pip install triton") from error


class Marginalize(torch.autograd.Function):
    """A back end's log-partition and marginals, differentiable any number of times.

    The gradient of the log-partition is the marginals. That of the marginals is a product with the
    Hessian of the log-partition, for which the tensor code, `reference`, is run again.
    """

    @staticmethod
    def forward(
        ctx: Any,
        backend: Backend,
        reference: Callable[..., Tensor],
        lengths: Tensor,
        single_root: bool,
        *scores: Tensor,
    ) -> tuple[Tensor, ...]:
        log_partition, *marginals = backend.marginalize(scores, lengths, single_root, with_marginals=True)
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(*scores, *marginals)
        ctx.log_partition = lambda scores: reference(scores, lengths, single_root)
        return log_partition, *marginals

    @staticmethod
    def backward(ctx: Any, of_total: Tensor | None, *of_marginals: Tensor | None) -> tuple[Any, ...]:
        saved = ctx.saved_tensors
        scores, marginals = saved[: len(of_marginals)], saved[len(of_marginals) :]
        terms = []
        if of_total is not None:
            terms.append([m * of_total.to(m.dtype).view(-1, *[1] * (m.dim() - 1)) for m in marginals])
        if any(vector is not None for vector in of_marginals):
            terms.append(_hessian_product(ctx.log_partition, scores, of_marginals))
        return None, None, None, None, *(_add(*(term[i] for term in terms)) for i in range(len(scores)))


def _add(first: Tensor | None = None, second: Tensor | None = None) -> Tensor | None:
    return first if first is None or second is None else first + second


def _hessian_product(
    function: Callable[..., Tensor], scores: Sequence[Tensor], vectors: Sequence[Tensor | None]
) -> list[Tensor]:
    create_graph = torch.is_grad_enabled()
    with torch.enable_grad():
        scores = [score.clone().requires_grad_() for score in scores]
        marginals = autodiff.gradients(function(scores), scores, create_graph=True)
        outputs, given = zip(
            *((m, v) for m, v in zip(marginals, vectors, strict=True) if v is not None), strict=True
        )
        return list(
            torch.autograd.grad(outputs, scores, given, create_graph=create_graph, materialize_grads=True)
        )
