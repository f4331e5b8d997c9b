"""From templates to feature IDs.

A template's atoms are hashed role by role, once for each token or symbol, into *keys*. The ID of a part's
feature is the XOR of its roles' keys, so nothing is hashed for each part.

When a template ends in a symbol, that role's key is a small serial number instead of a hash. The labels or
distance bins of one feature then lie in adjacent slots, and cache misses are the cost of scoring.
"""

import hashlib
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import torch
from jaxtyping import Int
from torch import Tensor, nn

from tagstruct.charts import ragged
from tagstruct.features import cpu
from tagstruct.features.parts import Table, Tokens
from tagstruct.features.templates import BETWEEN, Atom, Template


def hash_text(text: str) -> int:
    """The value of an attribute, as a signed 32-bit number. It is the same in every process."""
    return zlib.crc32(text.encode("utf-8", "surrogatepass")) - (1 << 31)


def hash_texts(texts: Iterable[str]) -> Tensor:
    return torch.tensor([hash_text(text) for text in texts], dtype=torch.int32)


def _salt(*names: object) -> int:
    """An odd, signed 64-bit number."""
    digest = hashlib.blake2b(" ".join(map(str, names)).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True) | 1


class Keys(NamedTuple):
    """The keys of all roles in one table, and the row at which each role's keys start."""

    table: Int[Tensor, "row template"]
    starts: tuple[int, ...]

    def ids(self, parts: Int[Tensor, "role part"]) -> Int[Tensor, "part template"]:
        ids = self.table.index_select(0, parts[0] + self.starts[0])
        for rows, start in zip(parts[1:], self.starts[1:], strict=True):
            ids ^= self.table.index_select(0, rows + start)
        return ids


class Hasher(nn.Module):
    """Computes the keys of some templates of one type of part."""

    symbol_keys: Tensor
    salts: Tensor
    slots: Tensor
    factors: Tensor

    def __init__(self, part: str, templates: Sequence[Template], symbols: Mapping[str, Table], bits: int):
        """`symbols` has the table of each role that is not a token."""
        super().__init__()
        self.templates, self.mask = templates, (1 << bits) - 1
        roles = {atom.role for template in templates for atom in template}
        self.token_roles = sorted(roles - set(symbols), key=lambda role: (role == BETWEEN, role))
        symbol_roles = sorted(roles & set(symbols))
        self.roles = symbol_roles + self.token_roles
        self.sizes = [len(symbols[role]["id"]) for role in symbol_roles]
        self.columns = sorted({atom[1:] for t in templates for atom in t if atom.role not in symbols})

        # Templates that differ only in their final symbol share their hashes, and so their cache lines.
        serial = [t[-1].role if t[-1].role in symbols else None for t in templates]
        hashed = [sorted(a for a in t if a.role != role) for t, role in zip(templates, serial, strict=True)]
        names = [" ".join(map(str, [part, *atoms, role])) for atoms, role in zip(hashed, serial, strict=True)]

        taken: Counter[str] = Counter()
        keys = [torch.zeros((size, len(templates)), dtype=torch.int64) for size in self.sizes]
        for role, table in zip(symbol_roles, keys, strict=True):
            for t, (template, name) in enumerate(zip(templates, names, strict=True)):
                if atoms := [atom for atom in template if atom.role == role]:
                    values = torch.stack([symbols[role][atom.attribute].long() for atom in atoms], 1)
                    if role == serial[t]:
                        seen: dict[tuple[int, ...], int] = {}
                        numbers = [seen.setdefault(tuple(row), len(seen)) for row in values.tolist()]
                        table[:, t] = (torch.tensor(numbers) + taken[name]) ^ (_salt(name) >> 32)
                        taken[name] += len(seen)
                    else:
                        factors = torch.tensor([_salt(name, atom) for atom in atoms])
                        table[:, t] = _scramble((values * factors).sum(1) + _salt(name, role))
        table = torch.cat([torch.zeros((0, len(templates)), dtype=torch.int64), *keys])
        self.register_buffer("symbol_keys", (table & self.mask).int(), persistent=False)

        # A token's key is scramble(salt + the sum of factor * column); unused terms have the factor 0.
        terms = max(Counter(atom.role for atom in template).most_common(1)[0][1] for template in templates)
        shape = len(self.token_roles), terms, len(templates)
        salts, slots, factors = (torch.zeros(s, dtype=torch.int64) for s in (shape[::2], shape, shape))
        for r, role in enumerate(self.token_roles):
            for t, (atoms, name) in enumerate(zip(hashed, names, strict=True)):
                own: list[Atom] = [atom for atom in atoms if atom.role == role]
                salts[r, t] = _salt(name, role)
                for k, atom in enumerate(own):
                    slots[r, k, t], factors[r, k, t] = self.columns.index(atom[1:]), _salt(name, atom)
        for name, buffer in {"salts": salts, "slots": slots, "factors": factors}.items():
            self.register_buffer(name, buffer, persistent=False)

    def keys(self, columns: Mapping[tuple[str, int], Tensor], tokens: int, backend: str) -> Keys:
        """The keys for a batch, given its attributes at each offset."""
        known = len(self.symbol_keys)
        table = self.symbol_keys.new_empty((known + len(self.token_roles) * tokens, len(self.templates)))
        table[:known] = self.symbol_keys
        if self.columns:
            values = torch.stack([columns[column] for column in self.columns]).long()
            keys = table[known:].view(len(self.token_roles), tokens, -1)
            if backend == "numba":
                cpu.token_keys(values, self.salts, self.slots, self.factors, self.mask, keys)
            else:
                sums = (values[self.slots] * self.factors[..., None]).sum(1) + self.salts[..., None]
                keys[:] = (_scramble(sums) & self.mask).transpose(1, 2)
        sizes = self.sizes + [tokens] * len(self.token_roles)
        return Keys(table, tuple(sum(sizes[:r]) for r in range(len(sizes))))


def _scramble(sums: Tensor) -> Tensor:
    return ((sums ^ ((sums >> 32) & 0xFFFFFFFF)) * cpu.MULTIPLIER) >> 32


def shifted(tokens: Tokens, columns: Iterable[tuple[str, int]]) -> dict[tuple[str, int], Tensor]:
    """Each attribute at its offset from every token. It is 0 outside the sentence."""
    result, places = {}, {}
    for attribute, offset in columns:
        column = tokens.columns[attribute]
        if offset:
            if offset not in places:
                places[offset] = (
                    tokens.position >= -offset if offset < 0 else tokens.position + offset <= tokens.length
                )
            column = column.roll(-offset) * places[offset]
        result[attribute, offset] = column
    return result


def previous_with_tag(tokens: Tokens) -> Tensor:
    """For each token, the last one before it that has its tag, or -1."""
    tags, order = tokens.columns["tag"].sort(stable=True)
    previous = torch.full_like(order, -1)
    previous[order[1:]] = order[:-1].where(tags[1:] == tags[:-1], -1)
    return previous


def tokens_between(head: Tensor, mod: Tensor, previous: Tensor) -> tuple[Tensor, Tensor]:
    """All pairs (part, token) where the token is the first with its tag between the part's head and mod."""
    low = torch.minimum(head, mod)
    part, token = ragged.expand((head - mod).abs() - 1, low + 1)
    first = ragged.where(previous[token] <= low[part])
    return part[first], token[first]
