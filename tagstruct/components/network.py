"""The scorer over an encoder's vectors. It is built from the roles alone, so it serves any type of part."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import torch
from torch import Tensor, nn

from tagstruct.features import Schema, Tokens
from tagstruct.features.parts import TOKEN, Table
from tagstruct.pipeline.batch import Batch
from tagstruct.pipeline.scorer import Parts, Scorer

_SPAN = "span"


class Network(Scorer):
    """A small network for each type of part. All start by scoring every part 0.

    Args:
        size: The width of the hidden layers.
        without: Types of part to leave unscored.
    """

    needs, dense = frozenset({"vectors"}), True

    def __init__(self, schema: Schema, size: int = 256, without: Sequence[str] = ()) -> None:
        super().__init__()
        self.networks = nn.ModuleDict()
        for name, roles in schema.roles.items():
            if name not in without:
                has_symbols = any(table not in (TOKEN, _SPAN) for table in roles.values())
                is_arc = set(roles) == {"head", "mod", _SPAN}
                self.networks[name] = (
                    Biaffine(schema, size) if is_arc and not has_symbols else Hidden(schema, roles, size)
                )

    def forward(self, batch: Batch, parts: Parts) -> Mapping[str, Tensor]:
        assert batch.vectors is not None
        return {
            name: network(batch.vectors, batch.tokens, parts[name]) for name, network in self.networks.items()
        }


class Biaffine(nn.Module):
    """Scores all arcs of a sentence by one matrix product (Dozat and Manning 2017), plus a distance bias."""

    def __init__(self, schema: Schema, size: int) -> None:
        super().__init__()
        self.head = nn.Sequential(nn.Linear(schema.vector_size, size), nn.LeakyReLU(0.1))
        self.mod = nn.Sequential(
            nn.Linear(schema.vector_size, size), nn.LeakyReLU(0.1), _zero_linear(size, size)
        )
        self.scale = size**-0.5
        distance = schema.symbols[_SPAN]["distance"]
        self.register_buffer("distance", distance, persistent=False)
        self.bias = nn.Parameter(torch.zeros(int(distance.max()) + 1))

    def forward(self, vectors: Tensor, tokens: Tokens, part: Table) -> Tensor:
        device, longest = vectors.device, int(tokens.lengths.max()) + 1
        row = tokens.sentence * longest + tokens.position
        cell = row.index_select(0, part["head"]) * longest + tokens.position.index_select(0, part["mod"])

        def padded(values: Tensor) -> Tensor:
            table = values.new_zeros((len(tokens.lengths) * longest, values.shape[1]))
            return table.index_copy(0, row.to(device), values).view(-1, longest, values.shape[1])

        arcs = padded(self.head(vectors)) @ padded(self.mod(vectors) * self.scale).mT
        bias = self.bias[self.distance].index_select(0, part[_SPAN].to(device))
        return arcs.flatten().index_select(0, cell.to(device)) + bias


class Hidden(nn.Module):
    """One hidden layer over a part's tokens, with an output for each symbol that the part may have.

        hidden = relu( Σ over token roles of W_role · vector  +  their product  +  the span's embedding )
        score  = Σ over symbol roles of output_role[symbol] · hidden  +  a table for each pair of symbols

    Parts that differ only in their symbols share their hidden layer, which is computed once.
    """

    def __init__(self, schema: Schema, roles: Mapping[str, str], size: int) -> None:
        super().__init__()
        self.token_roles = [role for role, table in roles.items() if table == TOKEN]
        counts = {
            role: len(schema.symbols[table]["id"])
            for role, table in roles.items()
            if table not in (TOKEN, _SPAN)
        }
        self.symbol_roles = list(counts)
        if len(self.token_roles) > 2 or len(counts) > 1:  # These parts are many, and each says less.
            size //= 2
        self.project = nn.Linear(schema.vector_size, len(self.token_roles) * size)
        self.factors = (
            nn.Linear(schema.vector_size, len(self.token_roles) * size) if len(self.token_roles) > 1 else None
        )
        self.distance_embedding = None
        if _SPAN in roles:
            distance = schema.symbols[_SPAN]["distance"]
            self.register_buffer("distance", distance, persistent=False)
            self.distance_embedding = nn.Parameter(torch.zeros(int(distance.max()) + 1, size))
        self.outputs = nn.ModuleList(_zero_linear(size, count) for count in counts.values() or [1])
        self.pairs = nn.ParameterList(torch.zeros(counts[a], counts[b]) for a, b in combinations(counts, 2))

    def forward(self, vectors: Tensor, tokens: Tokens, part: Table) -> Tensor:
        example, group = _distinct(
            [part[role] for role in self.token_roles] + self._distances(part), len(tokens)
        )
        device = vectors.device
        hidden = self._hidden(
            vectors,
            {role: part[role][example].to(device) for role in (*self.token_roles, _SPAN) if role in part},
        )
        group = group.to(device)
        symbols = [part[role].to(device) for role in self.symbol_roles]
        scores = vectors.new_zeros(len(group))
        for output, symbol in zip(self.outputs, symbols or [torch.zeros_like(group)], strict=True):
            scores = scores + _cells(output(hidden), group, symbol)
        for table, (first, second) in zip(self.pairs, combinations(symbols, 2), strict=True):
            scores = scores + _cells(table, first, second)
        return scores

    def _distances(self, part: Table) -> list[Tensor]:
        return [] if self.distance_embedding is None else [self.distance.to(part[_SPAN].device)[part[_SPAN]]]

    def _hidden(self, vectors: Tensor, rows: Table) -> Tensor:
        def by_role(layer: nn.Module) -> list[Tensor]:
            projected = layer(vectors).chunk(len(self.token_roles), 1)
            return [
                values.index_select(0, rows[role])
                for role, values in zip(self.token_roles, projected, strict=True)
            ]

        total = sum(by_role(self.project))
        if self.factors:
            first, *others = by_role(self.factors)
            total = total + first * sum(others)
        if self.distance_embedding is not None:
            total = total + self.distance_embedding.index_select(0, self.distance[rows[_SPAN]])
        return nn.functional.leaky_relu(total, 0.1)


def _distinct(columns: Sequence[Tensor], tokens: int) -> tuple[Tensor, Tensor]:
    """One row of each group of equal rows, and each row's group."""
    key = columns[0]
    for column in columns[1:]:
        if len(key) and int(key.max()) > 2**40:
            key = key.unique(return_inverse=True)[1]
        key = key * max(tokens, 64) + column
    keys, group = key.unique(return_inverse=True)
    return torch.empty_like(keys).scatter_(0, group, torch.arange(len(group), device=group.device)), group


def _cells(table: Tensor, row: Tensor, column: Tensor) -> Tensor:
    return table.flatten().index_select(0, row * table.shape[1] + column)


def _zero_linear(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer
