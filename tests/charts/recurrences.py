"""The charts whose structures count their parts, each with a list of those structures."""

import math
from collections.abc import Callable
from itertools import product
from typing import NamedTuple

from tagstruct.charts import PCFG, Alignment, Recurrence, SemiMarkov

from .enumeration import bracketings, trees


class EisnerRules(Recurrence):
    def rules(self, n):
        for s in range(n + 1):
            yield (("right", s, s),)
            yield (("left", s, s),)
        for w in range(1, n + 1):
            for s, t in zip(range(n + 1 - w), range(w, n + 1), strict=True):
                for r in range(s, t):
                    yield ("to_left", s, t), ("right", s, r), ("left", r + 1, t), ("arc", t, s)
                    yield ("to_right", s, t), ("right", s, r), ("left", r + 1, t), ("arc", s, t)
                for r in range(s, t):
                    yield ("left", s, t), ("left", s, r), ("to_left", r, t)
                    yield ("right", s, t), ("to_right", s, r + 1), ("right", r + 1, t)


class CKYRules(Recurrence):
    def rules(self, n):
        for w in range(1, n + 1):
            for s, t in zip(range(n + 1 - w), range(w, n + 1), strict=True):
                if w == 1:
                    yield ("tree", s, t), ("span", s, t)
                for r in range(s + 1, t):
                    yield ("tree", s, t), ("span", s, t), ("tree", s, r), ("tree", r, t)


class Runs(Recurrence):
    """Long bodies, an item and a part that one derivation uses twice, and a part with no index."""

    def rules(self, n):
        yield ("twice",), ("word", 0)
        yield ("twice",), ("toll",)
        yield ("upto", 0), ("twice",), ("twice",)
        for end in range(1, n + 1):
            for start in range(end):
                yield (
                    ("upto", end),
                    ("upto", start),
                    ("run", start, end),
                    *(("word", i) for i in range(start, end)),
                )


# Each structure of one sentence, as its parts. None of these looks at the rules.


def cuts(n):
    inner = ([i for i, is_cut in enumerate(flags, 1) if is_cut] for flags in product([0, 1], repeat=n - 1))
    return [list(zip([0, *gaps], [*gaps, n], strict=True)) for gaps in inner]


def runs(n):
    for pieces, *twice in product(cuts(n), *[[("word", 0), ("toll",)]] * 2):
        yield [*twice, *(("run", *piece) for piece in pieces), *(("word", i) for i in range(n))]


def segmentations(n):
    for pieces in (pieces for pieces in cuts(n) if all(end - start <= 2 for start, end in pieces)):
        for labels in product(range(2), repeat=len(pieces)):
            segments = [("segment", s, t - s - 1, x) for (s, t), x in zip(pieces, labels, strict=True)]
            yield segments + [("transition", *labels[i : i + 2]) for i in range(len(labels) - 1)]


def paths(i, j, local=False):
    found = [[("step", i, j, 1)]] if local or i == j == 0 else []
    for move, cell in enumerate([(i, j - 1), (i - 1, j - 1), (i - 1, j)]):
        found += [[*path, ("step", i, j, move)] for path in paths(*cell, local)] if min(cell) >= 0 else []
    return found


def parses(s, t, symbol):
    """With two nonterminals, and then two preterminals."""
    if t == s + 1 or symbol >= 2:
        return [[("terminal", s, symbol - 2)]] if t == s + 1 and symbol >= 2 else []
    return [
        [("span", s, t, symbol), ("rule", symbol, b, c), *left, *right]
        for r, b, c in product(range(s + 1, t), range(4), range(4))
        for left, right in product(parses(s, r, b), parses(r, t, c))
    ]


def projective_trees(n):
    return [[("arc", h, m) for m, h in enumerate(heads) if m] for heads in trees(n, False, True)]


def binary_trees(n):
    return [[("span", *span) for span in spans] for spans in bracketings(0, n)]


def sentences(n):
    return [[("root", symbol), *parts] for symbol in range(2) for parts in parses(0, n, symbol)]


def columns(rows):
    """The length of the second sequence, which may be the shorter or the longer."""
    return rows + 1 if rows % 2 == 0 else max(1, rows - 1)


def alignments(n):
    return paths(n - 1, columns(n) - 1)


def local_alignments(n):
    return [path for cell in product(range(n), range(columns(n))) for path in paths(*cell, local=True)]


def aligning(local):
    def make(lengths, backend, step):
        sizes = [(int(rows), columns(int(rows))) for rows in lengths]
        return Alignment(step, sizes, local, backend)

    return make


def by_keywords(chart):
    return lambda lengths, backend, **scores: chart(**scores, lengths=lengths, backend=backend)


# How many structures there are, by formulas that know nothing of the charts.


def catalan(n):
    return math.comb(2 * n, n) // (n + 1)


def delannoy(i, j):
    return sum(math.comb(i, k) * math.comb(j, k) * 2**k for k in range(min(i, j) + 1))


def count_segmentations(n):
    return sum(math.comb(n - pairs, pairs) * 2 ** (n - pairs) for pairs in range(n // 2 + 1))


def count_local_alignments(n):
    m = columns(n)
    return sum((n - i) * (m - j) * delannoy(i, j) for i, j in product(range(n), range(m)))


class Counted(NamedTuple):
    """A chart's constructor; and by length, the shapes of its scores, its structures and their number."""

    name: str
    make: Callable
    shapes: Callable
    structures: Callable
    count: Callable
    backends: tuple = ("numba", "tensor")


COUNTED = [
    Counted(
        "EisnerRules",
        EisnerRules,
        lambda n: {"arc": (n + 1, n + 1)},
        projective_trees,
        lambda n: math.comb(3 * n, n) // (2 * n + 1),
    ),
    Counted("CKYRules", CKYRules, lambda n: {"span": (n + 1, n + 1)}, binary_trees, lambda n: catalan(n - 1)),
    Counted(
        "Runs",
        Runs,
        lambda n: {"run": (n + 1, n + 1), "word": (n,), "toll": ()},
        runs,
        lambda n: 2 ** (n + 1),
    ),
    Counted(
        "SemiMarkov",
        by_keywords(SemiMarkov),
        lambda n: {"segment": (n, 2, 2), "transition": (2, 2)},
        segmentations,
        count_segmentations,
    ),
    Counted(
        "Alignment",
        aligning(local=False),
        lambda n: {"step": (n, n + 1, 3)},
        alignments,
        lambda n: delannoy(n - 1, columns(n) - 1),
    ),
    Counted(
        "local Alignment",
        aligning(local=True),
        lambda n: {"step": (n, n + 1, 3)},
        local_alignments,
        count_local_alignments,
    ),
    Counted(
        "PCFG",
        by_keywords(PCFG),
        lambda n: {"terminal": (n, 2), "rule": (2, 4, 4), "root": (2,), "span": (n + 1, n + 1, 2)},
        sentences,
        lambda n: catalan(n - 1) * 2 ** (2 * n - 1),
        backends=("tensor",),
    ),
]
