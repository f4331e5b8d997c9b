"""The linear scorer: a part's score is the sum of its features' weights."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from tagstruct.charts import ragged
from tagstruct.errors import UserError
from tagstruct.features import cpu
from tagstruct.features.hashing import Hasher, Keys, previous_with_tag, tokens_between
from tagstruct.features.parts import TOKEN, Schema, Table, Tokens
from tagstruct.features.states import StateKeys, StateScorer
from tagstruct.features.templates import BETWEEN, Template, parse_templates

_BITS = range(10, 29)
_LARGEST_CODE = 127
_CACHE_LINE = 64  # bytes


class _Group(NamedTuple):
    """One batch, as one group of templates sees it. Those with `between` are a group of their own.

    Attributes:
        rows: The place of its parts among the scores.
        parts: A column for each of the roles that the templates use.
        ends, previous: For `between`: each part's head and modifier, and `previous_with_tag`.
    """

    rows: slice
    keys: Keys
    parts: list[Tensor]
    ends: tuple[Tensor, Tensor] | None
    previous: Tensor

    def ids(self, chosen: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Rows of feature IDs for the `chosen` parts or for all, and the part to which each row belongs."""
        if chosen is None:
            chosen = torch.arange(self.rows.stop - self.rows.start, device=self.previous.device)
        between = []
        if self.ends:
            part, token = tokens_between(self.ends[0][chosen], self.ends[1][chosen], self.previous)
            chosen, between = chosen[part], [token]
        return self.keys.ids([column.index_select(0, chosen) for column in self.parts] + between), chosen


