"""The algorithm of Cocke, Kasami (1965) and Younger (1967), with no grammar, over any semiring.

Its one item covers the words between gaps `s` and `t`:

    tree[s, t]       the binary trees over those words, with the span s..t itself

The goal is `tree[0, n]`. Time is O(n³), in O(n) tensor operations.
"""

import math
from collections.abc import Sequence

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from tagstruct.charts.autodiff import SemiringChart
from tagstruct.charts.semirings import Semiring, lowered
from tagstruct.charts.spans import Spans, at_length, dot


def inside(
    semiring: Semiring,
    span: Float[Tensor, "semiring batch start end"],
    lengths: Int[Tensor, "batch"],
    single_root: bool,
) -> Float[Tensor, "semiring batch"]:
    # tree[s, s + 1] = span[s, s + 1]
    words = span.diagonal(1, -2, -1)
    tree, goals = Spans(words), [words[..., 0]]
    for w in range(2, span.shape[-1]):
        # tree[s, t] = span[s, t] Σ_r tree[s, r] tree[r, t]
        new_tree = semiring.times(span.diagonal(w, -2, -1), dot(semiring, tree.starting, tree.ending))
        goals.append(new_tree[..., 0])
        tree.add(new_tree)
    return at_length(goals, lengths)


def is_span(lengths: Int[Tensor, "batch"], gaps: int) -> Bool[Tensor, "batch start end"]:
    """The pairs of gaps that have words between them."""
    gap = torch.arange(gaps, device=lengths.device)
    return (gap[:, None] < gap) & (gap <= lengths[:, None, None])


def centered(scores: Sequence[Tensor], lengths: Int[Tensor, "batch"]) -> tuple[list[Tensor], Tensor]:
    """Every tree has each single word, and n - 1 wider spans, from which the best of those is taken."""
    (span,) = scores
    gap = torch.arange(span.shape[1], device=span.device)
    is_word = gap[:, None] + 1 == gap
    span = span.where(is_span(lengths, len(gap)), -math.inf)
    words, of_words = lowered(span.where(is_word, -math.inf), (2,))
    wider, of_each = lowered(span.where(~is_word, -math.inf), (1, 2))
    return [words.where(is_word, wider)], of_words + (lengths - 1) * of_each


def marked_spans(marks: Float[Tensor, "batch start end"]) -> Int[Tensor, "batch span 2"]:
    """The spans that are marked with 1, by rising start and then by falling end."""
    gaps = marks.shape[1]
    marked, places = (marks > 0).flip(2).flatten(1).byte().sort(dim=1, descending=True, stable=True)
    most = 2 * (gaps - 1) - 1
    start, from_last = places[:, :most] // gaps, places[:, :most] % gaps
    return torch.stack([start, gaps - 1 - from_last], 2) * marked[:, :most, None]


BACKEND = SemiringChart(inside, centered, marked_spans)
