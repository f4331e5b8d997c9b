"""The slow and obvious distribution that every chart is held to: list the structures, and score each."""

import math
from collections import Counter
from functools import cache
from itertools import pairwise, product

import torch

from tagstruct.charts import CKY, LinearChain, SpanningTree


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


@cache
def bracketings(start, end):
    """The binary trees between two gaps, each as its spans with parents first."""
    if end == start + 1:
        return [((start, end),)]
    halves = (product(bracketings(start, gap), bracketings(gap, end)) for gap in range(start + 1, end))
    return [((start, end), *left, *right) for pairs in halves for left, right in pairs]


def candidates(chart, n, single_root, tables):
    """A dense chart's structures, as `(structure, labels)`, with `labels` empty if parts have none."""
    labels = range(tables[0].shape[2]) if tables[0].ndim == 3 else None
    if chart is LinearChain:
        return product(product(range(tables[0].shape[1]), repeat=n), [()])
    if chart is CKY:
        return product(bracketings(0, n), product(labels, repeat=2 * n - 1) if labels else [()])
    labellings = product([0], *[labels] * n) if labels else [()]
    return product(trees(n, single_root, chart is not SpanningTree), labellings)


def indices(chart, tree):
    """The indices of its parts in each score tensor."""
    structure, labels = tree
    if chart is LinearChain:
        return list(enumerate(structure)), [(i, *pair) for i, pair in enumerate(pairwise(structure))]
    if chart is CKY:
        return [
            [(*span, label) for span, label in zip(structure, labels, strict=True)] if labels else structure
        ]
    arcs, *others = parts(structure)
    return [(h, m, labels[m]) for h, m in arcs] if labels else arcs, *others


class Enumeration:
    """One sentence's possible structures.

    Args:
        structures: Each as often as it has a derivation.
        indices: From a structure to the indices of its parts in each score tensor.
    """

    def __init__(self, scores, structures, indices):
        self.indices, self.tables = indices, [score.detach().cpu().double().numpy() for score in scores]
        self.derivations = Counter(structures)
        self.scores = {tree: score for tree in self.derivations if (score := self._score(tree)) > -math.inf}
        self.ranked = sorted(
            (self.scores[t] for t in self.derivations.elements() if t in self.scores), reverse=True
        )
        self.max = max(self.ranked, default=-math.inf)
        self.log_partition = torch.tensor(self.ranked, dtype=torch.float64).logsumexp(0).item()
        self.probabilities = {
            tree: self.derivations[tree] * math.exp(score - self.log_partition)
            for tree, score in self.scores.items()
        }
        self.entropy = self.cross_entropy(self)
        self.marginals = self.count(self.probabilities)

    def cross_entropy(self, other):
        return sum(p * (other.log_partition - other.scores[tree]) for tree, p in self.probabilities.items())

    def count(self, weights):
        """The total weight of the trees that have each part."""
        counts = [torch.zeros(table.shape, dtype=torch.float64).numpy() for table in self.tables]
        for tree, weight in weights.items():
            for table, used in zip(counts, self.indices(tree), strict=False):
                for index in used:
                    table[index] += weight
        return [torch.from_numpy(table) for table in counts]

    def _score(self, tree):
        return sum(
            table[i] for table, used in zip(self.tables, self.indices(tree), strict=False) for i in used
        )
