"""Listed rules in tensor code: one step for each level of items, on all the sentences of one size."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn.functional import pad

from tagstruct.charts import autodiff
from tagstruct.charts.devices import send, wide
from tagstruct.charts.recurrence.counts import Flat, Search
from tagstruct.charts.recurrence.listing import Group, Listing
from tagstruct.charts.semirings import finite

if TYPE_CHECKING:
    from tagstruct.charts.forest import Forest


class Forests(Search):
    """A batch. Its groups know their sizes, so no method reads `lengths`. Walks down a forest use the CPU."""

    def __init__(self, groups: Sequence[Group]) -> None:
        self.groups = groups

    def log_partition(self, scores: Sequence[Tensor], lengths: Tensor) -> Tensor:
        return self._totals(scores[0], maximum=False)

    def best(self, scores: Flat, lengths: Tensor) -> tuple[Tensor, Flat]:
        with autodiff.tracked([scores], lengths) as ([scores], _):
            totals = self._totals(scores, maximum=True)
            return totals != -math.inf, autodiff.gradients(totals, [scores])[0]

    def ranked(self, k: int, scores: Flat, lengths: Tensor) -> tuple[Tensor, Tensor]:
        from tagstruct.charts.forest.ranking import Ranking  # Sums need not wait for Numba.

        exists, counts = np.zeros((k, len(scores)), bool), np.zeros((k, *scores.shape), np.float32)
        for b, places, forest, leaves in self._sentences(scores):
            totals, derivation, part = Ranking(forest, leaves).best(0, k)
            exists[: len(totals), b] = True
            np.add.at(counts[:, b], (derivation, places[part]), 1)
        return torch.from_numpy(exists).to(scores.device), torch.from_numpy(counts).to(scores)

    def sample(self, count: int, scores: Flat, lengths: Tensor, seed: Tensor) -> tuple[Tensor, Tensor]:
        from tagstruct.charts.forest.sampling import Sampler

        exists, counts = np.zeros((count, len(scores)), bool), np.zeros((count, *scores.shape), np.float32)
        seeds = np.random.default_rng(int(seed)).integers(2**32, size=len(scores)).tolist()
        for b, places, forest, leaves in self._sentences(scores):
            sampler = Sampler(forest, leaves)
            derivation, part = sampler.draw(0, count, seeds[b])
            exists[:, b] = sampler.values[-1] != -math.inf
            np.add.at(counts[:, b], (derivation, places[part]), 1)
        return torch.from_numpy(exists).to(scores.device), torch.from_numpy(counts).to(scores)

    def derives(self, counts: Flat, lengths: Tensor) -> Tensor:
        """The largest derivation settles it, unless that uses some part more often than it is counted."""
        exists, largest = self.largest(counts, lengths)
        is_it = exists & (largest == counts).all(1)
        doubtful = exists & ~is_it & (largest.sum(1) >= counts.sum(1))
        for b in doubtful.nonzero()[:, 0].tolist():
            listing, places, _ = next(group for group in self.groups if b in group.sentences)
            row = counts[b].cpu().numpy()
            is_it[b] = not np.delete(row, places).any() and listing.derives(row[places])
        return is_it

    def _totals(self, scores: Flat, maximum: bool) -> Float[Tensor, "batch"]:
        totals = scores[:, :0].sum(1, dtype=wide(scores.device))
        for listing, places, sentences in self.groups:
            rows, columns = (send(torch.from_numpy(index), scores.device) for index in (sentences, places))
            leaves = scores[rows[:, None], columns].to(totals.dtype)
            totals = totals.index_add(0, rows, inside(listing, leaves, maximum))
        return totals

    def _sentences(self, scores: Flat) -> Iterator[tuple[int, np.ndarray, "Forest", Tensor]]:
        """Each one's number, the places of its parts, its forest, and the scores of its parts."""
        from tagstruct.charts.forest import Forest

        scores = scores.cpu()
        for listing, places, sentences in self.groups:
            arrays = (
                listing.rules,
                listing.starts[[0, -1]],
                1 + np.arange(len(places)),
                np.array([listing.nodes - 1]),
            )
            rules, bounds, leaves, goals = map(torch.from_numpy, arrays)
            forest = Forest(rules, bounds, leaves, goals, listing.nodes, "numba")
            yield from ((b, places, forest, scores[b, places]) for b in sentences.tolist())


def inside(listing: Listing, leaves: Flat, maximum: bool) -> Float[Tensor, "batch"]:
    """The goal's value. Nothing is written in place, so it can be differentiated any number of times.

    `items` holds the values from `oldest` on. Those that no later level uses are let go.
    """
    first_item, bounds = 1 + listing.parts, listing.starts[listing.levels]
    sources = listing.rules[:, 1:]
    earliest = np.where(sources >= first_item, sources, listing.rules[:, :1]).min(1) - first_item
    oldest = np.minimum.accumulate(earliest[::-1])[::-1][bounds[:-1]].tolist()

    numbers, sizes = send(torch.from_numpy(listing.rules), leaves.device).long(), np.diff(bounds).tolist()
    of_leaves = pad(leaves, (1, 0))[:, numbers[:, 1:] * (numbers[:, 1:] < first_item)].sum(-1)
    steps = (numbers - first_item).split(sizes), of_leaves.split(sizes, 1), pairwise(listing.levels.tolist())
    items = leaves[:, :0]
    for keep, rules, scores, (start, end) in zip(oldest, *steps, strict=True):
        items = items[:, items.shape[1] - (start - keep) :]
        scores = scores + pad(items, (1, 0))[:, (rules[:, 1:] - keep + 1).clamp(min=0)].sum(-1)
        items = torch.cat([items, _by_item(scores, rules[:, 0] - start, end - start, maximum)], 1)
    return items[:, -1]


def _by_item(scores: Float[Tensor, "batch rule"], item: Tensor, items: int, maximum: bool) -> Tensor:
    """The logsumexp of each item's rules, or the first of its best."""
    shape, index = (len(scores), items), item.expand_as(scores)
    peak = scores.new_full(shape, -math.inf).scatter_reduce(1, index, scores.detach(), "amax").detach()
    if maximum:
        number, last = torch.arange(len(item), device=item.device), len(item) - 1
        best = number.where(~(scores < peak[:, item]), last)
        return scores.gather(1, best.new_full(shape, last).scatter_reduce(1, index, best, "amin"))
    mass = scores.new_zeros(shape).index_add(1, item, (scores - finite(peak)[:, item]).exp())
    return mass.masked_fill(mass == 0, 1.0).log() + peak


BACKEND = Forests
