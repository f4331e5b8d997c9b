"""From templates to feature IDs.

A feature is a template with its values filled in, and its ID is the slot of its weight. A sentence has far
more parts than tokens, so nothing is hashed for each part. Instead each token and each symbol gets a *key*
for every role and template, and a part's ID is the XOR of the keys of what fills its roles.

Take `head.word + head.tag + mod.tag + label`, and the arc from "barks" to "dog" with the fourth label:

    key of "barks" as head = scramble(salt + factor * hash("barks") + factor * hash("VBZ"))
    key of "dog" as mod    = scramble(salt + factor * hash("NN"))
    key of the label       = 3 XOR a salt
    ID                     = the XOR of those three, cut to the scorer's bits

Each salt and each factor is a different constant, drawn from the names of the template, the role and the
atom. So "dog" as a head has another key than "dog" as a modifier.

The label's key is not scrambled. When a template ends in a symbol, that role is *counted*: its key is a
small serial number. The labels or distance bins of one feature then lie in nearby slots, which matters
because cache misses are the cost of scoring.

A saved model holds weights and no IDs, so any change to the numbers here spoils every saved model.
"""

import hashlib
import zlib
from array import array
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cache, partial
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import torch
from jaxtyping import Int
from torch import Tensor, nn

from tagstruct.charts import ragged
from tagstruct.features import cpu
from tagstruct.features.parts import Array, Table, Tokens, names_of
from tagstruct.features.templates import BETWEEN, Atom, Template

Column = tuple[str, int]
"""An attribute of tokens and an offset: `mod.tag[-1]` reads the column ("tag", -1)."""

_HALF = 32  # Keys are mixed in 64 bits, whose upper half is the better mixed.
_LOWER_HALF = (1 << _HALF) - 1
_NO_TOKEN = -1


def hash_text(text: str) -> int:
    """The value of an attribute, as a signed 32-bit number. It is the same in every process."""
    return zlib.crc32(text.encode("utf-8", "surrogatepass")) - (1 << 31)


def packed_hashes(texts: Iterable[str]) -> bytes:
    """The same of each text, as the bytes of int32s."""
    hashes = [zlib.crc32(text.encode("utf-8", "surrogatepass")) - (1 << 31) for text in texts]
    return array("i", hashes).tobytes()


def hash_texts(texts: Iterable[str]) -> Tensor:
    return torch.tensor([hash_text(text) for text in texts], dtype=torch.int32)


def _constant(*names: object) -> int:
    """A signed 64-bit number that these names decide. It is odd, so multiplying by it loses no bits."""
    text = " ".join(map(str, names))
    digest = hashlib.blake2b(text.encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True) | 1


def _scramble(sums: Array) -> Array:
    """32 bits that each depend on all of a sum. Products wrap around. The kernel does the same."""
    upper_half = (sums >> _HALF) & _LOWER_HALF
    return ((sums ^ upper_half) * cpu.MULTIPLIER) >> _HALF


class _Family(NamedTuple):
    """What a template's salts and factors are drawn from: all of it but the atoms of its counted role.

    So `mod.word + label` and `mod.word + label.side` share their hashes, and with those their cache lines.
    """

    name: str
    counted_role: str | None

    @classmethod
    def of(cls, part: str, template: Template, symbols: Mapping[str, Table]) -> "_Family":
        last_role = template[-1].role
        counted_role = last_role if last_role in symbols else None
        hashed_atoms = sorted(atom for atom in template if atom.role != counted_role)
        return cls(" ".join(map(str, [part, *hashed_atoms, counted_role])), counted_role)

    def salt(self, role: str) -> int:
        return _constant(self.name, role)

    def factor(self, atom: Atom) -> int:
        return _constant(self.name, atom)

    def counted_salt(self) -> int:
        return _constant(self.name) >> _HALF


class Keys(NamedTuple):
    """The keys of all roles in one table, and the row at which each role's keys start."""

    table: Int[Tensor, "row template"]
    starts: tuple[int, ...]

    def ids(self, parts: Sequence[Int[Tensor, " part"]]) -> Int[Tensor, "part template"]:
        """`parts[r]` has the token or symbol that fills role r in each part."""
        ids = self.table.index_select(0, self.starts[0] + parts[0])
        for fillers, start in zip(parts[1:], self.starts[1:], strict=True):
            ids ^= self.table.index_select(0, start + fillers)
        return ids


