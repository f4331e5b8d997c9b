"""A forest's derivations in order, best first, by Lawler's (1972) partition.

Walk a derivation top-down, and at each node note the rank of the rule taken among that node's rules. The
best derivation has rank 0 everywhere. Any other follows from exactly one better one, by raising by 1 its
last rank that is not 0. What that costs is a difference of two rule scores, known from the inside pass.
"""

import heapq
import math
from collections.abc import Iterator

import numpy as np
from torch import Tensor

from tagstruct.charts.forest import Forest


class Ranking:
    def __init__(self, forest: Forest, scores: Tensor) -> None:
        self.values = forest.inside(scores, maximum=True)[0].cpu().numpy()
        self.rules, self.goals = forest.rules.cpu().numpy(), forest.goals.tolist()
        targets = self.rules[:, 0]
        starts = np.flatnonzero(np.diff(targets, prepend=-1))
        self.first, self.count = np.zeros((2, forest.nodes), np.int64)
        self.first[targets[starts]], self.count[targets[starts]] = (
            starts,
            np.diff(starts, append=len(targets)),
        )
        self.part = np.full(forest.nodes, -1)
        self.part[forest.leaves.cpu().numpy()] = np.arange(len(forest.leaves))
        self.ranked: dict[int, list[tuple[float, list[int]]]] = {}

    def derivations(self, sentence: int) -> Iterator[tuple[float, list[int]]]:
        """Each derivation's score and parts."""
        goal = self.goals[sentence]
        agenda: list[tuple[float, tuple[int, ...]]] = [(-float(self.values[goal]), ())]
        while agenda and agenda[0][0] < math.inf:
            cost, ranks = heapq.heappop(agenda)
            stack, parts, step = [goal], [], 0
            while stack:
                if not self.count[node := stack.pop()]:
                    parts.append(int(self.part[node]))
                    continue
                rules, rank = self._rules(node), ranks[step] if step < len(ranks) else 0
                if step >= len(ranks) - 1 and rank + 1 < len(rules):
                    raised = (*ranks[:step], *[0] * (step - len(ranks)), rank + 1)
                    heapq.heappush(agenda, (cost + rules[rank][0] - rules[rank + 1][0], raised))
                stack += filter(None, rules[rank][1])
                step += 1
            yield -cost, parts

    def _rules(self, node: int) -> list[tuple[float, list[int]]]:
        if node not in self.ranked:
            sources = self.rules[self.first[node] :][: self.count[node], 1:]
            rules = zip(self.values[sources].sum(1).tolist(), sources.tolist(), strict=True)
            self.ranked[node] = sorted(rules, key=lambda rule: -rule[0])
        return self.ranked[node]
