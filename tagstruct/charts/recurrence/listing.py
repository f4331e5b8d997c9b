"""From rules that are written in Python to a forest of numbered nodes. This is done once for each length."""

import math
import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count, islice
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from cachetools import LRUCache, cached

from tagstruct.charts import backends
from tagstruct.errors import UserError

if TYPE_CHECKING:
    from tagstruct.charts.recurrence.tensor import Forests

Item = tuple[Any, ...]
Rule = tuple[Item, ...]
"""Its head, and then its body."""
Size = tuple[int, ...]
"""A sentence's length, or those of a pair."""

MOST_RULES = 2_000_000
_MOST_SUMS = 100_000_000
_CACHED_BYTES = 2**29
_ROW = 4  # In a `Forest`, a rule has its target and three sources.
_JOINED = "(the start of a long rule)"


@dataclass(frozen=True)
class Listing:
    """The forest of one size. Its nodes are 0, then the parts, then the items by level, with the goal last.

    Attributes:
        rules: As in a `Forest`. Those that no derivation of the goal uses are left out.
        starts: Each item's first rule, and then the number of rules.
        levels: Each level's first item, and then the number of items. An item uses only lower levels.
        indices: By name, the index of each part in its tensor, in sorted order.
    """

    rules: np.ndarray
    starts: np.ndarray
    levels: np.ndarray
    indices: dict[str, np.ndarray]

    @property
    def parts(self) -> int:
        return sum(map(len, self.indices.values()))

    @property
    def nodes(self) -> int:
        return int(self.rules[-1, 0]) + 1

    def bytes(self) -> int:
        return sum(array.nbytes for array in (self.rules, self.starts, *self.indices.values()))

    def places(self, shapes: dict[str, tuple[int, ...]]) -> np.ndarray:
        """Where each part is among tensors of these shapes, if they are flattened one after another."""
        places, before = [np.zeros(0, np.int64)], 0
        for name, shape in shapes.items():
            index = self.indices[name]
            if len(index):
                places.append(before + _flat_index(name, index, shape))
            before += math.prod(shape)
        return np.concatenate(places)

    def derives(self, counts: np.ndarray) -> bool:
        """Whether a derivation has these counts of the parts. A node gets all its counts that fit in them."""
        used = np.flatnonzero(counts)
        wanted, units = counts[used], np.eye(len(used), dtype=np.int32)
        found = {0: np.zeros((1, len(used)), np.int32)} | dict(zip(1 + used, units[:, None], strict=True))
        work = 0
        for target, *sources in self.rules.tolist():
            if all(source in found for source in sources):
                sums = found[0]
                for source in sources:
                    if (work := work + len(sums) * found[source].size) > _MOST_SUMS:
                        raise UserError(
                            "too many derivations use these parts to tell whether one has these very counts; "
                            "give the parts that repeat an index for their place"
                        )
                    sums = (sums[:, None] + found[source]).reshape(-1, len(used))
                    sums = sums[(sums <= wanted).all(1)]
                found[target] = np.unique(np.concatenate([found.get(target, sums), sums]), axis=0)
        return bool((found[self.nodes - 1] == wanted).all(1).any())


class Group(NamedTuple):
    """The sentences of one size, and the place of each part in their rows of scores."""

    listing: Listing
    places: np.ndarray
    sentences: np.ndarray


class Rules(NamedTuple):
    """A function from a size to rules. Any two with the same `identity` must give the same rules."""

    generate: Callable[..., Iterable[Rule]]
    parts: tuple[str, ...]
    identity: Hashable
    name: str = "the chart"

    @classmethod
    def of(
        cls, function: Callable[..., Iterable[Rule]], parts: tuple[str, ...], *options: Hashable
    ) -> "Rules":
        return cls(partial(function, *options), parts, (function, options))

    def listings(self, sizes: Sequence[Size]) -> list[tuple[Listing, np.ndarray]]:
        """Each with the numbers of its sentences. The longest come first, so that a refusal is quick."""
        sentences = defaultdict(list)
        for number, size in enumerate(sizes):
            sentences[size].append(number)
        return [(_listing(self, size), np.array(sentences[size])) for size in sorted(sentences, reverse=True)]

    def forests(self, sizes: Sequence[Size], shapes: dict[str, tuple[int, ...]], backend: str) -> "Forests":
        groups = [
            Group(listing, listing.places(shapes), numbers) for listing, numbers in self.listings(sizes)
        ]
        return forests_of(groups, backend)


def forests_of(groups: Sequence[Group], backend: str) -> "Forests":
    return backends.load(__package__, backend).BACKEND(groups)


