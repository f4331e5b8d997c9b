"""The derivatives of a chart's sums, for autograd and for the transforms of `torch.func`.

The gradient of the log-partition is the marginals, and that of the marginals is a product with its Hessian.
Kernels give both. Higher derivatives, and those of forward mode, come from the chart's tensor code.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from tagstruct.charts import autodiff
from tagstruct.charts.library import eager, in_forward_mode, is_plain, slice_by_slice


class Inference:
    """A chart's sums. Only `log_partition` must be defined, and kernels may replace the rest."""

    def log_partition(self, scores: Sequence[Tensor], lengths: Tensor) -> Tensor:
        """In plain tensor operations, which can be differentiated any number of times."""
        raise NotImplementedError

    def marginalize(
        self, scores: Sequence[Tensor], lengths: Tensor, with_marginals: bool
    ) -> Sequence[Tensor]:
        """The wide log-partition, followed by the marginals if asked."""
        return autodiff.marginalize(self.log_partition, scores, lengths, with_marginals)

    def hessian_product(
        self, scores: Sequence[Tensor], lengths: Tensor, vectors: Sequence[Tensor]
    ) -> Sequence[Tensor]:
        """The gradient of Σ marginals · `vectors`."""
        return autodiff.hessian_product(self.log_partition, scores, lengths, vectors)

    def sums(self, scores: Sequence[Tensor], lengths: Tensor) -> Sequence[Tensor]:
        """The log-partition and the marginals, differentiable any number of times."""
        if in_forward_mode():
            return autodiff.traced_sums(self.log_partition, scores, lengths)
        return (_PlainSums if is_plain(scores) else _Sums).apply(self, lengths, *scores)


@eager
def constant(function: Callable[..., Sequence[Tensor]], *tensors: Tensor) -> Sequence[Tensor]:
    """Call a function that has no gradient, and that reads values, even within a transform."""
    detached = [tensor.detach() for tensor in tensors]
    return function(*detached) if is_plain(detached) else _Constant.apply(function, *detached)


def remember(
    ctx: Any, inference: Inference, scores: Sequence[Tensor], lengths: Tensor, sums: Sequence[Tensor]
) -> None:
    """Keep what `gradients` needs."""
    ctx.inference = inference
    ctx.set_materialize_grads(False)
    ctx.save_for_backward(lengths, *scores, *sums[1:])


def gradients(ctx: Any, of_total: Tensor | None, *of_marginals: Tensor | None) -> Sequence[Any]:
    """Those of the scores, from those of the sums."""
    lengths, *saved = ctx.saved_tensors
    scores, marginals = _halves(saved)
    results: list[Any] = [None] * len(scores)
    if of_total is not None:
        weights = of_total.to(scores[0].dtype)
        results = [part * weights.reshape(-1, *[1] * (part.dim() - 1)) for part in marginals]
    if all(vector is None for vector in of_marginals):
        return results
    vectors = [torch.zeros_like(x) if v is None else v for x, v in zip(scores, of_marginals, strict=True)]
    if in_forward_mode():
        products = _traced_product(ctx.inference, lengths, *scores, *vectors)
    elif torch.is_grad_enabled() or torch._C._are_functorch_transforms_active():
        products = _Product.apply(ctx.inference, lengths, *scores, *vectors)
    else:
        products = ctx.inference.hessian_product(scores, lengths, vectors)
    return products if of_total is None else [x + y for x, y in zip(results, products, strict=True)]


def _halves(tensors: Sequence[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
    return list(tensors[: len(tensors) // 2]), list(tensors[len(tensors) // 2 :])


def _traced_product(inference: Inference, lengths: Tensor, *scores_and_vectors: Tensor) -> Any:
    def marginals(*scores: Tensor) -> tuple[Tensor, ...]:
        return autodiff.traced_sums(inference.log_partition, scores, lengths)[1:]

    scores, vectors = _halves(scores_and_vectors)
    return torch.func.vjp(marginals, *scores)[1](tuple(vectors))


class _Mapped(torch.autograd.Function):
    @classmethod
    def vmap(cls, info: Any, axes: Any, *inputs: Any) -> Any:  # type: ignore[override]
        return slice_by_slice(cls.apply, info, axes, *inputs)


class _Constant(_Mapped):
    @staticmethod
    def forward(*inputs: Any) -> tuple[Tensor, ...]:
        function, *tensors = inputs
        return tuple(function(*tensors))

    @staticmethod
    def setup_context(ctx: Any, inputs: Sequence[Any], output: Sequence[Tensor]) -> None:
        ctx.mark_non_differentiable(*output)


class _Sums(_Mapped):
    @staticmethod
    def forward(*inputs: Any) -> tuple[Tensor, ...]:
        inference, lengths, *scores = inputs
        return tuple(inference.marginalize(scores, lengths, True))

    @staticmethod
    def setup_context(ctx: Any, inputs: Sequence[Any], output: Sequence[Tensor]) -> None:
        inference, lengths, *scores = inputs
        remember(ctx, inference, scores, lengths, output)

    @staticmethod
    def backward(ctx: Any, *given: Any) -> tuple[Any, ...]:
        return None, None, *gradients(ctx, *given)


class _PlainSums(torch.autograd.Function):
    """The same without `setup_context`, for which `apply` would first bind the arguments to their names."""

    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> tuple[Tensor, ...]:
        _Sums.setup_context(ctx, inputs, output := _Sums.forward(*inputs))
        return output

    backward = _Sums.backward


class _Product(_Mapped):
    @staticmethod
    def forward(*inputs: Any) -> tuple[Tensor, ...]:
        inference, lengths, *tensors = inputs
        scores, vectors = _halves(tensors)
        return tuple(inference.hessian_product(scores, lengths, vectors))

    @staticmethod
    def setup_context(ctx: Any, inputs: Sequence[Any], output: Sequence[Tensor]) -> None:
        ctx.inference, *tensors = inputs
        ctx.save_for_backward(*tensors)

    @staticmethod
    def backward(ctx: Any, *given: Any) -> tuple[Any, ...]:
        lengths, *tensors = ctx.saved_tensors
        pull_back = torch.func.vjp(partial(_traced_product, ctx.inference, lengths), *tensors)[1]
        return None, None, *pull_back(given)
