"""Settings that go by the size of the treebank. Each is a value, or a list with one for each size."""

from typing import Any

SIZES = 50_000, 150_000, 400_000
"""The training words at which a treebank takes a list's next value. Its last serves all larger ones."""


def for_each_size(setting: Any) -> list[Any]:
    values = setting if isinstance(setting, list) and setting else [setting]
    return (values + values[-1:] * len(SIZES))[: len(SIZES) + 1]


def for_size(setting: Any, words: int) -> Any:
    return for_each_size(setting)[sum(words >= size for size in SIZES)]
