"""Python's search for cycles, which takes long among the many objects of torch, a model or a treebank."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def uncollected() -> Iterator[None]:
    """For a block that makes many objects and no garbage in cycles, so that the search would find nothing."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