@cached(
    LRUCache(_CACHED_BYTES, getsizeof=Listing.bytes),
    key=lambda rules, size: (rules.identity, rules.parts, size),
    lock=threading.Lock(),
)
def _listing(rules: Rules, size: Size) -> Listing:
    where = f"{rules.name}, at length {' by '.join(map(str, size))}"
    # Counting is quick, and keeps nothing.
    if list(islice(rules.generate(*size), MOST_RULES, MOST_RULES + 1)):
        raise _too_many(where)
    items, rows = _numbered(rules.generate(*size), where)
    parts = _parts(items, rules.parts, where)
    leaves = [node for nodes, _ in parts.values() for node in nodes]
    _check_order(items, rows, leaves, where, rules.parts)
    level = np.array(_levels(rows.tolist(), len(items)))
    needed = np.flatnonzero(level)
    in_order = needed[np.argsort(level[needed], kind="stable")]
    renumbered = np.zeros(len(items), np.int32)
    renumbered[[*leaves, *in_order]] = np.arange(1, 1 + len(leaves) + len(in_order))
    rows = renumbered[rows[level[rows[:, 0]] > 0]]
    rows = rows[np.argsort(rows[:, 0], kind="stable")]
    indices = {name: index for name, (_, index) in parts.items()}
    return Listing(rows, _run_starts(rows[:, 0]), _run_starts(level[in_order]), indices)


def _too_many(where: str) -> UserError:
    return UserError(f"{where}, has more rules than the limit of {MOST_RULES:,}")


def _numbered(rules: Iterable[Rule], where: str) -> tuple[list[Any], np.ndarray]:
    """The items by their numbers, and the rules as rows. A long body's first three become a new item."""
    numbers: dict[Any, int] = defaultdict(count(1).__next__, {(None,): 0})
    cells: list[int] = []
    for rule in rules:
        try:
            head, *body = map(numbers.__getitem__, rule)
        except (TypeError, ValueError):
            raise UserError(f"{where}: a rule must be a tuple of tuples, not {rule!r}") from None
        while len(body) >= _ROW:
            first = body[: _ROW - 1]
            if (joined := (_JOINED, *first)) not in numbers:
                cells += numbers[joined], *first
                if len(cells) > _ROW * MOST_RULES:
                    raise _too_many(where)
            body[: _ROW - 1] = [numbers[joined]]
        cells += (head, *body, 0, 0, 0)[:_ROW]
    if not cells:
        raise UserError(f"{where}, has no rules")
    for item in numbers:
        if not isinstance(item, tuple):
            raise UserError(f"{where}: an item must be a tuple, not {item!r}; a rule with no body is (head,)")
    return list(numbers), np.array(cells, np.int32).reshape(-1, _ROW)


def _parts(items: list[Item], names: Sequence[str], where: str) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """By name, the parts' nodes and their indices, sorted by the latter."""
    nodes: dict[str, list[int]] = {name: [] for name in names}
    for node, item in enumerate(items):
        if item and item[0] in nodes:
            nodes[item[0]].append(node)
    parts = {}
    for name, of_name in nodes.items():
        axes = len(items[of_name[0]]) - 1 if of_name else 0
        for part in map(items.__getitem__, of_name):
            if len(part) != 1 + axes or not all(isinstance(i, int | np.integer) for i in part[1:]):
                raise UserError(f"{where}: the part {part!r} must have an integer for each axis of {name}")
        of_name.sort(key=items.__getitem__)
        index = np.array([items[node][1:] for node in of_name], np.int64).reshape(len(of_name), axes)
        parts[name] = np.array(of_name, np.int64), index
    return parts


def _check_order(items: list[Item], rows: np.ndarray, leaves: list[int], where: str, names: Item) -> None:
    rule = np.arange(len(rows))
    last_rule, first_use = np.full(len(items), -1), np.full(len(items), len(rows))
    np.maximum.at(last_rule, rows[:, 0], rule)
    np.minimum.at(first_use, rows[:, 1:].ravel(), rule.repeat(_ROW - 1))
    is_leaf, has_rule = np.isin(np.arange(len(items)), [0, *leaves]), last_rule >= 0
    faults = {
        "is a part, which cannot be the head of a rule": is_leaf & has_rule,
        f"has no rule, and is no part, since the scores are of {', '.join(names)}": ~is_leaf & ~has_rule,
        "is used before its last rule: the rules have a cycle, or are out of order": first_use <= last_rule,
    }
    for fault, is_faulty in faults.items():
        if is_faulty.any():
            raise UserError(f"{where}: {items[is_faulty.argmax()]!r} {fault}")


def _levels(rows: list[list[int]], nodes: int) -> list[int]:
    """For each item that the goal needs, one more than the highest of its sources'. For other nodes, 0."""
    is_needed, level = [False] * nodes, [0] * nodes
    is_needed[rows[-1][0]] = True
    for target, x, y, z in reversed(rows):
        if is_needed[target]:
            is_needed[x] = is_needed[y] = is_needed[z] = True
    for target, x, y, z in rows:
        if is_needed[target]:
            level[target] = max(level[target], 1 + max(level[x], level[y], level[z]))
    return level


def _run_starts(values: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.diff(values, prepend=-1, append=-1))


def _flat_index(name: str, index: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    try:
        return np.ravel_multi_index(tuple(index.T), shape) if shape or index.size else np.zeros(1, np.int64)
    except ValueError:
        is_wrong = ((index < 0) | (index >= shape)).any(1) if index.shape[1] == len(shape) else np.ones(1)
        part = name, *index[is_wrong.argmax()].tolist()
        raise UserError(
            f"the part {part!r} is out of range: after its batch axis, {name} has shape {list(shape)}"
        ) from None
