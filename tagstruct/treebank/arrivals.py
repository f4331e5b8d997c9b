"""Input that is still being written, such as a pipe. Work on it is done in batches, which end at a pause."""

import atexit
import os
import queue
import stat
import threading
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from tagstruct.treebank.files import STDIN

Item = TypeVar("Item")

_PATIENCE = 0.05  # seconds
_AHEAD = 2_000  # items


def is_live(path: str) -> bool:
    """Whether reading it may have to wait for another program, or for a person."""
    try:
        return not stat.S_ISREG(os.stat(0 if path == STDIN else path).st_mode)
    except OSError:  # Its reader will say what is wrong.
        return False


def pauses(items: Iterable[Any]) -> bool:
    """Whether these are `Arrivals`, and the next does not come within a moment."""
    return isinstance(items, Arrivals) and not items.wait(_PATIENCE)


class Arrivals(Iterator[Item]):
    """The same items, fetched by a thread of their own, so that one can ask whether the next has come."""

    def __init__(self, items: Iterable[Item]) -> None:
        self._queue: queue.Queue[tuple[Any, BaseException | None]] = queue.Queue(_AHEAD)
        self._next: tuple[Any, BaseException | None] | None = None
        self._stopped = False
        self._thread = threading.Thread(target=self._fetch, args=[items], daemon=True)
        atexit.register(self._stop)
        self._thread.start()

    def wait(self, seconds: float | None) -> bool:
        """Whether there is an item, or the end, within that time."""
        try:
            self._next = self._next or self._queue.get(timeout=seconds)
        except queue.Empty:
            return False
        return True

    def __next__(self) -> Item:
        self.wait(None)
        assert self._next
        item, error = self._next
        self._next = (None, StopIteration()) if error else None
        if error:
            raise error
        return item

    def _fetch(self, items: Iterable[Item]) -> None:
        try:
            for item in items:
                if self._stopped:
                    return
                self._queue.put((item, None))
            self._queue.put((None, StopIteration()))
        except BaseException as error:
            self._queue.put((None, error))
        finally:
            atexit.unregister(self._stop)

    def _stop(self) -> None:
        """Python aborts if it ends while another thread is inside torch, as one that tokenises may be."""
        self._stopped = True
        self._thread.join(10 * _PATIENCE)
