"""The thread pool on which kernels, folds and batches run.

Numba's own `prange` changes torch's thread count and breaks after a fork, so kernels release the GIL
and run here. Work started from a worker stays on that worker, so the outermost loop is the parallel one.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

import torch

Item = TypeVar("Item")
Result = TypeVar("Result")
Kernel = Callable[..., Any]

_local = threading.local()


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def count() -> int:
    """How many threads the caller may use: torch's number, unless `limit` has set another."""
    return getattr(_local, "count", None) or torch.get_num_threads()


@contextmanager
def limit(threads: int) -> Iterator[None]:
    """Use `threads` workers, and keep torch itself on one thread, so that its sums have a fixed order."""
    before = getattr(_local, "count", None), torch.get_num_threads()
    _local.count = threads
    torch.set_num_threads(1)
    try:
        yield
    finally:
        _local.count = before[0]
        torch.set_num_threads(before[1])


def split(kernel: Callable[..., Result], size: int, *arguments: Any, grain: int = 1) -> list[Result]:
    """Call `kernel(start, stop, *arguments)` on ranges that cover `range(size)`, each `grain` or longer."""
    threads = count()
    pieces = min(threads, size // grain)
    if pieces <= 1:
        return [kernel(0, size, *arguments)]
    first, *others = pairwise(size * i // pieces for i in range(pieces + 1))
    futures = [_pool(threads).submit(kernel, *bounds, *arguments) for bounds in others]
    results = [kernel(*first, *arguments)]
    for bounds, future in zip(others, futures, strict=True):  # Busy workers leave their share to us.
        results.append(kernel(*bounds, *arguments) if future.cancel() else future.result())
    return results


def imap(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None
) -> Iterator[Result]:
    """Like `map`, lazily and in order, with the workers a bounded number of items ahead."""
    threads = threads or count()
    if getattr(_local, "worker", False) or threads == count() == torch.get_num_threads() == 1:
        yield from map(function, items)
        return
    ahead = threads + 1 if threads > 1 else 0
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(_pool(threads).submit(function, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    started = threading.Barrier(threads + 1)

    def start() -> None:
        _local.count, _local.worker = 1, True
        torch.get_num_threads()  # Torch sets a thread up on first use, which would undo the next line.
        torch.set_num_threads(1)
        started.wait()

    default = torch.get_num_threads()
    pool = ThreadPoolExecutor(threads, "tagstruct")
    for _ in range(threads):
        pool.submit(start)
    started.wait()
    torch.set_num_threads(default)  # The workers have also changed the default of threads to come.
    return pool


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)
