"""Choosing a chart's back end.

A back end is the `BACKEND` of a module in the chart's folder, which is imported on first use. It sees
unlabelled scores in float32 or float64, and need know nothing of autograd.
"""

from collections.abc import Sequence
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any, Protocol

import torch
from torch import Tensor

from tagstruct.charts import selfcheck
from tagstruct.errors import UserError

_MODULES = {"tensor": "tensor", "numba": "cpu", "triton": "cuda"}
NAMES = "numba", "tensor", "triton"
_FASTEST = {"cpu": "numba", "cuda": "triton" if find_spec("triton") else "tensor"}
_TRUSTED: dict[tuple[str, torch.device, torch.dtype], "Backend"] = {}


class Backend(Protocol):
    """A structure that does not exist is all zeros, and so are the marginals of a sentence that has none."""

    def marginalize(
        self, scores: Sequence[Tensor], lengths: Tensor, single_root: bool, with_marginals: bool
    ) -> tuple[Tensor, ...]:
        """The log-partition, as wide as the device allows, and the marginals of each tensor if asked."""

    def decode(self, scores: Sequence[Tensor], lengths: Tensor, single_root: bool) -> tuple[Tensor, ...]:
        """Whether each sentence has a structure, and its best one."""

    def topk(
        self, scores: Sequence[Tensor], lengths: Tensor, single_root: bool, k: int
    ) -> tuple[Tensor, ...]:
        """The same for the `k` best, which lie along the first axis."""

    def sample(
        self, scores: Sequence[Tensor], lengths: Tensor, single_root: bool, count: int, seed: Tensor
    ) -> tuple[Tensor, ...]:
        """The same for `count` samples, whose randomness all comes from `seed`."""


def choose(name: str | None, available: Sequence[str], device: torch.device) -> str:
    """`name`, or else the default for the device."""
    if name is None:
        return or_tensor(_FASTEST.get(device.type, "tensor"), available)
    if name not in available:
        raise UserError(f"backend is {name!r}, but this chart has only {', '.join(map(repr, available))}")
    return name


def or_tensor(name: str, available: Sequence[str]) -> str:
    """`name` if a chart has that back end, or else the one that they all have."""
    return name if name in available else "tensor"


@cache
def load(package: str, name: str) -> Any:
    """The module of the chart in `package` that implements the back end `name`."""
    try:
        return import_module(f"{package}.{_MODULES[name]}")
    except ModuleNotFoundError as error:
        if error.name != "triton":
            raise
        raise UserError("backend='triton' needs Triton: pip install triton") from error


def find(chart: str, name: str, scores: Sequence[Tensor]) -> Backend:
    """The back end to run on these scores, for the chart in the folder `chart`."""

    def asked() -> Backend:
        return load(f"{__package__}.{chart}", name).BACKEND

    if name != "triton" or not _is_checked(scores[0].device):
        return asked()
    key = chart, scores[0].device, scores[0].dtype
    if key not in _TRUSTED:
        _TRUSTED[key] = selfcheck.trusted(chart, asked, reference(chart), scores)
    return _TRUSTED[key]


def _is_checked(device: torch.device) -> bool:
    """Elsewhere Triton runs only in its interpreter, where a fault should show and not be hidden."""
    return device.type == "cuda"


def reference(chart: str) -> Any:
    """The tensor back end of the chart in the folder `chart`."""
    return load(f"{__package__}.{chart}", "tensor").BACKEND
