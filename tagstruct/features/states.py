"""Linear scores for parts that come as a few options in each of many states, as they do in a search.

A state has dozens of roles, and a template reads two or three. So there is a key only for each *use* of a
role by a template. A state's keys are combined once, and only the last role's differs between its options.
The feature IDs are those that `Hasher` defines.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from tagstruct.errors import UserError
from tagstruct.features import cpu
from tagstruct.features.hashing import Hasher
from tagstruct.features.parts import Tokens


class StateOptions(NamedTuple):
    """Parts of one type.

    Attributes:
        states: `[state, role]`, with all the part's roles but the last, in their order.
        state, option: For each part, its state, and the symbol in its last role. The states are sorted.
    """

    states: np.ndarray
    state: np.ndarray
    option: np.ndarray

    def columns(self) -> np.ndarray:
        """`[role, part]`."""
        return np.vstack([self.states[self.state].T, self.option]).copy("C")


StateScorer = Callable[[StateOptions], np.ndarray]
"""Scores choices in one batch, with no gradient."""


class StateKeys:
    """A hasher's constants, for parts that have these `roles`."""

    def __init__(self, hasher: Hasher, roles: Sequence[str]) -> None:
        *state_roles, last_role = roles
        symbol_keys = hasher.symbol_keys.cpu().numpy().astype(np.uint32)
        first_rows = dict(zip(hasher.roles, np.cumsum([0, *hasher.symbol_counts]), strict=False))
        token_uses, symbol_uses = [], []
        for t, template in enumerate(hasher.templates):
            for role in {atom.role for atom in template} - {last_role}:
                if role in hasher.token_roles:
                    token_uses.append((state_roles.index(role), t, hasher.token_roles.index(role)))
                else:
                    symbol_uses.append((state_roles.index(role), t, first_rows[role]))
        self.token_uses, self.symbol_uses = (
            np.array(sorted(uses), np.uint32).reshape(-1, 3) for uses in (token_uses, symbol_uses)
        )
        self.symbol_keys = symbol_keys
        if last_role not in hasher.roles:
            raise UserError(f"Some template must name '{last_role}', or all options would score the same.")
        self.option_keys = symbol_keys[first_rows[last_role] :]

        _, used, its_role = self.token_uses.T
        salts, *by_term = hasher.reader.constants
        of_uses = [salts[its_role, used][None], *(table[its_role, :, used].T[None] for table in by_term)]
        self.reader = cpu.Reader(hasher.columns, of_uses, hasher.mask)
        unread = hasher.keys_of_no_atoms().cpu().numpy().astype(np.uint32)
        unread[its_role, used] = 0
        self.unread = np.bitwise_xor.reduce(unread, axis=0)

    def token_keys(self, tokens: Tokens) -> np.ndarray:
        """`[token, use]`"""
        keys = np.empty((1, len(tokens), len(self.token_uses)), np.int32)
        if self.reader.attributes:
            self.reader.token_keys(tokens, keys)
        return keys[0].view(np.uint32)

    def scores(self, weight: np.ndarray, token_keys: np.ndarray, choices: StateOptions) -> np.ndarray:
        uses = self.token_uses, token_keys, self.symbol_uses, self.symbol_keys
        return cpu.state_scores(weight, self.unread, *uses, self.option_keys, *choices)
