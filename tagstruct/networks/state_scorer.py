"""The network that scores a transition parser's options, as in Chen and Manning (2014)."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn

from tagstruct.features import Schema
from tagstruct.features.parts import TOKEN, Table, names_of
from tagstruct.features.states import StateOptions, StateScorer
from tagstruct.networks.precision import Dense
from tagstruct.pipeline.inheriting import by_symbol


class StateNetwork(nn.Module):
    """One hidden layer over all the roles but the last, and an output for each symbol in the last.

    With `a` and `b` the projections of the first two tokens:

        hidden = relu(a * b + Σ over tokens of a projection + Σ over symbols of an embedding)

    As in the paper, each token is projected once for each role, so a state costs only a sum of rows.
    """

    token_roles: Tensor
    symbol_roles: Tensor
    first_rows: Tensor  # For each symbol role, where its embeddings start.

    def __init__(self, schema: Schema, roles: Mapping[str, str], size: int) -> None:
        super().__init__()
        *tables, options = roles.values()
        self.roles, self.size = list(roles), size
        is_token = torch.tensor([table == TOKEN for table in tables])
        counts = torch.tensor([len(schema.symbols[table]["id"]) for table in tables if table != TOKEN])
        self.register_buffer("token_roles", is_token.nonzero()[:, 0], persistent=False)
        self.register_buffer("symbol_roles", (~is_token).nonzero()[:, 0], persistent=False)
        self.register_buffer("first_rows", counts.cumsum(0) - counts, persistent=False)
        self.project = Dense(schema.vector_size, len(self.token_roles) * size)
        self.embeddings = nn.Parameter(torch.zeros(int(counts.sum()), size))
        self.output = nn.Linear(size, len(schema.symbols[options]["id"]))
        by_symbol(self.output, names_of(schema.symbols[options]))
        symbols = [(role, table) for role, table in zip(roles, tables, strict=False) if table != TOKEN]
        rows = [(role, name) for role, table in symbols for name in names_of(schema.symbols[table])]
        self.axes = {"embeddings": [rows]}
        for weights in self.output.parameters():
            nn.init.zeros_(weights)

    def forward(self, vectors: Tensor, part: Table) -> Tensor:
        """A state's options come together, and share their hidden layer."""
        table = torch.stack([part[role] for role in self.roles], 1).to(vectors.device)
        is_new = torch.ones_like(table[:, 0], dtype=torch.bool)
        is_new[1:] = (table[1:, :-1] != table[:-1, :-1]).any(1)
        return self._outputs(self.project(vectors), table[is_new])[is_new.cumsum(0) - 1, table[:, -1]]

    def state_scorer(self, vectors: Tensor) -> StateScorer:
        projections = self.project(vectors)

        @torch.no_grad()
        def scores(choices: StateOptions) -> np.ndarray:
            outputs = self._outputs(projections, torch.from_numpy(choices.states).to(vectors.device))
            return outputs.cpu().numpy()[choices.state, choices.option]

        return scores

    def _outputs(self, projections: Tensor, states: Tensor) -> Tensor:
        """`[state, option]`."""
        by_role, count = projections.view(-1, self.size), len(self.token_roles)
        rows = states[:, self.token_roles] * count + torch.arange(count, device=states.device)
        hidden = by_role.index_select(0, rows[:, 0]) * by_role.index_select(0, rows[:, 1])
        hidden = hidden + nn.functional.embedding_bag(rows, by_role, mode="sum")
        symbols = states[:, self.symbol_roles] + self.first_rows
        hidden = hidden + nn.functional.embedding_bag(symbols, self.embeddings, mode="sum")
        return self.output(hidden.relu())
