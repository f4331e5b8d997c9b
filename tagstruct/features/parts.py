"""What a scorer is given: a batch's tokens, and parts that point at tokens and symbols."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np
import torch
from jaxtyping import Int
from torch import Tensor

from tagstruct.charts import ragged
from tagstruct.charts.devices import send

Table = Mapping[str, Tensor]
"""Integer columns of one length, by name."""

Array = TypeVar("Array", Tensor, np.ndarray)

TOKEN = "token"


class Symbols(dict[str, Tensor]):
    """A table of symbols with `names`, by which one model's are found among another's."""

    def __init__(self, names: Sequence[Hashable], /, **columns: Tensor) -> None:
        super().__init__(id=torch.arange(len(names)), **columns)
        self.names = names


def names_of(symbols: Table) -> Sequence[Hashable]:
    """Symbols with no names are taken to be the same in any table of their size."""
    count = len(symbols["id"])
    return getattr(symbols, "names", None) or [(number, count) for number in range(count)]


def combinations(sizes: Mapping[str, int]) -> Table:
    """Symbols with every choice of values for these attributes. They are the digits of a row's number."""
    rows = torch.cartesian_prod(*map(torch.arange, sizes.values()))
    return {"id": torch.arange(len(rows)), **dict(zip(sizes, rows.T, strict=True))}


def table_of(rows: Sequence[bytes], names: Sequence[str], device: torch.device) -> dict[str, Tensor]:
    """From rows of int32s. They are kept as bytes, which Python joins far faster than numbers."""
    columns = np.frombuffer(b"".join(rows), np.int32).reshape(-1, len(names)).T.copy()
    return dict(zip(names, send(torch.from_numpy(columns), device).unbind(), strict=True))


@dataclass(frozen=True)
class Tokens:
    """The tokens of a batch, one sentence after another, each sentence starting with its root.

    `columns` holds a 32-bit hash for each attribute, such as `word` or `tag`.
    """

    lengths: Int[Tensor, " batch"]
    columns: Table
    sentence: Int[Tensor, " token"]
    position: Int[Tensor, " token"]
    length: Int[Tensor, " token"]
    """The number of words in each token's sentence."""

    @staticmethod
    def of(lengths: Tensor, columns: Table) -> "Tokens":
        sentence, position = ragged.expand(lengths + 1, rows=next(map(len, columns.values()), None))
        return Tokens(lengths, columns, sentence, position, lengths.index_select(0, sentence))

    def __len__(self) -> int:
        return self.position.shape[0]

    @cached_property
    def number(self) -> Int[Tensor, " token"]:
        return torch.arange(len(self), device=self.position.device)

    @cached_property
    def root(self) -> Int[Tensor, " token"]:
        """The number of each token's root."""
        return self.number - self.position

    @cached_property
    def starts(self) -> Int[Tensor, " batch_and_1"]:
        """Each sentence's root, and then the number of tokens."""
        return ragged.starts_of(self.lengths + 1)

    def split(self, values: Tensor, axis: int = 0) -> Sequence[Tensor]:
        """From a value for each token to a tensor for each sentence, on the CPU."""
        return values.cpu().split((self.lengths + 1).tolist(), axis)

    def with_columns(self, columns: Table) -> "Tokens":
        return Tokens(self.lengths, {**self.columns, **columns}, self.sentence, self.position, self.length)


@dataclass(frozen=True)
class Schema:
    """The parts of a model, as its scorer needs to know them.

    Attributes:
        roles: For each type of part and each of its roles, the table that the role points into: `token`,
            or one of `symbols`.
        attributes: The columns that tokens will have.
        symbols: The model's fixed tables, such as its labels. Each has a column `id`, the row's number.
        vector_size: The width of a batch's `vectors`, or 0 if there is no encoder.
    """

    roles: Mapping[str, Mapping[str, str]]
    attributes: Sequence[str]
    symbols: Mapping[str, Table]
    vector_size: int = 0
