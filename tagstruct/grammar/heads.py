"""Head rules: which child of a phrase supplies its head word."""

from __future__ import annotations

import math
import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from tagstruct.conf_folder import CONF
from tagstruct.errors import UserError
from tagstruct.runtime import writing
from tagstruct.treebank.sentence import TOP
from tagstruct.treebank.trees import bottom_up, is_tag

if TYPE_CHECKING:
    from nltk import Tree

_SYNTAX = """\
A rule is a list of searches, tried in order:
  left A B        the leftmost A, or else the leftmost B
  left-any A B    the leftmost child that is an A or a B
and likewise from the right. When all fail, the head is the first child that is not punctuation,
in the direction of the last search.
"""
_DIRECTIONS = {"left": 1, "left-any": 1, "right": -1, "right-any": -1}
_KEYS = ("rules", "default", "punctuation", "aliases")

# A child's rank among the candidates, and +1 or -1 as ties go to the leftmost or the rightmost.
_Preference = tuple[int, int]


class HeadRules:
    """A table of searches through a phrase's children, written as `_SYNTAX` describes.

    Args:
        rules: the searches for each phrase label.
        default: the searches for a phrase with no rule.
        punctuation: tags that head a phrase only if a search names them or nothing else can.
        aliases: labels to treat as other labels, both as phrases and as children.
    """

    def __init__(
        self,
        rules: Mapping[str, Sequence[str]],
        default: Sequence[str] = ("left",),
        punctuation: Sequence[str] = (),
        aliases: Mapping[str, str] | None = None,
    ) -> None:
        if not isinstance(rules, Mapping) or not isinstance(aliases, Mapping | None):
            raise UserError("head rules: `rules` and `aliases` must each be a mapping from labels")
        self.rules = {
            str(label): _strings(searches, f"the rule for {label}") for label, searches in rules.items()
        }
        self.default = _strings(default, "`default`")
        self.punctuation = _strings(punctuation, "`punctuation`")
        self.aliases = {str(alias): str(label) for alias, label in (aliases or {}).items()}
        self._default = self._compile("default", self.default)
        self._compiled = {label: self._compile(label, searches) for label, searches in self.rules.items()}
        for alias, label in self.aliases.items():
            if label in self._compiled:
                self._compiled.setdefault(alias, self._compiled[label])

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "HeadRules":
        if not isinstance(data, Mapping) or "rules" not in data or not set(data) <= set(_KEYS):
            raise UserError(
                "head rules need `rules`, and may have only `default`, `punctuation` and `aliases` besides"
            )
        return cls(**data)

    def to_dict(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in _KEYS}

    @classmethod
    def load(cls, path: str | Path) -> "HeadRules":
        """The rules under the key `heads` of a YAML file."""
        try:
            data = yaml.load(Path(path).expanduser().read_bytes(), yaml.BaseLoader)  # NO and 1 stay labels
            return cls.from_dict(data.get("heads", data) if isinstance(data, dict) else data)
        except OSError as error:
            raise UserError(f"{path}: cannot read head rules ({error.strerror})") from None
        except (yaml.YAMLError, UserError) as error:
            raise UserError(f"{path}: {' '.join(str(error).split())}") from None

    @classmethod
    def collins(cls) -> "HeadRules":
        """The rules of Collins (1999) for the Penn Treebank."""
        return cls.load(CONF / "grammar/collins.yaml")

    def save(self, path: str | Path) -> None:
        """Write a file for `load`."""
        writing.write_file(Path(path), self.to_yaml().encode())

    def to_yaml(self) -> str:
        """The rules, with their syntax explained at the top for whoever edits them."""
        header = textwrap.indent(_SYNTAX, "# ", lambda line: True)
        body = yaml.safe_dump({"heads": self.to_dict()}, allow_unicode=True, sort_keys=False, width=math.inf)
        return header + body

    def find(self, label: str, children: Sequence[str]) -> int:
        """The index of the head among the labels of a phrase's children."""
        if len(children) == 1:
            return 0
        preferences, unnamed = self._compiled.get(label, self._default)
        keys = []
        for i, child in enumerate(children):
            rank, direction = preferences.get(child, unnamed)
            keys.append((rank, direction * i))
        return keys.index(min(keys))

    def coverage(self, trees: Iterable[Tree]) -> float:
        """The share of phrases, from 0 to 1, whose label has a rule."""
        covered = [
            node.label() in self._compiled
            for tree in trees
            for node in bottom_up(tree)
            if not is_tag(node) and node.label() != TOP
        ]
        return sum(covered) / len(covered) if covered else 1.0

    def _compile(self, label: str, searches: Sequence[str]) -> tuple[dict[str, _Preference], _Preference]:
        """The preference for each label that the searches name, and the one for any other."""
        preferences: dict[str, _Preference] = {}
        rank, direction = 0, 1
        for search in searches:
            keyword, *children = re.split(" +", search.strip(" "))
            if keyword not in _DIRECTIONS:
                raise UserError(
                    f"head rule for {label}: {search!r} must start with one of {', '.join(_DIRECTIONS)}"
                )
            direction = _DIRECTIONS[keyword]
            for child in children:
                preferences.setdefault(child, (rank, direction))
                rank += not keyword.endswith("-any")
            rank += 1
        for alias, child in self.aliases.items():
            if child in preferences:
                preferences.setdefault(alias, preferences[child])
        for tag in self.punctuation:
            preferences.setdefault(tag, (rank + 1, direction))
        return preferences, (rank, direction)


def _strings(items: Any, what: str) -> list[str]:
    is_list = isinstance(items, Sequence) and not isinstance(items, str)
    if not (is_list and all(isinstance(item, str) for item in items)):
        raise UserError(f"head rules: {what} must be a list of strings, not {items!r}")
    return list(items)
