"""Ragged lists as flat tensors.

The rows of all groups lie one after another. `counts[g]` is the size of group g, `starts[g]` its first
row, and `owner[i]` the group of row i. Owners are sorted.

To make a list whose length depends on values, the host must wait for a GPU. Of the functions here `expand`,
`members` and `where` do that, once each.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from tagstruct.charts.library import is_plain


def starts_of(counts: Tensor) -> Tensor:
    """Each group's first row, followed by the number of rows."""
    return torch.nn.functional.pad(counts.cumsum(0), (1, 0))


def group_starts(owner: Tensor, groups: int) -> Tensor:
    """`starts_of` the groups to which rows belong."""
    return torch.searchsorted(owner.contiguous(), torch.arange(groups + 1, device=owner.device))


def counts_of(owner: Tensor, groups: int) -> Tensor:
    """The size of each group. Here owners may come in any order."""
    return owner.new_zeros(groups).index_add_(0, owner, torch.ones_like(owner))


def expand(counts: Tensor, first: Tensor | int = 0, rows: int | None = None) -> tuple[Tensor, Tensor]:
    """All pairs (g, first[g] + k) with k < counts[g]: counts [2, 0, 1] give [0, 0, 2] and [0, 1, 0].

    A caller that knows the number of `rows` spares a wait.
    """
    if counts.is_cpu and is_plain([counts, first]):  # NumPy repeats several times as fast.
        sizes, firsts = counts.numpy(), first.numpy() if isinstance(first, Tensor) else first
        owners, shifts = np.arange(len(sizes)).repeat(sizes), (firsts + sizes - sizes.cumsum()).repeat(sizes)
        return torch.from_numpy(owners), torch.from_numpy(shifts + np.arange(len(owners)))
    rows = int(counts.sum()) if rows is None else rows
    owner = torch.repeat_interleave(counts, output_size=rows)
    shift = first + counts - counts.cumsum(0)
    return owner, shift.index_select(0, owner).add_(torch.arange(rows, device=counts.device))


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


def where(mask: Tensor, rows: int | None = None) -> Tensor:
    """The rows at which `mask` is not zero. A caller that knows how many `rows` there are spares a wait."""
    if rows is None or mask.is_cpu:
        return mask.nonzero().squeeze(1)
    return torch.repeat_interleave(mask.bool().long(), output_size=rows)


def group_by_length(lengths: Sequence[int], numbers: Sequence[int], size: int) -> list[list[int]]:
    """Groups of `numbers` of like length, each at most `size` when padded, or else a single one."""
    groups: list[list[int]] = []
    for number in sorted(numbers, key=lengths.__getitem__):
        if not groups or (len(groups[-1]) + 1) * lengths[number] > size:
            groups.append([])
        groups[-1].append(number)
    return groups
