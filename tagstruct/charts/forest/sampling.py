"""Derivations drawn from a forest: from the goal down, each node takes a rule by the rules' shares."""

import numpy as np
import torch
from torch import Tensor

from tagstruct.charts.forest import Forest
from tagstruct.runtime.jit import kernel


class Sampler:
    def __init__(self, forest: Forest, scores: Tensor) -> None:
        self.values, self.shares = (tensor.cpu().numpy() for tensor in forest.inside(scores, maximum=False))
        self.rules, self.goals = forest.rules.cpu().numpy(), forest.goals.tolist()
        self.first_rule, self.part = forest.first_rules(), forest.parts_of_nodes()

    def draw(self, sentence: int, count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """All pairs (sample, part that it uses). There are none if the sentence has no derivation."""
        goal = self.goals[sentence]
        count = count if self.values[goal] > -np.inf else 0
        return _draw(self.rules, self.shares, self.first_rule, self.part, goal, count, seed % 2**32)


def sample(forest: Forest, scores: Tensor, slot_of_part: Tensor, slots: int, count: int) -> Tensor:
    """`[sample, slot]`: which of the parts that compete for each slot a derivation uses, or 0 if none.

    Only the first so many parts have a slot. Every goal draws the same random numbers, so a sentence's
    samples do not depend on its batch.
    """
    sampler, slot = Sampler(forest, scores), slot_of_part.cpu().numpy()
    chosen = np.zeros((count, slots), np.int64)
    for sentence in range(len(forest.goals)):
        drawn, part = sampler.draw(sentence, count, seed=0)
        has_slot = part < len(slot)
        chosen[drawn[has_slot], slot[part[has_slot]]] = part[has_slot]
    return torch.from_numpy(chosen).to(scores.device)


@kernel
def _draw(
    rules: np.ndarray,
    shares: np.ndarray,
    first_rule: np.ndarray,
    part_of_node: np.ndarray,
    goal: int,
    count: int,
    seed: int,
) -> tuple[np.ndarray, np.ndarray]:
    np.random.seed(seed)  # Numba keeps a generator for each thread, apart from NumPy's.
    samples, parts = [0][:0], [0][:0]
    for drawn in range(count):
        waiting = [np.int64(goal)]
        while waiting:
            node = waiting.pop()
            if part_of_node[node] >= 0:
                samples.append(drawn)
                parts.append(part_of_node[node])
            rule, taken, left = first_rule[node], -1, np.random.random()
            while 0 <= rule < len(rules) and rules[rule, 0] == node and left >= 0:
                if shares[rule] > 0:
                    taken, left = rule, left - shares[rule]
                rule += 1
            if taken >= 0:
                for source in rules[taken, 1:]:
                    waiting.append(np.int64(source))
    return np.array(samples), np.array(parts)
