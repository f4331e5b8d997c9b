"""The dense charts as PyTorch operators. One set serves them all: `chart` and `backend` say what to run."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from tagstruct.charts import autodiff, backends, derivatives
from tagstruct.charts.devices import wide
from tagstruct.charts.library import operator
from tagstruct.charts.recurrence.counts import Shapes, flattened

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


@operator(f"({_PROBLEM}, Tensor[] vectors) -> Tensor[]", lambda chart, backend, scores, *_: _like(scores))
def hessian_product(
    chart: str, backend: str, scores: list[Tensor], lengths: Tensor, single_root: bool, vectors: list[Tensor]
) -> list[Tensor]:
    """The gradient of Σ marginals · `vectors`: by kernels if the chart has rules, or else by tensor code."""
    kernels: Any = backends.find(chart, backend, scores)
    if rules := hasattr(kernels, "listed") and kernels.listed(scores, single_root):
        shapes = Shapes.of(dict(zip(rules.parts, scores, strict=True)))
        forests = rules.forests([(n,) for n in lengths.tolist()], shapes, backend)
        [product] = forests.hessian_product([flattened(scores)], lengths, [flattened(vectors)])
        return _dense(list(shapes.unflattened(product).values()))
    log_partition = DenseInference(chart, backend, single_root).log_partition
    return _dense(autodiff.hessian_product(log_partition, scores, lengths, vectors))


class DenseInference(derivatives.Inference):
    def __init__(self, chart: str, backend: str, single_root: bool) -> None:
        self.chart, self.backend, self.single_root = chart, backend, single_root

    def log_partition(self, scores: Sequence[Tensor], lengths: Tensor) -> Tensor:
        return backends.reference(self.chart).log_partition(scores, lengths, self.single_root)

    def marginalize(
        self, scores: Sequence[Tensor], lengths: Tensor, with_marginals: bool
    ) -> Sequence[Tensor]:
        return marginalize(self.chart, self.backend, list(scores), lengths, self.single_root, with_marginals)

    def hessian_product(
        self, scores: Sequence[Tensor], lengths: Tensor, vectors: Sequence[Tensor]
    ) -> Sequence[Tensor]:
        return hessian_product(
            self.chart, self.backend, list(scores), lengths, self.single_root, list(vectors)
        )

    def sums(self, scores: Sequence[Tensor], lengths: Tensor) -> Sequence[Tensor]:
        """The compiler uses the gradient that the operator registers, and `torch.func` cannot."""
        if torch.compiler.is_compiling():
            return self.marginalize(scores, lengths, True)
        return super().sums(scores, lengths)


def _remember(ctx: Any, inputs: Sequence[Any], output: Sequence[Tensor]) -> None:
    chart, backend, scores, lengths, single_root, ctx.with_marginals = inputs
    derivatives.remember(ctx, DenseInference(chart, backend, single_root), scores, lengths, output)


def _gradients(ctx: Any, given: Sequence[Tensor]) -> tuple[Any, ...]:
    if not ctx.with_marginals:
        raise RuntimeError("tagstruct::marginalize has a gradient only with_marginals")
    return None, None, derivatives.gradients(ctx, *given), None, None, None


torch.library.register_autograd("tagstruct::marginalize", _gradients, setup_context=_remember)
