"""Ragged lists as flat tensors.

The rows of all groups lie one after another. `counts[g]` is the size of group g, `starts[g]` its first
row, and `owner[i]` the group of row i. Owners are sorted.
"""

from collections.abc import Sequence

import torch
from torch import Tensor


def starts_of(counts: Tensor) -> Tensor:
    """Each group's first row, followed by the number of rows."""
    return torch.nn.functional.pad(counts.cumsum(0), (1, 0))


def group_starts(owner: Tensor, groups: int) -> Tensor:
    """`starts_of` the groups to which rows belong."""
    return starts_of(torch.bincount(owner, minlength=groups))


def expand(counts: Tensor, first: Tensor | int = 0) -> tuple[Tensor, Tensor]:
    """All pairs (g, first[g] + k) with k < counts[g]: counts [2, 0, 1] give [0, 0, 2] and [0, 1, 0]."""
    owner = torch.repeat_interleave(counts)
    shift = first + counts - counts.cumsum(0)
    return owner, shift.index_select(0, owner).add_(torch.arange(len(owner), device=counts.device))


def members(groups: Tensor, starts: Tensor) -> tuple[Tensor, Tensor]:
    """All pairs (i, row) such that the row belongs to `groups[i]`."""
    first = starts.index_select(0, groups)
    return expand(starts.index_select(0, groups + 1) - first, first)


def maxima(values: Tensor, owner: Tensor, groups: int) -> Tensor:
    """Each group's largest value, or -inf if it is empty."""
    return values.new_full((groups,), -torch.inf).scatter_reduce_(0, owner, values, "amax")


def log_sums(values: Tensor, owner: Tensor, groups: int) -> Tensor:
    """Each group's logsumexp, or -inf if it is empty."""
    top = maxima(values.detach(), owner, groups).nan_to_num(neginf=0.0)
    return torch.zeros_like(top).index_add(0, owner, (values - top[owner]).exp()).log() + top


def where(mask: Tensor) -> Tensor:
    """The rows at which `mask` is not zero."""
    return mask.nonzero().squeeze(1)


def group_by_length(lengths: Sequence[int], numbers: Sequence[int], size: int) -> list[list[int]]:
    """Groups of `numbers` of like length, each at most `size` when padded, or else a single one."""
    groups: list[list[int]] = []
    for number in sorted(numbers, key=lengths.__getitem__):
        if not groups or (len(groups[-1]) + 1) * lengths[number] > size:
            groups.append([])
        groups[-1].append(number)
    return groups
