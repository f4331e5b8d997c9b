"""Feature templates, and the text in which configs declare them.

A template is a sum of atoms, such as `head.word + mod.tag[-1] + distance`. An atom names a *role* of the
part, an attribute of what fills that role, and for a token an offset in the sentence. A role that is not a
token, a *symbol*, may be named alone (`label`) or left out (`distance`). Braces list alternatives:
`head.tag + {direction, distance}` is two templates, and an alternative may be empty.
"""

import re
from collections.abc import Collection, Iterable, Mapping
from itertools import product
from typing import NamedTuple

from tagstruct.errors import UserError

BETWEEN = "between"
"""A role that stands in turn for one token of each tag that occurs between `head` and `mod`."""

_ATOM = re.compile(r"(?:(\w+)\.)?(\w+)(?:\[([-+]?\d{1,3})\])?")


class Atom(NamedTuple):
    role: str
    attribute: str
    offset: int = 0

    def __str__(self) -> str:
        if self.attribute == "id":
            return self.role
        return f"{self.role}.{self.attribute}" + (f"[{self.offset:+}]" if self.offset else "")


Template = tuple[Atom, ...]


def parse_templates(
    texts: Iterable[str], roles: Mapping[str, Collection[str]], tokens: Collection[str]
) -> list[Template]:
    """Read templates for a part whose `roles` have the given attributes. The roles in `tokens` are tokens."""
    templates = {}
    for text in texts:
        pieces = re.split(r"\{([^{}]*)\}", str(text))
        for choice in product(*(piece.split(",") if i % 2 else [piece] for i, piece in enumerate(pieces))):
            names = re.split(r"\+(?![^\[]*\])", "".join(choice))
            atoms = tuple(_atom(name.strip(), text, roles, tokens) for name in names if name.strip())
            templates[frozenset(atoms)] = atoms
    return [atoms for atoms in templates.values() if atoms]


def _atom(name: str, text: str, roles: Mapping[str, Collection[str]], tokens: Collection[str]) -> Atom:
    def refuse(reason: str) -> UserError:
        return UserError(f"In the feature template '{text}', '{name}' {reason}.")

    match = _ATOM.fullmatch(name)
    if not match:
        raise refuse("is not of the form role.attribute or role.attribute[offset]")
    role, attribute, offset = match.groups()
    if role is None:
        symbols = [role for role in roles if role not in tokens]
        if attribute in symbols:
            role, attribute = attribute, "id"
        else:
            owners = [role for role in symbols if attribute in roles[role]]
            if len(owners) > 1:
                raise refuse(f"is ambiguous; write {' or '.join(f'{role}.{attribute}' for role in owners)}")
            role = owners[0] if owners else ""
    if role not in roles:
        raise refuse(f"names no role of this part; the roles are {', '.join(roles)}")
    if attribute not in roles[role]:
        raise refuse(f"is unknown; {role} has {', '.join(roles[role])}")
    if offset and role not in tokens:
        raise refuse(f"has an offset, but {role} is not a token")
    return Atom(role, attribute, int(offset or 0))
