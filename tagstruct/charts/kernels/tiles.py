"""What the Triton kernels share: sums in log space over a tile of spans, and launching.

A pass is one launch, with one program for each sentence. A program fills one width, waits at a barrier, and
goes on to the next. Each cell is written once and read only at other widths, so there are no atomics, and
sums have a fixed order. Loops are written with `while`, since Triton's interpreter needs that.
"""

import math
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from tagstruct.charts.autodiff import SemiringChart
from tagstruct.errors import UserError

SPANS, SPLITS = tl.constexpr(64), tl.constexpr(32)  # The tile of spans and split points summed at once.
ZERO = tl.constexpr(-math.inf)
WARPS = 8


@triton.jit
def plus(x: tl.tensor, y: tl.tensor, VITERBI: tl.constexpr = False) -> tl.tensor:
    total = tl.maximum(x, y)
    if not VITERBI:
        total += tl.log(1 + tl.exp(tl.minimum(x, y) - tl.where(total == ZERO, 0.0, total)))
    return total


@triton.jit
def dot(
    count: tl.tensor,
    x: tl.tensor,
    x_step: tl.tensor,
    y: tl.tensor,
    y_step: tl.tensor,
    z: tl.tensor = None,
    z_step: tl.tensor = None,
    VITERBI: tl.constexpr = False,
) -> tuple[tl.tensor, tl.tensor]:
    """For each span, the sum of `x[k * x_step] y[k * y_step]` over `k < count`, and Viterbi's best `k`.

    `z` is a third factor, if there is one.
    """
    total, split = tl.full([SPANS], ZERO, x.dtype.element_ty), tl.zeros([SPANS], tl.int32)
    first, most = 0, tl.max(count)
    while first < most:
        k = first + tl.arange(0, SPLITS)[:, None]
        used = k < count[None, :]
        terms = tl.load(x[None, :] + k * x_step, used, ZERO) + tl.load(y[None, :] + k * y_step, used, ZERO)
        if z is not None:
            terms += tl.load(z[None, :] + k * z_step, used, ZERO)
        peak = tl.max(terms, 0)
        if VITERBI:
            best = tl.min(tl.where(terms == peak[None, :], k, most), 0)
            split, total = tl.where(peak > total, best, split), tl.maximum(peak, total)
        else:
            mass = tl.sum(tl.exp(terms - tl.where(peak == ZERO, 0.0, peak)[None, :]), 0)
            total = plus(total, peak + tl.log(tl.where(mass == 0, 1.0, mass)))
        first += SPLITS
    return total, split


def launch(kernel: Any, scores: Tensor, *arguments: Tensor | None, **options: int) -> None:
    """Run a kernel on each sentence. It gets the scores, the other arguments, and the number of positions.

    An argument that the kernel writes to must be contiguous already.
    """
    if not scores.is_cuda and isinstance(kernel, triton.JITFunction):
        raise UserError(
            "backend='triton' needs CUDA tensors, or TRITON_INTERPRET=1, "
            f"but the scores are on {scores.device}"
        )
    dense = [x.contiguous() if isinstance(x, Tensor) else x for x in (scores, *arguments)]
    with torch.cuda.device_of(scores):
        kernel[(len(scores),)](*dense, scores.shape[1], **options, num_warps=WARPS)


def backend(decode: Callable[..., Any], marginalize: Callable[..., Any], reference: SemiringChart) -> Any:
    """The back end made of these two, which leaves `topk` and `sample` to the tensor code."""
    return SimpleNamespace(
        decode=decode, marginalize=marginalize, topk=reference.topk, sample=reference.sample
    )
