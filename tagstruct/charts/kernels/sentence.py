"""What a chart tells the shared kernels about one sentence."""

import inspect
import math
from collections.abc import Callable
from functools import cache
from typing import Any, Protocol, TypeVar

import numpy as np
from numba.core import types
from numba.extending import overload_method, register_jitable

from tagstruct.charts.kernels.simd import Chart, times
from tagstruct.runtime.jit import OPTIONS

Arrays = tuple[np.ndarray, ...]
Item = tuple[int, ...]
Class = TypeVar("Class", bound=type)


class Sentence(Protocol):
    """A sentence of `n` words under one chart's algorithm. Its items live in `chart`, in any semiring."""

    @property
    def n(self) -> int: ...

    def load(self, chart: Chart, scores: Arrays, b: int) -> None:
        """Copy the scores of the batch's sentence `b` into the chart."""

    def center(self, chart: Chart, tilt: float) -> float:
        """Make the scores into weights, and return the score that this takes from every structure.

        Scores are lowered so that none exceeds 0, and then one part a word is raised by `tilt`.
        """

    def inside(self, chart: Chart) -> float:
        """Fill in the items, and return the goal as a score."""

    def outside(self, chart: Chart, total: float) -> None:
        """Find each part's probability, given what `inside` returned."""

    def store(self, chart: Chart, marginals: Arrays, b: int) -> None:
        """Write every entry of sentence `b`'s marginals."""

    def row(self, chart: Chart, w: int) -> np.ndarray:
        """Some items that cover `w` words, which show how fast weights grow or shrink."""

    def goal(self) -> Item:
        """The item that covers the sentence."""

    def rules(self, item: Any) -> int:
        """How many rules can build `item`."""

    def rule(self, chart: Chart, item: Any, k: int) -> tuple[float, Item, Item]:
        """The weight of `item`'s rule `k`, up to a factor that all its rules share, and its two items."""

    def record(self, item: Any, found: np.ndarray, step: int) -> None:
        """Note in a structure that `item` is its item number `step`, counting top-down."""


def compiled(cls: Class) -> Class:
    """Let kernels call the methods of a named tuple."""
    for name, member in vars(cls).items():
        if inspect.isfunction(member) and not name.startswith("_"):
            _declare(name, member.__code__.co_argcount)
    return cls


def shared(function: Callable[..., Any]) -> Any:
    """Let the kernels of any file call `function`."""
    return register_jitable(**OPTIONS)(function)


@cache
def _declare(name: str, arity: int) -> None:
    def method(self: Any, *arguments: Any) -> Any:
        return getattr(self.instance_class, name, None)

    # Numba would pass `*arguments` on as one tuple.
    parameters = [inspect.Parameter(f"_{i}", inspect.Parameter.POSITIONAL_OR_KEYWORD) for i in range(arity)]
    method.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    options: dict[str, Any] = {"jit_options": OPTIONS, "strict": False}
    overload_method(types.BaseNamedTuple, name, **options)(method)


@shared
def product(chart: Chart, first: Item, second: Item) -> float:
    """The product of two items `(kind, s, t)`, in a chart that is laid out as `[kind, t - s, s]`."""
    u = np.uintp  # Unsigned indices need no wrapping.
    x = chart.cells[u(first[0]), u(first[2] - first[1]), u(first[1])]
    y = chart.cells[u(second[0]), u(second[2] - second[1]), u(second[1])]
    return times(chart, x, y)


@shared
def clear(array: np.ndarray) -> None:
    """Fill a contiguous array with 0. This compiles and runs faster than `array[:] = 0`."""
    cells = array.ravel()
    for i in range(np.uintp(array.size)):
        cells[i] = 0


@shared
def to_shifts(peaks: np.ndarray, tilt: float) -> float:
    """Replace each best score by the shift that brings it to `tilt`, and return the sum taken away."""
    taken = 0.0
    for i in range(len(peaks)):
        peaks[i] = tilt - peaks[i] if peaks[i] > -math.inf else 0.0
        taken -= peaks[i]
    return taken
