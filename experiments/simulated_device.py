"""A stand-in for a GPU, which computes on the CPU and notes what a real one would have been asked to do.

Its tensors say that they are on `DEVICE`, so code takes the branches that it would take on a GPU, and
mixing them with the host's tensors fails as it would there.

An *operation* is a call to one of torch's operators on the device, other than one that only makes a view. A
*wait* is a call after which the host cannot go on until the device has caught up. Under CUDA that is
reading a value, asking for a tensor whose size depends on values, or copying without `non_blocking`.
"""

import traceback
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

DEVICE, HOST = torch.device("meta"), torch.device("cpu")

aten = torch.ops.aten
_COPIES = aten._to_copy.default, aten.copy_.default
_INDEXING = aten.index.Tensor, aten.index_put.default, aten.index_put_.default, aten._index_put_impl_.default
_SIZED_BY_VALUES = {"nonzero", "masked_select", "_unique2", "unique_consecutive", "unique_dim"}
_READS = {"_local_scalar_dense", "equal", "is_nonzero", "allclose"}


class OnDevice(Tensor):
    contents: Tensor
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, contents: Tensor) -> "OnDevice":
        layout = contents.shape, contents.stride(), contents.storage_offset()
        wrapper = Tensor._make_wrapper_subclass(cls, *layout, dtype=contents.dtype, device=DEVICE)
        wrapper.contents = contents
        return wrapper

    @classmethod
    def __torch_dispatch__(cls, *_: Any, **__: Any) -> Any:
        raise RuntimeError("a simulated tensor was used outside `simulated()`")

    def tolist(self) -> Any:
        return self.cpu().tolist()

    def numpy(self, *, force: bool = False) -> Any:
        if not force:
            raise TypeError("a tensor on a device cannot become an array")
        return self.detach().cpu().numpy()

    def __getitem__(self, index: Any) -> Tensor:
        return super().__getitem__(_lists_as_tensors(index))

    def __setitem__(self, index: Any, value: Any) -> None:
        """As under CUDA, a number starts as a tensor on the host."""
        value = value if isinstance(value, Tensor) else torch.tensor(value, dtype=self.dtype)
        super().__setitem__(_lists_as_tensors(index), value)


def _lists_as_tensors(index: Any) -> Any:
    if isinstance(index, tuple):
        return tuple(map(_lists_as_tensors, index))
    return torch.tensor(index, dtype=torch.long) if isinstance(index, list) else index


class Tally(TorchDispatchMode):
    """Runs each operator on the tensors' contents. `waits` is by the line of ours that caused them."""

    def __init__(self) -> None:
        super().__init__()
        self.reset()

    def reset(self) -> None:
        self.operations, self.waits = 0, Counter[str]()

    def __torch_dispatch__(self, operator: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = dict(kwargs or {})
        if operator.namespace == "tagstruct":  # Look inside.
            with self:
                return operator.redispatch(torch.DispatchKeySet(torch.DispatchKey.CPU), *args, **kwargs)
        tensors = [x for x in tree_leaves((args, kwargs)) if isinstance(x, Tensor)]
        wrappers = {id(x.contents): x for x in tensors if isinstance(x, OnDevice)}
        target = kwargs.get("device") or (DEVICE if wrappers else HOST)
        if not wrappers and target != DEVICE:
            return operator(*args, **kwargs)
        with self:  # Inside an operator of ours, torch has not yet broken down the likes of `to` and `item`.
            if (result := operator.decompose(*args, **kwargs)) is not NotImplemented:
                return result
        self.operations += not operator.is_view
        if waits := _waits(operator, args, kwargs, tensors):
            self.waits[_caller()] += waits
        if "device" in kwargs:
            kwargs["device"] = HOST
        args, kwargs = tree_map_only(OnDevice, lambda x: x.contents, (args, kwargs))
        result = operator(*args, **kwargs)
        if target != DEVICE:
            return result
        return tree_map_only(Tensor, lambda x: wrappers[id(x)] if id(x) in wrappers else OnDevice(x), result)


def _waits(operator: Any, args: Sequence[Any], kwargs: dict[str, Any], tensors: list[Tensor]) -> int:
    name, on_host = operator.overloadpacket.__name__, [x for x in tensors if not isinstance(x, OnDevice)]
    if operator in _COPIES:
        to_host = kwargs.get("device") == HOST
        return int(to_host or (bool(on_host) and not kwargs.get("non_blocking", args[2:] == (True,))))
    if operator in _INDEXING and isinstance(args[0], OnDevice):
        return len(on_host) + sum(index is not None and index.dtype == torch.bool for index in args[1])
    if any(x.dim() for x in on_host) and "device" not in kwargs:
        raise RuntimeError(f"{operator} was given tensors on both the device and the host")
    if name == "bincount":  # It reads the least and the greatest value.
        return 2
    if name == "repeat_interleave":  # It reads the total, and checks that no count is negative.
        return 2 * (kwargs.get("output_size") is None)
    return int(name in _SIZED_BY_VALUES or name in _READS)


def _caller() -> str:
    """The innermost line of the package, outside its helpers for ragged lists and devices."""
    for frame in reversed(traceback.extract_stack()):
        path = Path(frame.filename)
        if "tagstruct" in path.parts[-4:-1] and path.stem not in ("ragged", "devices", Path(__file__).stem):
            return f"{path.parent.name}/{path.name}:{frame.lineno}"
    return "elsewhere"


class _FromPython(TorchFunctionMode):
    """`torch.tensor` builds its result on the host and copies it, out of a dispatch mode's sight."""

    def __torch_function__(self, function: Callable, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if function is Tensor.new_tensor:
            like, *args = args
            function, kwargs = torch.tensor, {"dtype": like.dtype, "device": like.device, **kwargs}
        if function is torch.tensor and kwargs.get("device") == DEVICE:
            return function(*args, **{**kwargs, "device": HOST}).to(DEVICE)
        return function(*args, **kwargs)


@contextmanager
def simulated() -> Iterator[Tally]:
    """Within this, and on this thread, `DEVICE` works."""
    with _FromPython(), Tally() as tally:
        yield tally
