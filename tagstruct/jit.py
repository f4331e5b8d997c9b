"""How every CPU kernel is compiled."""

from collections.abc import Callable
from typing import Any

import numba

# Every fast-math flag but those that assume finite values: -inf is our zero.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}
OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy"}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` on first use, without the GIL, and keep the result on disk.

    Numba's cache misses edits to a callee in another file, so a kernel calls only its own file's kernels.
    """
    try:
        return numba.njit(cache=True, **OPTIONS)(function)
    except RuntimeError:  # No cache folder is writable.
        return numba.njit(**OPTIONS)(function)
