"""Between a scorer and a recurrence: the parts that the rules use in a batch, as tables and as a chart.

A scorer and a learner see a vector with all the parts of one type after another. The chart sees a row for
each sentence, with its parts in the order of its listing. No part that the rules leave out takes any room.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from tagstruct.charts import Recurrence
from tagstruct.charts.recurrence.counts import CountedDistribution, Parts
from tagstruct.charts.recurrence.listing import Group, Item, Listing, forests_of
from tagstruct.errors import UserError
from tagstruct.features.parts import TOKEN
from tagstruct.pipeline.batch import Batch

_ROWS = "parts"


class ListedParts:
    def __init__(
        self,
        recurrence: Callable[..., Recurrence],
        roles: Mapping[str, Mapping[str, str]],
        symbols: Mapping[str, Sequence[str]],
        batch: Batch,
        backend: str,
    ) -> None:
        self.roles, self.symbols, self.batch = roles, symbols, batch
        self.backend = "numba" if backend == "numba" else "tensor"
        lengths = [len(sentence.words) for sentence in batch.sentences]
        rules = recurrence(lengths, **dict.fromkeys(roles, torch.zeros(len(lengths))))._rules
        listings = rules.listings([(n,) for n in lengths])
        groups = [Group(listing, np.arange(listing.parts), numbers) for listing, numbers in listings]
        self.forests = forests_of(groups, self.backend)
        self.width = max(listing.parts for listing, _ in listings)

        # For each sentence, its listing, and its parts' places among tensors that have all conceivable parts.
        self.listings: dict[int, Listing] = {}
        self.places: dict[int, np.ndarray] = {}
        roots, cells, tables = batch.tokens.starts.cpu().numpy(), defaultdict(list), defaultdict(list)
        for listing, numbers in listings:
            self.listings |= dict.fromkeys(numbers.tolist(), listing)
            self.places |= dict.fromkeys(numbers.tolist(), listing.places(self._shapes(numbers[0])))
            before = 0
            for name, index in listing.indices.items():
                is_token = np.array([table == TOKEN for table in roles[name].values()])
                index = index.reshape(-1, len(is_token)).T
                tables[name].append(index[:, None] + np.outer(is_token, roots[numbers])[..., None])
                cells[name].append(numbers[:, None] * self.width + before + np.arange(index.shape[1]))
                before += index.shape[1]
        self.parts = {
            name: {role: self._joined(t[i] for t in tables[name]) for i, role in enumerate(roles[name])}
            for name in roles
        }
        self.cells = self._joined(of_listing for name in roles for of_listing in cells[name])

    def chart(self, scores: Tensor) -> CountedDistribution:
        chart = CountedDistribution(self.by_sentence(scores), self.batch.tokens.lengths, self.backend)
        chart._inference = self.forests
        return chart

    def by_sentence(self, values: Tensor) -> Parts:
        """From the learner's vector to the chart's rows."""
        rows = values.new_zeros(len(self.listings) * self.width).index_copy(0, self.cells, values)
        return {_ROWS: rows.view(len(self.listings), self.width)}

    def by_part(self, rows: Parts) -> Tensor:
        return rows[_ROWS].flatten().index_select(0, self.cells)

    def counts(self, structures: Iterable[Iterable[Item]], strict: bool = True) -> Tensor:
        """How often each part is used. If `strict`, a structure that the rules cannot build is refused."""
        rows = np.zeros((len(self.listings), self.width), np.float32)
        for b, items in enumerate(map(list, structures)):
            if (found := self._find(b, items)) is not None:
                np.add.at(rows[b], found, 1)
            elif strict:
                missing = next(item for item in items if self._find(b, [item]) is None)
                raise UserError(f"{self.batch.sentences[b].where}: no rule has its gold part {missing!r}")
        counts = torch.from_numpy(rows).to(self.cells.device)
        if strict and not (are_built := self.forests.derives(counts, self.batch.tokens.lengths)).all():
            where = self.batch.sentences[int(are_built.int().argmin())].where
            raise UserError(f"{where}: its gold parts are not those of any derivation by the rules")
        return self.by_part({_ROWS: counts})

    def items(self, structures: Parts) -> list[list[Item]]:
        """Each sentence's parts as the rules name them, each as often as it is used."""
        found = []
        for b, row in enumerate(structures[_ROWS].cpu().numpy()):
            items: list[Item] = []
            for name, index in self.listings[b].indices.items():
                counts, row = row[: len(index)], row[len(index) :]
                used = np.flatnonzero(counts)
                items += [(name, *i) for i in index[used.repeat(counts[used].astype(int))].tolist()]
            found.append(items)
        return found

    def owners(self, name: str) -> list[str]:
        """The roles by which a part is about words: its `mod` or its `token`, or else all that are tokens."""
        tokens = [role for role, table in self.roles[name].items() if table == TOKEN]
        return [role for role in ("mod", TOKEN) if role in tokens][:1] or tokens

    def of_words(self, b: int, items: list[Item], marginals: Parts) -> tuple[float, ...]:
        """For each word, the least probability of any of these parts that is about it, or that spans it."""
        least = np.ones(1 + len(self.batch.sentences[b].words))
        probabilities = marginals[_ROWS][b].cpu().numpy()[self._find(b, items)]
        for (name, *index), probability in zip(items, probabilities, strict=True):
            filled = dict(zip(self.roles[name], index, strict=True))
            if words := [filled[role] for role in self.owners(name)]:
                spanned = least[min(words) : max(words) + 1]
                np.minimum(spanned, probability, out=spanned)
        return tuple(least[1:].tolist())

    def _shapes(self, b: int) -> dict[str, tuple[int, ...]]:
        sizes = {table: len(names) for table, names in self.symbols.items()}
        sizes[TOKEN] = 1 + len(self.batch.sentences[b].words)
        return {name: tuple(sizes[table] for table in roles.values()) for name, roles in self.roles.items()}

    def _find(self, b: int, items: Sequence[Item]) -> np.ndarray | None:
        """Their places in the sentence's row; or None, unless it has them all."""
        shapes, wanted, starts, before = self._shapes(b), [], {}, 0
        for name, shape in shapes.items():
            starts[name], before = before, before + int(np.prod(shape))
        for name, *index in items:
            if len(index) != len(shapes.get(name, ())) or name not in shapes:
                return None
            place = 0
            for i, size in zip(index, shapes[name], strict=True):
                if not 0 <= i < size:
                    return None
                place = place * size + i
            wanted.append(starts[name] + place)
        found = self.places[b].searchsorted(wanted).clip(max=len(self.places[b]) - 1)
        return found if np.array_equal(self.places[b][found], wanted) else None

    def _joined(self, arrays: Iterable[np.ndarray]) -> Tensor:
        return torch.from_numpy(np.concatenate(list(arrays), None)).to(self.batch.tokens.lengths.device)
