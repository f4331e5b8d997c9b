"""The dense charts as PyTorch operators. One set serves them all: `chart` and `backend` say what to run."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from tagstruct.charts import autodiff, backends
from tagstruct.charts.devices import wide
from tagstruct.charts.library import in_forward_mode, is_plain, operator

_PROBLEM = "str chart, str backend, Tensor[] scores, Tensor lengths, bool single_root"


def _like(tensors: Sequence[Tensor]) -> list[Tensor]:
    return [tensor.new_empty(tensor.shape) for tensor in tensors]


def _dense(tensors: Sequence[Tensor]) -> list[Tensor]:
    return [tensor.contiguous() for tensor in tensors]


def _like_sums(
    chart: str, backend: str, scores: list[Tensor], lengths: Tensor, single_root: bool, with_marginals: bool
) -> list[Tensor]:
    total = lengths.new_empty(lengths.shape, dtype=wide(lengths.device))
    return [total, *_like(scores if with_marginals else [])]


def _like_structure(
    chart: str, backend: str, scores: list[Tensor], lengths: Tensor, single_root: bool, shape: list[int]
) -> list[Tensor]:
    return [lengths.new_empty(shape[:1], dtype=torch.bool), lengths.new_empty(shape)]


def _like_structures(
    chart: str,
    backend: str,
    scores: list[Tensor],
    lengths: Tensor,
    single_root: bool,
    shape: list[int],
    *_: Any,
) -> list[Tensor]:
    return [lengths.new_empty(shape[:2], dtype=torch.bool), lengths.new_empty(shape)]


@operator(f"({_PROBLEM}, bool with_marginals) -> Tensor[]", _like_sums)
def marginalize(
    chart: str, backend: str, scores: list[Tensor], lengths: Tensor, single_root: bool, with_marginals: bool
) -> list[Tensor]:
    """The log-partition, followed by the marginals if asked. Only with them is it differentiable."""
    run = backends.find(chart, backend, scores).marginalize
    return _dense(run(scores, lengths, single_root, with_marginals))


@operator(f"({_PROBLEM}, SymInt[] shape) -> Tensor[]", _like_structure)
def decode(
    chart: str, backend: str, scores: list[Tensor], lengths: Tensor, single_root: bool, shape: list[int]
) -> list[Tensor]:
    """Which sentences have a structure, and their best ones, of `shape` [batch, ...]."""
    return _dense(backends.find(chart, backend, scores).decode(scores, lengths, single_root))


@operator(f"({_PROBLEM}, SymInt[] shape) -> Tensor[]", _like_structures)
def topk(
    chart: str, backend: str, scores: list[Tensor], lengths: Tensor, single_root: bool, shape: list[int]
) -> list[Tensor]:
    """Which of the k best structures exist, and those structures, of `shape` [k, batch, ...]."""
    return _dense(backends.find(chart, backend, scores).topk(scores, lengths, single_root, shape[0]))


@operator(f"({_PROBLEM}, SymInt[] shape, Tensor seed) -> Tensor[]", _like_structures)
def sample(
    chart: str,
    backend: str,
    scores: list[Tensor],
    lengths: Tensor,
    single_root: bool,
    shape: list[int],
    seed: Tensor,
) -> list[Tensor]:
    """Which samples exist, and those samples, of `shape` [count, batch, ...]."""
    return _dense(backends.find(chart, backend, scores).sample(scores, lengths, single_root, shape[0], seed))


@operator(
    "(str chart, Tensor[] scores, Tensor lengths, bool single_root, Tensor[] vectors) -> Tensor[]",
    lambda chart, scores, *_: _like(scores),
)
def hessian_product(
    chart: str, scores: list[Tensor], lengths: Tensor, single_root: bool, vectors: list[Tensor]
) -> list[Tensor]:
    """The gradient of Σ marginals · `vectors`, by the tensor code."""
    log_partition = backends.reference(chart).log_partition
    with torch.no_grad():
        return _dense(autodiff.hessian_product(log_partition, scores, lengths, single_root, vectors))


def sums(
    chart: str, backend: str, scores: list[Tensor], lengths: Tensor, single_root: bool
) -> Sequence[Tensor]:
    """The log-partition and the marginals, differentiable any number of times."""
    if torch.compiler.is_compiling():
        return marginalize(chart, backend, scores, lengths, single_root, True)
    if in_forward_mode():
        return autodiff.traced_sums(backends.reference(chart).log_partition, scores, lengths, single_root)
    return (_PlainSums if is_plain(scores) else _Sums).apply(chart, backend, lengths, single_root, *scores)


# The gradient of the log-partition is the marginals, and that of the marginals is a product with its Hessian.


def _remember(ctx: Any, inputs: Sequence[Any], output: Sequence[Tensor]) -> None:
    ctx.chart, _, scores, lengths, ctx.single_root, _ = inputs
    ctx.set_materialize_grads(False)
    ctx.save_for_backward(lengths, *scores, *output[1:])


def _gradients(ctx: Any, of_total: Tensor | None, *of_marginals: Tensor | None) -> list[Any]:
    lengths, *saved = ctx.saved_tensors
    scores, marginals = saved[: len(saved) - len(of_marginals)], saved[len(saved) - len(of_marginals) :]
    if not marginals:
        raise RuntimeError("tagstruct::marginalize has a gradient only with_marginals")
    results: list[Any] = [None] * len(scores)
    if of_total is not None:
        weights = of_total.to(scores[0].dtype)
        results = [part * weights.reshape(-1, *[1] * (part.dim() - 1)) for part in marginals]
    if all(vector is None for vector in of_marginals):
        return results
    vectors = [torch.zeros_like(x) if v is None else v for x, v in zip(scores, of_marginals, strict=True)]
    if torch.is_grad_enabled():  # The gradient is to be differentiated in turn.
        log_partition = backends.reference(ctx.chart).log_partition
        products = autodiff.hessian_product(log_partition, scores, lengths, ctx.single_root, vectors)
    else:
        products = hessian_product(ctx.chart, scores, lengths, ctx.single_root, vectors)
    return products if of_total is None else [x + y for x, y in zip(results, products, strict=True)]


torch.library.register_autograd(
    "tagstruct::marginalize",
    lambda ctx, given: (None, None, _gradients(ctx, *given), None, None, None),
    setup_context=_remember,
)


class _Sums(torch.autograd.Function):
    """The same gradients for `torch.func`, which cannot use those that an operator registers."""

    @staticmethod
    def forward(*inputs: Any) -> tuple[Tensor, ...]:
        chart, backend, lengths, single_root, *scores = inputs
        return backends.find(chart, backend, scores).marginalize(scores, lengths, single_root, True)

    @staticmethod
    def setup_context(ctx: Any, inputs: Sequence[Any], output: Sequence[Tensor]) -> None:
        chart, backend, lengths, single_root, *scores = inputs
        _remember(ctx, (chart, backend, scores, lengths, single_root, True), output)

    @staticmethod
    def backward(ctx: Any, *given: Any) -> tuple[Any, ...]:
        return None, None, None, None, *_gradients(ctx, *given)


class _PlainSums(torch.autograd.Function):
    """The same without `setup_context`, for which `apply` would first bind the arguments to their names."""

    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> tuple[Tensor, ...]:
        _Sums.setup_context(ctx, inputs, output := _Sums.forward(*inputs))
        return output

    backward = _Sums.backward
