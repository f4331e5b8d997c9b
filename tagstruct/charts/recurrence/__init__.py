"""A chart from its rules alone.

listing        numbers the rules of one length, once, and checks them
inputs         finds the globals that the rules read
cpu, tensor    run the listed rules: as kernels, or as tensor code on any device
counts         the distribution, whose structures count their parts
textbook       `SemiMarkov` and `Alignment`
"""

import pickle
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tagstruct.charts import backends, checks
from tagstruct.charts.devices import send
from tagstruct.charts.lazy import lazy
from tagstruct.charts.library import eager
from tagstruct.charts.recurrence.counts import CountedDistribution, Search
from tagstruct.charts.recurrence.inputs import inputs_of
from tagstruct.charts.recurrence.listing import Rule, Rules, Size
from tagstruct.errors import UserError

_OURS = "lengths", "backend", "_differentiable", "_scores", "_shapes", "_given", "_sizes"


class Recurrence(CountedDistribution):
    """The distribution over the derivations of a dynamic program. A subclass defines `rules`.

    Args:
        lengths: What `rules` is given for each sentence: a number, or a row of numbers.
        backend: "numba" or "tensor". By default "numba" on the CPU and "tensor" elsewhere.
        scores: For each kind of part, a tensor whose first axis is the batch.
    """

    _backends = ("numba", "tensor")

    def __init__(self, lengths: Tensor | Sequence[Any], backend: str | None = None, **scores: Tensor) -> None:
        if not scores:
            raise UserError(
                f"{type(self).__name__} needs scores, each with the name of its parts as a keyword"
            )
        self._given, self._sizes = list(scores.values()), _sizes(lengths)
        scores = dict(zip(scores, checks.scores(**scores), strict=True))
        for name, tensor in scores.items():
            checks.shape(name, tensor, "[batch, ...]", [len(self._sizes), *tensor.shape[1:]])
        if not isinstance(lengths, Tensor):
            lengths = torch.as_tensor(np.array(lengths), dtype=torch.int64, device="cpu")
        super().__init__(
            scores, send(lengths, tensor.device), backends.choose(backend, self._backends, tensor.device)
        )

    def rules(self, *lengths: Any) -> Iterable[Rule]:
        """Each rule is its head, and then the items of its body. The last head is the goal.

        An item is a tuple, and all its rules come before its uses. One that starts with the name of a tensor
        of scores is a part, and the rest of it indexes that tensor. The rules are listed once, and kept until
        an attribute of the object, or a variable that they read, has another value.
        """
        raise UserError(f"{type(self).__name__} must define rules(self, n)")

    @lazy
    @eager
    def _inference(self) -> Search:
        return self._rules.forests(self._sizes, self._shapes, self.backend)

    @lazy
    def _rules(self) -> Rules:
        """They are made on first use, since a subclass may set its attributes after ours."""
        return Rules(self.rules, tuple(self._shapes), self._identity(), type(self).__name__)

    def _identity(self) -> Any:
        """The class with the values of its attributes; or if one has no value to compare, something new."""
        kinds = [kind for kind in reversed(type(self).__mro__) if kind not in Recurrence.__mro__]
        of_class = {name: value for kind in kinds for name, value in vars(kind).items() if name[:2] != "__"}
        methods = tuple(value for value in of_class.values() if hasattr(value, "__get__"))
        values = {name: value for name, value in of_class.items() if not hasattr(value, "__get__")}
        for name, value in vars(self).items():
            if name not in _OURS and not isinstance(getattr(Recurrence, name, None), lazy):
                values[name] = value.shape[1:] if any(value is tensor for tensor in self._given) else value
        functions, of_modules = inputs_of(methods)
        try:
            return type(self), methods, functions, pickle.dumps((values, of_modules))
        except (pickle.PicklingError, AttributeError, TypeError, RuntimeError):
            return object()

    def _options(self) -> object:
        """Listings are compared, since attributes that the rules never read may differ."""
        listings = self._rules.listings(self._sizes)
        return super()._options(), [listing.rules.tobytes() for listing, _ in listings]


def _sizes(lengths: Tensor | Sequence[Any]) -> list[Size]:
    try:
        numbers = np.array(lengths.tolist() if isinstance(lengths, Tensor) else lengths)
    except ValueError:
        numbers = np.array(None)
    if numbers.ndim not in (1, 2) or (numbers.size and (numbers.dtype.kind not in "iu" or numbers.min() < 0)):
        raise UserError("lengths must be [batch] or [batch, sequence], and hold integers from 0 up")
    return list(map(tuple, (numbers[:, None] if numbers.ndim == 1 else numbers).tolist()))
