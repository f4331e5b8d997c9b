"""Attributes that are computed on first use."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import torch

Value = TypeVar("Value")


class lazy(Generic[Value]):
    """A cached property that keeps its gradient, if its object's `_differentiable` is set.

    Otherwise a value first read under `no_grad`, for a log line say, would be useless as a loss.
    Python 3.11's `cached_property` also holds one lock for all objects, which would serialise threads.
    """

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self.compute, self.name, self.__doc__ = compute, compute.__name__, compute.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> Value:
        if instance is None:
            return self  # type: ignore[return-value]
        if instance._differentiable and not torch.is_grad_enabled():
            with torch.inference_mode(False), torch.enable_grad():
                value = self.compute(instance)
        else:
            value = self.compute(instance)
        setattr(instance, self.name, value)
        return value
