"""The scorer over an encoder's vectors. It is built from the roles alone, so it serves any type of part."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import torch
from torch import Tensor, nn

from tagstruct.errors import UserError
from tagstruct.features import Schema, Tokens
from tagstruct.features.parts import TOKEN, Table, names_of
from tagstruct.features.states import StateScorer
from tagstruct.networks.biaffine import LEAK, pair_scores
from tagstruct.networks.packed import PackedLinear
from tagstruct.networks.precision import Dense
from tagstruct.networks.state_scorer import StateNetwork
from tagstruct.pipeline.batch import Batch
from tagstruct.pipeline.inheriting import Axes, by_symbol
from tagstruct.pipeline.scorer import Parts, Scorer

_SPAN = "span"
_ARC_ROLES = {"head": TOKEN, "mod": TOKEN, "span": _SPAN}
_MOST_SYMBOLS = 3  # A part with more is a state of a search, with one of its options.
_GATHERS_A_CELL = 2  # A cell of a matrix product costs about as much as gathering so many numbers.


class Network(Scorer):
    """A small network for each type of part. All start by scoring every part 0.

    One matrix product gives each token a projection for every role that it may have in every type of part.

    Args:
        size: The width of the hidden layer for a part with one or two tokens and at most one symbol.
        small_size: The same for larger parts, which are many, and of which each says less.
        without: Types of part to leave unscored.
    """

    needs, dense = frozenset({"vectors"}), True

    def __init__(
        self, schema: Schema, size: int = 256, small_size: int = 96, without: Sequence[str] = ()
    ) -> None:
        super().__init__()
        if not set(without) < set(schema.roles):
            raise UserError(f"a scorer's `without` takes some of {', '.join(schema.roles)}, not {without}")
        networks: dict[str, Biaffine | Hidden] = {}
        self.states, self.tables = nn.ModuleDict(), nn.ParameterDict()
        axes: Axes = {}
        self.tables.axes = axes  # type: ignore[assignment]
        for name, roles in schema.roles.items():
            if name in without:
                continue
            if len(_symbol_roles(roles)) > _MOST_SYMBOLS:
                self.states[name] = StateNetwork(schema, roles, size // 2)
            elif not _token_roles(roles):  # It has a weight for each combination of its symbols.
                axes[name] = [names_of(schema.symbols[table]) for table in roles.values()]
                self.tables[name] = torch.zeros(list(map(len, axes[name])))
            elif roles == _ARC_ROLES:
                networks[name] = Biaffine(schema, size)
            else:
                is_large = len(_token_roles(roles)) > 2 or len(_symbol_roles(roles)) > 1
                networks[name] = Hidden(schema, roles, small_size if is_large else size)
        self.networks = nn.ModuleDict(networks)
        self.widths = {
            (name, role): network.size
            for name, network in networks.items()
            for role in _token_roles(schema.roles[name])
        }
        self.project = PackedLinear(schema.vector_size, sum(self.widths.values())) if networks else None

    def forward(self, batch: Batch, parts: Parts) -> Mapping[str, Tensor]:
        scores = {name: network(batch.vectors, parts[name]) for name, network in self.states.items()}
        for name, table in self.tables.items():
            scores[name] = table[tuple(column.to(table.device) for column in parts[name].values())]
        if not self.project:
            return scores
        projections: dict[str, dict[str, Tensor]] = {name: {} for name in self.networks}
        vectors = batch.vectors
        if len(self.widths) == 1 and vectors is not None:  # As for lemmas, most tokens may be in no part.
            [(name, role)] = self.widths
            tokens, place = parts[name][role].unique_consecutive(return_inverse=True)
            vectors, parts = vectors[tokens.to(vectors.device)], {name: {**parts[name], role: place}}
        blocks = self.project(vectors).split(list(self.widths.values()), 1)
        for (name, role), block in zip(self.widths, blocks, strict=True):
            projections[name][role] = block
        return scores | {
            name: network(projections[name], parts[name], batch.tokens)
            for name, network in self.networks.items()
        }

    def state_scorer(self, batch: Batch, part: str, roles: Sequence[str]) -> StateScorer:
        if part not in self.states:
            raise UserError(f"a search needs scores for the part '{part}'; leave it out of `without`")
        return self.states[part].state_scorer(batch.vectors)  # type: ignore[operator]


class Biaffine(nn.Module):
    """An arc's `pair_scores`, plus a bias for its distance."""

    def __init__(self, schema: Schema, size: int) -> None:
        super().__init__()
        self.size = size
        self.bilinear = _zero_layer(size, size)
        self.distance = DistanceEmbedding(schema, 1)

    def forward(self, projections: Table, part: Table, tokens: Tokens) -> Tensor:
        arcs = pair_scores(projections["head"], projections["mod"], self.bilinear, tokens)
        row = (tokens.sentence * arcs.shape[1] + tokens.position).index_select(0, part["head"])
        column = tokens.position.index_select(0, part["mod"])
        row, column, span = (numbers.to(arcs.device) for numbers in (row, column, part[_SPAN]))
        return _cells(arcs.flatten(0, 1), row, column) + self.distance(span)[:, 0]


