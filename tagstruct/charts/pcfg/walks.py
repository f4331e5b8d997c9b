"""From one sentence's inside chart to its trees. A walk makes a choice at each node, from the root down."""

import heapq
from collections.abc import Callable, Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from tagstruct.charts.recurrence.listing import Item


class Chart(NamedTuple):
    inside: np.ndarray  # [start, end, symbol]
    rule: np.ndarray  # [parent, left, right]
    at_the_root: np.ndarray  # [nonterminal]
    n: int

    def walk(self, choose: Callable[[np.ndarray], int]) -> list[Item]:
        """The parts of one tree. `choose` takes the scores of the options, and gives the number of one."""
        top, nonterminals = choose(self.at_the_root), len(self.rule)
        parts: list[Item] = [("root", top)]
        waiting = [(0, self.n, top)]
        while waiting:
            s, t, parent = waiting.pop()
            if t == s + 1:
                parts.append(("terminal", s, parent - nonterminals))
                continue
            options = (
                self.inside[s, s + 1 : t, :, None] + self.inside[s + 1 : t, t, None, :] + self.rule[parent]
            )
            k, left, right = map(int, np.unravel_index(choose(options.ravel()), options.shape))
            parts += ("span", s, t, parent), ("rule", parent, left, right)
            waiting += (s + 1 + k, t, right), (s, s + 1 + k, left)
        return parts

    def samples(self, generator: np.random.Generator) -> Iterator[list[Item]]:
        """From a chart of sums."""

        def choose(options: np.ndarray) -> int:
            sums = np.exp(options - options.max()).cumsum()
            return int(sums.searchsorted(generator.random() * sums[-1], side="right"))

        return (self.walk(choose) for _ in count())

    def ranked(self) -> Iterator[list[Item]]:
        """From a chart of maxima, by Lawler's partition, which `forest/ranking.py` explains."""
        agenda: list[tuple[float, tuple[int, ...]]] = [(0.0, ())]
        while agenda:
            yield self._with_ranks(*heapq.heappop(agenda), agenda)

    def _with_ranks(self, loss: float, ranks: tuple[int, ...], agenda: list) -> list[Item]:
        """The first choices have these ranks, and the rest are the best. Its followers join the agenda."""
        taken: list[int] = []

        def choose(options: np.ndarray) -> int:
            rank = ranks[len(taken)] if len(taken) < len(ranks) else 0
            ahead = max(len(options) - rank - 2, 0)
            possible = np.flatnonzero((options >= np.partition(options, ahead)[ahead]) & (options > -np.inf))
            chosen, *following = possible[np.argsort(-options[possible], kind="stable")[rank : rank + 2]]
            if following and len(taken) >= len(ranks) - 1:
                heapq.heappush(agenda, (loss + options[chosen] - options[following[0]], (*taken, rank + 1)))
            taken.append(rank)
            return int(chosen)

        return self.walk(choose)
