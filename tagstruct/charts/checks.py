"""Checks on what callers pass to a chart. Each message names the argument and what it should be."""

from collections.abc import Sequence

import torch
from torch import Tensor

from tagstruct.charts.parts import words
from tagstruct.errors import UserError

Lengths = Tensor | Sequence[int] | None

_SECOND_ORDER = {"sibling": "[batch, head, sibling, mod]", "grandchild": "[batch, head, mod, child]"}


def scores(tensors: Sequence[Tensor]) -> tuple[Tensor, ...]:
    """A prefix of `(arc, sibling, grandchild)` in one dtype: float64 if any has it, or else float32."""
    for name, tensor in zip(["arc", *_SECOND_ORDER], tensors, strict=False):
        if not isinstance(tensor, Tensor) or not tensor.is_floating_point():
            raise UserError(f"{name} must be a floating-point tensor, not {_kind(tensor)}")
    arc, *others = tensors
    shape = list(arc.shape)
    if len(shape) not in (3, 4) or shape[1] != shape[2] or shape[1] < 2 or 0 in shape[1:]:
        raise UserError(
            f"arc has shape {shape}, but must be [batch, head, mod] or [batch, head, mod, label], "
            "where head and mod both count the root and at least one word"
        )
    for (name, axes), tensor in zip(_SECOND_ORDER.items(), others, strict=False):
        if list(tensor.shape) != (expected := [*shape[:3], shape[1]]):
            raise UserError(f"{name} has shape {list(tensor.shape)}, but must be {axes} = {expected}")
        if tensor.device != arc.device:
            raise UserError(f"{name} is on {tensor.device}, but arc is on {arc.device}")
    dtype = torch.float64 if any(tensor.dtype == torch.float64 for tensor in tensors) else torch.float32
    return tuple(tensor.to(dtype) for tensor in tensors)


def lengths(values: Lengths, arc: Tensor) -> Tensor:
    """The number of words in each sentence, on `arc`'s device. `None` means that none is padded."""
    batch, most = arc.shape[0], arc.shape[1] - 1
    if values is None:
        return torch.full((batch,), most, device=arc.device)
    result = _integers("lengths", values, "[batch]", (batch,))
    counts = result.tolist()
    if counts and not 1 <= min(counts) <= max(counts) <= most:
        b = next(b for b, count in enumerate(counts) if not 1 <= count <= most)
        raise UserError(
            f"lengths[{b}] is {counts[b]}, but must be from 1 to {most}: lengths counts words, "
            f"and arc has {most + 1} positions, the first of which is the root"
        )
    return result.to(arc.device, copy=True)


def indices(name: str, values: Tensor, lengths: Tensor, size: int, highest: Tensor | int) -> Tensor:
    """Heads or labels, which run from 0 to `highest`, with 0 in place of whatever is outside words."""
    result = _integers(name, values, "[batch, position]", (len(lengths), size))
    result = result.to(lengths.device) * words(lengths, size)
    if (wrong := (result < 0) | (result > highest)).any():
        b, m = wrong.nonzero()[0].tolist()
        most = highest if isinstance(highest, int) else int(highest[b])
        raise UserError(f"{name}[{b}, {m}] is {int(result[b, m])}, but must be from 0 to {most}")
    return result


def mask(allowed: Tensor, arc: Tensor) -> Tensor:
    """A mask over arcs, or over labelled arcs, that broadcasts against `arc`."""
    if not isinstance(allowed, Tensor) or allowed.dtype != torch.bool:
        raise UserError(f"allowed must be a boolean tensor, not {_kind(allowed)}")
    if allowed.shape not in (arc.shape, arc.shape[:3]):
        raise UserError(f"allowed has shape {list(allowed.shape)}, but arc has shape {list(arc.shape)}")
    return (allowed if allowed.dim() == arc.dim() else allowed[..., None]).to(arc.device)


def count(name: str, value: int) -> None:
    """A number of trees."""
    if not isinstance(value, int) or value < 1:
        raise UserError(f"{name} must be a positive integer, not {value!r}")


def _integers(name: str, values: Tensor | Sequence[int], axes: str, shape: tuple[int, ...]) -> Tensor:
    result = values if isinstance(values, Tensor) else torch.tensor(values, device="cpu")
    if result.shape != shape:
        raise UserError(f"{name} has shape {list(result.shape)}, but must be {axes} = {list(shape)}")
    if result.numel() and (result.is_floating_point() or result.dtype == torch.bool):
        raise UserError(f"{name} must hold integers, not {result.dtype}")
    return result.long()


def _kind(value: object) -> object:
    return value.dtype if isinstance(value, Tensor) else type(value).__name__
