"""What has been worked out for a word, kept for the next time that it occurs."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

Key = TypeVar("Key", bound=str | tuple[Any, ...])
Value = TypeVar("Value")

_CAPACITY = 6_000_000  # characters: about 100,000 ordinary words
_OVERHEAD = 50  # What an entry counts as, besides the characters of its key.


class Memo(dict[Key, Value], Generic[Key, Value]):
    """`memo[key]` is `function(key)`, or `function(*key)` for a tuple.

    It starts afresh when it is full. That goes by the length of the keys, since a "word" may be a page long.
    """

    def __init__(self, function: Callable[..., Value]) -> None:
        self.function, self.size = function, 0

    def __missing__(self, key: Key) -> Value:
        if self.size > _CAPACITY:
            self.clear()
            self.size = 0
        if isinstance(key, str):
            size, value = len(key), self.function(key)
        else:
            size, value = len("".join(filter(None, key))), self.function(*key)
        self.size, self[key] = self.size + _OVERHEAD + size, value
        return value

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy starts empty."""
        return Memo, (self.function,)