class LinearScorer(nn.Module):
    """Scores parts with an `EmbeddingBag` over 2 ** `bits` hashed features.

    With the back end `numba`, a fused kernel reads the same weights. Either way the gradient is sparse.

    Once `round` has been called, each weight is `unit * code * |code|` for a code of one byte. The codes
    are what is saved, and what the kernel reads, since four times as many then fit in the processor's cache.
    """

    codes: Tensor | None
    unit: Tensor | None

    def __init__(self, schema: Schema, templates: Mapping[str, Sequence[str]], bits: int) -> None:
        super().__init__()
        if bits not in _BITS:
            raise UserError(f"A scorer's bits must be from {_BITS[0]} to {_BITS[-1]}, not {bits}.")
        if unknown := set(templates) - set(schema.roles):
            raise UserError(
                f"There are templates for '{min(unknown)}', but the parts are {', '.join(schema.roles)}."
            )
        self.bits = bits
        self.bag = nn.EmbeddingBag.from_pretrained(_zeros(1 << bits), freeze=False, mode="sum", sparse=True)
        self.register_buffer("codes", None)
        self.register_buffer("unit", None)
        self.hashers = nn.ModuleList()
        self._state_keys: dict[str, StateKeys] = {}
        self.types: list[tuple[str, Hasher]] = []
        for part, roles in schema.roles.items():
            symbols = {role: schema.symbols[table] for role, table in roles.items() if table != TOKEN}
            tokens = [role for role in roles if role not in symbols]
            tokens += [BETWEEN] if {"head", "mod"} <= set(tokens) else []
            attributes = {**dict.fromkeys(tokens, schema.attributes), **symbols}
            groups: dict[bool, list[Template]] = {}
            for template in parse_templates(templates.get(part, ()), attributes, tokens):
                groups.setdefault(any(atom.role == BETWEEN for atom in template), []).append(template)
            self.types += [(part, Hasher(part, group, symbols, bits)) for group in groups.values()]
        self.hashers.extend(hasher for _, hasher in self.types)

    @torch.no_grad()
    def round(self) -> None:
        """Squares are finest near 0, where most weights are."""
        weight = self.bag.weight[:, 0]
        unit = (weight.abs().max() / _LARGEST_CODE**2).clamp(min=torch.finfo(weight.dtype).tiny)
        self._adopt((weight.abs() / unit).sqrt_().round_().copysign_(weight).to(torch.int8), unit)

    @torch.no_grad()
    def _adopt(self, codes: Tensor, unit: Tensor) -> None:
        weight = self.bag.weight[:, 0]
        if codes.shape != weight.shape or codes.dtype != torch.int8 or unit.shape != ():
            raise ValueError("a linear scorer's weights have the wrong shape")
        self.codes = _zeros(len(codes), np.int8)[:, 0].to(weight.device).copy_(codes)
        self.unit = unit.to(weight.device, torch.float32)
        weight.copy_(self.codes).mul_(weight.abs()).mul_(self.unit)

    def train(self, mode: bool = True) -> Self:
        if mode:  # The weights are about to change.
            self.codes = self.unit = None
        return super().train(mode)

    def state_dict(self, *arguments: Any, **options: Any) -> Any:  # type: ignore[override]
        state = super().state_dict(*arguments, **options)
        if self.codes is not None:
            del state[options.get("prefix", "") + "bag.weight"]
        return state

    def _load_from_state_dict(self, state: dict[str, Any], prefix: str, *others: Any) -> None:  # type: ignore[override]
        self.codes = self.unit = None
        if f"{prefix}codes" in state:
            self._adopt(state[f"{prefix}codes"], state[f"{prefix}unit"])
            state[f"{prefix}bag.weight"] = self.bag.weight.detach()
        super()._load_from_state_dict(state, prefix, *others)

    def forward(self, tokens: Tokens, parts: Mapping[str, Table], backend: str = "tensor") -> Tensor:
        """The scores of all parts, one type after another. Types may be left out."""
        groups, size = self._groups(tokens, parts, backend)
        if backend == "numba" and (unit := self.unit) is not None and not torch.is_grad_enabled():
            assert self.codes is not None
            return torch.from_numpy(_scores(self.codes, groups, size) * unit.numpy())
        if backend == "numba":
            return _Fused.apply(self.bag.weight, groups, size, self.bits)
        scores = self.bag.weight.new_zeros(size)
        for group in groups:
            ids, part = group.ids()
            scores = scores.index_add(0, part + group.rows.start, self.bag(ids).squeeze(1))
        return scores

    def state_scorer(self, tokens: Tokens, part: str, roles: Sequence[str]) -> StateScorer:
        """A kernel for that type of part, which must have templates, and none with `between`."""
        if part not in self._state_keys:
            hashers = [hasher for name, hasher in self.types if name == part]
            if len(hashers) != 1:
                raise UserError(f"The part '{part}' needs some templates.")
            self._state_keys[part] = StateKeys(hashers[0], roles)
        keys = self._state_keys[part]
        token_keys = keys.token_keys(tokens)
        if self.codes is None or self.unit is None:
            return partial(keys.scores, self.bag.weight.detach().numpy().ravel(), token_keys)
        codes, unit = self.codes.numpy(), self.unit.numpy()
        return lambda choices: unit * keys.scores(codes, token_keys, choices)

    def features(
        self, tokens: Tokens, parts: Mapping[str, Table]
    ) -> Iterator[tuple[str, Sequence[Template], Tensor, Tensor]]:
        """For each group of templates: the type of part, the templates, rows of IDs, and each row's part."""
        for (name, hasher), group in zip(self.types, self._groups(tokens, parts, "tensor")[0], strict=True):
            yield name, hasher.templates, *group.ids()

    def _groups(self, tokens: Tokens, parts: Mapping[str, Table], backend: str) -> tuple[list[_Group], int]:
        rows, size = {}, 0
        for name, table in parts.items():
            count = len(next(iter(table.values())))
            rows[name] = slice(size, size + count)
            size += count
        types = [(name, hasher) for name, hasher in self.types if name in parts]
        groups = []
        for name, hasher in types:
            table, between = parts[name], BETWEEN in hasher.roles
            roles = [table[role] for role in hasher.roles if role != BETWEEN]
            ends = (table["head"], table["mod"]) if between else None
            previous = previous_with_tag(tokens) if between else tokens.position
            groups.append(_Group(rows[name], hasher.keys(tokens, backend), roles, ends, previous))
        return groups, size


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, weight: Tensor, groups: list[_Group], size: int, bits: int) -> Tensor:
        context.groups, context.bits = groups, bits
        return torch.from_numpy(_scores(weight.detach(), groups, size))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        """Only the parts with a gradient have their IDs computed."""
        ids, values = [gradient.new_empty(0, dtype=torch.int32)], [gradient.new_empty(0)]
        for group in context.groups:
            part_gradient = gradient[group.rows]
            features, part = group.ids(ragged.where(part_gradient))
            ids.append(features.flatten())
            values.append(part_gradient.index_select(0, part)[:, None].expand(features.shape).flatten())
        unique, sums = cpu.coalesce(torch.cat(ids), torch.cat(values), context.bits)
        # Torch adds a sparse tensor many times faster if it has no dense axis.
        places, shape = nn.functional.pad(unique[None], (0, 0, 0, 1)), (1 << context.bits, 1)
        sparse = torch.sparse_coo_tensor(places, sums, shape, is_coalesced=True, check_invariants=False)
        return sparse, None, None, None


def _scores(weight: Tensor, groups: list[_Group], size: int) -> np.ndarray:
    scores, values = np.zeros(size, np.float32), weight.numpy().ravel()
    for group in groups:
        if group.ends:
            cpu.add_between(scores[group.rows], values, *group.keys, group.parts, group.ends, group.previous)
        else:
            cpu.add(scores[group.rows], values, *group.keys, group.parts)
    return scores


def _zeros(rows: int, dtype: type = np.float32) -> Tensor:
    """A column of zeros that starts on a cache line. NumPy asks for huge pages, which speeds up lookups."""
    memory: np.ndarray = np.zeros(rows + _CACHE_LINE, dtype)
    skip = -memory.ctypes.data % _CACHE_LINE // memory.itemsize
    return torch.from_numpy(memory[skip : skip + rows, None])
