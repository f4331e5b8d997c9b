"""Listed rules as Numba kernels: the two passes over a `Forest`, on eight sentences of one size at a time.

An array has a row for each node or rule, and a column for each of the sentences. Values are in log space, so
they are exact at any scale. Inside takes one `exp` for each rule, to give it its share of its target. Every
other pass is linear in those shares.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from torch import Tensor

from tagstruct.charts.kernels import host
from tagstruct.charts.kernels.sentence import shared
from tagstruct.charts.kernels.simd import (
    LANES,
    Chart,
    as_numbers,
    larger,
    logarithms,
    repeated,
    to_weights,
    zeros,
)
from tagstruct.charts.library import eager
from tagstruct.charts.recurrence.counts import Flat
from tagstruct.charts.recurrence.listing import Group
from tagstruct.charts.recurrence.tensor import Forests
from tagstruct.runtime.jit import kernel

ALL = 0  # A row's vector starts at this column.
_STEPS_A_RULE = 50  # In the units of `host.deal`.


class KernelForests(Forests):
    @eager
    def marginalize(
        self, scores: Sequence[Tensor], lengths: Tensor, with_marginals: bool
    ) -> Sequence[Tensor]:
        [table] = host.arrays(scores)
        totals, marginals = np.empty(len(table)), np.zeros(table.shape if with_marginals else 0, table.dtype)

        def run(block: Group) -> None:
            values, shares = _from_the_leaves(block, table, maximum=False)
            totals[block.sentences] = values[-1, : len(block.sentences)]
            if with_marginals:
                _store(
                    _outside(block.listing.rules, values, shares), block.places, block.sentences, marginals
                )

        self._on_blocks(run)
        return host.tensors([totals, marginals][: 1 + with_marginals], scores[0].device)

    @eager
    def hessian_product(
        self, scores: Sequence[Tensor], lengths: Tensor, vectors: Sequence[Tensor]
    ) -> Sequence[Tensor]:
        table, direction = host.arrays([*scores, *vectors])
        product = np.zeros_like(table)

        def run(block: Group) -> None:
            values, shares = _from_the_leaves(block, table, maximum=False)
            rules = block.listing.rules
            changes = _loaded(direction, block.places, block.sentences, rules)
            _store(_derivatives(rules, values, shares, changes), block.places, block.sentences, product)

        self._on_blocks(run)
        return host.tensors([product], scores[0].device)

    def best(self, scores: Flat, lengths: Tensor) -> tuple[Tensor, Flat]:
        [table] = host.arrays([scores])
        exists, counts = np.empty(len(table), bool), np.zeros_like(table)

        def run(block: Group) -> None:
            values, of_rules = _from_the_leaves(block, table, maximum=True)
            exists[block.sentences] = values[-1, : len(block.sentences)] != -math.inf
            flow = _backtrack(block.listing.rules, block.listing.starts, values, of_rules)
            _store(flow, block.places, block.sentences, counts)

        self._on_blocks(run)
        return host.tensors([exists, counts], scores.device)  # type: ignore[return-value]

    def _on_blocks(self, run: Callable[[Group], None]) -> None:
        blocks = [
            Group(listing, places, sentences[start : start + LANES])
            for listing, places, sentences in self.groups
            for start in range(0, len(sentences), LANES)
        ]

        def run_some(numbers: np.ndarray) -> None:
            for number in numbers:
                run(blocks[number])

        rules = sum(len(block.listing.rules) for block in blocks)
        host.deal(run_some, len(blocks), _STEPS_A_RULE * rules // max(len(blocks), 1))


def _from_the_leaves(block: Group, table: np.ndarray, maximum: bool) -> tuple[np.ndarray, np.ndarray]:
    """The values of the nodes, and the shares of the rules. Under the maximum, rules keep their scores."""
    rules = block.listing.rules
    values = _loaded(table, block.places, block.sentences, rules)
    return values, _inside(rules, block.listing.starts, values, maximum)


@kernel
def _loaded(table: np.ndarray, places: np.ndarray, sentences: np.ndarray, rules: np.ndarray) -> np.ndarray:
    """A row for each node, with the table's entries at the leaves and 0 elsewhere."""
    values = np.zeros((rules[-1, 0] + 1, LANES))
    for lane, b in enumerate(sentences):
        for part, place in enumerate(places):
            values[1 + part, lane] = table[b, place]
    return values