class Hasher(nn.Module):
    """Computes the keys of some templates of one type of part.

    The symbols are known beforehand, so their keys are computed once. For tokens it keeps the constants of

        key[role, token, template] = scramble(salt + the sum over terms of factor * column[token])

    Attributes:
        roles: The roles that the templates use, in the order of `Keys.starts`: symbols, then tokens.
        columns: What the templates read of tokens.
    """

    symbol_keys: Int[Tensor, "row template"]
    salts: Int[Tensor, "role template"]
    factors: Int[Tensor, "role term template"]
    term_columns: Int[Tensor, "role term template"]  # The place in `columns` of what each term reads.

    def __init__(self, part: str, templates: Sequence[Template], symbols: Mapping[str, Table], bits: int):
        """`symbols` has the table of each role that is not a token."""
        super().__init__()
        self.templates, self.symbols = templates, symbols
        self.mask = (1 << bits) - 1
        atoms = {atom for template in templates for atom in template}
        token_atoms = {atom for atom in atoms if atom.role not in symbols}
        symbol_roles = sorted({atom.role for atom in atoms - token_atoms})
        # `between` is last, since the scorer fills it in itself, after the roles that a part has.
        self.token_roles = sorted(
            {atom.role for atom in token_atoms}, key=lambda role: (role == BETWEEN, role)
        )
        self.roles = symbol_roles + self.token_roles
        self.columns = sorted({_column(atom) for atom in token_atoms})
        self.symbol_counts = [len(symbols[role]["id"]) for role in symbol_roles]

        families = [_Family.of(part, template, symbols) for template in templates]
        keys_by_role = [_symbol_keys(role, symbols[role], templates, families) for role in symbol_roles]
        no_keys = torch.zeros((0, len(templates)), dtype=torch.int64)
        symbol_keys = torch.cat([no_keys, *keys_by_role]) & self.mask
        self.register_buffer("symbol_keys", symbol_keys.int(), persistent=False)
        self._register_token_constants(families)

    def _register_token_constants(self, families: Sequence[_Family]) -> None:
        """A term is one atom of a role. A template with fewer terms than another has the factor 0 there."""
        roles, templates = self.token_roles, self.templates
        terms = max((len(_atoms(template, role)) for template in templates for role in roles), default=0)
        salts = np.zeros((len(roles), len(templates)), np.int64)
        factors, term_columns = np.zeros((2, len(roles), terms, len(templates)), np.int64)
        for r, role in enumerate(roles):
            for t, (template, family) in enumerate(zip(templates, families, strict=True)):
                salts[r, t] = family.salt(role)
                for term, atom in enumerate(_atoms(template, role)):
                    factors[r, term, t] = family.factor(atom)
                    term_columns[r, term, t] = self.columns.index(_column(atom))
        for name, table in {"salts": salts, "factors": factors, "term_columns": term_columns}.items():
            self.register_buffer(name, torch.tensor(table), persistent=False)
        self.reader = cpu.Reader(self.columns, (salts, term_columns, factors), self.mask)

    def save_symbol_keys(self) -> None:
        """For those that `take_symbol_keys` gives, which cannot be computed again."""
        self.register_buffer("symbol_keys", self.symbol_keys)

    def _load_from_state_dict(self, *arguments: Any) -> None:
        super()._load_from_state_dict(*arguments)
        self.symbol_keys &= self.mask  # The kernels trust every ID to be a slot.

    def take_symbol_keys(self, earlier: "Hasher") -> None:
        """Give a feature the ID that it has in another model, which numbers its symbols otherwise."""

        @cache
        def counterparts(role: str, attributes: tuple[str, ...]) -> tuple[Tensor, list[tuple[int, Any]]]:
            """Each symbol's number there, and the symbols that are new with their values."""
            known = {value: number for number, value in enumerate(earlier._values(role, attributes))}
            values = self._values(role, attributes)
            new = [(number, value) for number, value in enumerate(values) if value not in known]
            return torch.tensor([known.get(value, -1) for value in values], dtype=torch.int64), new

        for t, template in enumerate(self.templates):
            if template not in earlier.templates:
                continue
            for role in {atom.role for atom in template} & set(self.symbols):
                numbers, new = counterparts(role, _attributes(template, role))
                keys = earlier._keys_of(role)[:, earlier.templates.index(template)].cpu()
                keys = nn.functional.pad(keys, (0, 1))[numbers]  # Either table may be empty.
                keys[[number for number, _ in new]] = hash_texts(repr((template, value)) for _, value in new)
                self._keys_of(role)[:, t] = keys & self.mask

    def _keys_of(self, role: str) -> Int[Tensor, "symbol template"]:
        return self.symbol_keys.split(self.symbol_counts)[self.roles.index(role)]

    def _values(self, role: str, attributes: Sequence[str]) -> list[tuple[Hashable, ...]]:
        """Those of each symbol in that role, with its name for its number."""
        table = self.symbols[role]
        columns = [names_of(table) if name == "id" else table[name].tolist() for name in attributes]
        return list(zip(*columns, strict=True))

    def keys(self, tokens: Tokens, backend: str) -> Keys:
        rows_by_role = self.symbol_counts + [len(tokens)] * len(self.token_roles)
        *starts, rows = accumulate(rows_by_role, initial=0)
        symbol_keys, shape = self.symbol_keys, (len(self.token_roles), len(tokens), len(self.templates))
        if backend == "numba":
            array = np.empty((rows, len(self.templates)), np.int32)
            array[: len(symbol_keys)], table = symbol_keys.numpy(), torch.from_numpy(array)
            if self.token_roles:
                self.reader.token_keys(tokens, array[len(symbol_keys) :].reshape(shape))
        elif self.token_roles:
            values = torch.stack(list(shifted(tokens, self.columns).values())).long()
            table = torch.cat([symbol_keys, self._token_keys(values).flatten(0, 1).int()])
        else:
            table = symbol_keys
        return Keys(table, tuple(starts))

    def keys_of_no_atoms(self) -> Int[Tensor, "role template"]:
        """The key that every token has, in a role that a template does not read."""
        return _scramble(self.salts) & self.mask

    def _token_keys(self, values: Int[Tensor, "column token"]) -> Int[Tensor, "role token template"]:
        terms = self.factors[..., None] * values[self.term_columns]  # [role, term, template, token]
        sums = self.salts[..., None] + terms.sum(1)  # [role, template, token]
        return (_scramble(sums) & self.mask).transpose(1, 2)


