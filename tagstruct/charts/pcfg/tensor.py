"""The inside algorithm for a grammar in Chomsky normal form (Baker 1979), in tensor code.

    inside[s, t, A] = span[s, t, A] Σ_r Σ_B,C rule[A, B, C] inside[s, r, B] inside[r, t, C]

One word has only preterminals, so their sums are taken once for each word. Every sum is a matrix product
(Yang, Zhao and Tu 2021). `Probabilities` leaves those to torch. `Semiring` works in log space, for the
maximum, and for scores that float64 cannot hold as probabilities.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor

from tagstruct.charts.semirings import Log, finite

_FLOOR = -220.0  # The product of three such factors is above 0, so a sum is 0 only if it should be.
_TRUSTED = math.exp(_FLOOR + 45)  # Raising factors to the floor adds nothing that shows in a larger sum.


class Semiring:
    """`total` is the logsumexp, or the maximum, over one axis."""

    def __init__(self, total: Callable[[Tensor, int], Tensor] = Log.sum) -> None:
        self.total = total

    def factor(self, scores: Float[Tensor, "*batch row term"]) -> Any:
        """A matrix, made ready for any number of products."""
        return scores

    def product(self, first: Any, second: Any) -> Float[Tensor, "*batch first_row second_row"]:
        return self.total(first[..., :, None, :] + second[..., None, :, :], -1)

    def pairs(self, left: Tensor, right: Tensor) -> Any:
        """As a factor, the sum over the splits for each pair of children."""
        return self.product(left, right).flatten(-2)


@dataclass(frozen=True)
class _Scaled:
    """The scores log(weights) + peak, with one peak for each row."""

    weights: Tensor
    peak: Tensor

    def __getitem__(self, index: Any) -> "_Scaled":
        return _Scaled(self.weights[index], self.peak[index])


class Probabilities(Semiring):
    """Each row is divided by its largest entry. `is_doubtful` says whether a sum was still too small."""

    is_doubtful: Any = False

    def factor(self, scores: Tensor) -> _Scaled:
        peak = finite(scores.detach().amax(-1, keepdim=True))
        lowered = scores - peak
        with torch.no_grad():  # No gradient to speak of reaches these.
            lowered.clamp_(min=_FLOOR).masked_fill_(scores.isneginf(), -math.inf)
        return _Scaled(lowered.exp_(), peak)

    def pairs(self, left: Tensor, right: Tensor) -> _Scaled:
        """Each split's right child gives its peak to the left, so that all splits are on one scale."""
        rights = self.factor(right.mT)
        lefts = self.factor((left + right.detach().amax(-2, keepdim=True)).flatten(-2))
        return _Scaled((lefts.weights.view(left.shape) @ rights.weights).flatten(-2), lefts.peak)

    def product(self, first: _Scaled, second: _Scaled) -> Tensor:
        if first.weights.shape[-2] == 1:  # Torch is slow at many products of one row.
            sums = torch.linalg.vecdot(first.weights, second.weights)[..., None, :]
        else:
            sums = first.weights @ second.weights.mT
        is_zero = sums == 0
        sums = sums + is_zero  # The gradient of log 0 would be NaN.
        self.is_doubtful = self.is_doubtful | (sums < _TRUSTED).any()
        return sums.log() + (first.peak + second.peak.mT).masked_fill_(is_zero, -math.inf)


def inside(
    semiring: Semiring,
    terminal: Float[Tensor, "batch word preterminal"],
    rule: Float[Tensor, "batch parent left right"],
    span: Float[Tensor, "batch start end nonterminal"],
) -> dict[int, Float[Tensor, "batch start symbol"]]:
    """The items of each width, in the dtype of `terminal`."""
    (batch, n, preterminals), nonterminals = terminal.shape, rule.shape[1]
    kinds = [nonterminals, preterminals]
    phrase_left, word_left = rule.split(kinds, 2)
    two_phrases, word_right = phrase_left.split(kinds, 3)

    def with_words(rules: Float[Tensor, "batch parent other preterminal"]) -> Tensor:
        rules = rules.to(terminal.dtype, memory_format=torch.contiguous_format)
        sums = semiring.product(semiring.factor(terminal), semiring.factor(rules.flatten(1, 2)))
        return sums.unflatten(2, rules.shape[1:3])

    # after[i, A, C] = Σ_B rule[A, B, C] terminal[i, B]     before[i, A, B] = Σ_C rule[A, B, C] terminal[i, C]
    phrase_after, word_after = map(semiring.factor, with_words(word_left.mT).split(kinds, 3))
    before = semiring.factor(with_words(word_right))
    of_pairs = semiring.factor(two_phrases.to(terminal).flatten(2))

    items = {1: terminal}
    left = right = terminal.new_empty(batch, n, nonterminals, 0)  # By split, where both children are phrases.
    for w in range(2, n + 1):
        narrower = semiring.factor(items[w - 1][:, :, None])
        phrase_after, before = phrase_after[:, :-1], before[:, 1:]  # The words that can still be at an edge.
        after = word_after[:, :-1] if w == 2 else phrase_after
        terms = [semiring.product(narrower[:, 1:], after)[:, :, 0]]
        if w > 2:
            terms.append(semiring.product(narrower[:, :-1], before)[:, :, 0])
        left, right = left[:, :-1], right[:, 1:]
        if w > 3:
            left = torch.cat([left, items[w - 2][:, :-2, :, None]], -1)
            right = torch.cat([items[w - 2][:, 2:, :, None], right], -1)
            terms.append(semiring.product(semiring.pairs(left, right), of_pairs))
        items[w] = semiring.total(torch.stack(terms), 0) + span.diagonal(w, 1, 2).mT
    return items


def at_the_root(items: dict[int, Tensor], root: Tensor, lengths: Tensor) -> Float[Tensor, "batch symbol"]:
    """The score of each start symbol. One word has no tree."""
    whole = [torch.full_like(root, -math.inf), *(items[w][:, 0] for w in range(2, len(items) + 1))]
    return root + torch.stack(whole, 1).take_along_dim(lengths[:, None, None] - 1, 1)[:, 0]
