"""From a filled chart to structures. A walk starts at the goal and picks one rule for each item it meets.

The chart keeps no back-pointers: weighing the rules of these few items again is cheaper than storing all.
"""

import heapq
import math

import numpy as np

from tagstruct.charts.kernels.sentence import Item, Sentence, shared
from tagstruct.charts.kernels.simd import Chart

NONE = -1


@shared
def find_first(sentence: Sentence, chart: Chart, structure: np.ndarray) -> None:
    """Fill in the best structure, from a chart of best scores: take the best rule of every item."""
    pending, step = [sentence.goal()], 0
    while pending:
        item = pending.pop()
        while True:  # Down the first items of the rules, which need not wait their turn.
            sentence.record(item, structure, step)
            step += 1
            rules = sentence.rules(item)
            if not rules:
                break
            best, chosen = -math.inf, 0
            for k in range(rules):
                weight = sentence.rule(chart, item, k)[0]
                if weight > best:
                    best, chosen = weight, k
            _, item, second = sentence.rule(chart, item, chosen)
            pending.append(second)


@shared
def find_best(sentence: Sentence, chart: Chart, found: np.ndarray) -> int:
    """Fill `found` with the best structures in order, from a chart of best scores, and return their number.

    This is Lawler's (1972) partition. Every walk but the first copies a better walk up to some step, turns
    there to the next-best rule, and takes best rules from then on. It loses the gap between those two rules.
    """
    weights = np.empty(max(chart.cells.shape[1:]))
    taken = [NONE]  # The rules of all walks so far, one walk after another.
    agenda = [(0.0, 0, NONE, NONE)]  # The loss; where the copied walk starts in `taken`; the turn; its rule.
    for rank in range(len(found)):
        if not agenda:
            return rank
        loss, copied, turn, turn_rule = heapq.heappop(agenda)
        start, step, pending = len(taken), 0, [sentence.goal()]
        structure, last = found[rank], rank + 1 == len(found)
        while pending:
            item = pending.pop()
            sentence.record(item, structure, step)
            rules, k = sentence.rules(item), NONE
            if rules:
                if step < turn or rules == 1:
                    k = taken[copied + step] if step < turn else 0
                else:
                    _weigh(sentence, chart, item, weights)
                    k = turn_rule if step == turn else max(_next_best(weights, rules, math.inf, NONE), 0)
                    other = NONE if last else _next_best(weights, rules, weights[k], k)
                    if other != NONE:
                        heapq.heappush(agenda, (loss + (weights[k] - weights[other]), start, step, other))
                _, first, second = sentence.rule(chart, item, k)
                pending.append(second)
                pending.append(first)
            if not last:
                taken.append(k)
            step += 1
    return len(found)


@shared
def find_samples(sentence: Sentence, chart: Chart, found: np.ndarray, seed: int) -> None:
    """Fill `found` with samples, from a chart of sums: each rule is picked in proportion to its weight."""
    weights, draws = np.empty(max(chart.cells.shape[1:])), 0
    pending = [sentence.goal()]
    for sample in range(len(found)):
        structure, step = found[sample], 0
        while pending:
            item = pending.pop()
            sentence.record(item, structure, step)
            rules, k = sentence.rules(item), 0
            if rules > 1:
                _weigh(sentence, chart, item, weights)
                if chart.one == 0:
                    _exponentiate(weights, rules)
                k = _pick(weights, rules, uniform(seed, draws))
                draws += 1
            if rules:
                _, first, second = sentence.rule(chart, item, k)
                pending.append(second)
                pending.append(first)
            step += 1
        pending.append(sentence.goal())


@shared
def uniform(seed: int, draw: int) -> float:
    """Number `draw` of a random stream in [0, 1), by SplitMix64 (Steele, Lea and Flood 2014)."""
    u = np.uint64
    bits = u(seed) + u(draw) * u(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> u(30))) * u(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> u(27))) * u(0x94D049BB133111EB)
    return np.int64((bits ^ (bits >> u(31))) >> u(11)) * 2.0**-53  # type: ignore[return-value]


@shared
def _weigh(sentence: Sentence, chart: Chart, item: Item, weights: np.ndarray) -> None:
    for k in range(sentence.rules(item)):
        weights[k] = sentence.rule(chart, item, k)[0]


@shared
def _next_best(scores: np.ndarray, rules: int, limit: float, after: int) -> int:
    """The possible rule that ranks next below rule `after`, which scores `limit`. Ties go by number."""
    best, found = -math.inf, NONE
    for k in range(rules):
        below = (scores[k] < limit) | ((scores[k] == limit) & (k > after))
        if below & (scores[k] > best):
            best, found = scores[k], k
    return found


@shared
def _exponentiate(scores: np.ndarray, rules: int) -> None:
    peak = -math.inf
    for k in range(rules):
        peak = max(peak, scores[k])
    for k in range(rules):
        scores[k] = math.exp(scores[k] - peak)


@shared
def _pick(weights: np.ndarray, rules: int, chance: float) -> int:
    """The rule at the fraction `chance` of the total weight. Rounding never picks one that has no weight."""
    total, picked = 0.0, 0
    for k in range(rules):
        total += weights[k]
    left = chance * total
    for k in range(rules):
        if (left >= 0) & (weights[k] > 0):
            picked = k
        left -= weights[k]
    return picked