def _atoms(template: Template, role: str) -> list[Atom]:
    return [atom for atom in template if atom.role == role]


def _attributes(template: Template, role: str) -> tuple[str, ...]:
    return tuple(atom.attribute for atom in _atoms(template, role))


def _column(atom: Atom) -> Column:
    return atom.attribute, atom.offset


def _symbol_keys(
    role: str, symbols: Table, templates: Sequence[Template], families: Sequence[_Family]
) -> Int[Tensor, "symbol template"]:
    """The key of each symbol in this role. It is 0, which changes no XOR, where a template lacks the role."""
    keys = np.zeros((len(symbols["id"]), len(templates)), np.int64)
    columns = {name: column.numpy(force=True).astype(np.int64) for name, column in symbols.items()}
    numbers_taken: Counter[_Family] = Counter()  # A family's templates count on from one another.
    serial_numbers = cache(partial(_serial_numbers, columns))
    for t, (template, family) in enumerate(zip(templates, families, strict=True)):
        if role == family.counted_role:
            numbers, count = serial_numbers(_attributes(template, role))
            keys[:, t] = (numbers_taken[family] + numbers) ^ family.counted_salt()
            numbers_taken[family] += count
        elif atoms := _atoms(template, role):
            total = sum(family.factor(atom) * columns[atom.attribute] for atom in atoms)
            keys[:, t] = _scramble(family.salt(role) + np.asarray(total))
    return torch.tensor(keys)


def _serial_numbers(columns: Mapping[str, np.ndarray], attributes: Sequence[str]) -> tuple[np.ndarray, int]:
    """Equal values get equal numbers, in order of appearance: 7, 5, 7 get 0, 1, 0. Also how many differ."""
    numbers: dict[tuple[int, ...], int] = {}
    rows = zip(*(columns[name].tolist() for name in attributes), strict=True)
    return np.array([numbers.setdefault(row, len(numbers)) for row in rows], np.int64), len(numbers)


def shifted(tokens: Tokens, columns: Iterable[Column]) -> dict[Column, Tensor]:
    """Each attribute at its offset from every token. It is 0 outside the sentence."""
    result = {}
    for attribute, offset in columns:
        position = tokens.position + offset
        in_sentence = (position >= 0) & (position <= tokens.length)
        result[attribute, offset] = tokens.columns[attribute].roll(-offset) * in_sentence
    return result


def previous_with_tag(tokens: Tokens) -> Tensor:
    """For each token, the last one before it that has its tag, or -1: D N D gives [-1, -1, 0]."""
    # A stable sort puts each token just after that one.
    tags, order = tokens.columns["tag"].sort(stable=True)
    same_tag = tags[1:] == tags[:-1]
    previous = torch.full_like(order, _NO_TOKEN)
    previous[order[1:]] = torch.where(same_tag, order[:-1], _NO_TOKEN)
    return previous


def tokens_between(head: Tensor, mod: Tensor, previous: Tensor) -> tuple[Tensor, Tensor]:
    """All pairs (part, token) where the token is the first with its tag between the part's head and mod.

    `previous` is from `previous_with_tag`.
    """
    left_end = torch.minimum(head, mod)
    count_between = (head - mod).abs() - 1
    part, token = ragged.expand(count_between, first=left_end + 1)
    first_with_tag = ragged.where(previous[token] <= left_end[part])
    return part[first_with_tag], token[first_with_tag]
