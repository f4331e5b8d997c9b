"""The slow and obvious distribution that every chart is held to: list the trees, and score each."""

import math
from functools import cache
from itertools import product

import torch

from tagstruct.charts import SpanningTree


def ancestors(heads, m):
    path = []
    while m != 0 and len(path) < len(heads):
        m = heads[m]
        path.append(m)
    return path


def is_tree(heads, single_root, projective):
    words = range(1, len(heads))
    if any(0 not in ancestors(heads, m) for m in words) or (single_root and heads[1:].count(0) != 1):
        return False
    return not projective or all(
        heads[m] in ancestors(heads, between)
        for m in words
        for between in range(min(m, heads[m]) + 1, max(m, heads[m]))
    )


@cache
def trees(n, single_root, projective):
    candidates = ((0, *heads) for heads in product(range(n + 1), repeat=n))
    return [heads for heads in candidates if is_tree(heads, single_root, projective)]


def parts(heads):
    """The indices of a tree's arcs, siblings and grandchildren."""
    arcs, siblings, grandchildren = [], [], []
    for h in range(len(heads)):
        for side in (range(h - 1, 0, -1), range(h + 1, len(heads))):
            modifiers = [m for m in side if heads[m] == h]
            arcs += [(h, m) for m in modifiers]
            siblings += [(h, s, m) for s, m in zip([h, *modifiers], modifiers, strict=False)]
            grandchildren += [(heads[h], h, m) for m in modifiers[-1:] if h != 0]
    return arcs, siblings, grandchildren


def indices(heads, labels):
    arcs, *others = parts(heads)
    return [(h, m, labels[m]) for h, m in arcs] if labels else arcs, *others


class Enumeration:
    """One sentence's possible trees, as `(heads, labels)`, with `labels` empty if arcs have none."""

    def __init__(self, chart, scores, n, single_root):
        self.tables = [score.detach().cpu().double().numpy() for score in scores]
        labellings = [()]
        if scores[0].dim() == 3:
            labellings = [(0, *labels) for labels in product(range(scores[0].shape[2]), repeat=n)]
        candidates = product(trees(n, single_root, chart is not SpanningTree), labellings)
        self.scores = {tree: score for tree in candidates if (score := self._score(tree)) > -math.inf}
        self.max = max(self.scores.values(), default=-math.inf)
        self.log_partition = torch.tensor([*self.scores.values()], dtype=torch.float64).logsumexp(0).item()
        self.probabilities = {tree: math.exp(s - self.log_partition) for tree, s in self.scores.items()}
        self.entropy = -sum(p * math.log(p) for p in self.probabilities.values() if p > 0)
        self.marginals = self.count(self.probabilities)

    def count(self, weights):
        """The total weight of the trees that have each part."""
        counts = [torch.zeros(table.shape, dtype=torch.float64).numpy() for table in self.tables]
        for tree, weight in weights.items():
            for table, used in zip(counts, indices(*tree), strict=False):
                for index in used:
                    table[index] += weight
        return [torch.from_numpy(table) for table in counts]

    def _score(self, tree):
        return sum(table[i] for table, used in zip(self.tables, indices(*tree), strict=False) for i in used)
