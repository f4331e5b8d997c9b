"""Derivations drawn from a forest: from the goal down, each node takes a rule by the rules' shares."""

import numpy as np
import torch
from torch import Tensor

from tagstruct.charts.forest import Forest
from tagstruct.runtime.jit import kernel


def sample(forest: Forest, scores: Tensor, slot_of_part: Tensor, slots: int, count: int) -> Tensor:
    """`[sample, slot]`: which of the parts that compete for each slot a derivation uses, or 0 if none.

    Only the first so many parts have a slot. Every goal draws the same random numbers, so a sentence's
    samples do not depend on its batch.
    """
    values, shares = (tensor.cpu().numpy() for tensor in forest.inside(scores, maximum=False))
    rules, goals = forest.rules.cpu().numpy(), forest.goals.cpu().numpy()
    first_rule, part_of_node = forest.first_rules(), forest.parts_of_nodes()
    chosen = np.zeros((count, slots), np.int64)
    derivable = goals[values[goals] > -np.inf]
    _draw(rules, shares, first_rule, part_of_node, slot_of_part.cpu().numpy(), derivable, chosen)
    return torch.from_numpy(chosen).to(scores.device)


@kernel
def _draw(
    rules: np.ndarray,
    shares: np.ndarray,
    first_rule: np.ndarray,
    part_of_node: np.ndarray,
    slot_of_part: np.ndarray,
    goals: np.ndarray,
    chosen: np.ndarray,
) -> None:
    for goal in goals:
        np.random.seed(0)  # Numba keeps a generator for each thread, apart from NumPy's.
        for drawn in chosen:
            waiting = [np.int64(goal)]
            while waiting:
                node = waiting.pop()
                if 0 <= part_of_node[node] < len(slot_of_part):
                    drawn[slot_of_part[part_of_node[node]]] = part_of_node[node]
                rule, taken, left = first_rule[node], -1, np.random.random()
                while 0 <= rule < len(rules) and rules[rule, 0] == node and left >= 0:
                    if shares[rule] > 0:
                        taken, left = rule, left - shares[rule]
                    rule += 1
                if taken >= 0:
                    for source in rules[taken, 1:]:
                        waiting.append(np.int64(source))
