"""Banded matrices in plain PyTorch, on which torch-struct's `AlignmentCRF` runs without its CUDA extension.

That extension's own code for a CPU is three nested loops in Python, so this is the kinder peer.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from unittest import mock

import torch
from torch import Tensor
from torch.nn.functional import pad
from torch_struct import alignment
from torch_struct.semirings import semirings


@dataclass
class BandedMatrix:
    """Row `i` of `data` holds the columns from `i - before` to `i + after`. All others are `zero`."""

    data: Tensor
    before: int
    after: int
    zero: float

    def band_pad(self, t: int) -> "BandedMatrix":
        return self._padded((t, t), self.before + t, self.after + t)

    def band_shift(self, t: int) -> "BandedMatrix":
        return self._padded((-t, t), self.before + t, self.after - t)

    def col_shift(self, t: int) -> "BandedMatrix":
        return self._padded((0, 0, -t, t), self.before - t, self.after + t)

    def transpose(self) -> "BandedMatrix":
        rows = pad(self.data, (0, 0, self.after, self.before), value=self.zero)
        data = rows.flip(2).unfold(1, self.data.shape[2], 1).diagonal(0, 2, 3)
        return BandedMatrix(data, self.after, self.before, self.zero)

    def multiply_log(self, other: "BandedMatrix") -> "BandedMatrix":
        """The product with the transpose of `other`, in log space."""
        other, width = other.transpose(), self.data.shape[2]
        rows = pad(other.data, (0, 0, self.before, self.after), value=self.zero).unfold(1, width, 1).mT
        terms = pad(self.data[..., None] + rows, (0, width), value=self.zero)
        skewed = terms.flatten(2)[..., :-width].unflatten(2, (width, -1))  # Term k moves k columns on.
        data = torch.logsumexp(skewed, 2)
        return BandedMatrix(data, self.before + other.before, self.after + other.after, self.zero)

    def _padded(self, sides: tuple[int, ...], before: int, after: int) -> "BandedMatrix":
        return BandedMatrix(pad(self.data, sides, value=self.zero), before, after, self.zero)


@contextmanager
def in_torch_struct() -> Iterator[None]:
    extension = {"genbmm": sys.modules[__name__], "has_genbmm": True}
    with mock.patch.dict(vars(alignment), extension), mock.patch.dict(vars(semirings), extension):
        yield
