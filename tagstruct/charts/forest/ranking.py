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
from tagstruct.runtime.jit import kernel

_FIRST_COUNT = 8
_UNSORTED = -1


class Ranking:
    def __init__(self, forest: Forest, scores: Tensor) -> None:
        self.values = forest.inside(scores, maximum=True)[0].cpu().numpy().astype(np.float64, copy=False)
        self.rules, self.goals = forest.rules.cpu().numpy(), forest.goals.tolist()
        self.first_rule, self.part = forest.first_rules(), forest.parts_of_nodes()
        self.by_rank = np.full(len(self.rules), _UNSORTED)

    def best(self, sentence: int, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Up to so many derivations: their scores, and all pairs (derivation, part that it uses)."""
        forest = self.rules, self.first_rule, self.part
        return _best(*forest, self.values, self.by_rank, self.goals[sentence], count)

    def derivations(self, sentence: int) -> Iterator[tuple[float, list[int]]]:
        """Each derivation's score and parts, lazily. Whenever more are wanted, twice as many are found."""
        done, count = 0, _FIRST_COUNT
        while True:
            scores, derivation, part = self.best(sentence, count)
            starts = np.searchsorted(derivation, np.arange(len(scores) + 1))
            for rank in range(done, len(scores)):
                yield float(scores[rank]), part[starts[rank] : starts[rank + 1]].tolist()
            if len(scores) < count:
                return
            done, count = count, 2 * count


@kernel
def _best(
    rules: np.ndarray,
    first_rule: np.ndarray,
    part_of_node: np.ndarray,
    values: np.ndarray,
    by_rank: np.ndarray,
    goal: int,
    count: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """An entry of the agenda has the ranks of a derivation found earlier up to a step, and there a new one.

    It consists of minus its score, where that derivation starts in `ranks`, the step, and the rank.
    """
    agenda = [(-values[goal], 0, 0, 0)]
    scores, derivations, parts, ranks = [0.0][:0], [0][:0], [0][:0], [0][:0]
    while agenda and agenda[0][0] < math.inf and len(scores) < count:
        cost, earlier, raised_step, raised_rank = heapq.heappop(agenda)
        start, waiting = len(ranks), [np.int64(goal)]
        while waiting:
            node = waiting.pop()
            first, step = first_rule[node], len(ranks) - start
            if first < 0:
                derivations.append(len(scores))
                parts.append(part_of_node[node])
                continue
            if by_rank[first] == _UNSORTED:
                _sort(rules, values, first, by_rank)
            rank = ranks[earlier + step] if step < raised_step else raised_rank if step == raised_step else 0
            ranks.append(rank)
            rule, following = by_rank[first + rank], first + rank + 1
            if step >= raised_step and following < len(rules) and rules[following, 0] == node:
                loss = _score(rules, values, rule) - _score(rules, values, by_rank[following])
                heapq.heappush(agenda, (cost + loss, start, step, rank + 1))
            for column in range(1, rules.shape[1]):
                if rules[rule, column]:
                    waiting.append(np.int64(rules[rule, column]))
        scores.append(-cost)
    return np.array(scores), np.array(derivations), np.array(parts)


@kernel
def _score(rules: np.ndarray, values: np.ndarray, rule: int) -> float:
    return values[rules[rule, 1]] + values[rules[rule, 2]] + values[rules[rule, 3]]


@kernel
def _sort(rules: np.ndarray, values: np.ndarray, first: int, by_rank: np.ndarray) -> None:
    """List one node's rules in their own places of `by_rank`, the best first. This is an insertion sort."""
    rule = first
    while rule < len(rules) and rules[rule, 0] == rules[first, 0]:
        place, score = rule, _score(rules, values, rule)
        while place > first and _score(rules, values, by_rank[place - 1]) < score:
            by_rank[place] = by_rank[place - 1]
            place -= 1
        by_rank[place] = rule
        rule += 1
