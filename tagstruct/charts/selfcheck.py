"""Triton's kernels prove themselves on each GPU, by agreeing with the tensor code on a small batch.

They are compiled on the user's machine, by a compiler and for a device that no test of ours has met.
"""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from tagstruct.errors import UserError

_LENGTHS = 1, 2, 9, 70  # The last takes more than one tile, of spans and of split points.
_FORBIDDEN = 0.005
_TOLERANCE = {torch.float32: 1e-3, torch.float64: 1e-8}


def trusted(chart: str, load: Callable[[], Any], reference: Any, like: Sequence[Tensor]) -> Any:
    """The back end that `load` returns if it agrees with `reference`, or else that one, with a warning.

    The trial has the device, the dtype and the number of axes of the scores in `like`.
    """
    try:
        fault = next(_disagreements(load(), reference, like), None)
    except (UserError, torch.OutOfMemoryError):  # Neither says anything about the kernels.
        raise
    except Exception as error:  # Triton raises many kinds: for an old GPU, say, or with no C compiler.
        fault = f"{type(error).__name__}: {error}"
    if fault is None:
        return load()
    warnings.warn(
        f"The Triton kernels of the {chart} chart failed their check on {like[0].device}, "
        f"so the slower tensor code will run instead. {fault}",
        RuntimeWarning,
        stacklevel=2,
    )
    return reference


def _disagreements(kernels: Any, reference: Any, like: Sequence[Tensor]) -> Iterator[str]:
    scores, lengths = _random_scores(like), torch.tensor(_LENGTHS, device=like[0].device)
    tolerance = _TOLERANCE[like[0].dtype]
    for single_root in (True, False):
        problem = scores, lengths, single_root
        sums = zip(kernels.marginalize(*problem, True), reference.marginalize(*problem, True), strict=True)
        if not all(torch.allclose(ours, theirs, rtol=0, atol=tolerance) for ours, theirs in sums):
            yield "Their log-partition or marginals differ."
        if not all(map(torch.equal, kernels.decode(*problem), reference.decode(*problem))):
            yield "Their best trees differ."


def _random_scores(like: Sequence[Tensor]) -> list[Tensor]:
    """The same scores on every machine, with no ties. The caller's random numbers are left alone."""
    generator, scores = torch.Generator("cpu").manual_seed(0), []
    for example in like:
        shape = len(_LENGTHS), *[max(_LENGTHS) + 1] * (example.dim() - 1)
        score = torch.randn(shape, generator=generator, dtype=torch.float32, device="cpu")
        forbidden = torch.rand(shape, generator=generator, dtype=torch.float32, device="cpu") < _FORBIDDEN
        forbidden.diagonal(1, 1, 2).fill_(False)  # A span of one word is in every tree.
        scores.append(score.masked_fill(forbidden, -math.inf).to(example))
    return scores