@kernel
def _store(flow: np.ndarray, places: np.ndarray, sentences: np.ndarray, table: np.ndarray) -> None:
    for lane, b in enumerate(sentences):
        for part, place in enumerate(places):
            table[b, place] = flow[1 + part, lane]


@kernel
def _inside(rules: np.ndarray, starts: np.ndarray, of_nodes: np.ndarray, maximum: bool) -> np.ndarray:
    of_rules = np.empty((len(rules), LANES))
    values, shares = as_numbers(of_nodes), as_numbers(of_rules)
    one, lowest = repeated(values, 1.0), repeated(values, -1e308)
    for item in range(len(starts) - 1):
        first, end = np.uintp(starts[item]), np.uintp(starts[item + 1])
        peak = repeated(values, -math.inf)
        for rule in range(first, end):
            shares[rule, ALL] = score = _sum_of_sources(values, rules, rule)
            peak = larger(peak, score)
        if not maximum and end - first == 1:
            shares[first, ALL] = one
        elif not maximum:
            shift, total = larger(lowest, peak), zeros(values)
            for rule in range(first, end):
                shares[rule, ALL] = weight = to_weights(shares[rule, ALL] - shift)
                total += weight
            total = larger(one, total)  # The peak adds 1 to it, unless that is -inf.
            peak, scale = peak + logarithms(total), one / total
            for rule in range(first, end):
                shares[rule, ALL] = shares[rule, ALL] * scale
        values[rules[first, 0], ALL] = peak
    return of_rules


@kernel
def _outside(rules: np.ndarray, values: np.ndarray, of_rules: np.ndarray) -> np.ndarray:
    """How much flows to each node, which for a leaf is its marginal."""
    shares, flow = as_numbers(of_rules), as_numbers(_at_the_goal(values))
    for rule in range(len(rules) - 1, -1, -1):
        _pass_down(flow, rules, rule, flow[rules[rule, 0], ALL] * shares[rule, ALL])
    return flow.cells


@kernel
def _derivatives(
    rules: np.ndarray, values: np.ndarray, of_rules: np.ndarray, changes: np.ndarray
) -> np.ndarray:
    """Both passes again, for how fast the flow changes with these `changes` in the leaves' scores.

    A value changes by the mean change of its rules, and a share by how far its own rule is above that mean.
    """
    shares, flow = as_numbers(of_rules), as_numbers(_at_the_goal(values))
    value_change, flow_change = as_numbers(changes), as_numbers(np.zeros(values.shape))
    for rule in range(len(rules)):
        value_change[rules[rule, 0], ALL] += shares[rule, ALL] * _sum_of_sources(value_change, rules, rule)
    for rule in range(len(rules) - 1, -1, -1):
        target, share = rules[rule, 0], shares[rule, ALL]
        above = _sum_of_sources(value_change, rules, rule) - value_change[target, ALL]
        _pass_down(flow_change, rules, rule, (flow_change[target, ALL] + flow[target, ALL] * above) * share)
        _pass_down(flow, rules, rule, flow[target, ALL] * share)
    return flow_change.cells


@kernel
def _backtrack(rules: np.ndarray, starts: np.ndarray, values: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Each item passes all of its flow to the first of its best rules."""
    flow = _at_the_goal(values)
    for item in range(len(starts) - 2, -1, -1):
        target = rules[starts[item], 0]
        for lane in range(LANES):
            if flow[target, lane]:
                rule = starts[item]
                while scores[rule, lane] < values[target, lane]:
                    rule += 1
                for source in rules[rule, 1:]:
                    flow[source, lane] += flow[target, lane]
    return flow


@shared
def _at_the_goal(values: np.ndarray) -> np.ndarray:
    """The flow before the outside pass: 1 at a goal that can be derived."""
    flow = np.zeros(values.shape)
    for lane in range(LANES):
        flow[-1, lane] = values[-1, lane] != -math.inf
    return flow


@shared
def _sum_of_sources(values: Chart, rules: np.ndarray, rule: Any) -> Any:
    return values[rules[rule, 1], ALL] + values[rules[rule, 2], ALL] + values[rules[rule, 3], ALL]


@shared
def _pass_down(flow: Chart, rules: np.ndarray, rule: int, passed: Any) -> None:
    flow[rules[rule, 1], ALL] += passed
    flow[rules[rule, 2], ALL] += passed
    if rules[rule, 3]:  # Most rules have none, and each would wait for the last to add to node 0.
        flow[rules[rule, 3], ALL] += passed


BACKEND = KernelForests