class Hidden(nn.Module):
    """One hidden layer over a part's tokens, with an output for each symbol that the part may have.

    With `a` the projection of its first token, and `b` the sum of the other tokens' projections:

        hidden = relu(a + b + a * b + the embedding of its span's length)
        score  = Σ over its symbols of output[symbol] · hidden  +  Σ over pairs of its symbols of a weight

    Parts that differ only in their symbols share their hidden layer, which is computed once.
    """

    def __init__(self, schema: Schema, roles: Mapping[str, str], size: int) -> None:
        super().__init__()
        self.size, self.symbol_roles = size, _symbol_roles(roles)
        self.distance = DistanceEmbedding(schema, size) if roles.get(_SPAN) == _SPAN else None
        names = [names_of(schema.symbols[roles[role]]) for role in self.symbol_roles]
        counts = list(map(len, names))
        self.outputs = nn.ModuleList(_zero_layer(size, count) for count in counts or [1])
        self.pairs = nn.ParameterList(torch.zeros(shape) for shape in combinations(counts, 2))
        for output, symbols in zip(self.outputs, names, strict=False):
            by_symbol(output, symbols)
        self.pairs.axes = {str(i): list(pair) for i, pair in enumerate(combinations(names, 2))}  # type: ignore[assignment]

    def forward(self, projections: Table, part: Table, tokens: Tokens) -> Tensor:
        device = next(iter(projections.values())).device
        part = {role: column.to(device) for role, column in part.items()}
        hidden, group = self._hidden(projections, part, len(tokens))
        symbols = [part[role] for role in self.symbol_roles]
        units = zip(self.outputs, symbols or [torch.zeros_like(group)], strict=True)
        terms = [_outputs(output, hidden, group, symbol) for output, symbol in units]  # type: ignore[arg-type]
        pairs = zip(self.pairs, combinations(symbols, 2), strict=True)
        terms += [_cells(table, *pair) for table, pair in pairs]
        return sum(terms[1:], terms[0])

    def _hidden(self, projections: Table, part: Table, tokens: int) -> tuple[Tensor, Tensor]:
        """The distinct hidden layers, and the number of each part's."""
        inputs = [(part[role], tokens) for role in projections]
        if self.distance:
            inputs.append((self.distance.bin(part[_SPAN]), self.distance.bins))
        if len(inputs) == 1:
            [(role, vectors)] = projections.items()
            return nn.functional.leaky_relu(vectors, LEAK), part[role]
        rows, group = _equal_rows(inputs)
        total, *others = (vectors.index_select(0, part[role][rows]) for role, vectors in projections.items())
        if others:
            rest = sum(others[1:], others[0])
            total = torch.addcmul(total + rest, total, rest)
        if self.distance:
            total = total + self.distance(part[_SPAN][rows])
        return nn.functional.leaky_relu(total, LEAK), group


class DistanceEmbedding(nn.Module):
    """A vector for each bin of a span's direction and length."""

    bin_of_span: Tensor

    def __init__(self, schema: Schema, size: int) -> None:
        super().__init__()
        self.register_buffer("bin_of_span", schema.symbols[_SPAN]["distance"].long(), persistent=False)
        self.bins = int(self.bin_of_span.max()) + 1
        self.weight = nn.Parameter(torch.zeros(self.bins, size))

    def bin(self, span: Tensor) -> Tensor:
        return self.bin_of_span.index_select(0, span)

    def forward(self, span: Tensor) -> Tensor:
        return self.weight.index_select(0, self.bin(span))


def _token_roles(roles: Mapping[str, str]) -> list[str]:
    return [role for role, table in roles.items() if table == TOKEN]


def _symbol_roles(roles: Mapping[str, str]) -> list[str]:
    return [role for role, table in roles.items() if table not in (TOKEN, _SPAN)]


def _equal_rows(columns: Sequence[tuple[Tensor, int]]) -> tuple[Tensor, Tensor]:
    """One row of each group of equal rows, and each row's group. Each column has a bound on its values."""
    (key, bound), *others = columns
    for column, column_bound in others:
        if bound * column_bound >= 2**63:  # The keys would overflow, so those in use are numbered afresh.
            key, bound = key.unique(return_inverse=True)[1], len(key)
        key, bound = key * column_bound + column, bound * column_bound
    keys, group = key.unique(return_inverse=True)
    return torch.empty_like(keys).scatter_(0, group, torch.arange(len(group), device=group.device)), group


def _outputs(layer: nn.Linear, rows: Tensor, row: Tensor, unit: Tensor) -> Tensor:
    """`layer(rows)[row, unit]`. After pruning few of those cells are wanted, and only they are computed."""
    if len(row) * layer.in_features > len(rows) * layer.out_features * _GATHERS_A_CELL:
        return _cells(layer(rows), row, unit)
    products = rows.index_select(0, row) * layer.weight.index_select(0, unit)
    return products.sum(1) + layer.bias.index_select(0, unit)


def _cells(table: Tensor, row: Tensor, column: Tensor) -> Tensor:
    return table.flatten().index_select(0, column.add(row, alpha=table.shape[1]))


def _zero_layer(inputs: int, outputs: int) -> Dense:
    layer = Dense(inputs, outputs)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer
