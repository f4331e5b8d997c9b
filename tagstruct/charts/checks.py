"""Checks on what callers pass to a chart. Each message names the argument and what it should be.

Those that read a tensor's values are operators, so that compiled code runs them too.
"""

import numbers
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from tagstruct.charts.devices import send
from tagstruct.charts.library import operator
from tagstruct.errors import UserError

Lengths = Tensor | Sequence[int] | None


def scores(**tensors: Tensor) -> list[Tensor]:
    """The tensors in one dtype: float64 if any has it, or else float32."""
    first, dtype = next(iter(tensors)), torch.float32
    for name, tensor in tensors.items():
        if not isinstance(tensor, Tensor) or not tensor.is_floating_point():
            raise UserError(f"{name} must be a floating-point tensor, not {_kind(tensor)}")
        if name != first and tensor.device != tensors[first].device:
            raise UserError(f"{name} is on {tensor.device}, but {first} is on {tensors[first].device}")
        if tensor.dtype == torch.float64:
            dtype = torch.float64
    return [tensor if tensor.dtype == dtype else tensor.to(dtype) for tensor in tensors.values()]


def square(name: str, tensor: Tensor, axes: str, meaning: str) -> None:
    """Scores over pairs of positions, with or without labels."""
    shape = tensor.shape
    if len(shape) not in (3, 4) or shape[1] != shape[2] or shape[1] < 2 or shape[-1] == 0:
        raise UserError(
            f"{name} has shape {list(shape)}, but must be [batch, {axes}] or [batch, {axes}, label], "
            f"where {meaning}"
        )


def shape(name: str, tensor: Tensor, axes: str, expected: Sequence[int]) -> None:
    if tensor.shape != tuple(expected):
        raise UserError(f"{name} has shape {list(tensor.shape)}, but must be {axes} = {list(expected)}")


def axes(name: str, tensor: Tensor, names: str) -> torch.Size:
    """The shape of a tensor with those axes, of which only the batch may be empty."""
    if tensor.dim() != 1 + names.count(",") or 0 in tensor.shape[1:]:
        raise UserError(f"{name} has shape {list(tensor.shape)}, but must be [{names}], with no empty axis")
    return tensor.shape


def lengths(values: Lengths, scores: Tensor, most: int, reason: str) -> Tensor:
    """The number of words in each sentence, on the device of `scores`. `None` means that none is padded."""
    if values is None:
        return torch.full(scores.shape[:1], most, device=scores.device)
    values = integers("lengths", values, "[batch]", scores.shape[:1])
    return send(checked_lengths(values, most, reason), scores.device)


def indices(name: str, values: Tensor, axes: str, used: Tensor, highest: Tensor | int) -> Tensor:
    """Integers from 0 to `highest`, shaped like `used`, with 0 in place of whatever is not used."""
    result = integers(name, values, axes, used.shape).to(used.device) * used
    return checked_indices(result, torch.zeros_like(result) + highest, name)


def mask(allowed: Tensor, scores: Tensor) -> Tensor:
    """A mask over parts, or over labelled parts, that broadcasts against `scores`."""
    if not isinstance(allowed, Tensor) or allowed.dtype != torch.bool:
        raise UserError(f"allowed must be a boolean tensor, not {_kind(allowed)}")
    if allowed.shape != scores.shape and not (scores.dim() == 4 and allowed.shape == scores.shape[:3]):
        raise UserError(f"allowed has shape {list(allowed.shape)}, but the scores have {list(scores.shape)}")
    return (allowed if allowed.dim() == scores.dim() else allowed[..., None]).to(scores.device)


def count(name: str, value: int) -> int:
    """A number of structures."""
    if not isinstance(value, numbers.Integral) or value < 1:
        raise UserError(f"{name} must be a positive integer, not {value!r}")
    return int(value)


def integers(name: str, values: Tensor | Sequence[int], axes: str, expected: Sequence[int]) -> Tensor:
    result = values if isinstance(values, Tensor) else torch.tensor(values, device="cpu")
    shape(name, result, axes, expected)
    if result.dtype == torch.int64:
        return result
    if result.numel() and (result.is_floating_point() or result.dtype == torch.bool):
        raise UserError(f"{name} must hold integers, not {result.dtype}")
    return result.long()


def _like_first(values: Tensor, *_: Any) -> Tensor:
    return torch.empty_like(values)


@operator("(Tensor values, SymInt most, str reason) -> Tensor", _like_first)
def checked_lengths(values: Tensor, most: int, reason: str) -> Tensor:
    for b, length in enumerate(values.tolist()):
        if not 1 <= length <= most:
            raise UserError(f"lengths[{b}] is {length}, but must be from 1 to {most}: {reason}")
    return values.clone()


@operator("(Tensor values, Tensor highest, str name) -> Tensor", _like_first)
def checked_indices(values: Tensor, highest: Tensor, name: str) -> Tensor:
    if (wrong := (values < 0) | (values > highest)).any():
        place = wrong.nonzero()[0].tolist()
        raise UserError(f"{name}{place} is {values[*place]}, but must be from 0 to {highest[*place]}")
    return values.clone()


@operator("(Tensor values, Tensor others, str refusal) -> Tensor", _like_first)
def same(values: Tensor, others: Tensor, refusal: str) -> Tensor:
    if not torch.equal(values, others):
        raise UserError(refusal)
    return values.clone()


def _kind(value: object) -> object:
    return value.dtype if isinstance(value, Tensor) else type(value).__name__
