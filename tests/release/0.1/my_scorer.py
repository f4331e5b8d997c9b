import torch
from torch import nn

BUCKETS = 4096


class Scorer(nn.Module):
    """Embeds what each role of a part points at, and scores the whole with one hidden layer."""

    def __init__(self, schema, width=32):
        super().__init__()
        self.roles = schema.roles
        self.hashed = nn.Embedding(BUCKETS, width)
        self.symbols = nn.ParameterDict(
            {name: torch.randn(len(table["id"]), width) for name, table in schema.symbols.items()}
        )
        self.layers = nn.ModuleDict(
            {
                part: nn.Sequential(nn.Linear(len(roles) * width, width), nn.Tanh(), nn.Linear(width, 1))
                for part, roles in schema.roles.items()
            }
        )

    def forward(self, tokens, parts):
        token = sum(self.hashed(tokens.columns[name] % BUCKETS) for name in ("word", "tag"))
        tables = {**self.symbols, "token": token}
        scores = []
        for part, columns in parts.items():
            vectors = [tables[table][columns[role]] for role, table in self.roles[part].items()]
            scores.append(self.layers[part](torch.cat(vectors, 1))[:, 0])
        return torch.cat(scores)
